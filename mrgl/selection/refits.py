"""The refits of all folds. They share passes over the rows, and nothing that depends on held-out targets."""

from collections.abc import Callable, Iterator

import numpy as np

from mrgl.arrays import BoolArray, FloatArray, IntArray
from mrgl.selection.posterior import LocalModel
from mrgl.selection.refit import Refit
from mrgl.selection.spectrum import Spectrum
from mrgl.solver.gram import Gram
from mrgl.solver.problem import Problem
from mrgl.solver.solver import Solutions, Solver

MOST_NEWTON_STEPS = 50
MOST_HALVINGS = 20
# A Newton model is renewed when it misjudges the deviance by this many dispersions, or more for a large
# model.
MISJUDGED = 2.0
# A row far from its outcome pulls hard on little weight, and a Newton model would chase it without limit. Its
# weight is raised until its working residual is no more than this many times an average event's.
LONGEST_RESIDUAL = 10.0


class Refits:
    def __init__(self, problem: Problem, spectrum: Spectrum, solver: Solver, screened: Solutions) -> None:
        self._problem, self._spectrum = problem, spectrum
        # Arrays over the rows are (fits, rows).
        self._weights = np.multiply(problem.folds.by_row(problem.folds.trains).T, problem.weights, order="C")
        self._eta = np.add(
            solver.working.predict(screened.coefficients[:, :, 0].T).T, problem.offset, order="C"
        )
        self._rows = problem.folds.shares * len(problem.y)
        self._residuals = np.empty(self._weights.shape)
        self._working_weights = self._weights if problem.family.constant_weight else self._weights.copy()
        self._fell_short = np.zeros(len(self._rows), bool)
        self._deviance, self._pearson, self._information = np.empty((3, len(self._rows)))
        self._events = [_count_events(problem, weights) for weights in self._weights]
        self._null_deviance = 2 * solver.null_loss[:, 0] / problem.folds.shares
        for fit, eta in enumerate(self._eta):
            self._move(fit, eta)
        inflations = [self._inflation(fit) for fit in range(len(self._rows))]
        starts = (
            np.ones(len(self._rows))
            if problem.unit_dispersion
            else self._pearson * inflations / problem.folds.shares
        )
        self.each = [
            Refit(spectrum, start, null) for start, null in zip(starts, self._null_deviance, strict=True)
        ]
        for refit, events in zip(self.each, self._events, strict=True):
            refit.events = events
        self.coefficients: FloatArray = np.zeros((len(self.each), 0))
        self._gram: Gram | None = None

    def improve(self, fits: IntArray) -> BoolArray:
        """One Newton step for each of these fits, learning its prior. Returns which fits need another."""
        spectrum, moving = self._spectrum, np.zeros(len(self.each), bool)
        design, depth = spectrum.design, np.max([refit.depth for refit in self.each], axis=0)
        spectrum.include(np.flatnonzero((design.level <= depth[design.term]) & design.penalized))
        self.coefficients = np.pad(
            self.coefficients, ((0, 0), (0, len(spectrum.working) - self.coefficients.shape[1]))
        )
        for fit, (complete, model) in zip(fits, self._local_models(fits), strict=True):
            self.each[fit].improve(model)
            self.each[fit] = self.each[fit].or_shared_lines(model)
            self.coefficients[fit] = complete(self.each[fit].posterior.mean)
        etas = np.add(spectrum.working.predict(self.coefficients[fits].T).T, self._problem.offset, order="C")
        for fit, eta in zip(fits, etas, strict=True):
            moving[fit] = self._step(fit, eta)[1] > MISJUDGED * (1 + self.each[fit].degrees_of_freedom / 20)
        return moving

    def finish(self) -> tuple[bool, FloatArray]:
        """Take the model itself to the posterior mode under its prior.

        Returns whether it got there, and R over the working set, where the covariance is dispersion × RRᵀ.
        """
        refit, working = self.each[0], self._spectrum.working
        for _ in range(MOST_NEWTON_STEPS):
            ((complete, model),) = self._local_models(np.zeros(1, int))
            refit.solve(model, estimate_dispersion=False)
            self.coefficients[0] = complete(refit.posterior.mean)
            if converged := self._problem.family.quadratic:
                break
            size, _ = self._step(0, self._problem.linear_predictor(working, self.coefficients[0]))
            if converged := size < (0.1 if refit.kept.any() else 1e-12):
                break
        penalized = np.pad(refit.root(model), ((0, 0), (working.free, 0)))
        root = self._last.complete(np.eye(working.free, penalized.shape[1])[None], penalized[None])[0]
        inflation = model.inflation if refit.kept.any() else 1
        return converged, root * np.sqrt(inflation / model.rows)

    def residuals(self, fits: IntArray) -> FloatArray:
        """As (rows, fits)."""
        return np.ascontiguousarray(self._residuals[fits].T)

    def squares(self, norms: FloatArray, fits: IntArray) -> FloatArray:
        """Turn a scan of these fits' residuals, (blocks, fits), into χ² statistics."""
        spare = 1 - np.array([self.each[fit].degrees_of_freedom for fit in fits]) / self._rows[fits]
        variances = np.array([self.each[fit].dispersion for fit in fits]) * self._information[fits]
        return np.asarray(norms**2 * len(self._problem.y) / (variances * np.maximum(spare, 0.1)))

    def _local_models(
        self, fits: IntArray
    ) -> Iterator[tuple[Callable[[FloatArray], FloatArray], LocalModel]]:
        """For each fit: what adds the best unpenalised coefficients to the others, and its Newton model."""
        problem, working, rows = self._problem, self._spectrum.working, len(self._problem.y)
        family = problem.family
        weights = [self._working_weights[fit] for fit in fits]
        # The weighted working response, about its mean so that a large intercept costs no digits.
        linear = self._eta[fits] - problem.offset
        centres = np.array([own @ part / own.sum() for own, part in zip(weights, linear, strict=True)])
        linear -= centres[:, None]
        pulls = weights * linear
        scores = working.scores(np.ascontiguousarray((pulls + self._residuals[fits]).T), {})
        totals = self._pearson[fits] + np.vecdot(pulls + 2 * self._residuals[fits], linear) / rows
        if family.constant_weight:
            self._gram = self._gram or Gram(working, problem.weights, problem.folds)
            self._gram.grow()
        for at, fit in enumerate(fits):
            gram = self._gram.only(fit) if self._gram else Gram(working, weights[at], problem.folds.only(fit))
            free, target = gram.eliminate(scores[None, :, [at]])
            model = LocalModel(
                gram=gram.matrix[0],
                target=target[0, :, 0],
                pearson=float(totals[at] - (free**2).sum()),
                spare_rows=self._rows[fit] - gram.free_rank[0],
                information=self._information[fit],
                rows=rows,
                fixed_dispersion=problem.unit_dispersion,
                inflation=self._inflation(fit),
                excess=self._excess(fit, gram),
            )

            def complete(
                penalized: FloatArray, gram: Gram = gram, free: FloatArray = free, centre: float = centres[at]
            ) -> FloatArray:
                coefficients = gram.complete(free, penalized[None, :, None])[0, :, 0]
                coefficients[0] += centre
                return coefficients

            self._last = gram
            yield complete, model

    def _inflation(self, fit: int) -> float:
        """Counts whose variance outgrows their mean, or weights that are not precisions, would pass for
        signal.
        """
        if self._problem.unit_dispersion:
            return 1
        residuals = self._residuals[fit]
        implied = self._pearson[fit] * self._information[fit] / self._problem.folds.shares[fit]
        return max(float(residuals @ residuals / len(residuals) / max(implied, 1e-300)), 1)

    def _excess(self, fit: int, gram: Gram) -> Callable[[IntArray], FloatArray]:
        problem, working = self._problem, self._spectrum.working
        term, coefficients = working.term[working.free :], self.coefficients[fit, working.free :].copy()
        known = np.zeros(len(self._spectrum.design.terms))
        if not problem.family.quadratic:
            known[term[coefficients != 0]] = np.nan

        def excess(terms: IntArray) -> FloatArray:
            if len(new := terms[np.isnan(known[terms])]):
                removals = -coefficients[:, None] * (term[:, None] == new)
                steps = working.predict(
                    gram.complete(np.zeros((1, working.free, len(new))), removals[None])[0]
                ).T
                eta = self._eta[fit]
                deviances = problem.family.deviance_and_score(problem.y, eta + steps)[0] @ self._weights[fit]
                forecasts = steps**2 @ self._working_weights[fit] - 2 * steps @ self._residuals[fit]
                known[new] = (deviances - forecasts) / len(eta) - self._deviance[fit]
            # After a halved step the coefficients are ahead of eta, so no term is condemned by them.
            return np.maximum(known[terms], 0) if self._fell_short[fit] else known[terms]

        return excess

    def _step(self, fit: int, eta: FloatArray) -> tuple[float, float]:
        """Move towards eta, halving while the Newton model's error eats most of the gain that it promises.

        Returns the step's squared length, and the model's error on it, both in units of the dispersion.
        """
        family, rows = self._problem.family, len(eta)
        if family.quadratic:
            self._move(fit, eta)
            return 0, 0
        start, deviance, step = self._eta[fit].copy(), self._deviance[fit], eta - self._eta[fit]
        slope, bend = -2 * self._residuals[fit] @ step / rows, self._working_weights[fit] @ step**2 / rows
        unit, length, errors = rows / self.each[fit].dispersion, 1.0, []
        for _ in range(MOST_HALVINGS):
            self._move(fit, start + length * step)
            error = self._deviance[fit] - deviance - length * slope - length**2 * bend
            errors.append(abs(error) * unit)
            if error <= 0.8 * length * (2 - length) * bend + 1e-10 * (deviance + 1 / unit):
                break
            length /= 2
        self._fell_short[fit] = length < 1
        return bend * unit, errors[0] if length == 1 else np.inf

    def _move(self, fit: int, eta: FloatArray) -> None:
        family, weights, rows = self._problem.family, self._weights[fit], len(eta)
        deviance, score = family.deviance_and_score(self._problem.y, eta)
        information = np.maximum(family.weight(eta), 1e-300)
        if (events := self._events[fit]) is not None:
            information = np.maximum(information, abs(score) * (events / self._rows[fit] / LONGEST_RESIDUAL))
            self._working_weights[fit] = weights * information
        self._eta[fit], self._residuals[fit] = eta, weights * score
        self._deviance[fit], self._information[fit] = weights @ deviance / rows, weights @ information / rows
        self._pearson[fit] = self._residuals[fit] @ (score / information) / rows


def _count_events(problem: Problem, weights: FloatArray) -> float | None:
    """The rows of the rarer class, or with a positive outcome. None where working weights are constant."""
    if problem.family.constant_weight:
        return None
    y, highest = problem.y[weights > 0], 1 if problem.family.link_name == "logit" else np.inf
    return float(min((y > 0).sum(), (y < highest).sum()))
