"""Numbers arrive in blocks of rows and are wanted in whole columns. They wait on disk in between."""

import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager

import numpy as np

from mrgl.arrays import FloatArray, IntArray

GROUP_BYTES = 2**23


class Spill(AbstractContextManager["Spill"]):
    def __init__(self) -> None:
        self.rows = 0
        self._file = tempfile.SpooledTemporaryFile(GROUP_BYTES)  # noqa: SIM115
        self._blocks: list[tuple[int, IntArray, slice]] = []

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def append(self, columns: IntArray, values: FloatArray) -> None:
        """values: (columns, rows). Columns are in rising order, and each block's are among the last one's."""
        self._blocks.append((self._file.tell(), columns, slice(self.rows, self.rows + values.shape[1])))
        self._file.write(values.ravel().data)
        self.rows += values.shape[1]

    def groups(self, columns: IntArray) -> Iterator[tuple[IntArray, FloatArray]]:
        """A few whole columns at a time, as (columns, rows). The array is used again for the next group."""
        size = max(1, GROUP_BYTES // (8 * max(self.rows, 1)))
        space = np.empty((min(size, len(columns)), self.rows))
        for start in range(0, len(columns), size):
            group = columns[start : start + size]
            for offset, held, rows in self._blocks:
                places, length = np.searchsorted(held, group), rows.stop - rows.start
                self._file.seek(offset + 8 * length * int(places[0]))
                span = np.frombuffer(self._file.read(8 * length * int(places[-1] - places[0] + 1)))
                space[: len(group), rows] = span.reshape(-1, length)[places - places[0]]
            yield group, space[: len(group)]
