"""Cells become categories."""

import re
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

import numpy as np

from app.tables.cells import Cell, Cells, Missing, spell
from app.tables.conventions import Conventions
from app.tables.dates import ORDERS, parse_date
from app.tables.errors import listed, shown
from app.tables.numbers import MARKS, parse_number
from mrgl.table import Column

Value = tuple[str, float | str]


@dataclass(frozen=True)
class Labels:
    """A column's categories in training, and how numbers and dates were spelled there."""

    known: frozenset[str] = frozenset()
    decimal: str | None = None
    order: str | None = None

    def respell(self, cell: Cell) -> str:
        """The spelling that this value had in training: 1,5 for 1.5, or ABC for full-width ＡＢＣ."""
        text = spell(cell)
        if text in self.known or not self._by_value:
            return text
        value = _value(text, self.decimal if isinstance(cell, str) else ".", self.order)
        return self._by_value.get(value) or text

    @cached_property
    def _by_value(self) -> dict[Value | None, str | None]:
        found: dict[Value | None, str | None] = {}
        for label in self.known:
            if value := _value(label, self.decimal, self.order):
                found[value] = None if value in found else label
        return found


NO_LABELS = Labels()


def _value(text: str, decimal: str | None, order: str | None) -> Value | None:
    # Past 15 digits, different ids would be the same float.
    if (number := parse_number(text)) and not number.unit and len(text) <= 15:
        return _only("number", dict(zip(MARKS, number.values, strict=True)), decimal)
    moment = parse_date(text)
    return (
        _only("date", dict(zip(ORDERS, moment, strict=True)), order)
        if moment
        else ("text", normalize("NFKC", text))
    )


def _only(kind: str, readings: dict[str, float], preferred: str | None) -> Value | None:
    values = {value for value in readings.values() if value == value}
    if preferred and readings[preferred] in values:
        return kind, readings[preferred]
    return (kind, values.pop()) if len(values) == 1 else None


def as_text(cells: Cells, conventions: Conventions, labels: Labels = NO_LABELS) -> Column:
    """The cells as categories, in alphabetical order. `labels` are never taken for missing cells."""
    texts = list(map(labels.respell if labels.known else spell, cells.values))
    missing = conventions.missing
    absent = {
        text
        for text in texts
        if text in missing.given or (missing.among_words(text) and text not in labels.known)
    }
    present = set(texts) - absent
    # Python writes a missing boolean as None.
    booleans = (labels.known or present) - {"None"}
    if (
        booleans
        and "None" not in labels.known
        and all(text.lower() in ("true", "false") for text in booleans)
    ):
        absent |= present & {"None"}
        texts = [
            text.lower() if text.lower() in ("true", "false") and text not in labels.known else text
            for text in texts
        ]
        present = set(texts) - absent
    conventions.missing_seen |= absent
    categories = sorted(present)
    position = {category: code for code, category in enumerate(categories)}
    codes = np.array([position.get(text, -1) for text in texts], np.int32)
    return Column("text", codes[cells.codes], tuple(categories))


def na_is_a_code(values: list[Cell], missing: Missing) -> bool:
    """Whether NA stands among codes like it, as Namibia or North America."""
    codes = {cell for cell in values if cell != ""} - missing.given
    return "NA" in codes and len(codes) > 2 and all(re.fullmatch("[A-Z]{2}", str(code)) for code in codes)


def near_duplicates(name: str, categories: tuple[str, ...]) -> str | None:
    """A note on categories that are probably one."""
    seen: dict[str, str] = {}
    for category in categories[:10_000]:
        key = normalize("NFKC", category).casefold().rstrip(".")
        if seen.setdefault(key, category) != category:
            return f"In column {shown(name)}, {listed([seen[key], category])} are different categories."
    return None
