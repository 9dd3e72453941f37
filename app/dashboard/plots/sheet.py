"""A figure that is filled from the top down, in points. Placing things by hand halves the time of a plot."""

import io
import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedFormatter, FixedLocator, MaxNLocator
from matplotlib.transforms import Affine2D

from app.dashboard.plots import lettering

INK, MUTED, RULE, FAINT = "#1b2430", "#5b6675", "#c5ccd6", "#eceff3"
BLUE, PALE_BLUE, ORANGE = "#1f5fbf", "#d3e1f7", "#c2570c"
MARGIN, TEXT = 12, 10

STYLE: Any = {
    # The fonts after the first are for viewers of an SVG that lack it.
    "font.sans-serif": [lettering.OWN_FONT, "Helvetica Neue", "Arial"],
    "font.size": TEXT,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "mrgl",
    "axes.edgecolor": RULE,
    "axes.facecolor": "none",
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": FAINT,
    "lines.solid_capstyle": "round",
    "xtick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "ytick.major.size": 0,
    "ytick.major.pad": 5,
}


class Sheet:
    def __init__(self, width: int, as_text: bool) -> None:
        """With `as_text` the viewer's fonts draw the letters, so ours need not have them."""
        self.width, self.y = width, float(MARGIN)
        self.left, self.right = float(MARGIN), float(width - MARGIN)
        self._as_text = as_text
        self._figure = Figure(dpi=72, facecolor="white")
        self._panels: list[tuple[Axes, float, float, float, float]] = []
        self._to_inches = Affine2D()  # Set once the height is known.
        self._points = self._to_inches + self._figure.dpi_scale_trans

    def measure(self, text: str, size: float = TEXT) -> float:
        return lettering.width_of(self._spelled(text)[0], size)

    def write(
        self, text: str, x: float, y: float, room: float = 1e4, size: float = TEXT, **style: Any
    ) -> None:
        """One line of anyone's text, centred on the height y and shortened to fit `room`."""
        text, fonts = self._spelled(text)
        # Bold letters are wider.
        text = lettering.shortened(text, size * (1.15 if "weight" in style else 1), room)
        style.setdefault("color", MUTED)
        self._figure.text(x, y + 0.35 * size, text, transform=self._points, family=fonts, size=size, **style)

    def title(self, text: str, size: float = 14) -> None:
        self.write(text, self.left, self.y + size / 2, self.right - self.left, size, color=INK, weight="bold")
        self.y += size + 5

    def paragraph(self, text: str, size: float = TEXT) -> None:
        room = self.right - self.left
        for line in lettering.wrapped(lettering.printable(text), size, room):
            self.write(line, self.left, self.y + 0.7 * size, room, size)
            self.y += 1.4 * size

    def panel(self, left: float, right: float, height: float) -> Axes:
        """Axes whose top is at the present height, which stays as it is."""
        axes = self._figure.add_axes((0, 0, 1, 1))
        self._panels.append((axes, left, self.y + height, right - left, height))
        axes.set_xticks([])
        axes.set_yticks([])
        return axes

    def render(self, format: str) -> bytes:
        height = round(self.y + MARGIN)
        self._figure.set_size_inches(self.width / 72, height / 72)
        self._to_inches.scale(1 / 72, -1 / 72).translate(0, height / 72)
        for axes, left, bottom, across, up in self._panels:
            axes.set_position((left / self.width, 1 - bottom / height, across / self.width, up / height))
        content = io.BytesIO()
        metadata = {"Date": None, "Creator": None} if self._as_text else {}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            self._figure.savefig(content, format=format, dpi=72 if self._as_text else 144, metadata=metadata)
        return content.getvalue()

    def _spelled(self, text: str) -> tuple[str, list[str]]:
        text = lettering.printable(text)
        return (text, ["sans-serif"]) if self._as_text else lettering.drawable(text)


def padded(*series: Any) -> tuple[float, float]:
    """Limits that hold every value, with a little room."""
    values = np.concatenate([np.ravel(each) for each in series if each is not None])
    low, high = float(values.min()), float(values.max())
    room = max(0.06 * (high - low), 1e-9 * abs(high)) or 1.0
    return low - room, high + room


def round_ticks(low: float, high: float, most: int, whole: bool = False) -> dict[float, str]:
    """Round values between the limits, each with a label that is complete without a shared offset."""
    locator = MaxNLocator(max(most, 2), steps=[1, 2, 5, 10], integer=whole)
    # The locator takes a range near 1e-13 or below for no range.
    unit = 1 if whole else 10.0 ** np.floor(np.log10(high - low))
    ticks = np.asarray(locator.tick_values(low / unit, high / unit)) * unit
    step, largest = (
        int(np.floor(np.log10(1.001 * size))) for size in (ticks[1] - ticks[0], abs(ticks).max())
    )
    if not -5 < largest < 7 and largest - step < 5:
        form = f".{largest - step}e"
    else:
        form = f"{',' if largest > 3 else ''}.{max(-step, 0)}f" if abs(step) < 12 else f".{largest - step}e"
    return {tick: spelled(tick, form) if tick else "0" for tick in ticks.tolist() if low <= tick <= high}


def spelled(value: float, form: str = "") -> str:
    """Three significant digits by default, with a true minus sign and a short exponent."""
    text = format(value, form or (",.0f" if 999 < abs(value) < 1e7 else ".3g"))
    return text.replace("e+", "e").replace("e0", "e").replace("e-0", "e-").replace("-", "−")


def set_ticks(axis: Axis, ticks: dict[float, str]) -> None:
    axis.set_major_locator(FixedLocator(list(ticks)))
    axis.set_major_formatter(FixedFormatter(list(ticks.values())))


def ticks_across(sheet: Sheet, low: float, high: float, room: float, whole: bool = False) -> dict[float, str]:
    """As many round ticks as have room for their labels along a horizontal axis."""
    widest = max(map(sheet.measure, round_ticks(low, high, 10, whole).values()), default=0)
    return round_ticks(low, high, min(int(room / (widest + 22)), 10), whole)
