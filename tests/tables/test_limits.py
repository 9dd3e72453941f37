"""Input past a limit is refused with the figure, in bounded memory. `upload` checks that nothing is left."""

import gzip
import io
import json
import tempfile
import tracemalloc
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from app.tables import Limits, TableTooLarge, UnreadableTable
from tests.tables.reading import upload
from tests.tables.writing import as_parquet, as_rows, as_xlsx

COLUMNS = {name: [1, 5, 2, 4] for name in "abc"}
FORMS = {
    "csv": "a,b,c\n" + "1,2,3\n" * 4,
    "json columns": json.dumps(COLUMNS),
    "json records": json.dumps([{"a": 1, "b": 2, "c": 3}] * 4),
    "parquet": as_parquet(COLUMNS),
    "xlsx": as_xlsx(data=as_rows(COLUMNS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_may_reach_a_limit_but_not_pass_it(form):
    assert upload(FORMS[form], Limits(max_rows=4, max_columns=3)).description.rows == 4
    with pytest.raises(TableTooLarge, match="rows than the limit of 3"):
        upload(FORMS[form], Limits(max_rows=3))
    with pytest.raises(TableTooLarge, match="3 columns, and the limit is 2"):
        upload(FORMS[form], Limits(max_columns=2))
    with pytest.raises(TableTooLarge, match="limit of 20 bytes"):
        upload(FORMS[form], Limits(max_bytes=20))


def padded_workbook(padding):
    with (
        zipfile.ZipFile(io.BytesIO(FORMS["xlsx"])) as original,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for name in original.namelist():
            archive.writestr(name, original.read(name) + b" " * padding * name.endswith("sheet1.xml"))
    return file.getvalue()


BOMBS = {
    "gzip": lambda: gzip.compress(b"1,2\n" * 2**20) * 100,
    "zip": lambda: padded_workbook(2**25),
    "two far cells": lambda: as_xlsx(data={"A1": 1, "XFD1048576": 2}),
    "constant parquet": lambda: as_parquet({str(n): np.zeros(10**6) for n in range(4)}),
    "one long parquet value": lambda: as_parquet({"a": ["x" * 2**25]}, compression="zstd"),
    "sparse records": lambda: json.dumps([{str(n): 1} for n in range(20_000)]),
    "blank lines": lambda: gzip.compress(b"a,b\n1,2\n \n" + b"\n" * 2**23),
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_a_bomb_is_refused_in_bounded_memory(bomb, tmp_path, monkeypatch):
    body = BOMBS[bomb]()
    assert len(body) < 2**20
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    tracemalloc.start()
    try:
        with pytest.raises(TableTooLarge, match="limit"):
            upload(body, Limits(max_bytes=2**24, max_rows=10**6 if "parquet" in bomb else 20_000))
        assert tracemalloc.get_traced_memory()[1] < 2**25
    finally:
        tracemalloc.stop()
    assert not list(tmp_path.iterdir())


def test_a_workbook_that_understates_its_size_is_not_unpacked():
    book = padded_workbook(2**22)
    size = max(part.file_size for part in zipfile.ZipFile(io.BytesIO(book)).infolist())
    with pytest.raises(UnreadableTable, match="damaged"):
        upload(
            book.replace(size.to_bytes(4, "little"), (2000).to_bytes(4, "little")), Limits(max_bytes=2**20)
        )


def test_a_long_parquet_value_that_is_repeated_is_held_once():
    column = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    assert upload(as_parquet({"a": column}, store_schema=False)).description.columns[0].distinct == 1


def test_a_line_without_end_is_not_read_to_its_end():
    with pytest.raises(TableTooLarge, match="line is longer"):
        upload(gzip.compress(b"1," * 2**20) * 16)
