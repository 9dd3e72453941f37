"""The one typing step, for every format, on upload and at prediction."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from app.tables.blocks import Block
from app.tables.cells import Cells
from app.tables.column_types import infer, require
from app.tables.conventions import Conventions, parameter
from app.tables.errors import AmbiguousTable, TableError, listed, shown
from app.tables.grid import Grid
from app.tables.labels import NO_LABELS, Labels, as_text, na_is_a_code
from app.tables.scan import Scan
from app.tables.spill import Spill
from app.tables.totals import is_total, refuse_labelled_totals
from app.tables.values import FEW, Draft
from mrgl.arrays import FloatArray, IntArray
from mrgl.table import Column, ColumnType

_CODE = re.compile(r"0\d+|\d{16,}")
_CODES_AS_NUMBERS = "Read as numbers, without leading zeros or digits past the 15th (text=NAME keeps them)"


@dataclass(frozen=True, slots=True)
class Wanted:
    name: str
    type: ColumnType | None = None
    """None leaves it to the cells."""
    labels: Labels = NO_LABELS

    def read(self, cells: Cells, conventions: Conventions) -> Column:
        """As its known type, without waiting for other columns' evidence."""
        if self.type == "text":
            return as_text(cells, conventions, self.labels)
        return require(self.name, str(self.type), cells, conventions).settle(conventions).take(cells.codes)


class TypedColumns:
    """Reads the whole grid, and refuses it if need be, before it gives out any column."""

    def __init__(
        self,
        grid: Grid,
        wanted: Mapping[int, Wanted],
        conventions: Conventions,
        spill: Spill,
        *,
        predicting: bool,
    ) -> None:
        self._wanted, self._conventions, self._spill = wanted, conventions, spill
        self._drafts: dict[int, Draft] = {}
        self._texts: dict[int, Cells] = {}
        self._problems: dict[str, TableError] = {}
        self._scan(grid, predicting)
        self.rows = spill.rows
        self._lookups = self._settle()
        if self._problems:
            first, *others = self._problems.values()
            also = f" Other columns need attention too: {listed(list(self._problems)[1:])}." if others else ""
            raise type(first)(f"{first}{also}")

    def plain_numbers(self) -> Iterator[tuple[IntArray, FloatArray]]:
        """Groups of columns with their values, as (columns, rows)."""
        return self._spill.groups(self._plain)

    def other_columns(self) -> Iterator[tuple[int, Column]]:
        for column, lookup in self._lookups.items():
            yield column, lookup.take(self._drafts.pop(column).codes)
        # NA is a code only in a table that does not use it for a missing number.
        conventions = self._conventions
        uses_na = "NA" in conventions.missing_seen
        for column in list(self._texts):
            cells, want = self._texts.pop(column), self._wanted[column]
            keeps_na = (
                not uses_na and not want.labels.known and na_is_a_code(cells.values, conventions.missing)
            )
            if keeps_na:
                conventions.note(
                    "NA is read as a code like the others, unless missing=NA is added", want.name
                )
            yield column, as_text(cells, conventions, Labels(frozenset(["NA"])) if keeps_na else want.labels)

    def _scan(self, grid: Grid, predicting: bool) -> None:
        wanted, names = self._wanted, grid.layout.names
        # With a format such as %Y%m%d, what looks like a plain number may be a date.
        digits_may_be_dates = (self._conventions.pattern or "").replace("%", "").isalpha()
        kinds = ("number",) if digits_may_be_dates else ("number", None)
        plain = np.array(sorted(column for column, want in wanted.items() if want.type in kinds), np.intp)
        scan = Scan(grid, self._conventions, self._spill, keep_gaps=predicting, plain=plain)
        is_all_data = -1 in grid.request.options.keep or (predicting and grid.layout.format == "json")
        for column, cells in scan.read(np.array(sorted(wanted), np.intp)):
            if not is_all_data:
                refuse_labelled_totals(wanted[column].name, column, cells, wanted[column].labels.known)
            self._draft(column, cells)
        self._plain = scan.plain
        if scan.last_block and not is_all_data:
            last_row = enumerate(scan.last_block.row(scan.last_block.rows - 1))
            unread = [column for column, cell in last_row if column not in wanted and is_total(cell)]
            for column, cells in scan.read_again(np.array(unread, np.intp)):
                refuse_labelled_totals(names[column], column, cells)
        if scan.first_block and not predicting:
            self._note_codes(scan.first_block)

    def _draft(self, column: int, cells: Cells) -> None:
        name, kind = self._wanted[column].name, self._wanted[column].type
        try:
            if kind is None:
                draft = infer(name, cells, self._conventions)
            else:
                draft = None if kind == "text" else require(name, kind, cells, self._conventions)
        except TableError as problem:
            self._problems[name] = problem
            return
        if draft is None:
            self._texts[column] = cells
        else:
            self._drafts[column] = draft

    def _settle(self) -> dict[int, Column]:
        lookups = {}
        for column, draft in self._drafts.items():
            try:
                if self._wanted[column].type is None:
                    self._refuse_lists(draft)
                lookups[column] = draft.settle(self._conventions)
            except TableError as problem:
                self._problems[draft.name] = problem
        return lookups

    def _note_codes(self, block: Block) -> None:
        """Postal codes and long ids read well as numbers, but that may not be what the caller wants."""
        rows = [block.row(row) for row in range(min(block.rows, 30, 1 + 20_000 // max(len(self._wanted), 1)))]
        for column, cells in enumerate(zip(*rows, strict=True)):
            if column not in self._texts and any(_CODE.fullmatch(str(cell)) for cell in cells):
                self._conventions.note(_CODES_AS_NUMBERS, self._wanted[column].name)

    def _refuse_lists(self, draft: Draft) -> None:
        """Among decimal points, a few spellings such as 1,2 are as likely to be lists as numbers."""
        conventions = self._conventions
        stray = list(draft.readings) == [","] and "." in conventions.proved
        if stray and not conventions.options.decimal and len(draft.readings[","]) <= 2 * FEW:
            raise AmbiguousTable(
                f"Column {shown(draft.name)} seems to have decimal commas, but others have decimal points. "
                f"Add decimal=, if it holds numbers, or {parameter('text', draft.name)} if it holds labels."
            )
