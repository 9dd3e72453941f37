"""Bytes become typed columns.

    formats          tells the format, and opens delimited, json_table, parquet or workbook as a Grid
    grid, blocks     named columns of cells, a block of rows at a time
    typed_columns    gives each column its type, the same way for every format
    upload, inputs   do that for a new dataset, and for a model's inputs
    stored           opens a dataset again, from its columns_file and its uploaded bytes

Every refusal is a `TableError` or an `InvalidData`. Arguments, results and errors can be pickled, so the
reading can be done in another process; the exception is a `Table` that loads from a file.
"""

from app.tables.batches import Batch
from app.tables.columns_file import open_columns
from app.tables.description import ColumnDescription, Description, Reading
from app.tables.errors import AmbiguousTable, TableError, TableTooLarge, UnreadableTable
from app.tables.formats import is_packed
from app.tables.inputs import InputReader
from app.tables.options import Limits, ReadOptions
from app.tables.stored import StoredTable
from app.tables.upload import read_upload
from mrgl.results import Input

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
    "is_packed",
    "open_columns",
    "read_upload",
    "warm_up",
]


def warm_up() -> None:
    """Pay pyarrow's first-use costs now, and not in someone's request."""
    inputs = [Input(name="x", type="number"), Input(name="y", type="text")]
    InputReader(inputs, None).read(b"x,y\n1.5,a\n,b\n", ReadOptions(), Limits())
