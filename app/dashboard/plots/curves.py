"""A term's effect: a curve over the data's density, or a point for each category."""

import numpy as np

from app.dashboard.plots.scales import Positions, draw_density, effect_words, factor_ticks
from app.dashboard.plots.sheet import (
    BLUE,
    INK,
    MUTED,
    ORANGE,
    PALE_BLUE,
    RULE,
    Sheet,
    padded,
    round_ticks,
    set_ticks,
    ticks_across,
)
from mrgl import Model
from mrgl.notices import counted
from mrgl.results import ComponentDetail, Curve

_MOST_CATEGORIES, _MOST_MEMBERS, _LEAST_ROW, _MOST_ROW = 24, 8, 19, 52


def draw_curves(sheet: Sheet, model: Model, term: ComponentDetail) -> None:
    curves = term.members or [curve for curve in [term.curve] if curve]
    factors, notes = model.summary.link != "identity", []
    labelled = _labelled_columns(model, term.name)
    height = 120 if term.members else min(max(0.42 * sheet.width, 170), 400)
    sheet.title(term.name)
    sheet.paragraph(effect_words(model))
    if len(curves) > _MOST_MEMBERS:
        notes.append(f"The {_MOST_MEMBERS} columns of widest effect, of {len(curves):,} in the group.")
        curves = sorted(curves, key=lambda curve: -np.ptp(curve.y))[:_MOST_MEMBERS]
    for curve in curves:
        sheet.y += 10
        if term.members:
            sheet.title(curve.column, 11)
        if curve.column in labelled:
            _draw_points(sheet, curve, factors, height)
        else:
            _draw_line(sheet, curve, factors, height, steps=term.basis == "haar")
    if not term.selected:
        notes.append("Not selected: its effect is zero.")
    elif curves[0].lower:
        notes.append("95% pointwise intervals, given the selected terms.")
    if factors:
        notes.append(f"× is the factor on the {'odds' if model.summary.link == 'logit' else 'mean'}.")
    sheet.y += 2
    sheet.paragraph(" ".join(notes), 9)


def _labelled_columns(model: Model, name: str) -> set[str]:
    effects = next(term.effects for term in model.document.terms if term.name == name)
    return {effect.column for effect in effects if effect.basis.name == "categorical"}


def _draw_line(sheet: Sheet, curve: Curve, factors: bool, height: float, steps: bool) -> None:
    positions, missing = Positions.of(curve), curve.missing
    apart = (
        [value for value in (missing.y, missing.lower, missing.upper) if value is not None] if missing else []
    )
    limits = padded(0, curve.y, curve.lower, curve.upper, apart)
    ticks = round_ticks(*limits, int(height / 28))
    second = factor_ticks(*limits, int(height / 28)) if factors else {}
    left = sheet.left + max(map(sheet.measure, ["rows", *ticks.values()])) + 5
    edge = sheet.right - max(map(sheet.measure, second.values()), default=0) - 6
    right = edge - 56 * bool(missing)

    axes = sheet.panel(left, edge, height)
    low, high = positions.limits
    # The panel goes on past the column's axis, to give a missing cell a place on the same scale.
    per_point = (high - low) / (right - left)
    axes.set(xlim=(low, low + per_point * (edge - left)), ylim=limits)
    axes.spines["bottom"].set_visible(False)
    set_ticks(axes.yaxis, ticks)
    axes.grid(axis="y")
    axes.axhline(0, color=RULE, linewidth=1)
    if curve.lower and curve.upper:
        step = "post" if steps else None
        axes.fill_between(positions.x, curve.lower, curve.upper, step=step, color=PALE_BLUE, linewidth=0)  # type: ignore[arg-type]
    style = {"drawstyle": "steps-post" if steps else "default", "marker": "o" if len(curve.y) == 1 else ""}
    axes.plot(positions.x, curve.y, color=BLUE, linewidth=2, **style)  # type: ignore[arg-type]
    for value, label in second.items():
        sheet.write(label, edge + 5, sheet.y + height * (limits[1] - value) / (limits[1] - limits[0]))
    if missing:
        x = high + per_point * 33
        axes.plot([x, x], [min(apart), max(apart)], color=ORANGE, linewidth=1.5)
        axes.plot(x, missing.y, "o", color=ORANGE, markersize=6)
        sheet.write("missing", right + 33, sheet.y + height + 22, ha="center", color=ORANGE)
        sheet.write(_percent(missing.share), right + 33, sheet.y + height + 40, ha="center")
    sheet.y += height + 4
    draw_density(sheet, curve, positions, left, right)


