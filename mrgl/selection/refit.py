"""One fold's refit: alternate the posterior of the coefficients with that of the prior, and prune."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mrgl.arrays import BoolArray, FloatArray, IntArray
from mrgl.selection.posterior import LocalModel, Normal, covariance_root
from mrgl.selection.prior import MOST_POINTS, SHAPES, Belief, Evidence, grid_for
from mrgl.selection.spectrum import Spectrum

MOST_STEPS, PATIENCE = 40, 4
DAMPING = 0.85
# The prior has settled when the degrees of freedom move by less than this share.
TOLERANCE = 0.07
# After they move by this share, the information that idle columns last had no longer holds.
UPHEAVAL = 0.5
# A coefficient that would keep less than this share of its estimate is left at zero.
NEGLIGIBLE = 0.03
# A doubtful term is shrunk by its chance of being present, but by no more than this.
LEAST_PRESENCE = 0.3
SMALLEST_DISPERSION = 1e-12
# Terms whose values correlate this much can replace each other, so only one is pruned at a time.
RELATED = 0.2
# Log odds: the most that a term is favoured beforehand; below which it is pruned without waiting for the
# prior to settle; and above which its evidence needs no check against the deviance itself.
MOST_PRIOR_ODDS, HOPELESS, SAFE = 0.7, -2.0, 12.0
# The shared lines make a term of every column, so they must earn more than one.
SHARED_ODDS = -5.0
# What learning a term's prior costs in log likelihood.
TERM_PRICE = 2.0
# A term is large when its sum of squares is this many times the dispersion.
LARGE = 10
# A part of the fit that explains this many times the dispersion is not dropped in passing.
NOTICEABLE = 3
# With fewer rows for each term than this, some columns fit well by luck.
LUCKY_ROWS = 5
NO_COLUMNS = np.zeros(0, int)


@dataclass(frozen=True)
class Contenders:
    """Some columns of the working set, in order of term and band."""

    columns: IntArray
    terms: IntArray
    place: IntArray
    """Each column's index in `terms`."""

    def without(self, pruned: BoolArray) -> "Contenders":
        stays = ~pruned[self.place]
        return Contenders(self.columns[stays], self.terms[~pruned], np.cumsum(~pruned)[self.place[stays]] - 1)


