"""A target that never varies leaves every method the same answer: an intercept."""

import numpy as np

from mrgl.results import Path, PathPoint
from mrgl.selection.estimate import Estimate, Report
from mrgl.solver.problem import Problem
from mrgl.solver.working_set import WorkingSet
from mrgl.spec import Spec


def is_constant(problem: Problem) -> bool:
    """Under a varying offset a constant target still needs explaining, unless it is a mean of zero."""
    zero_mean = problem.family.link_name == "log" and not problem.y.any()
    return zero_mean or bool(np.ptp(problem.y) == 0 and np.ptp(problem.offset) == 0)


def fit_constant(problem: Problem, spec: Spec, report: Report) -> Estimate:
    working = WorkingSet(problem.design)
    coefficients = np.zeros((len(problem.folds), len(working)))
    coefficients[:, 0] = problem.family.link(problem.y[:1]) - problem.offset.max()
    point = PathPoint(scale=0, terms=0, entered=[], training_loss=0, duality_gap=0, converged=True)
    path = Path(points=[point], chosen=0, stopped="The target is constant.")
    return Estimate(working, coefficients, scale=0, epsilon=spec.epsilon, converged=True, gap=0, path=path)
