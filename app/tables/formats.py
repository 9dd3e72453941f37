"""Tell a table's format from its content."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from app.tables.delimited import open_delimited
from app.tables.errors import UnreadableTable, damaged
from app.tables.grid import Grid, Request
from app.tables.json_table import open_json
from app.tables.parquet import open_parquet
from app.tables.source import ENCODINGS, Source, as_utf8, gunzipped
from app.tables.workbook import open_workbook

_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
_PARQUET = re.compile(rb"PAR1[\x00-\x08\x0e-\x1f]")
# A first column named [id] or {x} does not make a file JSON.
_JSON = re.compile(rb"""\s*(?://.*\s*)*(?:\{\s*(?:["'}]|\w+\s*:|$)|\[\s*(?:[\[\]{"]|[-\d.]+\s*,|$))""")
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an xls or password-protected workbook",
    rb"\s*```": "a Markdown code block",
    rb"%PDF-": "a PDF",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|\x1f\x8b|(?s:.{257})ustar[ \x00]": "an archive",
    rb"ARROW1\x00": "an Arrow file",
    rb"SQLite format 3": "a database",
    rb"(?i:\s*<(?:!doctype|html|table|\?xml))": "HTML or XML",
}
_OTHER_FORMAT = re.compile(b"|".join(b"(%s)" % pattern for pattern in _OTHER_FORMATS))


def is_packed(start: bytes) -> bool:
    """Whether a body that begins so can hold far more than its size: read it in another process."""
    return start.startswith((_GZIP, _ZIP, b"PAR1"))


@contextmanager
def open_grid(body: bytes | Path, request: Request) -> Iterator[Grid]:
    with ExitStack() as cleanup:
        source, notes = Source(body), []
        request.limits.check_bytes(source.size)
        if source.read(2) == _GZIP:
            source = gunzipped(source, request.limits, cleanup)
            notes.append("The file is compressed with gzip.")
        start = source.read(1024)
        if start.startswith(_ZIP):
            grid = open_workbook(source, request)
        elif _PARQUET.match(start):
            grid = open_parquet(source, request)
        elif other := _OTHER_FORMAT.match(start):
            kind = list(_OTHER_FORMATS.values())[(other.lastindex or 1) - 1]
            raise UnreadableTable(
                f"This is {kind}. Send the table as CSV, JSON, Parquet or xlsx, or gzip it."
            )
        else:
            known = request.layout.encoding if request.layout else None
            source, encoding = as_utf8(source, known, request.limits, cleanup)
            notes += [f"The text is in {ENCODINGS[encoding]}."] if encoding != "utf_8" else []
            grid = _open_text(source, encoding, request)
        grid.notes[:0] = notes
        yield grid


def _open_text(source: Source, encoding: str, request: Request) -> Grid:
    start = source.read(1024)
    if request.layout.format == "json" if request.layout else _JSON.match(start):
        return open_json(source, request)
    if len(re.findall(rb"[\x01-\x08\x0e-\x19]|(?<=[^\x00])\x00(?=[^\x00]\x00)", start)) > len(start) // 16:
        raise damaged("file", "it is binary, or UTF-16 without a byte-order mark")
    return open_delimited(source, encoding, request)