class Refit:
    posterior: Normal
    _contenders_left: Contenders

    def __init__(self, spectrum: Spectrum, dispersion: float, null_dispersion: float) -> None:
        self._spectrum, self._null_dispersion, terms = spectrum, null_dispersion, len(spectrum.design.terms)
        self._floor = max(SMALLEST_DISPERSION * null_dispersion, 1e-280)
        self.dispersion = max(dispersion, self._floor)
        self.depth: IntArray = np.full(terms, -1)
        """Each term's finest candidate level; −1 for a term that the screen has not passed."""
        self.kept: BoolArray = np.zeros(terms, bool)
        self.degrees_of_freedom = 0.0
        self.events: float | None = None
        """For a target of rare events: about how many the training rows hold."""
        self.crowded = False
        """Whether a candidate was turned away for lack of room."""
        self._barred: BoolArray = np.zeros(terms, bool)
        self._variances: FloatArray = np.zeros(0)
        self._information: FloatArray = np.zeros(0)
        # Each term's chance of being present, and that times its posteriors of shape and size.
        self._presence = np.zeros(terms)
        self._shapes, self._sizes = np.zeros((terms, len(SHAPES.prior))), np.zeros((terms, MOST_POINTS))

    def prior_odds(self, terms: IntArray) -> FloatArray:
        """The log odds of presence by Laplace's rule of succession, given the other terms."""
        others = self._presence.sum() - self._presence[terms]
        odds = np.log((others + 1) / np.maximum(self._spectrum.candidates - others, 1))
        return np.where(terms == self._spectrum.shared_term, SHARED_ODDS, np.minimum(odds, MOST_PRIOR_ODDS))

    def smoothness(self, term: int) -> float | None:
        curves = self._shapes[term, ~SHAPES.straight]
        return float(np.exp(curves @ np.log(SHAPES.smoothness) / curves.sum())) if curves.any() else None

    def improve(self, model: LocalModel) -> None:
        """Hear every candidate, then iterate until the prior settles and nothing is left to prune."""
        spectrum, established = self._spectrum, self.kept.copy()
        contenders = self._contenders(model)
        # With no variances yet, the first evidence ignores correlation: too crude to prune on.
        first_pruning = 0 if self._variances.any() else 2
        self.solve(model, estimate_dispersion=not first_pruning, hearing=contenders.columns)
        patience = PATIENCE
        for age in range(-first_pruning, MOST_STEPS):
            if not len(contenders.columns):
                break
            belief, odds = self._believe(model, contenders, age >= 0)
            shared, columns = contenders.terms == spectrum.shared_term, contenders.columns
            wanted = self._shrinkage_wanted(model, contenders, belief, odds, age >= 0)
            change = abs(wanted - self.posterior.shrinkage[columns]).sum() / (wanted.sum() + 5)
            settled = age >= 0 and (change < TOLERANCE or age >= patience)
            old, new = self._variances[columns], self._variances_for(model, columns, wanted)
            self._variances[columns] = np.where(old > 0, old ** (1 - DAMPING) * new**DAMPING, new)
            bar = np.where(settled | shared, 0, HOPELESS if age >= 0 else -np.inf)
            pruned = self._unrelated(model, contenders, odds, odds < bar)
            if pruned.any():
                self._variances[columns[pruned[contenders.place]]] = 0
                # Terms that shared a signal with a pruned one need time to take it over.
                relied_on = self.posterior.shrinkage[columns[pruned[contenders.place]]].max() > 0.2
                contenders, patience = contenders.without(pruned), max(patience, age + 3 * relied_on)
            self.solve(model, hearing=contenders.columns if change > UPHEAVAL else NO_COLUMNS)
            if settled and not pruned.any():
                break
        self._contenders_left = contenders
        self.kept[:] = False
        self.kept[contenders.terms] = True
        # A term that has been in and gone out stays out, so that the rounds end.
        self._barred |= established & ~self.kept

    def solve(
        self, model: LocalModel, estimate_dispersion: bool = True, hearing: IntArray = NO_COLUMNS
    ) -> None:
        """A column at zero keeps the information that it last had, unless it is in `hearing`."""
        if entered := len(model.target) - len(self._variances):
            self._variances, self._information = np.pad(
                [self._variances, self._information], ((0, 0), (0, entered))
            )
        self.posterior = Normal(
            model, self._variances, self.dispersion, hearing[self._variances[hearing] == 0]
        )
        self.degrees_of_freedom = float(self.posterior.shrinkage.sum())
        np.copyto(self._information, self.posterior.information, where=self.posterior.information > 0)
        if estimate_dispersion and not model.fixed_dispersion:
            self.dispersion = max(self.posterior.dispersion * model.inflation, self._floor)

    def root(self, model: LocalModel) -> FloatArray:
        """The posterior's covariance root, widened for the doubt about each coefficient's prior."""
        contenders, variances = self._contenders_left, self._variances.copy()
        if len(columns := contenders.columns):
            evidence = self._evidence(model, contenders)
            doubt = self._weigh(evidence, contenders, doubt=True).doubt * evidence.squares
            wider = self._variances_for(
                model, columns, np.minimum(self.posterior.shrinkage[columns] + doubt, 0.98)
            )
            variances[columns] = np.maximum(variances[columns], wider * (variances[columns] > 0))
        return covariance_root(model, variances, self.dispersion)

    def or_shared_lines(self, model: LocalModel) -> "Refit":
        """This refit, or one of the shared lines alone if that explains the data better.

        Some lucky columns can leave the shared lines nothing to add, though alone they would win.
        """
        shared = self._spectrum.shared_term
        if shared is None or self.depth[shared] < 0 or self.kept[shared] or self._barred[shared]:
            return self
        self._barred[shared] = True
        candidates, count = self._spectrum.candidates, self.kept.sum()
        if model.rows > LUCKY_ROWS * candidates:
            return self
        rival = Refit(self._spectrum, self.dispersion, self._null_dispersion)
        rival.depth[shared] = 0
        rival.improve(model)
        rival.depth, rival.events = self.depth, self.events
        # The log chance of choosing these terms, among all choices of as many.
        choice = np.log(candidates + 1) + special.betaln(count + 1, candidates - count + 1)
        own = self.posterior.log_likelihood + choice - TERM_PRICE * count
        return rival if rival.kept[shared] and rival.posterior.log_likelihood + SHARED_ODDS > own else self

    def _contenders(self, model: LocalModel) -> Contenders:
        spectrum, working = self._spectrum, self._spectrum.working
        term, level = working.term[working.free :], spectrum.design.level[working.block[working.free :]]
        varies = model.gram.diagonal() > 1e-12 * model.information
        eligible = (level <= self.depth[term]) & ~self._barred[term] & (spectrum.scale > 0) & varies
        self._variances *= eligible[: len(self._variances)]
        order = np.lexsort((spectrum.band, term))
        columns = order[eligible[order]]
        return Contenders(columns, *np.unique(term[columns], return_inverse=True))

    def _evidence(self, model: LocalModel, contenders: Contenders) -> Evidence:
        """What the data say of each coefficient, with all others integrated out."""
        spectrum, posterior, columns = self._spectrum, self.posterior, contenders.columns
        information, unit = self._information[columns], model.rows / self.dispersion
        score = (model.target - posterior.pulled)[columns] + information * posterior.mean[columns]
        return Evidence(
            term=contenders.place,
            band=spectrum.band[columns],
            precision=information * spectrum.scale[columns] / model.information,
            squares=score**2 / information * unit,
            signal=float(np.log2(abs(posterior.mean @ posterior.pulled) * unit + model.rows)),
        )

    def _weigh(self, evidence: Evidence, contenders: Contenders, doubt: bool = False) -> Belief:
        """Each term's prior leans towards what the others have shown."""
        terms, heard = contenders.terms, np.flatnonzero(self._presence)
        shared = terms == self._spectrum.shared_term
        shapes = np.maximum(self._shapes[heard].sum(axis=0) - self._shapes[terms], 0)
        sizes = np.maximum(self._sizes[heard].sum(axis=0) - self._sizes[terms], 0) * ~shared[:, None]
        # Collinear lines can need coefficients far larger than their sum.
        return grid_for(evidence.signal + 16 * shared.any()).believe(evidence, shapes, sizes, doubt)

    def _believe(self, model: LocalModel, contenders: Contenders, careful: bool) -> tuple[Belief, FloatArray]:
        """Update what is known of these terms. Returns the belief, and each term's log odds of presence."""
        terms, belief = contenders.terms, self._weigh(self._evidence(model, contenders), contenders)
        prior_odds, excess = self.prior_odds(terms), np.zeros(len(terms))
        odds = belief.log_factor + prior_odds
        # Where a term splits the classes, the weights vanish and the Newton model no longer sees its worth.
        excess[odds < SAFE] = model.excess(terms[odds < SAFE]) * model.rows / (2 * self.dispersion)
        # A large term's columns may hide each other's evidence when weighed singly, so it is weighed whole.
        squares = np.bincount(contenders.place, self.posterior.mean[contenders.columns] ** 2)
        large = squares * model.information * model.rows >= LARGE * self.dispersion
        for at in np.flatnonzero((odds + np.minimum(excess, 0) < 0) & large & careful).tolist():
            joint = self.posterior.log_factor(contenders.columns[contenders.place == at]) - 2 * TERM_PRICE
            odds[at] = max(odds[at], joint + prior_odds[at])
        odds += excess * (odds < SAFE)
        presence = self._presence[terms] = special.expit(odds) * (terms != self._spectrum.shared_term)
        self._shapes[terms] = belief.shapes * (presence * belief.curved)[:, None]
        self._sizes[terms, : belief.sizes.shape[1]] = belief.sizes * presence[:, None]
        return belief, odds

    def _shrinkage_wanted(
        self, model: LocalModel, contenders: Contenders, belief: Belief, odds: FloatArray, decide: bool
    ) -> FloatArray:
        """The share of its estimate that each coefficient should keep.

        With `decide`, a likely line loses its bends.
        """
        least = np.where(contenders.terms == self._spectrum.shared_term, 1, LEAST_PRESENCE)
        wanted = belief.shrinkage * np.maximum(special.expit(odds), least)[contenders.place]
        # A column's part in the whole fit. Among many copies that is large, though its coefficient is small.
        parts = (
            (self.posterior.mean * self.posterior.pulled)[contenders.columns] * model.rows / self.dispersion
        )
        wanted[(wanted < NEGLIGIBLE) & (parts < NOTICEABLE)] = 0
        if decide:
            linear, bends = belief.shapes @ SHAPES.straight > 0.5, self._spectrum.band[contenders.columns] > 0
            # Copies would each leave their bends to the others, so they go one at a time.
            giving_up = linear & (np.bincount(contenders.place, parts * bends) >= NOTICEABLE)
            waiting = giving_up & ~self._unrelated(model, contenders, odds, giving_up)
            wanted[linear[contenders.place] & bends] = 0
            wanted = np.where(waiting[contenders.place], self.posterior.shrinkage[contenders.columns], wanted)
        return wanted

    def _variances_for(self, model: LocalModel, columns: IntArray, shrinkage: FloatArray) -> FloatArray:
        """The prior variances under which these coefficients keep these shares of their estimates."""
        precision = self._information[columns] * model.rows / self.dispersion
        return shrinkage / np.maximum(1 - shrinkage, 1e-12) / precision

    def _unrelated(
        self, model: LocalModel, contenders: Contenders, odds: FloatArray, doomed: BoolArray
    ) -> BoolArray:
        """Of the doomed terms, weakest first, those that no weaker one could be standing in for."""
        if doomed.sum() < 2:
            return doomed
        order = np.flatnonzero(doomed)[np.argsort(odds[doomed].round(6), kind="stable")]
        mean = self.posterior.mean[contenders.columns]
        own = np.flatnonzero(doomed[contenders.place] & (mean != 0))
        values, columns = mean[own, None] * (contenders.place[own, None] == order), contenders.columns[own]
        products = values.T @ model.gram[columns][:, columns] @ values
        variances = abs(products.diagonal())
        # Losing a term that explains next to nothing, even with the others, cannot harm another.
        matters = np.maximum(variances, products.sum(axis=1)) * model.rows > self.dispersion
        related = (
            (abs(products) > RELATED * np.outer(variances**0.5, variances**0.5)) & matters & matters[:, None]
        )
        chosen = np.zeros(len(odds), bool)
        for at, term in enumerate(order):
            chosen[term] = not (related[at] & chosen[order]).any()
        return chosen