def _draw_points(sheet: Sheet, curve: Curve, factors: bool, usual_height: float) -> None:
    shown = _order(curve)
    labels = [str(curve.x[at]) for at in shown]
    rows = np.array([curve.y, curve.lower or curve.y, curve.upper or curve.y, curve.density]).T[shown]
    if missing := curve.missing:
        ends = (missing.y if end is None else end for end in (missing.lower, missing.upper))
        labels, rows = [*labels, "missing"], np.r_[rows, [[missing.y, *ends, missing.share]]]
    y, lower, upper, shares = rows.T
    colours = [BLUE] * len(shown) + [ORANGE] * bool(missing)

    room = min(max(map(sheet.measure, labels)), 0.3 * sheet.width)
    bars = 0.07 * sheet.width
    left, right = sheet.left + room + 10, sheet.right - bars - 50
    pitch = min(max(usual_height / len(labels), _LEAST_ROW), _MOST_ROW)
    limits, place, height = padded(0, lower, upper), np.arange(len(labels)), pitch * len(labels) + 8
    second = factor_ticks(*limits, int((right - left) / 60)) if factors else {}
    for value, label in second.items():
        x = left + (right - left) * (value - limits[0]) / (limits[1] - limits[0])
        sheet.write(label, x, sheet.y + 4, ha="center")
    sheet.write("rows", sheet.right, sheet.y + 4, size=9, ha="right")
    sheet.y += 12

    rows_down = (len(labels) - 0.5 + 4 / pitch, -0.5 - 4 / pitch)
    axes = sheet.panel(left, right, height)
    axes.set(xlim=limits, ylim=rows_down)
    set_ticks(axes.xaxis, ticks_across(sheet, *limits, right - left))
    axes.grid(axis="x")
    axes.axvline(0, color=RULE, linewidth=1)
    if curve.lower:
        axes.hlines(place, lower, upper, colors=colours, linewidth=1.5)
    else:
        axes.hlines(place, 0, y, colors=PALE_BLUE, linewidth=1.5)
    axes.scatter(y, place, s=30, c=colours, zorder=3)
    strip = sheet.panel(sheet.right - bars - 34, sheet.right - 34, height)
    strip.hlines(place, shares.max() - shares, shares.max(), colors=RULE, linewidth=9, capstyle="butt")
    strip.set(xlim=(0, shares.max() or 1), ylim=rows_down)
    strip.set_axis_off()
    for row, (label, share) in enumerate(zip(labels, shares, strict=True)):
        middle = sheet.y + 4 + pitch * (row + 0.5)
        sheet.write(label, left - 10, middle, room, ha="right", color=INK if row < len(shown) else ORANGE)
        sheet.write(_percent(share), sheet.right, middle, size=9, ha="right", color=MUTED)
    sheet.y += height + 20
    if len(shown) < len(curve.x):
        sheet.paragraph(f"The {len(shown)} most common of {counted(len(curve.x), 'value')}.", 9)


def _order(curve: Curve) -> list[int]:
    """The most common categories: numbers and dates in their own order, and others by their effect."""
    shown = sorted(np.argsort(np.negative(curve.density), kind="stable")[:_MOST_CATEGORIES].tolist())
    if curve.type == "date":
        return shown
    try:
        return sorted(shown, key=lambda at: float(curve.x[at]))
    except ValueError:
        return sorted(shown, key=lambda at: -curve.y[at])


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"
