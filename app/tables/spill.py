"""Numbers arrive in blocks of rows and are wanted in whole columns. In between, most wait on disk."""

import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager

import numpy as np

from mrgl.arrays import FloatArray, IntArray

HELD_BYTES = 2**24
"""So much stays in memory, and so much is handed out at a time."""


class Spill(AbstractContextManager["Spill"]):
    def __init__(self) -> None:
        self.rows = self._bytes = 0
        self._file = tempfile.SpooledTemporaryFile(1)  # noqa: SIM115  No file is made until it is written to.
        self._blocks: list[tuple[FloatArray | int, IntArray, slice]] = []
        """Each block's values, or their place in the file, with its columns and its rows."""

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def append(self, columns: IntArray, values: FloatArray) -> None:
        """values: (columns, rows). Columns are in rising order, and each block's are among the last one's."""
        rows = slice(self.rows, self.rows + values.shape[1])
        self.rows, self._bytes = rows.stop, self._bytes + values.nbytes
        if self._bytes <= HELD_BYTES:
            self._blocks.append((values, columns, rows))
        else:
            self._blocks.append((self._file.tell(), columns, rows))
            self._file.write(values.ravel().data)

    def groups(self, columns: IntArray) -> Iterator[tuple[IntArray, FloatArray]]:
        """A few whole columns at a time, as (columns, rows)."""
        size = max(1, HELD_BYTES // (8 * max(self.rows, 1)))
        for start in range(0, len(columns), size):
            group = columns[start : start + size]
            values = np.empty((len(group), self.rows))
            for held, present, rows in self._blocks:
                places = np.searchsorted(present, group)
                span = self._span(held, int(places[0]), int(places[-1]) + 1, rows.stop - rows.start)
                values[:, rows] = span if len(span) == len(group) else span[places - places[0]]
            yield group, values

    def _span(self, held: FloatArray | int, first: int, stop: int, rows: int) -> FloatArray:
        if not isinstance(held, int):
            return held[first:stop]
        self._file.seek(held + 8 * rows * first)
        return np.frombuffer(self._file.read(8 * rows * (stop - first))).reshape(-1, rows)
