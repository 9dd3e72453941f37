"""A last row of totals shows itself by its label, or by its sums."""

import re
from collections.abc import Container

import numpy as np

from app.tables.cells import Cell, Cells
from app.tables.errors import AmbiguousTable, listed, shown
from mrgl.arrays import FloatArray

_TOTAL = re.compile(
    r"(?:grand |sub-?|gran )?(?:totals?|totale|totaal|totalt|sum|summe|summa|gesamt|gesamtergebnis|insgesamt"
    r"|итого|合計|合计|总计)(?: g[eé]n[eé]ral| ?[(:].{0,30})?",
    re.IGNORECASE,
)
_MEAN = re.compile(r"(?:mean|average|avg\.?|mittelwert|moyenne):?", re.IGNORECASE)


def is_total(cell: Cell) -> bool:
    return isinstance(cell, str) and _TOTAL.fullmatch(cell) is not None


def refuse_labelled_totals(name: str, place: int, cells: Cells, categories: Container[str] = ()) -> None:
    """The label must be in no other row of its column, and not among the categories of training."""
    if len(cells.codes) < 3 or (label := str(cells.values[cells.codes[-1]])) in categories:
        return
    if (is_total(label) or (place == 0 and _MEAN.fullmatch(label))) and cells.counts()[cells.codes[-1]] == 1:
        raise _refusal(f"it has {shown(label)} in column {shown(name)}")


class Sums:
    """Finds the columns that end in the sum of their other rows."""

    def __init__(self) -> None:
        self._summed: list[str] = []
        self._looked_at = 0

    def add(self, name: str, values: FloatArray, total: float) -> None:
        """`total` is of all the finite values, the last among them."""
        last = float(values[-1])
        if last != last or last == 0:
            return
        self._looked_at += 1
        if abs(total - 2 * last) <= 1e-4 * abs(last) < np.inf:
            # Small whole numbers end in their own sum by chance, but then the last does not stand out.
            above = np.abs(np.nan_to_num(values[:-1]))
            if np.count_nonzero(above) >= 3 and (abs(last) > above.max() or last % 1):
                self._summed.append(name)

    def refuse_totals(self, rows: int) -> None:
        enough = max(1, self._looked_at / 4) if rows > 20 else max(2, self._looked_at / 2)
        if len(self._summed) >= enough:
            raise _refusal(f"it is the sum of the rows above in {listed(self._summed)}")


def _refusal(evidence: str) -> AmbiguousTable:
    return AmbiguousTable(
        f"The last row looks like totals: {evidence}. Add skip=-1 to leave it out, or keep=-1 if it is data."
    )
