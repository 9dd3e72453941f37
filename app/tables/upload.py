"""An uploaded file becomes stored columns and their description."""

import re
from collections.abc import Sequence
from math import isfinite
from pathlib import Path

import numpy as np
import pyarrow as pa

from app.tables.cells import clean
from app.tables.columns_file import ColumnsWriter
from app.tables.conventions import Conventions
from app.tables.description import ColumnDescription, Description, Reading
from app.tables.errors import UnreadableTable, listed, shown
from app.tables.formats import open_grid
from app.tables.grid import Grid, Request
from app.tables.labels import near_duplicates
from app.tables.options import Limits, ReadOptions
from app.tables.spill import Spill
from app.tables.totals import Sums
from app.tables.typed_columns import TypedColumns, Wanted
from mrgl.arrays import FloatArray
from mrgl.errors import suggestion
from mrgl.table import Column, ColumnType, spell_date

FIRST_ROWS = 5
_PANDAS_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_0__")


def read_upload(source: Path, columns: Path, options: ReadOptions, limits: Limits) -> Description:
    """Read the file `source` and write its typed columns to `columns`, which the caller makes durable."""
    # A subclass may have further fields, which are no part of the reading.
    options = ReadOptions(**{field: getattr(options, field) for field in ReadOptions.model_fields})
    try:
        with (
            open_grid(source, Request(options, limits)) as grid,
            Spill() as spill,
            columns.open("wb", buffering=2**20) as file,
        ):
            return _store(grid, spill, ColumnsWriter(file))
    except BaseException:
        columns.unlink(missing_ok=True)
        raise
    finally:
        pa.default_memory_pool().release_unused()


def _store(grid: Grid, spill: Spill, writer: ColumnsWriter) -> Description:
    options, names = grid.request.options, grid.layout.names
    grid.refuse_repeated_names()
    as_text = _named_columns(options.text, names)
    wanted = {place: Wanted(name, "text" if name in as_text else None) for place, name in enumerate(names)}
    conventions = Conventions(options, grid.layout)
    typed = TypedColumns(grid, wanted, conventions, spill, predicting=False)
    if not typed.rows:
        raise UnreadableTable("The table has no rows of data. If it has no header, add header=false.")

    contents = _Contents(grid, writer)
    for places, values in typed.plain_numbers():
        contents.add_values(places.tolist(), "number", values)
    for place, column in typed.other_columns():
        if column.type == "text":
            contents.add_text(place, column)
        else:
            contents.add_values([place], column.type, column.values[np.newaxis])
    if -1 not in options.keep:
        contents.sums.refuse_totals(typed.rows)
    order = sorted(contents.columns)
    if not order:
        raise UnreadableTable("The table has no columns with values.")
    writer.finish([names[place] for place in order], typed.rows)
    return Description(
        rows=typed.rows,
        columns=[contents.columns[place] for place in order],
        notes=grid.notes + conventions.notes() + contents.notes(),
        first_rows=list(map(list, zip(*(contents.first_cells[place] for place in order), strict=True))),
        reading=Reading(options=options, layout=grid.layout, style=conventions.style()),
    )


def _named_columns(given: Sequence[str], names: Sequence[str]) -> set[str]:
    """Each is a name, or several with commas between them."""
    known = set(names)
    named = {clean(part) for name in given for part in ([name] if clean(name) in known else name.split(","))}
    for name in sorted(named - known):
        raise UnreadableTable(f"text={shown(name)} names no column.{suggestion(name, names)}")
    return named


class _Contents:
    """Writes and describes the columns that are kept."""

    def __init__(self, grid: Grid, writer: ColumnsWriter) -> None:
        self._grid, self._writer, self._names = grid, writer, grid.layout.names
        self.columns: dict[int, ColumnDescription] = {}
        self.first_cells: dict[int, list[float | str | None]] = {}
        self._left_out: dict[str, list[str]] = {}
        self._alike: list[str] = []
        self.sums = Sums()

    def add_values(self, places: list[int], kind: ColumnType, values: FloatArray) -> None:
        """values: (columns, rows)."""
        low, high, sums = values.min(axis=1), values.max(axis=1), _sums(values)
        missing = np.zeros(len(places), np.intp)
        if not np.isfinite(low).all() or not np.isfinite(high).all():
            finite = np.isfinite(values)
            missing, sums = np.isnan(values).sum(axis=1), _sums(np.where(finite, values, 0))
            low = values.min(axis=1, where=finite, initial=np.inf)
            high = values.max(axis=1, where=finite, initial=-np.inf)
        facts = zip(places, values, missing.tolist(), low.tolist(), high.tolist(), sums.tolist(), strict=True)
        for place, cells, absent, least, greatest, total in facts:
            name = self._names[place]
            if self._is_left_out(place, Column(kind, cells), absent):
                continue
            span = (spell_date(least), spell_date(greatest)) if kind == "date" and least <= greatest else None
            span = span or ((least, greatest) if least <= greatest else None)
            self._add(
                place,
                Column(kind, cells),
                ColumnDescription(name=name, type=kind, missing=absent, range=span),
            )
            if kind == "number":
                self.sums.add(name, cells, total)

    def add_text(self, place: int, column: Column) -> None:
        name, absent = self._names[place], int(column.missing.sum())
        if not self._is_left_out(place, column, absent):
            distinct = len(column.categories)
            self._add(
                place, column, ColumnDescription(name=name, type="text", missing=absent, distinct=distinct)
            )
            if len(self._alike) < 5 and (note := near_duplicates(name, column.categories)):
                self._alike.append(note)

    def notes(self) -> list[str]:
        return [f"Left out, {why}: {listed(names)}." for why, names in self._left_out.items()] + self._alike

    def _add(self, place: int, column: Column, description: ColumnDescription) -> None:
        self._writer.add(description.name, column)
        self.columns[place] = description
        first = column.values[:FIRST_ROWS].tolist()
        if column.type == "text":
            self.first_cells[place] = [column.categories[code] if code >= 0 else None for code in first]
        elif column.type == "date":
            self.first_cells[place] = [spell_date(cell) if cell == cell else None for cell in first]
        else:  # JSON has no infinity.
            self.first_cells[place] = [v if isfinite(v) else str(v) if v == v else None for v in first]

    def _is_left_out(self, place: int, column: Column, missing: int) -> bool:
        written, why = self._grid.written_names[place], None
        if not written and missing == len(column.values):
            why = "having no name and no values"
        elif (place == 0 and not written and self._grid.layout.has_header) or _PANDAS_INDEX.fullmatch(
            written
        ):
            why = (
                "being row names"
                if not missing and len(self._names) > 1 and _could_name_rows(column)
                else None
            )
        if why:
            self._left_out.setdefault(why, []).append(self._names[place])
        return why is not None


def _sums(values: FloatArray) -> FloatArray:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(values.sum(axis=1))


def _could_name_rows(column: Column) -> bool:
    """An index of dates or measurements is data, and so is one of labels that recur."""
    if column.type == "text":
        return len(column.categories) == len(column.values)
    return column.type == "number" and bool((column.values == np.round(column.values)).all())
