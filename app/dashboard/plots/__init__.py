"""Plots of a model, drawn with matplotlib. Importing this takes half a second, so only the pool does it."""

from matplotlib import style

from app.dashboard.plots.curves import draw_curves
from app.dashboard.plots.levels import draw_level_map, draw_levels
from app.dashboard.plots.path import draw_path
from app.dashboard.plots.sheet import STYLE, Sheet
from mrgl import Model


def plot(
    model: Model,
    view: str,
    name: str,
    format: str,
    width: int,
) -> bytes:
    """The `map`, the `path`, or the `curve` or `levels` of the term `name`, as `svg` or `png`.

    It sets matplotlib's global style while it draws, so use one thread.
    """
    with style.context(STYLE, after_reset=True):  # The reset undoes any matplotlibrc on the machine.
        sheet = Sheet(width, as_text=format == "svg")
        if view == "map":
            draw_level_map(sheet, model)
        elif view == "path":
            draw_path(sheet, model)
        else:
            (draw_levels if view == "levels" else draw_curves)(sheet, model, model.component(name))
        return sheet.render(format)
