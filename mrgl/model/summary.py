"""Summarise an estimate, and put the model file together."""

import time

import numpy as np

from mrgl.arrays import FloatArray
from mrgl.model.assemble import Assembly, assemble
from mrgl.model.document import Document, Packed, Uncertainty, collector_paused
from mrgl.model.metrics import measure
from mrgl.model.overlap import Overlap
from mrgl.notices import listed
from mrgl.plan import Plan
from mrgl.results import Metrics, Notice, Summary, TermSummary
from mrgl.selection.estimate import Estimate
from mrgl.solver.problem import Problem
from mrgl.spec import Spec
from mrgl.terms.dense import DenseStack

QUANTILES = {"min": 0, "5%": 0.05, "25%": 0.25, "50%": 0.5, "75%": 0.75, "95%": 0.95, "max": 1}
SELECTION_NOTE = (
    "Selection serves prediction and controls no error rate: a selected term may stand in for a correlated "
    "one (see `stand_ins`), and an absent term may still have a small effect."
)


@collector_paused()
def write_document(
    plan: Plan[Spec], problem: Problem, estimate: Estimate, notices: list[Notice], started: float
) -> Document:
    """started: `time.perf_counter()` when the fit began."""
    spec, family, posterior = plan.spec, problem.family, estimate.posterior
    assert spec.family is not None
    assembly = assemble(problem, estimate)
    overlap = Overlap(problem, estimate, assembly.numbers)
    etas = estimate.working.predict(estimate.coefficients.T) + problem.offset[:, None]
    eta = etas[:, 0].copy()
    training, tested = (
        measure(family, problem.y, eta, problem.weights, problem.offset),
        _held_out(problem, etas),
    )
    deviance, score = family.deviance_and_score(problem.y, eta)
    residuals = np.copysign(np.sqrt(problem.weights * np.maximum(deviance, 0)), score)

    edf = None if posterior is None else sum(posterior.edf.values())
    spare = max(len(eta) - 1 - (edf or 0), 1)
    mean_weight, known = plan.response.weights.mean(), problem.unit_dispersion
    pearson = problem.weights @ (score**2 / np.maximum(family.weight(eta), 1e-300)) / spare
    unit_dispersion = 1.0 if known else min(float(pearson), 1e250)
    dispersion = unit_dispersion * mean_weight if estimate.sigma is None else estimate.sigma**2

    indistinguishable = overlap.indistinguishable() + _redundant_members(problem)
    notices = [*plan.response.notices, *notices, *overlap.giveaways()]
    notices += _fit_notices(plan, estimate, training, indistinguishable)
    summary = Summary(
        method=spec.method,
        family=spec.family,
        link=family.link_name,
        positive_class=plan.classes[1] if plan.classes else None,
        rows=len(eta),
        candidates=len(assembly.terms),
        selected=[term.name for term in assembly.terms[: len(assembly.numbers)]],
        terms=_term_summaries(estimate, assembly, overlap),
        sigma=np.sqrt(dispersion),
        dispersion=dispersion,
        edf=edf,
        converged=estimate.converged,
        duality_gap=estimate.gap,
        objective=estimate.objective,
        seconds=time.perf_counter() - started,
        training=training,
        held_out=None if estimate.tuned else tested,
        tuning=tested if estimate.tuned else None,
        residual_quantiles=dict(
            zip(QUANTILES, np.quantile(residuals, list(QUANTILES.values())).tolist(), strict=True)
        ),
        indistinguishable=indistinguishable,
        notes=_notes(estimate, tested),
    )
    uncertainty = None
    if assembly.root is not None:
        root = Packed.of(assembly.root, "float32")
        uncertainty = Uncertainty(
            root=root, dispersion=unit_dispersion, degrees_of_freedom=1e9 if known else spare
        )
    return Document(
        spec=Spec(**{field: getattr(spec, field) for field in Spec.model_fields}),
        classes=plan.classes,
        intercept=assembly.intercept,
        scale=estimate.scale,
        epsilon=estimate.epsilon,
        summary=summary,
        warnings=notices,
        path=estimate.path,
        terms=assembly.terms,
        uncertainty=uncertainty,
    )


def _held_out(problem: Problem, etas: FloatArray) -> Metrics | None:
    """Pool each fold's predictions of the rows that it did not train on. etas: (rows, fits)."""
    rows, fits = np.nonzero(problem.folds.by_row(problem.folds.tests))
    if not len(rows):
        return None
    return measure(
        problem.family, problem.y[rows], etas[rows, fits], problem.weights[rows], problem.offset[rows]
    )


def _term_summaries(estimate: Estimate, assembly: Assembly, overlap: Overlap) -> list[TermSummary]:
    posterior, stand_ins, summaries = estimate.posterior, overlap.stand_ins(), []
    columns = estimate.working.by_term()
    for number, term in zip(assembly.numbers, assembly.terms, strict=False):
        chosen_by = estimate.coefficients[1:, columns[number]].any(axis=1)
        fitted = [level for level, norm in zip(term.levels, term.norms, strict=True) if norm > 0]
        summary = TermSummary(
            name=term.name,
            kind=term.kind,
            verdict=term.verdict,
            importance=float(np.linalg.norm(term.norms)),
            edf=posterior and posterior.edf[number],
            finest_level=max(fitted, default=None) if term.kind == "smooth" else None,
            smoothness=posterior.smoothness.get(number) if posterior and term.verdict == "curved" else None,
            fold_share=float(chosen_by.mean()) if chosen_by.size else None,
            stand_ins=stand_ins.get(number, []),
        )
        summaries.append(summary)
    return summaries


def _redundant_members(problem: Problem) -> list[list[str]]:
    return [
        stack.redundant
        for stack in problem.design.stacks
        if isinstance(stack, DenseStack) and stack.redundant
    ]


def _fit_notices(
    plan: Plan[Spec], estimate: Estimate, training: Metrics, indistinguishable: list[list[str]]
) -> list[Notice]:
    target, found = plan.spec.target, []
    if not estimate.converged:
        message = (
            f"The solver stopped short of its tolerance, at a relative duality gap of {estimate.gap:.1e}."
        )
        found.append(Notice(code="not_converged", message=message))
    for names in indistinguishable[:10]:
        message = f"The data cannot tell {listed(names)} apart, so how they share their effect is arbitrary."
        found.append(
            Notice(code="indistinguishable_terms", column=names[0], count=len(names), message=message)
        )
    if plan.classes:
        if (training.auc or 0) > 0.9995:
            message = (
                "The terms split the classes all but perfectly, so the size of the effects is set by the "
                "penalty."
            )
            found.append(Notice(code="separation", column=target, message=message))
        positives = int(plan.response.y.sum())
        if (rarer := min(positives, len(plan.response.y) - positives)) < 10:
            message = f"The rarer class of {target!r} has only {rarer} rows, too few to learn much from."
            found.append(Notice(code="rare_class", column=target, count=rarer, message=message))
    return found


def _notes(estimate: Estimate, tested: Metrics | None) -> list[str]:
    notes = [SELECTION_NOTE, *estimate.notes]
    if estimate.posterior is None:
        notes.append(
            "Degrees of freedom, smoothness and intervals come from the refit of method auto, so are null "
            "here."
        )
    else:
        notes.append("Bands and intervals are conditional on the selected terms.")
    if tested is None:
        notes.append("No fold has training rows whose target varies, so there are no held-out figures.")
    elif estimate.tuned:
        notes.append(
            "The folds chose the threshold, so their figures are labelled `tuning` and `held_out` is null."
        )
    return notes
