"""Delimited text is split into cells.

pyarrow does that a block of lines at a time, for as long as each line is one row of the right length. It
can neither mend a row nor tell a stray quote, so from the first block that needs either, csv takes over.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from app.tables.blocks import Block, TextBlock, buffers
from app.tables.cells import SPACES
from app.tables.errors import AmbiguousTable, TableTooLarge, UnreadableTable, damaged, shown
from app.tables.grid import Grid
from app.tables.source import Source

BLOCK_BYTES = 2**20
LONGEST_LINE = 2**24
WIDE_GAP = "  "
"""The delimiter of aligned columns whose cells have single spaces in them."""

csv.field_size_limit(LONGEST_LINE)


def read_blocks(source: Source, grid: Grid) -> Iterator[Block]:
    delimiter, width = grid.layout.delimiter or ",", len(grid.layout.names)
    line, offset = _start_of_data(source, delimiter, grid.layout.first_line)
    # Each column of text costs some microseconds a block, so a wide table gets longer blocks.
    size = BLOCK_BYTES * min(1 + width // 4096, 4)
    with source.open(offset) as stream:
        while chunk := stream.read(size):
            chunk += stream.readline(size // 4)
            end = len(chunk) if len(chunk) < size else chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r") + 1
            stream.seek(end - len(chunk), io.SEEK_CUR)
            chunk = chunk[:end]
            lines = _split_lines(chunk)
            cells = _split_cells(chunk, lines, delimiter, width) if end and delimiter != WIDE_GAP else None
            if cells is None:
                break
            line, offset = line + len(lines), offset + end
            _check_lines(line, grid)
            if len(cells):
                yield TextBlock(_trimmed(cells), width)
        else:
            return
    rows = _mended_rows(read_lines(source, offset), line, grid)
    while batch := list(islice(rows, max(1, size // 8 // width))):
        yield TextBlock(_trimmed(pa.array(list(chain.from_iterable(batch)), pa.string())), width)


def read_lines(source: Source, start: int = 0) -> Iterator[str]:
    """Lines with their ends, whichever kind those are."""
    with io.TextIOWrapper(source.open(start), "utf-8", newline="") as text:
        try:
            while line := text.readline(LONGEST_LINE):
                if len(line) == LONGEST_LINE:
                    raise TableTooLarge(f"A line is longer than the limit of {LONGEST_LINE:,} characters.")
                yield line
        except UnicodeDecodeError as error:
            raise damaged("text", error) from None


def read_records(
    lines: Iterable[str], delimiter: str, first: int
) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each row's first line number, its cells, and the lines that it was read from."""
    read: list[str] = []

    def feed() -> Iterator[str]:
        for line in lines:
            read.append(_unaligned(line, delimiter) if delimiter[0] == " " else line)
            yield read[-1]

    try:
        for cells in csv.reader(feed(), delimiter=delimiter.replace(WIDE_GAP, "\t"), skipinitialspace=True):
            yield first, cells, read
            first += len(read)
            read.clear()
    except csv.Error:
        raise _open_quote(first) from None


def _unaligned(line: str, delimiter: str) -> str:
    line = line.strip(SPACES) + "\n"
    return line.replace("\t", " ") if delimiter == " " else re.sub("[ \t]{2,}", "\t", line)


def _open_quote(line: int) -> UnreadableTable:
    return UnreadableTable(
        f"A quote on line {line} is not closed where its cell ends, so it would swallow the rows after it. "
        'Close it, and write a quote inside a cell as "".'
    )


def _start_of_data(source: Source, delimiter: str, first_line: int) -> tuple[int, int]:
    """The line and the byte after the header, which may span lines."""
    line = 1
    for number, _, lines in islice(read_records(read_lines(source), delimiter, 1), first_line - 1):
        line = number + len(lines)
        if line >= first_line:
            break
    return line, sum(len(text.encode()) for text in islice(read_lines(source), line - 1))


def _split_lines(chunk: bytes) -> pa.StringArray:
    if b"\r" in chunk:
        chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    bounds = np.array([0, len(chunk) - chunk.endswith(b"\n")], np.int32)
    return pc.split_pattern(
        pa.StringArray.from_buffers(1, pa.py_buffer(bounds), pa.py_buffer(chunk)), "\n"
    ).values


