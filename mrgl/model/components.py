"""Describe a term: its levels, its curve with a band, and its Sobolev norms."""

import math

import numpy as np

from mrgl.arrays import FloatArray
from mrgl.errors import InvalidSpec
from mrgl.model.document import LATEST_SECOND, Document, Effect, Term
from mrgl.model.effects import by_level, loaded
from mrgl.model.predictor import NO_UNCERTAINTY, critical_value
from mrgl.results import Component, ComponentDetail, Curve, LevelShare, LevelSummary, MissingEffect, Sobolev
from mrgl.solver.design import unit_thresholds
from mrgl.table import spell_date
from mrgl.terms.bases import CategoryBasis, FourierBasis, Knotted
from mrgl.terms.bsplines import nested_knots

CURVE_POINTS = 201
LARGEST_ALPHA = 10
POOLED_LABEL = "(rarest categories)"


def component(document: Document, term: Term, penalized_terms: int) -> Component:
    units = unit_thresholds(np.cumsum(term.sizes), document.summary.rows, penalized_terms, document.epsilon)
    thresholds = (units * document.scale * term.penalized).tolist()
    norms, basis = term.norms or [0.0] * len(term.levels), term.effects[0].basis
    return Component(
        name=term.name,
        kind=term.kind,
        basis=basis.name if term.kind == "smooth" and not isinstance(basis, CategoryBasis) else None,
        selected=term.verdict != "absent",
        verdict=term.verdict,
        importance=math.hypot(*norms),
        levels=[
            LevelSummary(level=level, size=size, threshold=threshold, norm=norm)
            for level, size, threshold, norm in zip(term.levels, term.sizes, thresholds, norms, strict=True)
        ],
    )


def detail(document: Document, term: Term, brief: Component, alpha: float | None) -> ComponentDetail:
    curves = [_curve(document, term, effect) for effect in term.effects]
    levels = [level.model_copy(update={"knots": _knots(term, level.level)}) for level in brief.levels]
    if not brief.selected:
        note = "The term is not selected, so its curve is zero and has no band."
    else:
        note = (
            "The band is pointwise, and conditional on the selected terms."
            if document.uncertainty
            else NO_UNCERTAINTY
        )
    return ComponentDetail(
        **dict(brief) | {"levels": levels},
        curve=None if term.kind == "group" else curves[0],
        members=curves if term.kind == "group" else None,
        sobolev=None if alpha is None else _sobolev(brief.levels, alpha),
        notes=[note],
    )


def _sobolev(levels: list[LevelSummary], alpha: float) -> Sobolev:
    if not 0 <= alpha <= LARGEST_ALPHA:
        raise InvalidSpec(f"alpha must lie between 0 and {LARGEST_ALPHA}, not {alpha}.")
    seminorm = math.hypot(*(2 ** (alpha * level.level) * level.norm for level in levels[1:]))
    return Sobolev(alpha=alpha, seminorm=seminorm, norm=math.hypot(seminorm, levels[0].norm))


def _knots(term: Term, level: int) -> list[float] | list[str] | None:
    effect = term.effects[0]
    if term.kind != "smooth" or not isinstance(effect.basis, Knotted):
        return None
    nested = nested_knots(len(effect.basis.knots) - 1)
    return _in_units(effect, np.array(effect.basis.knots)[nested[min(level, len(nested) - 1)]])


def _in_units(effect: Effect, x: FloatArray) -> list[float] | list[str]:
    values: list[float] = x.tolist()
    return [spell_date(value) for value in values] if effect.type == "date" else values


def _curve(document: Document, term: Term, effect: Effect) -> Curve:
    basis = effect.basis
    labels: list[float] | list[str]
    if isinstance(basis, CategoryBasis):
        labels = basis.categories + [POOLED_LABEL] * bool(basis.pooled)
        x, density = (
            np.r_[np.arange(len(labels), dtype=float), basis.slots - 1],
            effect.distribution[: len(labels)],
        )
    else:
        grid = _grid(effect)
        labels, x, density = _in_units(effect, grid), np.r_[grid, np.nan], _density(effect, grid)
    # The last point stands for a missing cell.
    shares = by_level(effect, x) if effect.coefficients else np.zeros((len(x), len(term.levels)))
    y = shares.sum(axis=1)
    lower = upper = None
    if (uncertainty := document.uncertainty) is not None and effect.coefficients:
        spread = loaded(effect, x) @ uncertainty.root.matrix[slice(*term.root_rows or (0,))]
        error = np.sqrt(uncertainty.dispersion) * np.linalg.norm(spread, axis=1)
        lower, upper = ((y + sign * critical_value(uncertainty, 0.95) * error).tolist() for sign in (-1, 1))
    missing = MissingEffect(
        y=y[-1], lower=lower and lower[-1], upper=upper and upper[-1], share=effect.missing
    )
    return Curve(
        column=effect.column,
        type=effect.type,
        x=labels,
        y=y[:-1].tolist(),
        lower=lower and lower[:-1],
        upper=upper and upper[:-1],
        exp_y=None if document.summary.link == "identity" else np.exp(np.minimum(y[:-1], 700)).tolist(),
        levels=[
            LevelShare(level=level, y=share[:-1].tolist())
            for level, share in zip(term.levels, shares.T, strict=True)
        ],
        density=density,
        missing=missing if effect.missing else None,
    )


def _grid(effect: Effect) -> FloatArray:
    """Even steps over the fitted range, and the knots, which lie close where the curve can turn quickly."""
    basis = effect.basis
    assert isinstance(basis, Knotted | FourierBasis)
    if isinstance(basis, Knotted):
        grid = np.r_[np.linspace(basis.knots[0], basis.knots[-1], CURVE_POINTS), basis.knots]
    else:
        high = basis.high if basis.period is None else basis.low + basis.period
        high = min(high, LATEST_SECOND) if effect.type == "date" else high
        grid = np.linspace(basis.low, high, max(CURVE_POINTS, 4 * basis.waves + 1))
    if effect.type == "date" and np.ptp(grid) > 10 * CURVE_POINTS:
        grid = np.clip(np.round(grid), grid.min(), grid.max())
    return np.unique(grid)


def _density(effect: Effect, grid: FloatArray) -> list[float]:
    """The share of rows within a fortieth of the range around each point, from the quantiles."""
    quantiles, window = np.array(effect.distribution), np.ptp(grid) / 40
    if (
        isinstance(effect.basis, FourierBasis)
        and effect.basis.period is not None
        and quantiles[-1] > grid[-1]
    ):
        quantiles = np.sort(grid[0] + (quantiles - grid[0]) % effect.basis.period)
    below = np.linspace(0, 1 - effect.missing, len(quantiles))
    shares = np.interp(grid + window / 2, quantiles, below) - np.interp(grid - window / 2, quantiles, below)
    density: list[float] = shares.tolist()
    return density
