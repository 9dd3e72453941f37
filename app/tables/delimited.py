"""Text with a delimiter between its cells, or with columns aligned by spaces.

pyarrow splits rows for as long as they are regular. It can neither mend a row nor say on which line it
stands, so the csv module takes over from the first block that needs either, and reads the first lines.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import fmean

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from app.tables.blocks import Block, TextBlock, buffers
from app.tables.cells import SPACES, Missing
from app.tables.description import Layout
from app.tables.errors import AmbiguousTable, TableTooLarge, UnreadableTable, damaged, shown
from app.tables.grid import Grid, Request, distinct_names
from app.tables.header import Line, common_width, find_header, kind_of
from app.tables.source import Source

DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "vertical bars", ",": "commas", " ": "spaces"}
"""A tie goes to the earlier, which is less likely to stand inside a cell."""

BLOCK_BYTES = 2**20
LONGEST_LINE = 2**24
_HEAD_LINES, _HEAD_CHARACTERS = 120, 2**17

csv.field_size_limit(LONGEST_LINE)


def open_delimited(source: Source, encoding: str, request: Request) -> Grid:
    """`source` is UTF-8 by now, and `encoding` is what it was."""
    layout, names, notes = request.layout, None, []
    if layout is None:
        head = _head(source, request)
        delimiter, skipped = _delimiter(head, request)
        request.limits.check_shape(0, max(line.count(delimiter) for line in head) // 64)
        lines = _filled_lines(head[skipped:], delimiter, skipped + 1)
        header = find_header(lines, request.options, request.expected)
        names, notes = header.names, header.notes
        request.limits.check_shape(0, len(names))
        layout = Layout(
            format="delimited",
            names=distinct_names(names),
            first_line=header.first_line,
            has_header=header.found,
            encoding=encoding,
            delimiter=delimiter,
        )
        if delimiter != "," and len(names) > 1:
            notes.insert(0, f"Cells are separated by {DELIMITERS.get(delimiter, shown(delimiter))}.")
    grid = Grid(layout, names or layout.names, lambda: _blocks(source, grid), request, notes)
    return grid


def _lines(source: Source, start: int = 0) -> Iterator[str]:
    """Lines with their ends, whichever kind those are."""
    with io.TextIOWrapper(source.open(start), "utf-8", newline="") as text:
        try:
            while line := text.readline(LONGEST_LINE):
                if len(line) == LONGEST_LINE:
                    raise TableTooLarge(f"A line is longer than the limit of {LONGEST_LINE:,} characters.")
                yield line
        except UnicodeDecodeError as error:
            raise damaged("text", error) from None


def _head(source: Source, request: Request) -> list[str]:
    named_line = int(header) if (header := request.options.header or "").isdigit() else 0
    head: list[str] = []
    filled = characters = 0
    for line in islice(_lines(source), named_line + 100 * _HEAD_LINES):
        head.append(line)
        if len(head) >= named_line:
            filled += bool(line.strip(SPACES + ",;|"))
            characters += len(line)
        if filled >= _HEAD_LINES or characters > (_HEAD_CHARACTERS if filled >= 5 else LONGEST_LINE):
            break
    if not filled and len(head) >= named_line:
        raise UnreadableTable("The table is empty.")
    if len(head) == 1 and not head[0].endswith(("\n", "\r")) and header.lower() not in ("false", "0"):
        raise UnreadableTable(
            "The table is a single line. curl -d drops line ends: send the file with --data-binary @FILE. "
            "If it is one row without column names, add header=false."
        )
    return head or [""]


def _delimiter(head: Sequence[str], request: Request) -> tuple[str, int]:
    """The delimiter, and 1 if the first line is there only to name it for Excel."""
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*[\r\n]*', head[0], re.IGNORECASE)
    given = request.options.delimiter or (declared and declared[1])
    if given:
        given = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}.get(given, given)
        if len(given) != 1 or not (" " <= given <= "~" or given in "\t\x01\x1f") or given == '"':
            raise UnreadableTable(
                "The delimiter must be one ASCII character other than a quote, tab or space."
            )
        return given, int(bool(declared))
    header = request.options.header or ""
    sample = head[max(int(header) - 1, 0) :] if header.isdigit() else head
    present = [delimiter for delimiter in DELIMITERS if any(delimiter in line for line in sample)]
    fits = {delimiter: _fit(sample, delimiter, request) for delimiter in present}
    if " " in fits and any(fits[other][0] >= fits[" "][0] for other in "\t;|" if other in fits):
        del fits[" "]
    best = max(fits, key=fits.__getitem__, default=None)
    if best is not None and fits[best] > (0, 0):
        return best, 0
    # One column. Whatever would not split it will do.
    return next((delimiter for delimiter in ",\t;|" if delimiter not in present), "\x1f"), 0


def _fit(head: Sequence[str], delimiter: str, request: Request) -> tuple[float, float]:
    """The share of lines that this delimiter splits alike, then how many cells of a line are values."""
    if max(line.count(delimiter) for line in head) > 64 * request.limits.max_columns:
        return 1, 1
    lines = _filled_lines(head, delimiter, 1)
    width = common_width(lines) if lines else 1
    if width == 1:
        # A header above one ragged row still shows the delimiter.
        return (0.01, 0) if delimiter != " " and lines and len(lines[0].cells) > 1 else (0, 0)
    missing = Missing(())
    if len(lines[0].cells) == 1 and all(
        kind_of(head[line.number - 1].strip(SPACES + '"'), missing) != "word" for line in lines[1:20]
    ):
        return 0, 0  # One column of 1,5 or 31 Jan 2024.
    cells = [cell for line in lines[-5:] for cell in line.cells[:20]]
    values = sum(kind_of(cell, missing) in ("number", "date") for cell in cells) / len(cells)
    alike = [len(line.cells) == width for line in lines]
    if delimiter != " ":
        return fmean(alike), values * width
    # Spaces are so common within cells that they need more proof.
    if sum(str(cell).endswith(",") for cell in cells) >= len(lines[-5:]) - 1 > 0:
        return 0, 0
    table = alike[alike.index(True) :]
    quoted = any(re.search(r'\w ?" " ?\w', line) for line in head[:10])
    steady = len(table) > 1 and fmean(table) >= 0.7 and (values > 0 or alike[0])
    return (fmean(alike), (values + quoted) * width) if values == 1 or quoted or steady else (0, 0)


def _filled_lines(head: Sequence[str], delimiter: str, first: int) -> list[Line]:
    lines = (
        Line(number, [cell.strip(SPACES) for cell in cells])
        for number, cells, _ in _records(head, delimiter, first)
    )
    return [line for line in lines if line.filled]


def _records(lines: Iterable[str], delimiter: str, first: int) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each row's first line number, its cells, and the lines that it was read from."""
    read: list[str] = []

    def feed() -> Iterator[str]:
        for line in lines:
            read.append(line.replace("\t", " ").strip(SPACES) + "\n" if delimiter == " " else line)
            yield read[-1]

    try:
        for cells in csv.reader(feed(), delimiter=delimiter, skipinitialspace=True):
            yield first, cells, read
            first += len(read)
            read.clear()
    except csv.Error:
        raise _open_quote(first) from None


