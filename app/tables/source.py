"""The bytes of a table, unpacked and decoded."""

import codecs
import gzip
import io
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import charset_normalizer
import pyarrow as pa

from app.tables.errors import damaged
from app.tables.options import Limits

ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_CHUNK = 2**20


@dataclass(frozen=True, slots=True)
class Source:
    """Bytes in memory or in a file, which can be read any number of times."""

    content: bytes | Path
    start: int = 0

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def open(self, offset: int = 0) -> BinaryIO:
        stream = io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")
        stream.seek(self.start + offset)
        return stream

    def open_for_arrow(self) -> pa.NativeFile:
        """Arrow reads ahead on threads of its own, which must not call into Python."""
        return (
            pa.BufferReader(self.content) if isinstance(self.content, bytes) else pa.OSFile(str(self.content))
        )

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def chunks(self) -> Iterator[bytes]:
        with self.open() as stream:
            while chunk := stream.read(_CHUNK):
                yield chunk


def gunzipped(source: Source, limits: Limits, cleanup: ExitStack) -> Source:
    def chunks() -> Iterator[bytes]:
        with source.open() as packed, gzip.open(packed) as stream:
            while chunk := stream.read(_CHUNK):
                yield chunk

    try:
        # Measuring a small file first keeps a bomb off the disk. A large one is not worth unpacking twice.
        size = 0
        for chunk in chunks() if source.size < limits.max_bytes // 100 else ():
            limits.check_bytes(size := size + len(chunk), "Once decompressed, the file")
        return _written(chunks(), limits, cleanup)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise damaged("gzip file", error) from None


def as_utf8(source: Source, known: str | None, limits: Limits, cleanup: ExitStack) -> tuple[Source, str]:
    """The same text in valid UTF-8 without a byte-order mark, and the encoding that it had."""
    sample = next((chunk for chunk in source.chunks() if not chunk.isascii()), None)
    if sample is None:
        return source, "utf_8"
    encoding = known or _encoding(sample)
    try:
        text = codecs.iterdecode(source.chunks(), encoding)
        if encoding != "utf_8":
            return _written((part.encode() for part in text), limits, cleanup), encoding
        for _ in text:
            pass
    except UnicodeError as error:
        raise damaged(f"{ENCODINGS[encoding]} text", error) from None
    return Source(source.content, 3 if source.read(3) == codecs.BOM_UTF8 else 0), encoding


def _encoding(sample: bytes) -> str:
    if len(sample) == _CHUNK:  # It may end within a character.
        sample = (
            sample[:1024]
            if sample.startswith(_BYTE_ORDER_MARKS[1:])
            else sample.rpartition(b"\n")[0] or sample
        )
    # The library ranks encodings by how much the result looks like prose, which a table does not: it would
    # refuse "€5" and garble "Ñ". So every encoding that fits is let through, and the strictest is taken.
    fits = charset_normalizer.from_bytes(
        sample, cp_isolation=list(ENCODINGS), threshold=100.0, preemptive_behaviour=False
    )
    possible = {encoding for fit in fits for encoding in fit.could_be_from_charset}
    for encoding in ENCODINGS:
        if encoding in possible and not (encoding == "cp1252" and sample.startswith(_BYTE_ORDER_MARKS)):
            return encoding
    raise damaged("file", "it is not text in UTF-8, UTF-16 or Windows-1252, nor Parquet or xlsx")


def _written(chunks: Iterable[bytes], limits: Limits, cleanup: ExitStack) -> Source:
    file = cleanup.enter_context(tempfile.NamedTemporaryFile(prefix="mrgl-"))  # noqa: SIM115
    for chunk in chunks:
        limits.check_bytes(file.tell() + len(chunk), "Once unpacked, the file")
        file.write(chunk)
    file.flush()
    return Source(Path(file.name))
