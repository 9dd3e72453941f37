"""The path: the loss and the number of terms, as the threshold falls."""

import numpy as np
from matplotlib.axes import Axes

from app.dashboard.plots.sheet import (
    BLUE,
    INK,
    MUTED,
    ORANGE,
    PALE_BLUE,
    Sheet,
    padded,
    round_ticks,
    set_ticks,
    spelled,
)
from mrgl import Model
from mrgl.notices import counted


def draw_path(sheet: Sheet, model: Model) -> None:
    points, chosen = model.path.points, model.path.chosen
    training, validation, error, terms, scale = np.array(
        [(at.training_loss, at.validation_loss, at.validation_error, at.terms, at.scale) for at in points],
        float,
    ).T.clip(-1e300, 1e300)
    x = -np.log10(np.maximum(scale, min(scale[scale > 0], default=10) / 10))
    known, error = ~np.isnan(validation), np.nan_to_num(error)
    losses = padded(training, (validation - error)[known], (validation + error)[known])
    counts, height = padded(0, 1, terms), min(max(0.36 * sheet.width, 160), 360)
    loss_ticks, count_ticks = round_ticks(*losses, int(height / 28)), round_ticks(*counts, 3, whole=True)
    left = sheet.left + max(map(sheet.measure, [*loss_ticks.values(), *count_ticks.values()])) + 5

    def panel(height: float, limits: tuple[float, float], ticks: dict[float, str]) -> Axes:
        axes = sheet.panel(left, sheet.right - 6, height)
        axes.set(xlim=padded(x) if np.ptp(x) else (x[0] - 0.5, x[0] + 0.5), ylim=limits)
        set_ticks(axes.yaxis, ticks)
        axes.grid(axis="y")
        axes.axvline(x[chosen], color=ORANGE, linewidth=1, linestyle=(0, (3, 3)))
        sheet.y += height
        return axes

    sheet.title("The path")
    sheet.paragraph("Mean squared error" if model.summary.family == "gaussian" else "Mean deviance")
    sheet.y += 8
    upper, marker = panel(height, losses, loss_ticks), "." if len(points) < 20 else ""
    upper.spines["bottom"].set_visible(False)
    upper.plot(x, training, color=MUTED, linewidth=1.2, marker=marker, label="training")
    if known.any():
        upper.fill_between(x, validation - error, validation + error, color=PALE_BLUE, linewidth=0)
        upper.plot(x, validation, color=BLUE, linewidth=2, marker=marker, label="validation ± s.e.")
    loss = validation[chosen] if known[chosen] else training[chosen]
    upper.plot(x[chosen], loss, "o", color=ORANGE, label=f"chosen: {counted(points[chosen].terms, 'term')}")
    upper.legend(loc="best", labelcolor=INK, edgecolor="none", framealpha=0.9, fontsize=9)

    sheet.y += 6
    sheet.paragraph("Terms selected")
    sheet.y += 4
    lower = panel(64, counts, count_ticks)
    lower.plot(x, terms, color=INK, linewidth=1.5, drawstyle="steps-post", marker=marker)
    set_ticks(lower.xaxis, _threshold_ticks(*lower.get_xlim(), most=sheet.width // 60))
    sheet.write("Threshold, from strict to loose", (left + sheet.right) / 2, sheet.y + 27, ha="center")
    sheet.y += 32
    if (selected := len(model.summary.selected)) != points[chosen].terms:
        sheet.y += 6
        sheet.paragraph(f"Refitted from the chosen point, the model has {counted(selected, 'term')}.", 9)


def _threshold_ticks(low: float, high: float, most: int) -> dict[float, str]:
    """The axis holds −log₁₀ of the threshold."""
    if high - low < 1:
        ticks = round_ticks(10**-high, 10**-low, most - 1)
        return {-np.log10(value): label for value, label in ticks.items()}
    powers = np.arange(np.floor(-high), np.ceil(-low) + 1)[:: int((high - low) / most) + 1]
    values = np.outer(10**powers, (1, 2, 5) if 3 * (high - low) <= most else (1,)).ravel()
    return {-np.log10(value): spelled(value) for value in values if low <= -np.log10(value) <= high}
