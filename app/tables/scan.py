"""One pass over a table's rows sorts its columns into plain numbers and all the rest."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.tables.blocks import Block, Gathering, TextBlock, gather
from app.tables.cells import Cells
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
    last_block: Block | None = None

    def read(self, columns: IntArray) -> Iterator[tuple[int, Cells]]:
        """Spill those of `plain` that prove to be so, and yield the cells of the other `columns`."""
        loose, first_plain = Gathering(np.setdiff1d(columns, self.plain).tolist()), self.plain
        for block in _read_ahead(self.grid.blocks(keep_gaps=self.keep_gaps)):
            is_first = self.first_block is None
            if is_first:
                self.first_block = block
                self.decimal = self.conventions.options.decimal or _likely_decimal(block)
            self._spill(block)
            if is_first:
                loose, first_plain = Gathering(np.setdiff1d(columns, self.plain).tolist()), self.plain
            loose.add(block)
            self.last_block = block
        yield from loose.cells()
        yield from self.read_again(np.setdiff1d(first_plain, self.plain))
        # Only now is all the evidence in. If it does not bear out the mark, each column answers for itself.
        if self.has_mark and self.conventions.decimal_for(self.decimal) != self.decimal:
            doubted, self.plain = self.plain, self.plain[:0]
            yield from self.read_again(doubted)

    def read_again(self, columns: IntArray) -> Iterator[tuple[int, Cells]]:
        return gather(self.grid.blocks(keep_gaps=self.keep_gaps), columns.tolist())

    def _spill(self, block: Block) -> None:
        conventions = self.conventions
        numbers = block.plain_numbers(self.plain, self.decimal, conventions.missing)
        self.plain, values = numbers.columns, conventions.missing.blanked(numbers.values)
        if not self.spill.rows and not all(map(conventions.missing.among_words, numbers.missing)):
            # With no number beside them, None and *** may be labels.
            has_number = ~np.isnan(values).all(axis=1)
            self.plain, values = self.plain[has_number], values[has_number]
        self.spill.append(self.plain, values)
        conventions.missing_seen |= numbers.missing
        if numbers.marked is not None and self.decimal not in conventions.proved:
            self._look_for_proof(numbers.marked)

    def _look_for_proof(self, numbers: pa.StringArray) -> None:
        for cells in (_sample(numbers), numbers):
            if marked := cells.filter(pc.match_substring(cells, ".")):
                self.has_mark = True
                if _proofs(marked, "."):
                    self.conventions.proved.add(self.decimal)
                    return


def _likely_decimal(block: Block) -> Decimal:
    if not isinstance(block, TextBlock):
        return "."
    sample = _sample(block.text)
    commas = pc.any(pc.match_substring(sample, ",")).as_py() and _proofs(sample, ",")
    return "," if commas and commas > _proofs(sample, ".") else "."


def _sample(text: pa.StringArray) -> pa.StringArray:
    return text.take(np.arange(0, len(text), len(text) // _SAMPLED | 1)) if len(text) > _SAMPLED else text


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
