"""Excel workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import reduce
from itertools import islice
from typing import IO, Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from app.tables.blocks import Block, ListBlock
from app.tables.cells import SPACES, Cell, Missing
from app.tables.description import Layout
from app.tables.errors import (
    AmbiguousTable,
    TableError,
    TableTooLarge,
    UnreadableTable,
    damaged,
    listed,
    shown,
)
from app.tables.grid import Grid, Request, distinct_names
from app.tables.header import Line, find_header, kind_of
from app.tables.options import Limits
from app.tables.source import Source
from mrgl.errors import suggestion

BLOCK_CELLS = 2**17
_HEAD_ROWS = 120
_BYTES_FOR_A_CELL = 32
"""What calamine sets aside for every cell of the rectangle around a sheet's values, filled or not."""
_FILLED_CELL = re.compile(rb""" r=["']([A-Z]{1,7})(\d{1,10})["'][^<>]{0,200}(?<!/)>""")


def open_workbook(source: Source, request: Request) -> Grid:
    with _refusing_damage(), source.open() as stream:
        _measure(stream, request.limits)
        stream.seek(0)
        with CalamineWorkbook.from_filelike(stream) as workbook:
            sheet, notes = _choose_sheet(
                workbook, request.layout.sheet if request.layout else request.options.sheet
            )
    request.limits.check_shape(sheet.height - _HEAD_ROWS, sheet.width)
    layout, names = request.layout, None
    if layout is None:
        named_row = int(row) if (row := request.options.header or "").isdigit() else 0
        header = find_header(_head(sheet, named_row), request.options, request.expected)
        names, notes = header.names, notes + header.notes
        layout = Layout(
            format="xlsx",
            names=distinct_names(names),
            first_line=header.first_line,
            has_header=header.found,
            sheet=sheet.name,
        )

    def blocks() -> Iterator[Block]:
        with _refusing_damage():
            rows = (cells for number, cells in _rows(sheet) if number >= layout.first_line)
            while batch := list(islice(rows, max(64, BLOCK_CELLS // sheet.width))):
                columns = [_as_cells(column) for column in zip(*batch, strict=True)]
                yield ListBlock(columns, len(batch), may_be_padded=True)

    return Grid(layout, names or layout.names, blocks, request, notes)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        kinds = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
        # A panic in Rust arrives as a BaseException whose class cannot be imported.
        known = isinstance(error, (*kinds, OverflowError)) or type(error).__name__ == "PanicException"
        if known and not isinstance(error, TableError):
            raise damaged("workbook", error) from None
        raise


def _measure(stream: IO[bytes], limits: Limits) -> None:
    """Refuse a workbook that would take too much memory, before calamine tries to."""
    with zipfile.ZipFile(stream) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise UnreadableTable("This zip file is not an xlsx workbook. Send the table itself, or gzip it.")
        limits.check_bytes(sum(part.file_size for part in archive.infolist()), "Once unzipped, the workbook")
        for part in archive.infolist():
            rows = columns = 0
            # Reading to the end also proves the stated size.
            with archive.open(part) as content:
                tail = b""
                while chunk := content.read(2**20):
                    if places := _FILLED_CELL.findall(tail + chunk):
                        letters, numbers = map(set, zip(*places, strict=True))
                        rows, columns = (
                            max(rows, *map(int, numbers)),
                            max(columns, *map(_column_number, letters)),
                        )
                    tail = chunk[-256:]
            if rows * columns * _BYTES_FOR_A_CELL > limits.max_bytes:
                raise TableTooLarge(
                    f"A sheet spans {rows:,} rows and {columns:,} columns, and the limit is "
                    f"{limits.max_bytes // _BYTES_FOR_A_CELL:,} cells. Remove stray cells, or send CSV."
                )


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)


def _choose_sheet(workbook: CalamineWorkbook, asked: str | None) -> tuple[CalamineSheet, list[str]]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if asked is not None:
        name = {str(number): name for number, name in enumerate(names, 1)}.get(asked, asked)
        name = asked if asked in names else name
        if name not in names:
            raise UnreadableTable(
                f"There is no sheet {shown(asked)} among {listed(names)}.{suggestion(asked, names)}"
            )
        return workbook.get_sheet_by_name(name, load_merged_cells=False), []
    chosen, best = None, 0
    for name in (sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible):
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        likeness = _likeness_to_a_table(sheet)
        if likeness > best:
            chosen, best = sheet, likeness
        elif chosen and likeness == best and sheet.height * sheet.width > 2 * chosen.height * chosen.width:
            raise AmbiguousTable(
                f"Sheet {shown(chosen.name)} comes first, but {shown(name)} is far larger. "
                "Add sheet=NAME to say which holds the table."
            )
    if chosen is None:
        raise UnreadableTable("The workbook is empty.")
    others = [name for name in names if name != chosen.name]
    return chosen, [
        f"Sheet {shown(chosen.name)} was read; sheet= chooses {listed(others)}."
    ] if others else []


def _likeness_to_a_table(sheet: CalamineSheet) -> int:
    """A sheet of notes has one column, or no numbers."""
    lines, missing = _head(sheet), Missing(())
    numbers = any(kind_of(cell, missing) == "number" for line in lines[-10:] for cell in line.cells[:50])
    return bool(lines) + (len(lines) > 1 and sheet.width > 1) + numbers


def _head(sheet: CalamineSheet, named_row: int = 0) -> list[Line]:
    with _refusing_damage():
        lines = (Line(number, _as_cells(cells)) for number, cells in _rows(sheet))
        return list(islice((line for line in lines if line.filled), named_row + _HEAD_ROWS))


def _rows(sheet: CalamineSheet) -> Iterator[tuple[int, Sequence[Any]]]:
    """Numbered as Excel numbers them."""
    if sheet.start is None:
        return iter(())
    return ((number, row[-sheet.width :]) for number, row in enumerate(sheet.iter_rows(), 1))


def _as_cells(values: Sequence[Any]) -> list[Cell]:
    return [value if type(value) is float else _as_cell(value) for value in values]


def _as_cell(value: Any) -> Cell:
    if isinstance(value, str):
        return value.strip(SPACES)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value if isinstance(value, int) else str(value.isoformat())