def _split_cells(chunk: bytes, lines: pa.StringArray, delimiter: str, width: int) -> pa.StringArray | None:
    """Row after row; None unless each line is blank or is one row of this width."""
    rows = _split(lines, delimiter)
    if width == 1 or not _all_have(rows, width):
        blanks = SPACES.replace("\t", "") if delimiter == "\t" else SPACES
        rows = _split(lines.filter(pc.not_equal(pc.utf8_trim(lines, blanks), "")), delimiter)
    cells = rows.values if _all_have(rows, width) else None
    if b'"' not in chunk:
        return cells
    if cells is not None:
        wrapped = pc.and_(pc.starts_with(cells, '"'), pc.ends_with(cells, '"'))
        if 2 * wrapped.true_count == chunk.count(b'"') and not pc.equal(cells, '"').true_count:
            return pc.ascii_trim(cells, '"')
    return _parse_quoted(chunk, delimiter, width) if delimiter != " " and width > 1 else None


def _split(lines: pa.StringArray, delimiter: str) -> pa.ListArray:
    if delimiter == " ":
        return pc.ascii_split_whitespace(pc.utf8_trim(lines, SPACES))
    return pc.split_pattern(lines, delimiter)


def _all_have(rows: pa.ListArray, width: int) -> bool:
    return bool((np.diff(rows.offsets.to_numpy()) == width).all())


def _parse_quoted(chunk: bytes, delimiter: str, width: int) -> pa.StringArray | None:
    """For quotes that hide delimiters or quotes. The full parser is slow on wide tables, so it comes last."""
    names = [str(column) for column in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(chunk + b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(chunk) + 2, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    cells = pa.concat_arrays([part for column in table.columns for part in column.chunks])
    content = buffers(cells)[1].tobytes()
    if (
        b"\n" in content
        or b"\r" in content
        or (b' "' in content and pc.match_substring_regex(cells, '^ +"').true_count)
    ):
        return None
    return cells.take(np.arange(len(cells)).reshape(width, -1).T.ravel())


def _trimmed(cells: pa.StringArray) -> pa.StringArray:
    _, data = buffers(cells)
    # As signed bytes, all that is not ASCII comes before the space.
    return cells if data.view("i1").min(initial=127) > ord(" ") else pc.utf8_trim(cells, SPACES)


def _check_lines(number: int, grid: Grid) -> None:
    """Blank lines are no rows, but there must be an end to them."""
    grid.request.limits.check_shape((number - grid.layout.first_line - 10_000) // 3, 0)


def _mended_rows(lines: Iterable[str], first: int, grid: Grid) -> Iterator[list[str]]:
    delimiter, width = grid.layout.delimiter or ",", len(grid.layout.names)
    ragged, mended = grid.request.options.ragged, 0
    for number, cells, read in read_records(lines, delimiter, first):
        if not number % 1024:
            _check_lines(number, grid)
        if len(read) > 1:
            _check_quotes(read, delimiter, number)
        if len(cells) == width > 1:
            yield cells
        elif not read[0].strip(SPACES):
            continue
        elif not "".join(cells[width if len(cells) >= width else 0 :]).strip(SPACES):
            yield (cells + [""] * width)[:width]
        elif ragged == "skip" or (ragged == "fill" and len(cells) < width):
            mended += 1
            if ragged == "fill":
                yield cells + [""] * (width - len(cells))
        else:
            fill = (
                "ragged=fill to end such rows with missing cells, or "
                if len(cells) < width and delimiter[0] != " "
                else ""
            )
            raise AmbiguousTable(
                f"Line {number} ({shown(read[0].strip())}) has {len(cells)} cells, but the table has {width} "
                f"columns. Correct it, or add {fill}ragged=skip to leave them out."
            )
    if mended:
        grid.note(
            f"Rows of the wrong length were {'filled' if ragged == 'fill' else 'left out'}: {mended:,}."
        )


def _check_quotes(lines: Sequence[str], delimiter: str, number: int) -> None:
    """A cell may span lines only if it is quoted strictly; else it is a stray quote that joined them."""
    try:
        next(
            csv.reader(lines, delimiter=delimiter.replace(WIDE_GAP, "\t"), skipinitialspace=True, strict=True)
        )
    except csv.Error:
        raise _open_quote(number) from None
