"""`method: theory`: the exact estimator at the paper's thresholds."""

from dataclasses import replace

import numpy as np

from mrgl.arrays import FloatArray
from mrgl.selection.estimate import FINAL_TOLERANCE, Estimate, PathLog, Report
from mrgl.solver.path import PATH_TOLERANCE, flood_scale
from mrgl.solver.problem import Problem
from mrgl.solver.solver import Solutions, Solver
from mrgl.spec import Spec

SMALLEST_NOISE = 1e-6
MOST_STEPS = 200


def fit_theory(problem: Problem, spec: Spec, report: Report) -> Estimate:
    """Each fold estimates its own σ, so its held-out rows have no part in its fit."""
    solver = Solver(problem, spec.epsilon)
    log = PathLog(solver)
    solutions = _descend_to_noise(solver, spec, log, report)
    found = spec.sigma is not None or _settled(solver, solutions, spec.a0, 1e-4)
    return Estimate(
        solver.working,
        solutions.coefficients[:, :, 0],
        scale=float(solutions.scales[0, 0]),
        epsilon=spec.epsilon,
        converged=bool(solutions.converged[0, 0]) and found,
        gap=float(solutions.gap[0, 0]),
        path=log.ending_at_last("The paper's thresholds were reached."),
        objective=float(solutions.objective[0, 0]),
        sigma=float(solutions.scales[0, 0]) / spec.a0 if problem.family.quadratic else None,
    )


def _descend_to_noise(solver: Solver, spec: Spec, log: PathLog, report: Report) -> Solutions:
    """Come down from the largest scale, at most halving, to the given σ or the fixed point of σ = ‖r‖ₙ."""
    largest = solver.entry.max(axis=0)[:, None]
    solutions = before = replace(solver.null, scales=np.maximum(largest, _floor(solver) * spec.a0))
    log.record(solutions)
    for step in range(MOST_STEPS):
        report(1 - 0.8**step)
        scales = solutions.scales
        wanted = (
            _next_scales(solver, before, solutions, spec.a0) if spec.sigma is None else spec.a0 * spec.sigma
        )
        lowest = np.clip(flood_scale(solver), scales / 2, 0.9 * scales)
        scales = np.maximum(wanted, lowest)
        close = (scales == wanted).all() and (
            spec.sigma is not None or _settled(solver, solutions, spec.a0, 1e-2)
        )
        before, solutions = solutions, solver.solve(scales, FINAL_TOLERANCE if close else PATH_TOLERANCE)
        log.record(solutions)
        if close and (spec.sigma is not None or _settled(solver, solutions, spec.a0, 1e-7)):
            break
    return solutions


def _floor(solver: Solver) -> FloatArray:
    return np.maximum(SMALLEST_NOISE * solver.null_noise, 1e-140)[:, None]


def _settled(solver: Solver, solutions: Solutions, a0: float, tolerance: float) -> bool:
    """The folds only give held-out figures, so three digits are enough there."""
    error = abs(a0 * np.maximum(solutions.noise, _floor(solver)) / solutions.scales - 1)
    return bool(error[0, 0] <= tolerance and error.max() <= max(tolerance, 1e-3))


def _next_scales(solver: Solver, before: Solutions, now: Solutions, a0: float) -> FloatArray:
    """A secant step in squares: while the selection stays the same, ‖r‖² is about linear in the scale
    squared.
    """
    ratio = a0 * now.noise / now.scales
    run = 1 - (before.scales / now.scales) ** 2
    rise = ratio**2 - (a0 * before.noise / now.scales) ** 2
    slope = np.clip(np.divide(rise, run, out=np.zeros_like(run), where=abs(run) > 1e-9), 0, 0.9)
    scales = now.scales * np.sqrt(np.maximum(ratio**2 - slope, 0) / (1 - slope))
    return np.asarray(np.maximum(scales, a0 * _floor(solver)))
