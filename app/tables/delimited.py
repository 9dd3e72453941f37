"""Text with a delimiter between its cells, or with columns aligned by spaces: which, and from where."""

import re
from collections.abc import Sequence
from itertools import islice
from statistics import fmean

from app.tables.cells import SPACES, Missing
from app.tables.description import Layout
from app.tables.errors import UnreadableTable, shown
from app.tables.grid import Grid, Request, distinct_names
from app.tables.header import Line, common_width, find_header, kind_of
from app.tables.source import Source
from app.tables.splitting import LONGEST_LINE, WIDE_GAP, read_blocks, read_lines, read_records

DELIMITERS = {
    "\t": "tabs",
    ";": "semicolons",
    "|": "vertical bars",
    ",": "commas",
    " ": "spaces",
    WIDE_GAP: "two or more spaces",
}
"""A tie goes to the earlier, which is less likely to stand inside a cell."""

_COMMENT = re.compile(r"#[#\s]")
_HEAD_LINES, _HEAD_CHARACTERS = 120, 2**17


def open_delimited(source: Source, encoding: str, request: Request) -> Grid:
    """`source` is UTF-8 by now, and `encoding` is what it was."""
    layout, names, notes = request.layout, None, []
    if layout is None:
        head = _head(source, request)
        skipped = 0 if request.options.header else _leading_comments(head)
        delimiter, declared = _delimiter(head[skipped:], request)
        skipped += declared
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
    grid = Grid(layout, names or layout.names, lambda: read_blocks(source, grid), request, notes)
    return grid


def _head(source: Source, request: Request) -> list[str]:
    named_line = int(header) if (header := request.options.header or "").isdigit() else 0
    head: list[str] = []
    filled = characters = 0
    for line in islice(read_lines(source), named_line + 100 * _HEAD_LINES):
        head.append(line)
        if len(head) >= named_line:
            filled += bool(line.strip(SPACES + ",;|")) and not _COMMENT.match(line)
            characters += len(line)
        if filled >= _HEAD_LINES or characters > (_HEAD_CHARACTERS if filled >= 5 else LONGEST_LINE):
            break
    if not "".join(head).strip(SPACES + ",;|"):
        raise UnreadableTable("The table is empty.")
    if len(head) == 1 and not head[0].endswith(("\n", "\r")) and header.lower() not in ("false", "0"):
        raise UnreadableTable(
            "The table is a single line. curl -d drops line ends: send the file with --data-binary @FILE. "
            "If it is one row without column names, add header=false."
        )
    return head or [""]


def _leading_comments(head: Sequence[str]) -> int:
    """All but the last, which may be the header."""
    first_other = next((place for place, line in enumerate(head) if not _COMMENT.match(line)), 0)
    return max(first_other - 1, 0)


def _delimiter(head: Sequence[str], request: Request) -> tuple[str, int]:
    """The delimiter, and 1 if the first line is there only to name it for Excel."""
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*[\r\n]*', head[0], re.IGNORECASE)
    given = request.options.delimiter or (declared and declared[1])
    if given:
        given = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}.get(given, given)
        if len(given) != 1 or not (" " <= given <= "~" or given in "\t\x01\x1f") or given == '"':
            raise UnreadableTable(
                "The delimiter must be `tab`, `space`, or one ASCII character that is no quote."
            )
        return given, int(bool(declared))
    return _likely_delimiter(head, request), 0


def _likely_delimiter(head: Sequence[str], request: Request) -> str:
    header = request.options.header or ""
    sample = head[max(int(header) - 1, 0) :] if header.isdigit() else head
    present = [delimiter for delimiter in DELIMITERS if any(delimiter in line for line in sample)]
    fits = {delimiter: _fit(sample, delimiter, request) for delimiter in present}
    # What splits at tabs splits at spaces too, and what splits at wide gaps mostly does.
    for weak, stronger in ((WIDE_GAP, "\t;|, "), (" ", "\t;|")):
        if weak in fits and any(fits[other][0] >= fits[weak][0] for other in stronger if other in fits):
            del fits[weak]
    best = max(fits, key=fits.__getitem__, default=None)
    if best is not None and fits[best] > (0, 0):
        return best
    # One column. Whatever would not split it will do.
    return next((delimiter for delimiter in ",\t;|" if delimiter not in present), "\x1f")


def _fit(head: Sequence[str], delimiter: str, request: Request) -> tuple[float, float]:
    """The share of lines that this delimiter splits alike, then how many cells of a line are values."""
    if max(line.count(delimiter) for line in head) > 64 * request.limits.max_columns:
        return 1, 1
    lines = _filled_lines(head, delimiter, 1)
    width = common_width(lines) if lines else 1
    if width == 1:
        # A header above one ragged row still shows the delimiter.
        return (0.01, 0) if delimiter[0] != " " and lines and len(lines[0].cells) > 1 else (0, 0)
    missing = Missing(())
    if len(lines[0].cells) == 1 and all(
        kind_of(head[line.number - 1].strip(SPACES + '"'), missing) != "word" for line in lines[1:20]
    ):
        return 0, 0  # One column of 1,5 or 31 Jan 2024.
    cells = [cell for line in lines[-5:] for cell in line.cells[:20]]
    values = sum(kind_of(cell, missing) in ("number", "date") for cell in cells) / len(cells)
    alike = [len(line.cells) == width for line in lines]
    if delimiter[0] != " ":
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
        Line(number, [cell.strip(SPACES) for cell in cells], read[0].startswith('"'))
        for number, cells, read in read_records(head, delimiter, first)
    )
    return [line for line in lines if line.filled]
