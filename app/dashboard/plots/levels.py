"""Resolution levels: one term's split into them, and a map of all selected terms by level."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from app.dashboard.plots.curves import draw_curves
from app.dashboard.plots.scales import Positions, draw_density, effect_words
from app.dashboard.plots.sheet import BLUE, FAINT, INK, PALE_BLUE, RULE, Sheet, padded, spelled
from mrgl import Model
from mrgl.notices import counted
from mrgl.results import ComponentDetail

_MOST_TERMS, _ROW = 30, 26
_SHADES = LinearSegmentedColormap.from_list("norm", ["#e6eefb", "#9dbdee", BLUE, "#0d2f66"])


def draw_levels(sheet: Sheet, model: Model, term: ComponentDetail) -> None:
    """A strip for each level. A unit of effect has one height in all of them, so they can be compared."""
    curve = term.curve
    if curve is None or term.kind == "categorical" or not term.selected:
        draw_curves(sheet, model, term)
        sheet.paragraph("This term has no split into levels.", 9)
        return
    sheet.title(term.name)
    sheet.paragraph(f"{effect_words(model)}, as a sum of levels from coarse to fine")
    sheet.y += 8
    last = max((at for at, level in enumerate(term.levels) if level.norm), default=0)
    strips = [
        (f"Level {level.level}", share.y, level.norm)
        for level, share in zip(term.levels[: last + 1], curve.levels, strict=False)
    ]
    strips.append(("Sum", curve.y, term.importance))
    positions, left, right = Positions.of(curve), sheet.left + 62, sheet.right - 6
    unit = min(0.2 * sheet.width + 30, 180) / max(np.ptp(padded(0, y)) for _, y, _ in strips)
    for label, y, norm in strips:
        low, high = min(0, *y), max(0, *y)
        height = max(unit * (high - low) + 10, 32)
        half = height / unit / 2
        axes = sheet.panel(left, right, height)
        axes.set(xlim=positions.limits, ylim=((low + high) / 2 - half, (low + high) / 2 + half))
        axes.set_axis_off()
        axes.axhline(0, color=RULE, linewidth=0.8)
        if norm:
            steps, is_sum = term.basis == "haar", label == "Sum"
            fill = FAINT if is_sum else PALE_BLUE
            axes.fill_between(positions.x, y, step="post" if steps else None, color=fill, linewidth=0)
            drawstyle = "steps-post" if steps else "default"
            axes.plot(positions.x, y, color=INK if is_sum else BLUE, linewidth=1.5, drawstyle=drawstyle)
        zero = sheet.y + np.clip(height / 2 + unit * (low + high) / 2, 16, height - 16)
        sheet.write(label, sheet.left, zero - 6, color=INK)
        sheet.write(spelled(norm), sheet.left, zero + 7, size=9)
        sheet.y += height
    draw_density(sheet, curve, positions, left, right)
    unused = " Finer levels are zero." if last + 1 < len(term.levels) else ""
    sheet.paragraph(f"Each figure is a standard deviation over the rows. All share one scale.{unused}", 9)


def draw_level_map(sheet: Sheet, model: Model) -> None:
    selected, candidates = len(model.summary.selected), model.summary.candidates
    terms = model.components(0, min(selected, _MOST_TERMS))
    sheet.title("Where the signal lies")
    if not terms:
        sheet.paragraph(f"Nothing was selected from {counted(candidates, 'term')}.")
        return
    sheet.paragraph(f"{effect_words(model)}: the standard deviation of each term at each level")
    levels = [level.level for term in terms for level in term.levels]
    first, count = min(levels), max(levels) - min(levels) + 1
    norms = np.full((len(terms), count), np.nan)
    for own, term in zip(norms, terms, strict=True):
        own[[level.level - first for level in term.levels]] = [level.norm for level in term.levels]
    largest = np.nanmax(norms) or 1
    depth = np.sqrt(norms / largest)

    room = min(max(24, *(sheet.measure(term.name) for term in terms)), 0.27 * sheet.width)
    left = sheet.left + room + 8
    total = max(sheet.measure(spelled(term.importance), 9) for term in terms) + 6
    cell = min((sheet.right - left - total - 0.1 * sheet.width) / count, 90)
    right, height = left + cell * count, _ROW * len(terms)
    sheet.y += 14
    for column in range(count):
        sheet.write(str(first + column), left + cell * (column + 0.5), sheet.y, size=9, ha="center")
    sheet.write("level", left - 8, sheet.y, size=9, ha="right")
    sheet.write("whole term", sheet.right, sheet.y, size=9, ha="right")
    sheet.y += 9

    colours = _SHADES(depth)
    colours[norms == 0], colours[np.isnan(norms)] = (0.965, 0.969, 0.976, 1), (1, 1, 1, 1)
    axes = sheet.panel(left, right, height)
    axes.pcolormesh(colours[::-1], edgecolors="white", linewidth=1.5)
    axes.set_axis_off()
    bars, importance = (
        sheet.panel(right + 10, sheet.right - total, height),
        [each.importance for each in terms],
    )
    bars.hlines(range(len(terms)), 0, importance, colors=RULE, linewidth=10, capstyle="butt")
    bars.set(xlim=(0, max(importance) or 1), ylim=(len(terms) - 0.5, -0.5))
    bars.set_axis_off()
    # Every figure has the decimals of the largest, and one too small to show in them is left out.
    decimals = max(1 - int(np.floor(np.log10(largest))), 0)
    form, least = f".{decimals}f", 0.5 * 10.0**-decimals
    has_figures = sheet.measure(spelled(largest, form), 9) + 4 < cell
    for row, term in enumerate(terms):
        middle = sheet.y + _ROW * (row + 0.5)
        sheet.write(term.name, left - 8, middle, room, ha="right", color=INK)
        sheet.write(spelled(term.importance), sheet.right, middle, size=9, ha="right")
        for column in np.flatnonzero(norms[row] > least).tolist() if has_figures else ():
            norm, ink = norms[row, column], "white" if depth[row, column] > 0.55 else INK
            x = left + cell * (column + 0.5)
            sheet.write(spelled(norm, form), x, middle, size=9, ha="center", color=ink)
    sheet.y += height + 8
    shown = f"The {len(terms)} most important of {selected:,}" if selected > len(terms) else f"{selected}"
    sheet.paragraph(
        f"{shown} selected, from {counted(candidates, 'term')}. Each level doubles the detail of the one "
        "before. Darker is larger; grey is zero.",
        9,
    )
