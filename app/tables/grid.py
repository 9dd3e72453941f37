"""A table in any format, as named columns of cells that have no type yet."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from app.tables.blocks import Block
from app.tables.description import Layout
from app.tables.errors import AmbiguousTable, UnreadableTable, listed
from app.tables.options import Limits, ReadOptions


@dataclass(frozen=True, slots=True)
class Request:
    """What is known about a table before it is opened."""

    options: ReadOptions
    limits: Limits
    expected: Collection[str] = ()
    """Column names that a model needs, in folded case."""
    layout: Layout | None = None
    """From an earlier reading of the same bytes."""


@dataclass(slots=True)
class Grid:
    layout: Layout
    written_names: Sequence[str]
    """Before empty and repeated ones were replaced."""
    all_blocks: Callable[[], Iterator[Block]]
    request: Request
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        """Say it once, however many times the rows are read."""
        if text not in self.notes:
            self.notes.append(text)

    def refuse_repeated_names(self, among: Collection[str] | None = None) -> None:
        counts = Counter(filter(None, self.written_names))
        repeated = [name for name, count in counts.items() if count > 1 and (among is None or name in among)]
        if repeated and not self.request.options.repeated:
            raise AmbiguousTable(
                f"More than one column is named {listed(repeated)}. Add repeated=rename to number them, "
                "or header=N if the names are on another line."
            )
        if repeated:
            self.note(f"Later columns named {listed(repeated)} have _2, _3 and so on added to their names.")

    def blocks(self, *, keep_gaps: bool = False) -> Iterator[Block]:
        """The data rows. With `keep_gaps`, a row of empty cells stays unless only such rows follow it."""
        skip = np.array([row for row in self.request.options.skip if abs(row) < 2**62], np.int64)
        if len(self.request.options.skip):
            total = sum(block.rows for block in self._filled_blocks(keep_gaps))
            if any(not 0 < abs(row) <= total for row in self.request.options.skip):
                raise UnreadableTable(
                    f"skip must be 1 to {total}, or -1 to -{total}: there are {total} rows."
                )
            skip = np.unique(np.where(skip < 0, total + skip, skip - 1))
            self.note(f"Left out as asked: row {', '.join(map(str, skip + 1))}.")
        start = 0
        for block in self._filled_blocks(keep_gaps):
            here = skip[(start <= skip) & (skip < start + block.rows)] - start
            start += block.rows
            if len(here) < block.rows:
                yield block.take(np.delete(np.arange(block.rows), here)) if len(here) else block

    def _filled_blocks(self, keep_gaps: bool) -> Iterator[Block]:
        rows = dropped = 0
        gaps: list[Block] = []
        for block in self.all_blocks():
            rows += block.rows
            self.request.limits.check_shape(rows, len(self.layout.names))
            empty = block.empty_rows()
            filled = np.flatnonzero(~empty)
            if len(filled):
                yield from gaps
                gaps = []
            if keep_gaps:
                end = filled[-1] + 1 if len(filled) else 0
                filled = np.arange(end)
                gaps += [block.take(np.arange(end, block.rows))] if end < block.rows else []
            else:
                dropped += block.rows - len(filled)
            if len(filled):
                yield block if len(filled) == block.rows else block.take(filled)
        if dropped:
            self.note(f"Rows with no values were left out: {dropped:,}.")


def distinct_names(written: Sequence[str]) -> list[str]:
    """An unnamed column is named for its place, and a repeated name is numbered."""
    taken, copies, names = set(written), Counter[str](), []
    for place, name in enumerate(written, 1):
        copies[name] += 1
        if name and copies[name] == 1:
            names.append(name)
            continue
        new = f"{name}_{copies[name]}" if name else f"column_{place}"
        while new in taken:
            new += "_"
        taken.add(new)
        names.append(new)
    return names
