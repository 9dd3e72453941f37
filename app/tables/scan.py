"""One pass over a table's rows sorts its columns into plain numbers and all the rest."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.tables.blocks import Block, TextBlock
from app.tables.cells import Cells, Piece
from app.tables.conventions import Conventions
from app.tables.grid import Grid
from app.tables.options import Decimal
from app.tables.spill import Spill
from mrgl.arrays import IntArray

_SAMPLED = 2000
_WORTH_A_THREAD = 1000
# A number whose mark cannot be one between thousands: 1.5, 0.125, 1234.567 or 1.234e5, but not 1.234.
_PROOF = r"^[-+]?(\d*[{0}](\d\d?|\d{{4,}}|\d*[eE][-+]?\d+)|(0\d*|\d{{4,}})?[{0}]\d+)$"


@dataclass(slots=True)
class Scan:
    grid: Grid
    conventions: Conventions
    spill: Spill
    keep_gaps: bool
    plain: IntArray
    """The columns that are in the spill."""
    decimal: Decimal = "."
    """The mark that they were read with."""
    has_mark: bool = False
    first_block: Block | None = None

    def read(self, columns: IntArray) -> Iterator[tuple[int, Cells]]:
        """Spill those of `plain` that prove to be so, and yield the cells of the other `columns`."""
        pieces: dict[int, list[Piece]] = {}
        first_plain = self.plain
        for number, block in enumerate(_read_ahead(self.grid.blocks(keep_gaps=self.keep_gaps))):
            if number == 0:
                self.first_block = block
                self.decimal = self.conventions.options.decimal or _likely_decimal(block)
            self._spill(block)
            if number == 0:
                first_plain = self.plain
                pieces = {column: [] for column in np.setdiff1d(columns, self.plain).tolist()}
            for column, parts in pieces.items():
                parts.append(block.piece(column))
        if not self.spill.rows:
            pieces = {column: [] for column in np.setdiff1d(columns, self.plain).tolist()}
        yield from _joined(pieces)
        yield from self.read_again(np.setdiff1d(first_plain, self.plain))
        # Only now is all the evidence in. If it does not bear out the mark, each column answers for itself.
        if self.has_mark and self.conventions.decimal_for(self.decimal) != self.decimal:
            doubted, self.plain = self.plain, self.plain[:0]
            yield from self.read_again(doubted)

    def read_again(self, columns: IntArray) -> Iterator[tuple[int, Cells]]:
        pieces: dict[int, list[Piece]] = {column: [] for column in columns.tolist()}
        for block in self.grid.blocks(keep_gaps=self.keep_gaps) if pieces else ():
            for column, parts in pieces.items():
                parts.append(block.piece(column))
        return _joined(pieces)

    def _spill(self, block: Block) -> None:
        conventions = self.conventions
        numbers = block.plain_numbers(self.plain, self.decimal, conventions.missing)
        values = numbers.values
        if conventions.missing.numbers:
            values = np.where(np.isin(values, conventions.missing.numbers), np.nan, values)
        self.plain = numbers.columns
        self.spill.append(self.plain, values)
        conventions.missing_seen |= numbers.missing
        if numbers.marked is not None and self.decimal not in conventions.proved:
            self.has_mark = True
            if _proofs(_sample(numbers.marked), ".") or _proofs(numbers.marked, "."):
                conventions.proved.add(self.decimal)


def _joined(pieces: dict[int, list[Piece]]) -> Iterator[tuple[int, Cells]]:
    for column in list(pieces):
        yield column, Cells.joined(pieces.pop(column))


def _likely_decimal(block: Block) -> Decimal:
    if not isinstance(block, TextBlock):
        return "."
    sample = _sample(block.text)
    commas = pc.any(pc.match_substring(sample, ",")).as_py() and _proofs(sample, ",")
    return "," if commas and commas > _proofs(sample, ".") else "."


def _sample(text: pa.StringArray) -> pa.StringArray:
    return text.take(np.arange(0, len(text), len(text) // _SAMPLED)) if len(text) > _SAMPLED else text


def _proofs(text: pa.StringArray, mark: str) -> int:
    return int(pc.match_substring_regex(text, _PROOF.format(mark)).true_count)


def _read_ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    """Split the next block in another thread while this one is converted; pyarrow frees the GIL for both."""
    block = next(blocks, None)
    if block is not None and (not isinstance(block, TextBlock) or len(block.text) < _WORTH_A_THREAD):
        yield block
        yield from blocks
        return
    with ThreadPoolExecutor(1) as thread:
        while block is not None:
            coming = thread.submit(next, blocks, None)
            yield block
            block = coming.result()
