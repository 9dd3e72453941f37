"""A run of rows, as each format hands it over.

Nearly every cell of a large table is a plain number. A block converts those for many columns at once, and
leaves any column that holds something else to be read spelling by spelling.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.tables.cells import Cell, Cells, Missing, Piece, as_cells, clean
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
    """Their cells, with a point for the decimal mark, if the block has that mark anywhere."""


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

    def pieces(self, columns: Sequence[int]) -> list[Piece]:
        return [self.cells(column) for column in columns]

    def empty_rows(self) -> BoolArray:
        """Rows of nothing but separators. In a format of records, every record is a row."""
        return np.zeros(self.rows, bool)


class TextBlock(Block):
    """Delimited text, held as one array with row after row, so that its cost does not depend on its shape."""

    def __init__(self, text: pa.StringArray, width: int) -> None:
        self.text, self.width, self.rows = text, width, len(text) // width

    def cells(self, column: int) -> list[Cell]:
        return as_cells(self.text.take(np.arange(column, len(self.text), self.width)))

    def pieces(self, columns: Sequence[int]) -> list[Piece]:
        text = self.text.take(
            np.add.outer(np.array(columns, np.intp), self.width * np.arange(self.rows)).ravel()
        )
        return [text.slice(start, self.rows).dictionary_encode() for start in range(0, len(text), self.rows)]

    def row(self, row: int) -> list[Cell]:
        return as_cells(self.text.slice(row * self.width, self.width))

    def take(self, rows: IntArray) -> Block:
        return TextBlock(
            self.text.take(np.add.outer(self.width * rows, np.arange(self.width)).ravel()), self.width
        )

    def empty_rows(self) -> BoolArray:
        offsets, _ = buffers(self.text)
        return np.asarray(np.diff(offsets[:: self.width]) == 0)

    def plain_numbers(self, columns: IntArray, decimal: Decimal, missing: Missing) -> PlainNumbers:
        offsets, data = buffers(self.text)
        plain = np.zeros(self.width, bool)
        plain[columns] = True
        # A cell that does not end in a digit is a word or is missing, and there are few such spellings.
        ends = data.take(offsets[1:] - 1, mode="clip") if len(data) else np.zeros(len(self.text), np.uint8)
        filled = ((ends - ord("0") <= 9) & (offsets[1:] != offsets[:-1])).reshape(-1, self.width)
        absent = self._drop_wordy(plain, filled, missing) if not filled.all() else set()
        content = pa.py_buffer(data.tobytes().translate(_SWAP_MARKS) if decimal == "," else data)

        def masked() -> pa.StringArray:
            kept = filled & plain
            validity = None if kept.all() else pa.py_buffer(np.packbits(kept, bitorder="little"))
            return pa.StringArray.from_buffers(len(self.text), pa.py_buffer(offsets), content, validity)

        # Failing costs far more than succeeding, so the first row, which shows most text, is tried alone.
        for length in (self.width, len(self.text)):
            cells = masked().slice(0, length)
            try:
                values = cells.cast(pa.float64())
            except pa.ArrowInvalid:
                matches = pc.match_substring_regex(cells, _PLAIN_NUMBER).fill_null(True)
                plain &= matches.to_numpy(zero_copy_only=False).reshape(-1, self.width).all(axis=0)
                values = (cells := masked().slice(0, length)).cast(pa.float64())
        by_column = values.to_numpy(zero_copy_only=False).reshape(-1, self.width).T[plain]
        marked = cells if ord(decimal) in data[:4096] or ord(decimal) in data else None
        return PlainNumbers(np.flatnonzero(plain), by_column, absent, marked)

    def _drop_wordy(self, plain: BoolArray, filled: BoolArray, missing: Missing) -> set[str]:
        """Take columns that hold a word out of `plain`, and return how the rest spell a missing cell."""
        odd = np.flatnonzero(~filled & plain)
        spellings = self.text.take(odd).dictionary_encode()
        codes = spellings.indices.to_numpy()
        # Past so many, they are words; a column that this wrongs is only read more slowly.
        first = [clean(word) for word in spellings.dictionary[:200].to_pylist()]
        is_word = np.ones(len(spellings.dictionary), bool)
        is_word[: len(first)] = [not missing.among_values(word) for word in first]
        plain[odd[is_word[codes]] % self.width] = False
        used = np.bincount(codes[plain[odd % self.width]], minlength=len(first))
        return {word for word, count in zip(first, used.tolist(), strict=False) if count}


class ArrowBlock(Block):
    """Columns that are arrays of numbers, or dictionary arrays of text."""

    def __init__(self, columns: Sequence[pa.Array], rows: int) -> None:
        self.columns, self.rows = columns, rows

    def cells(self, column: int) -> list[Cell]:
        return as_cells(self.columns[column])

    def pieces(self, columns: Sequence[int]) -> list[Piece]:
        return [self.columns[column].dictionary_encode() for column in columns]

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


class Gathering:
    """Collects the cells of some columns from block after block."""

    def __init__(self, columns: Iterable[int]) -> None:
        self._pieces: dict[int, list[Piece]] = {column: [] for column in columns}

    def add(self, block: Block) -> None:
        if self._pieces:
            for pieces, piece in zip(self._pieces.values(), block.pieces(list(self._pieces)), strict=True):
                pieces.append(piece)

    def cells(self) -> Iterator[tuple[int, Cells]]:
        for column in list(self._pieces):
            yield column, Cells.joined(self._pieces.pop(column))


def gather(blocks: Iterable[Block], columns: Collection[int]) -> Iterator[tuple[int, Cells]]:
    gathering = Gathering(columns)
    for block in blocks if columns else ():
        gathering.add(block)
    return gathering.cells()


def buffers(text: pa.StringArray) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """The offsets and the bytes of an array that is not a slice."""
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(text) + 1)
    return bounds, np.frombuffer(data or b"", np.uint8, bounds[-1])
