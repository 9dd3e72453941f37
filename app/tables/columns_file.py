"""The stored file of typed columns. Later releases must read every version.

Version 1, little-endian throughout:

    8 bytes    MRGLCOLS
    columns    each at a multiple of 8 bytes: float64 for numbers and dates, with NaN for a missing cell;
               for text, int32 codes with -1 for a missing cell, and then its categories as a JSON list
    index      JSON: {"version", "rows", "names", "types", "starts", "ends"}, with one entry a column
    8 bytes    where the index starts
"""

import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import orjson

from app.tables.errors import UnreadableTable
from mrgl.table import Column, ColumnType, Table

MAGIC, VERSION = b"MRGLCOLS", 1
_DTYPES = {"number": "<f8", "date": "<f8", "text": "<i4"}


class ColumnsWriter:
    """Columns may be added in any order."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, file.write(MAGIC)
        self._entries: dict[str, tuple[ColumnType, int, int]] = {}

    def add(self, name: str, column: Column) -> None:
        start = self._size
        self._size += self._file.write(np.ascontiguousarray(column.values, _DTYPES[column.type]).data)
        if column.type == "text":
            self._size += self._file.write(orjson.dumps(column.categories))
        self._entries[name] = column.type, start, self._size
        self._size += self._file.write(bytes(-self._size % 8))

    def finish(self, names: Sequence[str], rows: int) -> None:
        types, starts, ends = zip(*(self._entries[name] for name in names), strict=True)
        index = {
            "version": VERSION,
            "rows": rows,
            "names": names,
            "types": types,
            "starts": starts,
            "ends": ends,
        }
        self._file.write(orjson.dumps(index) + self._size.to_bytes(8, "little"))


class ColumnsFile:
    """The file is mapped, not read, and stays readable if it is deleted meanwhile."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise UnreadableTable("The stored columns are damaged. Upload the table again.")
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        try:
            index = orjson.loads(self._map[int.from_bytes(self._map[-8:], "little") : -8])
        except orjson.JSONDecodeError:
            raise UnreadableTable("The stored columns are cut short. Upload the table again.") from None
        if index["version"] > VERSION:
            raise UnreadableTable(f"The dataset has format {index['version']}, from a later release of mrgl.")
        self.rows: int = index["rows"]
        self.types: dict[str, ColumnType] = dict(zip(index["names"], index["types"], strict=True))
        self._spans = dict(zip(index["names"], zip(index["starts"], index["ends"], strict=True), strict=True))

    def load(self, name: str) -> Column:
        kind, (start, end) = self.types[name], self._spans[name]
        values = np.frombuffer(self._map, _DTYPES[kind], self.rows, start)
        categories = orjson.loads(self._map[start + values.nbytes : end]) if kind == "text" else ()
        return Column(kind, values, tuple(categories))

    def release(self) -> None:
        """Give back the memory of what has been read. It is read again if it is used."""
        self._map.madvise(mmap.MADV_DONTNEED)


def open_columns(path: Path) -> Table:
    """Only the index is read now. Each column is a read-only view of the file."""
    file = ColumnsFile(path)
    return Table(file.rows, file.types, file.load)
