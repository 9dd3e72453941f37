"""A column before it has a type, and the spellings of a missing cell."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa

from app.tables.errors import UnreadableTable, shown
from app.tables.numbers import parse_number
from mrgl.arrays import FloatArray, IntArray
from mrgl.spec import normal_form
from mrgl.table import spell_label

Cell = str | int | float
"""Text, or a number from a format that has numbers. An empty cell is the empty string."""

# Fixed-width exports pad with NUL, DOS ends a file with ^Z, and pasted text carries zero-width spaces.
SPACES = " \t\r\n\v\f\x00\x1a\u00a0\u2009\u200b\u202f\u3000\ufeff"

# Among words, only spellings that nobody uses as a label. `None`, `-` and `Na` may be categories.
_MISSING_AMONG_WORDS = frozenset(
    ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "?"]
)
_MISSING_AMONG_VALUES = frozenset(
    {spelling.lower() for spelling in _MISSING_AMONG_WORDS}
    | {"none", "nil", "nat", "-nan", "n.a.", "n.a", "#na", "(null)", "missing", "undefined", "0000-00-00"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)


def clean(text: str) -> str:
    text = text.strip(SPACES)
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UnreadableTable(f"The text {shown(text)} holds half of a UTF-16 pair. Correct it.") from None
    return normal_form(text)


def spell(cell: Cell) -> str:
    return cell if isinstance(cell, str) else spell_label(cell)


def is_usually_missing(text: str) -> bool:
    """Whether this stands for a missing cell in a column of numbers or dates."""
    return text.lower() in _MISSING_AMONG_VALUES or not text.strip("-.*?–—…")


class Missing:
    """The spellings of a missing cell: the usual ones, and the caller's."""

    def __init__(self, given: Iterable[str]) -> None:
        self.given: set[str] = set()
        self.numbers: list[float] = []
        """Given numbers match by value: -200 is also -200,0."""
        for spelling in map(clean, given):
            for word in {spelling} if parse_number(spelling) else {spelling, *spelling.split(",")}:
                self.given.add(clean(word))
                if (number := parse_number(clean(word))) and not number.unit:
                    self.numbers.append(next(value for value in number.values if value == value))

    def blanked(self, values: FloatArray) -> FloatArray:
        return np.where(np.isin(values, self.numbers), np.nan, values) if self.numbers else values

    def among_values(self, text: str) -> bool:
        return text in self.given or is_usually_missing(text)

    def among_words(self, text: str) -> bool:
        return text in self.given or text in _MISSING_AMONG_WORDS


@dataclass(frozen=True, slots=True)
class Cells:
    """Each spelling once, so that the work of reading it is done once."""

    values: list[Cell]
    codes: IntArray
    """For each row, a position in `values`."""

    @classmethod
    def of(cls, cells: Sequence[Cell]) -> Self:
        position: dict[Cell, int] = {}
        codes = np.array([position.setdefault(cell, len(position)) for cell in cells], np.int32)
        return cls([clean(cell) if isinstance(cell, str) else cell for cell in position], codes)

    @classmethod
    def joined(cls, pieces: Sequence["Piece"]) -> Self:
        """The cells of a column that was read block by block."""
        if not pieces or isinstance(pieces[0], list):
            return cls.of([cell for piece in pieces for cell in piece])
        whole = pa.chunked_array(pieces).combine_chunks() if len(pieces) > 1 else pieces[0]
        values = as_cells(whole.dictionary)
        if pa.types.is_string(whole.dictionary.type):
            values = [clean(str(text)) for text in values]
        if whole.null_count:
            return cls([*values, ""], whole.indices.fill_null(len(values)).to_numpy())
        return cls(values, whole.indices.to_numpy())

    def counts(self) -> IntArray:
        return np.bincount(self.codes, minlength=len(self.values))

    def locate(self, positions: Sequence[int] | IntArray, most: int = 3) -> str:
        """The first cells that hold these values, with their rows."""
        rows = np.flatnonzero(np.isin(self.codes, positions))
        _, firsts = np.unique(self.codes[rows], return_index=True)
        named = rows[np.sort(firsts)[:most]].tolist()
        places = ", ".join(f"{shown(self.values[self.codes[row]])} in row {row + 1}" for row in named)
        return places + (f" and {len(rows) - len(named):,} more" if len(rows) > len(named) else "")


Piece: TypeAlias = list[Cell] | pa.DictionaryArray
"""One block's share of a column."""


def as_cells(array: pa.Array) -> list[Cell]:
    if pa.types.is_string(array.type) and not array.null_count:
        return list(array.to_numpy(zero_copy_only=False))
    return ["" if cell is None or cell != cell else cell for cell in array.to_pylist()]
