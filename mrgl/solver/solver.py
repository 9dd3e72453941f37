"""Solve the group lasso for every fold at several thresholds, to a duality gap checked on all blocks."""

from dataclasses import dataclass

import numpy as np

from mrgl.arrays import BoolArray, FloatArray, IntArray
from mrgl.solver.blocks import Blocks, duality_gap
from mrgl.solver.descent import Quadratic, descend
from mrgl.solver.gram import Gram
from mrgl.solver.problem import Misfit, Problem
from mrgl.solver.working_set import WorkingSet

MOST_NEWTON_STEPS = 60
MOST_HALVINGS = 30
FOLD_TOLERANCE = 1e-4
# At least this many columns may enter at once; more once the working set is larger.
FEWEST_ENTERING = 64
# Rounding hides any gap below this share of the null loss.
RESOLUTION = 1e-14


@dataclass(frozen=True)
class Solutions:
    """Arrays are (fits, problems) but for the coefficients, which have the working set's columns between."""

    scales: FloatArray
    coefficients: FloatArray
    loss: FloatArray
    test_loss: FloatArray
    noise: FloatArray
    objective: FloatArray
    gap: FloatArray
    """Relative to the loss of an intercept alone."""
    converged: BoolArray


class Solver:
    """Keeps the working set, its Gram matrix and the last solution, so that each call starts warm.

    All families take proximal Newton steps. The problems share one Gram matrix, which only sets the metric:
    the scores are always each problem's own, so no fold's solution depends on its held-out rows.
    """

    def __init__(self, problem: Problem, epsilon: float) -> None:
        self.problem, self.working = problem, WorkingSet(problem.design)
        self.thresholds = problem.design.thresholds(epsilon)
        fits = len(problem.folds)
        self.coefficients = np.zeros((fits, len(self.working), 1))
        self.coefficients[:, 0, 0] = problem.null_intercepts()
        self._misfit = problem.misfit(self.working, self.coefficients)
        self._scores = self._working_scores(self._misfit)
        self.null_loss = np.maximum(self._misfit.loss, 1e-300)
        self.null_noise = self._misfit.noise[:, 0]
        self.gram = self._gram_at(self.coefficients[0, :, 0])
        self.norms = np.zeros((len(self.thresholds), fits))
        """(blocks, fits): the scan of the last solution's residuals."""
        self.entry = np.zeros((len(self.thresholds), fits))
        """(blocks, fits): the scale below which a block would enter, judging by the last solution."""
        self.null = self.solve(np.full((fits, 1), np.inf), 1e-13)
        """The fit of the unpenalised terms alone."""

    @property
    def blocks(self) -> Blocks:
        """The penalised blocks of the working set."""
        return Blocks(self.problem.design.width[self.working.blocks[self.working.free_blocks :]])

    @property
    def room(self) -> int:
        """How many columns may enter at once."""
        return max(FEWEST_ENTERING, len(self.working) // 2)

    def pad(self, coefficients: FloatArray) -> FloatArray:
        """Add zeros for the columns that have entered since."""
        fits, columns, problems = coefficients.shape
        return np.concatenate([coefficients, np.zeros((fits, len(self.working) - columns, problems))], axis=1)

    def solve(self, scales: FloatArray, tolerance: float, start: FloatArray | None = None) -> Solutions:
        """scales: each problem's A₀σ as (fits, problems), descending.

        `tolerance` is on the gap, relative to the objective. Folds are never held to less than
        FOLD_TOLERANCE.
        """
        fits, problems = scales.shape
        if start is not None:
            self.coefficients = self.pad(start)
            self._misfit = self.problem.misfit(self.working, self.coefficients)
            self._scores = self._working_scores(self._misfit)
        urgency = (self.entry / scales[:, -1]).max(axis=1)
        while True:
            self._admit(urgency)
            solutions = self._solve_working_set(scales, tolerance)
            norms = self.problem.design.scan(self._misfit.residuals, self._misfit.known).reshape(
                -1, fits, problems
            )
            entry = norms / np.where(self.thresholds > 0, self.thresholds, np.inf)[:, None, None]
            entry /= np.sqrt(self.problem.folds.shares)[:, None]
            self.norms, self.entry = norms[:, :, -1], entry[:, :, -1]
            urgency = (entry / scales).max(axis=(1, 2))
            if not (urgency[~self.working.holds] > 1).any():
                break
        last = np.s_[..., -1:]
        residuals = self._misfit.residuals[:, problems - 1 :: problems]
        self._misfit = Misfit(
            residuals, solutions.loss[last], solutions.test_loss[last], solutions.noise[last]
        )
        self.coefficients, self._scores = self.coefficients[last], self._scores[last]
        return solutions

    def include(self, blocks: IntArray) -> None:
        """Add blocks to the working set."""
        known = len(self.working)
        self.working.add(blocks)
        if len(self.working) > known:
            self.gram.grow()
            self.coefficients = self.pad(self.coefficients)
            self._scores = self._working_scores(self._misfit)

    def _admit(self, urgency: FloatArray) -> None:
        """Include the most urgent outside blocks. urgency: each block's largest score over its threshold."""
        design = self.problem.design
        waiting = np.flatnonzero((urgency > 1) & ~self.working.holds)
        if not len(waiting):
            return
        # A near miss costs less to include now than another scan would.
        near = np.flatnonzero((urgency > 0.9) & ~self.working.holds)
        near = near[np.argsort(-urgency[near], kind="stable")]
        entering = near[np.cumsum(design.width[near]) - design.width[near] < self.room]
        if design.rows > 64 * self.room:
            # On a tall table a pass over the rows is dear, so take all that stands above the noise.
            clear = (self.entry / self._misfit.noise[:, -1].clip(1e-300)).max(axis=1) > 0.7
            extra = np.flatnonzero(clear & np.isin(design.term, design.term[entering]))
            entering = np.r_[entering, extra]
        self.include(entering)

    def _solve_working_set(self, scales: FloatArray, tolerance: float) -> Solutions:
        problem, working, blocks = self.problem, self.working, self.blocks
        unit = self.thresholds[working.blocks[working.free_blocks :], None]
        thresholds = unit * (scales * np.sqrt(problem.folds.shares)[:, None])[:, None]
        tolerances = np.where(problem.folds.shares < 1, max(tolerance, FOLD_TOLERANCE), tolerance)[:, None]
        previous, age = np.inf, 0
        for steps in range(MOST_NEWTON_STEPS + 1):
            free, scores = self.gram.eliminate(self._scores)
            penalized, loss = self.coefficients[:, working.free :], self._misfit.loss
            penalty = blocks.penalty(penalized, thresholds)
            excess = (blocks.norms(scores) / thresholds).max(axis=1, initial=0)
            gap = (
                duality_gap(loss, penalty, (penalized * scores).sum(axis=1), excess)
                + (free**2).sum(axis=1) / 2
            )
            objective = loss + penalty
            allowed = tolerances * objective + RESOLUTION * self.null_loss
            worst = float((gap / allowed).max())
            stalled = problem.family.quadratic and worst > 0.9 * previous
            if steps and (worst <= 1 or stalled or steps == MOST_NEWTON_STEPS):
                break
            age += 1
            if not problem.family.quadratic and worst > max(1, 0.4 * previous) and age > 2:
                age = 0
                fit, at = np.unravel_index(np.argmax(gap / allowed), gap.shape)
                self.gram = self._gram_at(self.coefficients[fit, :, at])
                free, scores = self.gram.eliminate(self._scores)
            previous = worst
            target = np.broadcast_to(
                scores + self.gram.matrix @ penalized, (*scores.shape[:2], scales.shape[1])
            )
            # A Newton model is only worth solving as closely as it resembles the loss.
            inner = allowed / 2 if problem.family.quadratic else np.maximum(allowed / 2, gap / 30)
            model = Quadratic(self.gram.matrix, target, blocks, thresholds, objective)
            step = descend(model, np.broadcast_to(penalized, target.shape), inner) - penalized
            self._take(self.gram.complete(free, step), thresholds, objective)
        misfit = self._misfit
        gap_share = np.maximum(gap, 0) / self.null_loss
        return Solutions(
            scales,
            self.coefficients,
            loss,
            misfit.test_loss,
            misfit.noise,
            objective,
            gap_share,
            gap <= allowed,
        )

    def _take(self, step: FloatArray, thresholds: FloatArray, objective: FloatArray) -> None:
        """Move along the step, halving it for each problem whose objective would rise."""
        start, length = self.coefficients, np.ones(objective.shape)
        for _ in range(MOST_HALVINGS):
            self.coefficients = start + length[:, None] * step
            self._misfit = self.problem.misfit(self.working, self.coefficients)
            penalty = self.blocks.penalty(self.coefficients[:, self.working.free :], thresholds)
            worse = ~(self._misfit.loss + penalty <= objective + 100 * RESOLUTION * self.null_loss)
            if self.problem.family.quadratic or not worse.any():
                break
            length[worse] /= 2
        self._scores = self._working_scores(self._misfit)

    def _working_scores(self, misfit: Misfit) -> FloatArray:
        scores = self.working.scores(misfit.residuals, misfit.known)
        return scores.reshape(len(scores), len(self.problem.folds), -1).transpose(1, 0, 2)

    def _gram_at(self, coefficients: FloatArray) -> Gram:
        problem = self.problem
        weights = problem.family.curvature(problem.y, problem.linear_predictor(self.working, coefficients))
        return Gram(
            self.working, problem.weights * np.maximum(weights, 1e-10 * weights.mean()), problem.folds
        )
