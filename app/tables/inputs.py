"""Tables for prediction, read as the model's training columns were."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import NoneType
from typing import Any

import numpy as np

from app.tables.batches import Batch, Batches
from app.tables.cells import Cells, Missing, spell
from app.tables.conventions import Conventions
from app.tables.description import Layout, Reading, Style
from app.tables.errors import AmbiguousTable, TableError, shown
from app.tables.formats import open_grid
from app.tables.grid import Grid, Request
from app.tables.json_table import as_json_cells, parse_json
from app.tables.labels import Labels
from app.tables.matching import match_ids, match_names, match_positions
from app.tables.options import Limits, ReadOptions
from app.tables.spill import Spill
from app.tables.stored import StoredTable
from app.tables.typed_columns import TypedColumns, Wanted
from mrgl.results import Input, Notice
from mrgl.table import Column, Table

_FEW_ROWS_BYTES = 2**14
_NO_OPTIONS = ReadOptions()
_OPTION_NAMES = frozenset(ReadOptions.model_fields)
_JSON = Layout(format="json")
_NUMBER_TYPES = frozenset([int, float, NoneType])


class InputReader:
    """Make one for each model and keep it."""

    def __init__(self, inputs: Sequence[Input], training: Reading | None) -> None:
        """`inputs` may be `model.inputs` or `model.evaluation_inputs`. `training` is None if not known."""
        self._training = training
        self._style = training.style if training else Style()
        self._wanted = {each.name: Wanted(each.name, each.type, self._labels(each)) for each in inputs}
        self._types = {each.name: each.type for each in inputs}
        self._expected = frozenset(name.casefold() for name in self._wanted)
        self._numbers = [name for name, kind in self._types.items() if kind == "number"]
        self._others = [want for want in self._wanted.values() if want.type != "number"]
        self._missing = Missing(training.options.missing if training else ())

    def read(self, body: bytes | Path, options: ReadOptions, limits: Limits) -> tuple[Table, list[Notice]]:
        """Any table that an upload accepts, or `{"rows": [...]}`, and warnings about how it was read."""
        if isinstance(body, bytes) and (table := self._read_tidy_rows(body, options, limits)):
            return table, []
        batch, notices = self.read_batch(body, options, limits)
        return batch.table, notices

    def read_batch(
        self, body: bytes | Path, options: ReadOptions, limits: Limits, ids: Sequence[str] = ()
    ) -> tuple[Batch, list[Notice]]:
        """The same, with id columns."""
        if self._training and self._training.options.repeated:
            options = options.model_copy(update={"repeated": "rename"})
        with open_grid(body, Request(options, limits, self._expected)) as grid, Spill() as spill:
            wanted = {place: self._wanted[name] for name, place in self._find(grid).items()}
            id_places = match_ids(ids, grid.layout.names)
            grid.refuse_repeated_names({grid.written_names[place] for place in id_places.values()})
            conventions = Conventions(options, grid.layout, self._training)
            typed = TypedColumns(grid, wanted, conventions, spill, predicting=True)
            columns = {wanted[place].name: column for place, column in typed.other_columns()}
            for places, values in typed.plain_numbers():
                for place, cells in zip(places.tolist(), values, strict=True):
                    columns[wanted[place].name] = Column("number", cells)
            spelled: dict[str, list[str]] = {name: [] for name in id_places}
            for block in grid.blocks(keep_gaps=True) if ids else ():
                for name, place in id_places.items():
                    spelled[name] += map(spell, block.cells(place))
        notices = [
            Notice(
                code="read_differently",
                column=name,
                message=f"Column {shown(name)} is unlike in training: {how}.",
            )
            for name, how in conventions.departures.items()
        ]
        return Batch(1, Table.from_columns(columns, typed.rows), spelled), notices

    def read_stored(self, stored: StoredTable) -> Table:
        """A whole stored dataset."""
        (batch,) = self.batches(stored, rows=sys.maxsize)
        return batch.table

    def batches(self, stored: StoredTable, ids: Sequence[str] = (), rows: int = 65_536) -> Iterator[Batch]:
        """A stored dataset, at most `rows` at a time. A refusal comes from this call, not later."""
        return Batches(stored, self._wanted, self._training, ids).of(rows)

    def _labels(self, column: Input) -> Labels:
        known = frozenset(column.categories or ())
        return Labels(known, self._style.decimal, self._style.date_orders.get(column.name))

    def _read_tidy_rows(self, body: bytes, options: ReadOptions, limits: Limits) -> Table | None:
        """A few JSON rows with exact names and plain numbers, which is what most calls send. Else None.

        This spares them the detection, which would take longer than the prediction.
        """
        if len(body) > _FEW_ROWS_BYTES or b'"rows"' not in body[:16] or _has_any(options):
            return None
        try:
            document = parse_json(body)
            rows = document["rows"]
            cells = [row[name] for name in self._numbers for row in rows]
            if len(document) > 1 or not _NUMBER_TYPES.issuperset(map(type, cells)) or not self._wanted:
                return None
            values = self._missing.blanked(np.array(cells, np.float64)).reshape(len(self._numbers), len(rows))
            columns = {name: Column("number", row) for name, row in zip(self._numbers, values, strict=True)}
            for want in self._others:
                columns[want.name] = self._tidy_column(want, [row[want.name] for row in rows])
        except (TableError, LookupError, TypeError, OverflowError):
            return None
        limits.check_shape(len(rows), len(columns))
        return Table(len(rows), self._types, columns.__getitem__) if type(rows) is list else None

    def _tidy_column(self, want: Wanted, values: list[Any]) -> Column:
        if want.type == "text" and want.labels.known.issuperset(values):
            cells = Cells.of(values)
            return Column("text", cells.codes, tuple(map(str, cells.values)))
        conventions = Conventions(_NO_OPTIONS, _JSON, self._training)
        column = want.read(Cells.of(as_json_cells(values)), conventions)
        if conventions.date_orders:
            raise AmbiguousTable("The order of these dates may depend on another column.")
        return column

    def _find(self, grid: Grid) -> dict[str, int]:
        layout = grid.layout
        if not layout.has_header:
            return match_positions(self._wanted, len(layout.names), self._training)
        if not layout.names and not any(grid.all_blocks()):  # No records, so no names.
            return {name: place for place, name in enumerate(self._wanted)}
        places = match_names(self._wanted, layout.names)
        grid.refuse_repeated_names({grid.written_names[place] for place in places.values()})
        return places


def _has_any(options: ReadOptions) -> bool:
    return not options.model_fields_set.isdisjoint(_OPTION_NAMES) and any(
        getattr(options, name) for name in _OPTION_NAMES
    )
