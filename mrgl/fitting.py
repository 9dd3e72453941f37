"""From a table and a spec to a model."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from pydantic import ValidationError

from mrgl.errors import InvalidSpec, suggestion
from mrgl.families import family_named
from mrgl.folds import arrange
from mrgl.inspection import Inspector
from mrgl.model.model import Model
from mrgl.model.summary import write_document
from mrgl.plan import Plan, check
from mrgl.results import Notice
from mrgl.selection.auto import fit_auto
from mrgl.selection.constant import fit_constant, is_constant
from mrgl.selection.cv import fit_cv
from mrgl.selection.estimate import Report
from mrgl.selection.theory import fit_theory
from mrgl.solver.design import Design
from mrgl.solver.problem import Problem
from mrgl.spec import Spec
from mrgl.table import Table, as_table
from mrgl.terms.build import Builder
from mrgl.threads import own_threads

Progress = Callable[[str, float], None]
METHODS = {"auto": fit_auto, "cv": fit_cv, "theory": fit_theory}


@own_threads()
def fit(table: Any, spec: Spec | Mapping[str, Any], progress: Progress | None = None) -> Model:
    """Fit a sparse additive model to a dict of arrays or a data frame.

    `progress` is called with the current stage and the share of the whole fit that is done.
    """

    def report(stage: str, start: float, stop: float, fraction: float) -> None:
        if progress is not None:
            progress(stage, start + (stop - start) * fraction)

    started = time.perf_counter()
    table = as_table(table)
    plan = check(table, spec if isinstance(spec, Spec) else _parse(spec))
    problem, notices = pose(table, plan, partial(report, "building", 0, 0.2))
    method = fit_constant if is_constant(problem) else METHODS[plan.spec.method]
    estimate = method(problem, plan.spec, partial(report, "fitting", 0.2, 0.9))
    report("summarising", 0.9, 1, 0)
    return Model(write_document(plan, problem, estimate, notices, started))


def pose(table: Table, plan: Plan[Spec], report: Report) -> tuple[Problem, list[Notice]]:
    """Order the rows and build the design. Returns the problem, and warnings about its columns."""
    spec, response = plan.spec, plan.response
    assert spec.family is not None
    columns = [column.name for recipe in plan.recipes for column in recipe.members or [recipe]]
    order, folds = arrange(table, spec, response, columns)
    rows, y, weights = response.rows[order], response.y[order], response.weights[order]
    weights = weights / weights.mean()
    inspector = Inspector(rows)
    if not plan.classes:
        inspector.inspect_target(spec.target, y, weights)
    design = Design(
        Builder(table, rows, weights, inspector, tamed=spec.method == "auto").build(plan.recipes, report),
        weights,
    )
    family = family_named(spec.family, spec.power)
    unit_dispersion = bool(plan.classes) and spec.weights is None
    return Problem(
        design, family, y, weights, response.offset[order], folds, unit_dispersion
    ), inspector.notices()


def _parse(fields: Mapping[str, Any]) -> Spec:
    try:
        return Spec.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"]))
    hint = suggestion(where, Spec.model_fields) if problem["type"] == "extra_forbidden" else ""
    raise InvalidSpec(f"{f'`{where}`: ' if where else ''}{problem['msg']}.{hint}")
