"""What a method hands on: coefficients for every fold, and the path that led to them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from mrgl.arrays import FloatArray, IntArray
from mrgl.notices import FIRST_FEW
from mrgl.results import Path, PathPoint
from mrgl.solver.solver import Solutions, Solver
from mrgl.solver.working_set import WorkingSet

Report = Callable[[float], None]
FINAL_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Posterior:
    """The refit's uncertainty about the coefficients in `columns`, the intercept first."""

    columns: IntArray
    root: FloatArray
    """R, where the covariance is dispersion × RRᵀ."""
    edf: dict[int, float]
    """By term."""
    smoothness: dict[int, float | None]


@dataclass(frozen=True)
class Estimate:
    working: WorkingSet
    coefficients: FloatArray
    """(fits, columns). Fit 0 is the model."""
    scale: float
    """A₀σ."""
    epsilon: float
    converged: bool
    gap: float
    path: Path
    objective: float | None = None
    sigma: float | None = None
    """Where the method fixes it; otherwise it comes from the residuals."""
    tuned: bool = False
    """The held-out rows chose the scale."""
    posterior: Posterior | None = None
    notes: list[str] = field(default_factory=list)


class PathLog:
    """Collects the path's points from batches of solutions."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._selected: set[int] = set()
        self.points: list[PathPoint] = []

    def record(self, solutions: Solutions) -> None:
        problem, working = self._solver.problem, self._solver.working
        folds = problem.folds
        tested = (folds.tests @ np.add.reduceat(problem.weights, folds.edges[:-1]))[1:] / len(problem.y)
        for at in range(solutions.scales.shape[1]):
            terms = working.term[np.flatnonzero(solutions.coefficients[0, :, at])]
            selected = set(terms.tolist()) - {0}
            losses = 2 * solutions.test_loss[1:, at]
            point = PathPoint(
                scale=solutions.scales[0, at],
                terms=len(selected),
                entered=sorted(problem.design.terms[term].name for term in selected - self._selected)[
                    :FIRST_FEW
                ],
                training_loss=2 * solutions.loss[0, at],
                validation_loss=losses.sum() / tested.sum() if len(losses) else None,
                validation_error=_standard_error(losses / tested),
                duality_gap=solutions.gap[0, at],
                converged=bool(solutions.converged[:, at].all()),
            )
            self.points.append(point)
            self._selected = selected

    def ending_at_last(self, stopped: str) -> Path:
        """For a search that may have overshot: the points above the last one's scale, then that one."""
        last, points = self.points[-1], self.points[:1]
        for point in self.points[1:]:
            if point.scale < 0.999 * points[-1].scale:
                points.append(point)
        points = [*(point for point in points if point.scale > 1.001 * last.scale), last]
        return Path(points=points, chosen=len(points) - 1, stopped=stopped)


def _standard_error(losses: FloatArray) -> float | None:
    if len(losses) < 2:
        return None
    size = max(float(abs(losses).max()), 1e-300)
    return float(size * (losses / size).std(ddof=1) / np.sqrt(len(losses)))
