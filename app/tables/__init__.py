"""Bytes become typed columns.

Every refusal is a `TableError` or an `mrgl.errors.InvalidData`. Arguments, results and errors can be
pickled, so the reading can be done in another process; the exception is a `Table` that loads lazily.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from app.tables.description import ColumnDescription, Description, Reading
from app.tables.errors import AmbiguousTable, TableError, TableTooLarge, UnreadableTable
from app.tables.options import Limits, ReadOptions
from mrgl.results import Input, Notice
from mrgl.table import Table

__all__ = [
    "AmbiguousTable",
    "Batch",
    "ColumnDescription",
    "Description",
    "InputReader",
    "Limits",
    "ReadOptions",
    "Reading",
    "StoredTable",
    "TableError",
    "TableTooLarge",
    "UnreadableTable",
    "open_columns",
    "read_upload",
    "warm_up",
]


def warm_up() -> None:
    """Pay pyarrow's first-use costs now, as a pool's initializer or at start-up."""


def read_upload(source: Path, columns: Path, options: ReadOptions, limits: Limits) -> Description:
    """Read the uploaded file `source` and write its typed columns to the new file `columns` (no fsync)."""
    raise NotImplementedError


def open_columns(columns: Path) -> Table:
    """Open a typed-columns file. Only its index is read; each column is a read-only memory map."""
    raise NotImplementedError


@dataclass(frozen=True, slots=True)
class StoredTable:
    """A dataset's two files, and `Description.reading`."""

    source: Path
    columns: Path
    reading: Reading

    def open(self, as_text: Sequence[str] = ()) -> Table:
        """The table for a fit. `source` is read only for those of `as_text` that are not stored as text."""
        raise NotImplementedError


@dataclass(frozen=True, slots=True)
class Batch:
    first_row: int
    """Counted from 1."""
    table: Table
    ids: dict[str, list[str]]
    """The id columns' cells as they were spelled."""


class InputReader:
    """Reads tables as a model's training columns were read. Make one for each model and keep it."""

    def __init__(self, inputs: Sequence[Input], training: Reading | None) -> None:
        """`inputs` may be `model.inputs` or `model.evaluation_inputs`; a library model has no `training`."""

    def read(self, body: bytes | Path, options: ReadOptions, limits: Limits) -> tuple[Table, list[Notice]]:
        """Any table that an upload accepts, or `{"rows": [...]}`. Put the notices in the reply's warnings."""
        raise NotImplementedError

    def batches(self, stored: StoredTable, ids: Sequence[str] = (), rows: int = 65_536) -> Iterator[Batch]:
        """A stored dataset, `rows` at a time, in bounded memory."""
        raise NotImplementedError

    def read_stored(self, stored: StoredTable) -> Table:
        """A whole stored dataset."""
        raise NotImplementedError
