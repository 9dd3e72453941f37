"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from app.tables.blocks import ArrowBlock, Block
from app.tables.cells import clean
from app.tables.description import Layout
from app.tables.errors import TableError, damaged, listed
from app.tables.grid import Grid, Request, distinct_names
from app.tables.source import Source

BLOCK_CELLS = 2**20


def open_parquet(source: Source, request: Request) -> Grid:
    limits = request.limits
    with _refusing_damage(), source.open_for_arrow() as stream:
        file = pq.ParquetFile(stream)
        metadata, fields = file.metadata, list(file.schema_arrow)
        limits.check_shape(metadata.num_rows, len(fields))
        packed = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        limits.check_bytes(packed, "Once decompressed, the Parquet file")
        flat = [place for place, field in enumerate(fields) if not _is_nested(field.type)]
        names = [clean(fields[place].name) for place in flat]
        nested = [field.name for field in fields if _is_nested(field.type)]

    def blocks() -> Iterator[Block]:
        # Text stays in its dictionary, where a long value that is repeated is held once.
        wanted = list(dict.fromkeys(fields[place].name for place in flat))
        size = 0
        with _refusing_damage(), source.open_for_arrow() as stream:
            file = pq.ParquetFile(stream, metadata=metadata, read_dictionary=wanted, pre_buffer=False)
            rows = max(1024, BLOCK_CELLS // max(len(flat), 1))
            for batch in file.iter_batches(rows, columns=wanted if nested else None, use_threads=False):
                size += sum(c.indices.nbytes if hasattr(c, "indices") else c.nbytes for c in batch.columns)
                limits.check_bytes(size, "Once decompressed, the Parquet file")
                if batch.num_rows:
                    yield ArrowBlock(list(map(_numbers_or_text, batch.columns)), batch.num_rows)

    notes = [f"Columns of lists or objects were left out: {listed(nested)}."] if nested else []
    return Grid(Layout(format="parquet", names=distinct_names(names)), names, blocks, request, notes)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (TableError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise damaged("Parquet file", error) from None


def _is_nested(kind: pa.DataType) -> bool:
    return bool(pa.types.is_nested(getattr(kind, "storage_type", kind)))


def _numbers_or_text(column: pa.Array) -> pa.Array:
    """Dates, times and booleans are spelled out, so that they are read as in any other format."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        if not pa.types.is_string(kind.value_type) and not pa.types.is_binary(kind.value_type):
            return _numbers_or_text(column.dictionary_decode())
        # Each block brings the whole dictionary, and needs only its own share.
        used = column.indices.dictionary_encode()
        return _text(used.indices, column.dictionary.take(used.dictionary))
    if pa.types.is_integer(kind) or pa.types.is_float64(kind):
        return column
    if pa.types.is_floating(kind) or pa.types.is_null(kind):
        return column.cast(pa.float64())
    if pa.types.is_decimal(kind) and kind.scale:
        return column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_duration(kind):
        per_second = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[kind.unit]
        return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), per_second)
    if pa.types.is_timestamp(kind):
        column = column.cast(pa.timestamp(kind.unit))  # The stored instant is UTC.
    if isinstance(kind, pa.BaseExtensionType):
        column = pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.string())
    encoded = column.dictionary_encode()
    return _text(encoded.indices, encoded.dictionary)


def _text(indices: pa.Array, values: pa.Array) -> pa.DictionaryArray:
    text = values.cast(pa.string())
    text.validate(full=True)
    return pa.DictionaryArray.from_arrays(indices, text)
