"""Follow the solutions as the thresholds fall."""

from collections.abc import Iterator

import numpy as np

from mrgl.arrays import FloatArray
from mrgl.solver.solver import Solutions, Solver

# The gap is of first order in the error, so the objective is far closer than this.
PATH_TOLERANCE = 1e-4
MOST_AT_ONCE = 12
# Residuals of the problems solved together hold at most this many numbers.
RESIDUAL_BUDGET = 4_000_000


def largest_scale(solver: Solver) -> float:
    """The scale at which the first block enters. Ask before solving anything else."""
    return float(solver.entry[:, 0].max())


def flood_scale(solver: Solver) -> float:
    """The scale below which more columns would enter than there is room for."""
    outside = np.flatnonzero(~solver.working.holds)
    entry = solver.entry[outside].max(axis=1, initial=0)
    order = np.argsort(-entry)
    too_many = np.cumsum(solver.problem.design.width[outside[order]]) > solver.room
    return float(entry[order][too_many].max(initial=0))


def batch_size(solver: Solver) -> int:
    """How many thresholds to solve together."""
    problem = solver.problem
    return int(np.clip(RESIDUAL_BUDGET // (problem.design.rows * len(problem.folds)), 1, MOST_AT_ONCE))


def follow(solver: Solver, scales: FloatArray) -> Iterator[Solutions]:
    """Solve every fold at the given descending scales, a batch at a time."""
    size = batch_size(solver)
    for start in range(0, len(scales), size):
        yield solver.solve(
            np.tile(scales[start : start + size], (len(solver.problem.folds), 1)), PATH_TOLERANCE
        )