def _open_quote(line: int) -> UnreadableTable:
    return UnreadableTable(
        f"A quote on line {line} is not closed where its cell ends, so it would swallow the rows after it. "
        'Close it, and write a quote inside a cell as "".'
    )


def _blocks(source: Source, grid: Grid) -> Iterator[Block]:
    layout = grid.layout
    delimiter, width = layout.delimiter or ",", len(layout.names)
    above = islice(_records(_lines(source), delimiter, 1), layout.first_line - 1)
    first_line = 1
    for number, _, lines in above:
        if number >= layout.first_line:
            break
        first_line = number + len(lines)
    start = sum(len(line.encode()) for line in islice(_lines(source), first_line - 1))
    done = 0
    try:
        for block in _regular_blocks(source.open_for_arrow(start), delimiter, width):
            yield block
            done += block.rows
        return
    except (pa.ArrowInvalid, _Irregular):
        pass
    rows = islice(_mended_rows(_lines(source, start), first_line, grid), done, None)
    while batch := list(islice(rows, max(1, BLOCK_BYTES // 8 // width))):
        text = pa.array(chain.from_iterable(zip(*batch, strict=True)), pa.string(), size=len(batch) * width)
        yield TextBlock(pc.utf8_trim(text, SPACES), len(batch))


class _Irregular(Exception):
    """pyarrow would split these rows differently from the csv module."""


def _regular_blocks(stream: pa.NativeFile, delimiter: str, width: int) -> Iterator[Block]:
    # In one column, only the csv module tells a line of spaces from a row with an empty cell.
    if delimiter == " " or width == 1:
        raise _Irregular
    names = [str(column) for column in range(width)]
    # Each block costs some microseconds for each column, so a wide table needs long blocks.
    size = min(max(BLOCK_BYTES, BLOCK_BYTES // 1024 * width), 2**25)
    for batch in pyarrow.csv.open_csv(
        stream,
        pyarrow.csv.ReadOptions(column_names=names, block_size=size, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    ):
        if batch.num_rows:
            yield TextBlock(_trimmed(pa.concat_arrays(batch.columns)), batch.num_rows)


def _trimmed(text: pa.StringArray) -> pa.StringArray:
    _, data = buffers(text)
    if not len(data) or data.view("i1").min() > ord('"'):  # ASCII without spaces, line ends or quotes.
        return text
    content = data.tobytes()
    if b"\n" in content or b"\r" in content:
        raise _Irregular
    if b' "' in content and pc.any(pc.match_substring_regex(text, '^ +"')).as_py():
        raise _Irregular
    return pc.utf8_trim(text, SPACES)


def _mended_rows(lines: Iterable[str], first: int, grid: Grid) -> Iterator[list[str]]:
    delimiter, width = grid.layout.delimiter or ",", len(grid.layout.names)
    ragged, mended = grid.request.options.ragged, 0
    for number, cells, read in _records(lines, delimiter, first):
        if number > 3 * grid.request.limits.max_rows + first:  # Blank lines without end.
            grid.request.limits.check_shape(number, 0)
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
            fill = "ragged=fill to end such rows with missing cells, or " if len(cells) < width else ""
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
        next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        raise _open_quote(number) from None
