"""Block coordinate descent on a Gram matrix, for many folds and thresholds at once."""

from dataclasses import dataclass

import numpy as np

from mrgl.arrays import BoolArray, FloatArray
from mrgl.solver.blocks import Blocks, duality_gap
from mrgl.solver.newton import newton

# Neighbouring blocks are updated together up to this many columns, which shares Python's overhead.
PANEL_COLUMNS = 96
# Passes between extrapolations.
MEMORY = 5
MOST_ROUNDS = 400


@dataclass(frozen=True)
class Quadratic:
    """Minimise ½bᵀGb − cᵀb + Σ t‖b‖ for each fit's G and each problem's c and t."""

    gram: FloatArray
    """(fits, columns, columns)."""
    target: FloatArray
    """c, as (fits, columns, problems)."""
    blocks: Blocks
    thresholds: FloatArray
    loss: FloatArray
    """(fits, problems): a bound on the loss at the solution, for the gap's second-order term."""

    def first(self, fits: int) -> "Quadratic":
        return Quadratic(
            self.gram[:fits], self.target[:fits], self.blocks, self.thresholds[:fits], self.loss[:fits]
        )

    def assess(self, coefficients: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each problem's objective and duality gap."""
        scores = self.target - self.gram @ coefficients
        penalty = self.blocks.penalty(coefficients, self.thresholds)
        excess = (self.blocks.norms(scores) / self.thresholds).max(axis=1)
        objective = penalty - (coefficients * (self.target + scores)).sum(axis=1) / 2
        return objective, duality_gap(self.loss, penalty, (coefficients * scores).sum(axis=1), excess)


class _Panel:
    """Blocks that take one proximal gradient step together, of length one over their largest curvature."""

    def __init__(self, problem: Quadratic, blocks: slice) -> None:
        self.blocks = Blocks(problem.blocks.widths[blocks])
        start = problem.blocks.starts[blocks.start]
        self.columns = slice(start, start + self.blocks.widths.sum())
        self.gram, self.target = problem.gram[:, self.columns], problem.target[:, self.columns]
        self.step = 1 / _largest_eigenvalue(self.gram[:, :, self.columns])
        self.thresholds = problem.thresholds[:, blocks] * self.step

    def update(self, coefficients: FloatArray) -> None:
        moved = coefficients[:, self.columns] + self.step * (self.target - self.gram @ coefficients)
        coefficients[:, self.columns] = self.blocks.shrink(moved, self.thresholds)


def descend(problem: Quadratic, start: FloatArray, tolerance: FloatArray) -> FloatArray:
    """Improve `start` until each problem's gap is within its tolerance, or no more can be gained."""
    if not start.size:
        return start
    firsts = np.flatnonzero(np.diff(problem.blocks.starts // PANEL_COLUMNS, prepend=-1)).tolist()
    ends = [*firsts[1:], len(problem.blocks.starts)]
    panels = [_Panel(problem, slice(first, end)) for first, end in zip(firsts, ends, strict=True)]
    coefficients, history = start.copy(), np.empty((MEMORY + 1, *start.shape))
    gaps, finished = [], np.zeros(tolerance.shape, bool)
    for _ in range(MOST_ROUNDS):
        history[0] = coefficients
        for remembered in history[1:]:
            for panel in panels:
                panel.update(coefficients)
            remembered[:] = coefficients
        objective, gap = problem.assess(coefficients)
        unsolved = (gap > tolerance) & ~finished
        if not unsolved.any():
            break
        if len(unsolved) > 1 and not unsolved[1:].any():
            # Fit 0 may have a stricter tolerance than the folds.
            coefficients[:1] = descend(problem.first(1), coefficients[:1], tolerance[:1])
            break
        gaps.append(float((gap / tolerance)[unsolved].max()))
        guess = _extrapolate(history)
        coefficients = np.where((problem.assess(guess)[0] <= objective)[:, None], guess, coefficients)
        if _newton_is_quicker(gaps, start, int(unsolved.sum()), len(panels)):
            _finish_with_newton(problem, coefficients, start, unsolved, tolerance)
            finished |= unsolved
    return coefficients


def _finish_with_newton(
    problem: Quadratic,
    coefficients: FloatArray,
    start: FloatArray,
    unsolved: BoolArray,
    tolerance: FloatArray,
) -> None:
    """Descent leaves collinear blocks all slightly non-zero, so each problem starts from the one before."""
    for fit, at in np.argwhere(unsolved):
        before = coefficients[fit, :, at - 1] if at else start[fit, :, 0]
        precision = tolerance[fit, at] / max(problem.loss[fit, at], 1e-300)
        target, thresholds = problem.target[fit, :, at], problem.thresholds[fit, :, at]
        coefficients[fit, :, at] = newton(
            problem.gram[fit], target, problem.blocks, thresholds, before, precision
        )


def _extrapolate(history: FloatArray) -> FloatArray:
    """Anderson's combination of the iterates: the one whose steps cancel best."""
    steps = np.diff(history, axis=0).transpose(1, 3, 0, 2)
    inner = steps @ steps.mT
    size = np.trace(inner, axis1=2, axis2=3)[..., None, None]
    regular = inner / np.maximum(size, 1e-300) + 1e-12 * np.eye(MEMORY)
    mix = np.linalg.solve(regular, np.ones((MEMORY, 1)))[..., 0]
    combined: FloatArray = np.einsum("mfcp,fpm->fcp", history[1:], mix / mix.sum(axis=2, keepdims=True))
    return combined


def _newton_is_quicker(gaps: list[float], start: FloatArray, unsolved: int, panels: int) -> bool:
    """Compare rough costs in microseconds: the rounds needed at the recent rate, and 30 Newton steps."""
    if len(gaps) < 6:
        return False
    rate = max(np.log(min(gaps[:-4]) / min(gaps[-4:])) / 4, 1e-9)
    rounds = np.log(gaps[-1]) / rate
    fits, columns, problems = start.shape
    active = 1.3 * np.count_nonzero(start, axis=1).max()
    round_cost = 8 * (15 * panels + fits * columns * (columns * (8 + problems) * 5e-5 + problems * 0.01))
    newton_cost = unsolved * 30 * (100 + active**2 * 4e-3 + active**3 * 1e-5)
    spent_enough = len(gaps) * round_cost > newton_cost / 4
    return bool((spent_enough and rounds * round_cost > newton_cost) or len(gaps) >= MOST_ROUNDS - 1)


def _largest_eigenvalue(matrices: FloatArray) -> FloatArray:
    """By power iteration, as (fits, 1, 1). Descent tolerates an estimate as low as half the truth."""
    vectors = np.cos(np.arange(matrices.shape[1]) ** 2)[:, None] + 0.5
    size = np.ones((len(matrices), 1, 1))
    for _ in range(8):
        vectors = matrices @ (vectors / size)
        size = np.maximum(np.sqrt(vectors.mT @ vectors), 1e-100)
    largest: FloatArray = np.maximum(size, np.einsum("fii->fi", matrices).max(axis=1)[:, None, None])
    return largest
