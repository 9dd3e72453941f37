"""`method: cv`: the exact estimator, with the thresholds' common factor chosen by cross-validation."""

from dataclasses import replace

import numpy as np

from mrgl.errors import InvalidData
from mrgl.results import Path, PathPoint
from mrgl.selection.estimate import FINAL_TOLERANCE, Estimate, PathLog, Report
from mrgl.solver.path import PATH_TOLERANCE, batch_size, flood_scale, largest_scale
from mrgl.solver.problem import Problem
from mrgl.solver.solver import Solver
from mrgl.spec import Spec

# The ratio of neighbouring scales, and the same where many blocks are about to enter.
STEP, SMALL_STEP = 0.88, 0.96
PATIENCE = 6
SMALLEST_SHARE = 1e-6
# Beyond this, split classes only push their effects towards infinity.
SATURATED = 1e-3
# Every fold keeps a Gram matrix of this many columns, beyond those of the widest block.
MOST_COLUMNS = 2000


def fit_cv(problem: Problem, spec: Spec, report: Report) -> Estimate:
    solver = Solver(problem, spec.epsilon)
    log, fits, largest = PathLog(solver), len(problem.folds), largest_scale(solver)
    # Nothing can enter when the unpenalised terms leave no residual.
    varied = largest > 1e-12 * solver.null_noise[0] > 0
    if varied and fits == 1:
        raise InvalidData("No fold has training rows whose target varies. Change `cv`, or use method theory.")
    largest = max(largest, 1e-12 * solver.null_noise[0], 1e-140)
    log.record(replace(solver.null, scales=np.full((fits, 1), largest)))
    start, stopped = solver.null.coefficients, None if varied else "No term can enter."
    while stopped is None:
        report(1 - 0.95 ** len(log.points))
        solutions = solver.solve(
            np.tile(_next_scales(solver, log.points[-1].scale), (fits, 1)), PATH_TOLERANCE
        )
        known = len(log.points)
        log.record(solutions)
        if (best := _best(log.points)) >= known:
            start = solutions.coefficients[:, :, [best - known]]
        stopped = _reason_to_stop(solver, log.points)
    chosen = _best(log.points)
    scale = log.points[chosen].scale
    final = solver.solve(np.full((fits, 1), scale * (1 if chosen else 1 + 1e-9)), FINAL_TOLERANCE, start)
    return Estimate(
        solver.working,
        final.coefficients[:, :, 0],
        scale=scale,
        epsilon=spec.epsilon,
        converged=bool(final.converged[0, 0]),
        gap=float(final.gap[0, 0]),
        path=Path(points=log.points, chosen=chosen, stopped=stopped),
        objective=float(final.objective[0, 0]),
        tuned=True,
    )


def _next_scales(solver: Solver, scale: float) -> list[float]:
    flood = flood_scale(solver)
    scales = scale * STEP ** np.arange(1, min(batch_size(solver), PATIENCE) + 1)
    safe: list[float] = scales[scales >= flood].tolist()
    return safe or [min(flood, SMALL_STEP * scale)]


def _best(points: list[PathPoint]) -> int:
    """The converged point of least validation loss; of equals, the sparsest."""
    losses = [point.validation_loss if point.converged else None for point in points]
    return int(np.argmin([np.inf if loss is None else loss for loss in losses]))


def _reason_to_stop(solver: Solver, points: list[PathPoint]) -> str | None:
    if len(points) - 1 - _best(points) >= PATIENCE:
        return f"Validation loss did not improve for {PATIENCE} thresholds."
    if len(solver.working) - solver.blocks.widths.max(initial=0) > MOST_COLUMNS:
        return f"More than {MOST_COLUMNS:,} coefficients had entered."
    if (
        solver.problem.family.link_name == "logit"
        and points[-1].training_loss < SATURATED * points[0].training_loss
    ):
        return "The fit had explained all but a thousandth of the deviance."
    if points[-1].scale < SMALLEST_SHARE * points[0].scale:
        return "The thresholds had fallen to a millionth of the largest."
    return None
