"""The axes that several plots share: a column's values, the data's density, and an effect's scale."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib import dates
from scipy import ndimage

from app.dashboard.plots.sheet import RULE, Sheet, round_ticks, set_ticks, spelled, ticks_across
from mrgl import Model
from mrgl.arrays import FloatArray
from mrgl.results import Curve

_CALENDAR = dates.date2num(np.array(["0100", "9900"], "datetime64[D]"))  # type: ignore[no-untyped-call]


@dataclass(frozen=True, slots=True)
class Positions:
    """Where a curve's points lie along the axis: dates count days from 1970."""

    x: FloatArray
    are_dates: bool

    @classmethod
    def of(cls, curve: Curve) -> Self:
        if curve.type != "date":
            return cls(np.array(curve.x, float), False)
        days = (np.array(curve.x, "datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")
        # Matplotlib's calendar has four-digit years. Beyond them, the axis counts years.
        on_calendar = _CALENDAR[0] < days[0] and days[-1] < _CALENDAR[1]
        return cls(days if on_calendar else 1970 + days / 365.2425, bool(on_calendar))

    @property
    def limits(self) -> tuple[float, float]:
        low, high = float(self.x[0]), float(self.x[-1])
        room = max(0.01 * (high - low), 1e-12 * abs(high)) if high > low else max(abs(high) / 100, 1)
        return low - room, high + room


def draw_density(sheet: Sheet, curve: Curve, positions: Positions, left: float, right: float) -> None:
    """A strip that shows where the training rows lie, over the column's axis."""
    axes = sheet.panel(left, right, 26)
    # Smoothing keeps rounded values from drawing a comb.
    x = np.linspace(positions.x[0], positions.x[-1], 201)
    density = ndimage.gaussian_filter1d(np.interp(x, positions.x, curve.density), 2)
    axes.fill_between(x, density, color=RULE, linewidth=0)
    axes.set(xlim=positions.limits, ylim=(0, 1.1 * density.max() or 1))
    sheet.write("rows", left - 5, sheet.y + 18, size=9, ha="right")
    sheet.y += 26 + 20
    if not positions.are_dates:
        set_ticks(axes.xaxis, ticks_across(sheet, *positions.limits, right - left))
        return
    most = max(int((right - left) / 55), 4)
    locator = dates.AutoDateLocator(minticks=2, maxticks=most)  # type: ignore[no-untyped-call]
    formatter = dates.ConciseDateFormatter(locator)  # type: ignore[no-untyped-call]
    ticks = locator.tick_values(*dates.num2date(positions.limits))  # type: ignore[no-untyped-call]
    ticks = [tick for tick in ticks if positions.limits[0] <= tick <= positions.limits[1]]
    if positions.x[0] >= 0 and positions.x[-1] <= 1:  # A time of day is held as one on 1 January 1970.
        formatter.zero_formats, formatter.show_offset = formatter.formats, False
    labels = formatter.format_ticks(ticks) if ticks else []  # type: ignore[no-untyped-call]
    set_ticks(axes.xaxis, dict(zip(ticks, labels, strict=True)))
    if shared := formatter.get_offset():  # type: ignore[no-untyped-call]
        sheet.write(shared, right, sheet.y + 5, ha="right")
        sheet.y += 12


def effect_words(model: Model) -> str:
    summary, target = model.summary, model.spec.target
    if summary.link == "logit":
        return f"Effect on the log odds of {target} = {summary.positive_class or 1}"
    return f"Effect on {target}" if summary.link == "identity" else f"Effect on the log of {target}"


def factor_ticks(low: float, high: float, most: int) -> dict[float, str]:
    """Round values of exp(y), at their places on the scale of y."""
    low, high = max(low, -30), min(high, 30)
    if high - low < 1e-6:
        return {}
    if high - low < 2:
        ticks = round_ticks(math.exp(low), math.exp(high), most)
        return {math.log(factor): f"×{label}" for factor, label in ticks.items()}
    decades = (high - low) / math.log(10)
    steps, stride = (1, 2, 5) if 3 * decades <= most + 2 else (1,), math.ceil(decades / most)
    factors = (step * 10.0**power for power in range(-14, 14) if power % stride == 0 for step in steps)
    return {math.log(factor): f"×{spelled(factor)}" for factor in factors if low <= math.log(factor) <= high}
