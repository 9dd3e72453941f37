"""A run of rows, as each format hands it over.

Nearly every cell of a large table is a plain number. A block converts those for many columns at once, and
leaves any column that holds something else to be read spelling by spelling.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.tables.cells import Cell, Missing, Piece, as_cells, clean
from app.tables.options import Decimal
from mrgl.arrays import BoolArray, FloatArray, IntArray

_PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?$"
_SWAP_MARKS = bytes.maketrans(b".,", b",.")


@dataclass(frozen=True, slots=True)
class PlainNumbers:
    columns: IntArray
    """Those of the columns asked for that hold only plain numbers and missing cells."""
    values: FloatArray
    """(columns, rows)"""
    missing: set[str] = field(default_factory=set)
    """The spellings that were read as missing."""
    marked: pa.StringArray | None = None
    """The cells, with a point for the decimal mark, if any of them has one."""


class Block(ABC):
    rows: int

    @abstractmethod
    def cells(self, column: int) -> list[Cell]: ...

    @abstractmethod
    def row(self, row: int) -> list[Cell]: ...

    @abstractmethod
    def take(self, rows: IntArray) -> "Block": ...

    @abstractmethod
    def plain_numbers(self, columns: IntArray, decimal: Decimal, missing: Missing) -> PlainNumbers: ...

    def piece(self, column: int) -> Piece:
        return self.cells(column)

    def empty_rows(self) -> BoolArray:
        """Rows of nothing but separators. In a format of records, every record is a row."""
        return np.zeros(self.rows, bool)


class TextBlock(Block):
    """Delimited text, held as one array with column after column."""

    def __init__(self, text: pa.StringArray, rows: int) -> None:
        self.text, self.rows, self.width = text, rows, len(text) // max(rows, 1)

    def cells(self, column: int) -> list[Cell]:
        return as_cells(self._column(column))

    def piece(self, column: int) -> Piece:
        return self._column(column).dictionary_encode()

    def row(self, row: int) -> list[Cell]:
        return as_cells(self.text.take(np.arange(row, len(self.text), self.rows)))

    def take(self, rows: IntArray) -> Block:
        return TextBlock(
            self.text.take(np.add.outer(self.rows * np.arange(self.width), rows).ravel()), len(rows)
        )

    def empty_rows(self) -> BoolArray:
        offsets, _ = buffers(self.text)
        empty: BoolArray = np.diff(offsets[: self.rows + 1]) == 0
        return (
            np.count_nonzero(np.diff(offsets).reshape(-1, self.rows), axis=0) == 0 if empty.any() else empty
        )

    def plain_numbers(self, columns: IntArray, decimal: Decimal, missing: Missing) -> PlainNumbers:
        text = self._columns(columns)
        offsets, data = buffers(text)
        # A cell that does not end in a digit is a word or is missing, and there are few such spellings.
        ends = data.take(offsets[1:] - 1, mode="clip") if len(data) else np.zeros(len(text), np.uint8)
        filled = (ends - ord("0") <= 9) & (offsets[1:] != offsets[:-1])
        absent: set[str] = set()
        if not filled.all():
            odd = np.flatnonzero(~filled)
            spellings = text.take(odd).dictionary_encode()
            words = [clean(word) for word in spellings.dictionary[:1000].to_pylist()]
            is_word = np.ones(len(spellings.dictionary), bool)
            is_word[: len(words)] = [not missing.among_values(word) for word in words]
            if is_word.any():
                wordy = np.unique(odd[is_word[spellings.indices.to_numpy()]] // self.rows)
                return self.plain_numbers(np.delete(columns, wordy), decimal, missing)
            absent = set(words)
        content = data.tobytes().translate(_SWAP_MARKS) if decimal == "," else data
        validity = pa.py_buffer(np.packbits(filled, bitorder="little")) if absent else None
        text = pa.StringArray.from_buffers(len(text), pa.py_buffer(offsets), pa.py_buffer(content), validity)
        # Failing costs far more than succeeding, so the first row, which shows most text, is tried alone.
        for cells in (text.take(np.arange(0, len(text), self.rows)), text):
            try:
                values = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
            except pa.ArrowInvalid:
                plain = pc.match_substring_regex(cells, _PLAIN_NUMBER).fill_null(True)
                kept = plain.to_numpy(zero_copy_only=False).reshape(len(columns), -1).all(axis=1)
                return self.plain_numbers(columns[kept], decimal, missing)
        marked = text if ord(decimal) in data[:4096] or ord(decimal) in data else None
        return PlainNumbers(columns, values.reshape(len(columns), self.rows), absent, marked)

    def _column(self, column: int) -> pa.StringArray:
        return self.text.slice(column * self.rows, self.rows)

    def _columns(self, columns: IntArray) -> pa.StringArray:
        if len(columns) == self.width:
            return self.text
        runs = np.split(columns, np.flatnonzero(np.diff(columns) != 1) + 1) if len(columns) else []
        slices = [self.text.slice(run[0] * self.rows, len(run) * self.rows) for run in runs]
        return pa.concat_arrays(slices or [self.text.slice(0, 0)])


class ArrowBlock(Block):
    """Columns that are arrays of numbers, or dictionary arrays of text."""

    def __init__(self, columns: Sequence[pa.Array], rows: int) -> None:
        self.columns, self.rows = columns, rows

    def cells(self, column: int) -> list[Cell]:
        return as_cells(self.columns[column])

    def piece(self, column: int) -> Piece:
        return self.columns[column].dictionary_encode()

    def row(self, row: int) -> list[Cell]:
        return [as_cells(column.slice(row, 1))[0] for column in self.columns]

    def take(self, rows: IntArray) -> Block:
        return ArrowBlock([column.take(rows) for column in self.columns], len(rows))

    def plain_numbers(self, columns: IntArray, decimal: Decimal, missing: Missing) -> PlainNumbers:
        kept = [
            column for column in columns.tolist() if not pa.types.is_dictionary(self.columns[column].type)
        ]
        values = np.empty((len(kept), self.rows))
        for place, column in enumerate(kept):
            values[place] = self.columns[column].to_numpy(zero_copy_only=False)
        return PlainNumbers(np.array(kept, np.intp), values)


class ListBlock(Block):
    """Columns of Python values, from JSON or a workbook."""

    def __init__(self, columns: Sequence[list[Cell]], rows: int, *, may_be_padded: bool = False) -> None:
        self.columns, self.rows, self.may_be_padded = columns, rows, may_be_padded

    def cells(self, column: int) -> list[Cell]:
        return self.columns[column]

    def row(self, row: int) -> list[Cell]:
        return [column[row] for column in self.columns]

    def take(self, rows: IntArray) -> Block:
        places = rows.tolist()
        return ListBlock([[column[row] for row in places] for column in self.columns], len(rows))

    def empty_rows(self) -> BoolArray:
        if not self.may_be_padded or any("" not in column for column in self.columns):
            return super().empty_rows()
        return np.array([row.count("") == len(row) for row in zip(*self.columns, strict=True)], bool)

    def plain_numbers(self, columns: IntArray, decimal: Decimal, missing: Missing) -> PlainNumbers:
        kept, values = [], []
        for column in columns.tolist():
            cells = self.columns[column]
            if str in set(map(type, cells)):
                if any(cell and isinstance(cell, str) for cell in cells):
                    continue
                cells = [np.nan if cell == "" else cell for cell in cells]
            with suppress(OverflowError):
                values.append(np.array(cells, np.float64))
                kept.append(column)
        return PlainNumbers(np.array(kept, np.intp), np.array(values).reshape(len(kept), self.rows))


def buffers(text: pa.StringArray) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """The offsets and the bytes of an array that is not a slice."""
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(text) + 1)
    return bounds, np.frombuffer(data or b"", np.uint8, bounds[-1])
