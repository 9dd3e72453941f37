"""A stored dataset as a model's inputs, a batch of rows at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from app.tables.cells import Cell, Cells, spell
from app.tables.columns_file import ColumnsFile
from app.tables.conventions import Conventions
from app.tables.description import Reading
from app.tables.labels import as_text
from app.tables.matching import match_ids, match_names, match_positions
from app.tables.stored import StoredTable
from app.tables.typed_columns import Wanted
from app.tables.values import refuse_other_unit
from mrgl.table import Column, Table


@dataclass(frozen=True, slots=True)
class Batch:
    first_row: int
    """Counted from 1."""
    table: Table
    ids: dict[str, list[str]]
    """The id columns' cells as they were spelled."""


class Batches:
    """Whatever can be refused is refused on construction, so that a reply never breaks off halfway."""

    def __init__(
        self, stored: StoredTable, wanted: Mapping[str, Wanted], training: Reading | None, ids: Sequence[str]
    ) -> None:
        self._stored, self._wanted, self._file = stored, wanted, ColumnsFile(stored.columns)
        layout = stored.reading.layout
        self._conventions = Conventions(stored.reading.options, layout, training)
        self._id_places = match_ids(ids, layout.names)
        self._columns: dict[str, Column] = {}
        self._respelled: dict[str, int] = {}
        """Labels that are stored as numbers or dates. Their spelling is only in the uploaded bytes."""
        for name, own in self._own_names(training).items():
            column = self._file.load(own)
            if wanted[name].type == "text" != column.type:
                self._respelled[name] = layout.names.index(own)
            elif wanted[name].type == "text" or wanted[name].type != column.type:
                column = self._as_trained(name, column)
            elif unit := stored.reading.style.units.get(own):
                refuse_other_unit(name, unit, self._conventions)
            self._columns[name] = column

    def of(self, rows: int) -> Iterator[Batch]:
        for start, length, cells in self._runs(rows):
            columns = {name: _part(column, start, length) for name, column in self._columns.items()}
            for name, column in columns.items():
                if name in self._respelled:
                    labels = self._stored.labels(Cells.of(cells[self._respelled[name]]), column.missing)
                    columns[name] = self._as_trained(name, labels)
                elif column.type == "number":
                    columns[name] = Column("number", self._conventions.missing.blanked(column.values))
            ids = {name: list(map(spell, cells[place])) for name, place in self._id_places.items()}
            self._file.release()
            yield Batch(start + 1, Table.from_columns(columns, length), ids)

    def _own_names(self, training: Reading | None) -> dict[str, str]:
        """Each input's name in the dataset."""
        layout, kept = self._stored.reading.layout, list(self._file.types)
        if layout.has_header:
            return {name: kept[place] for name, place in match_names(self._wanted, kept).items()}
        places = match_positions(self._wanted, len(layout.names), training)
        names = {name: layout.names[place] for name, place in places.items()}
        match_names(names.values(), kept)  # An empty column without a name is not kept.
        return names

    def _as_trained(self, name: str, column: Column) -> Column:
        want, column = self._wanted[name], column.as_text()
        spellings = Cells([*column.categories, ""], np.arange(len(column.categories) + 1))
        if want.type == "text":
            # Most often nothing changes, and the codes can stay in the file.
            same = as_text(spellings, self._conventions, want.labels)
            if same.categories == column.categories and (same.values[:-1] == spellings.codes[:-1]).all():
                return column
        rows = np.where(column.missing, len(column.categories), column.values)
        return want.read(Cells(spellings.values, rows), self._conventions)

    def _runs(self, most: int) -> Iterator[tuple[int, int, dict[int, list[Cell]]]]:
        """Each run's start and length, and its uploaded cells in the columns that need them."""
        held: dict[int, list[Cell]] = {
            place: [] for place in (*self._id_places.values(), *self._respelled.values())
        }
        with ExitStack() as cleanup:
            blocks = cleanup.enter_context(self._stored.grid()).blocks() if held else iter(())
            rows_read = 0
            for start in range(0, self._file.rows, most):
                length = min(most, self._file.rows - start)
                while held and rows_read < start + length:
                    block = next(blocks)
                    rows_read += block.rows
                    for place, cells in held.items():
                        cells.extend(block.cells(place))
                yield start, length, {place: cells[:length] for place, cells in held.items()}
                held = {place: cells[length:] for place, cells in held.items()}


def _part(column: Column, start: int, length: int) -> Column:
    values = np.array(column.values[start : start + length])
    if len(column.categories) <= length:
        return Column(column.type, values, column.categories)
    # The model looks up every category of every batch.
    used, codes = np.unique(np.append(values, -1), return_inverse=True)
    return Column("text", codes[:-1] - 1, tuple(column.categories[code] for code in used[1:].tolist()))
