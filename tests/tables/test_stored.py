"""A stored dataset is opened again: whole, as text, or in batches."""

import json
import struct
import tracemalloc

import pytest

from app.tables import UnreadableTable, open_columns
from mrgl.errors import InvalidData
from tests.tables.reading import contents, upload
from tests.tables.writing import as_parquet, as_rows, as_xlsx

ROWS = 700
SPELLED = {
    "id": [str(10**18 + row) for row in range(ROWS)],
    "zip": [f"{row % 50:05}" if row % 9 else "-" for row in range(ROWS)],
    "x": [f"{row % 10}.50" for row in range(ROWS)],
    "kind": [f"k{row % 300}" for row in range(ROWS)],
}
CSV = "".join(",".join(row) + "\n" for row in as_rows(SPELLED))
FORMS = {
    "csv": CSV,
    "untidy csv": ("Title\n" + CSV.replace("k7\n", "k7\n,,,\n \n")).replace(",", ";").encode("utf-16"),
    "json lines": "\n".join(json.dumps(dict(zip(SPELLED, row, strict=True))) for row in as_rows(SPELLED)[1:]),
    "parquet": as_parquet(SPELLED | {"id": list(map(int, SPELLED["id"]))}, row_group_size=200),
    "xlsx": as_xlsx(data=as_rows(SPELLED)),
}
ZIPS = [None if cell == "-" else cell for cell in SPELLED["zip"]]


def test_the_columns_file_of_version_1_opens(tmp_path):
    """Written here byte by byte, so that the writer cannot drift together with the reader."""
    columns = b"MRGLCOLS" + struct.pack("<2d2i", 1.5, float("nan"), -1, 0) + '["é"]'.encode() + bytes(2)
    index = {"rows": 2, "names": ["x", "k"], "types": ["number", "text"], "starts": [8, 24], "ends": [24, 38]}
    path = tmp_path / "columns"
    path.write_bytes(columns + json.dumps(index | {"version": 1}).encode() + struct.pack("<q", 40))
    assert contents(open_columns(path)) == {"x": [1.5, None], "k": [None, "é"]}
    path.write_bytes(columns + json.dumps(index | {"version": 2}).encode() + struct.pack("<q", 40))
    with pytest.raises(UnreadableTable, match="later release"):
        open_columns(path)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("form", FORMS)
def test_columns_are_read_again_as_they_were_spelled(form):
    result = upload(FORMS[form])
    assert result.columns["zip"][:2] == [None, 1]
    again = contents(result.stored.open(["id", "zip", "x", "kind", "not a column"]))
    assert again == SPELLED | {"zip": ZIPS}


def test_rows_that_were_skipped_stay_skipped():
    result = upload("a,b\nkg,m\n01,2\n3\n04,5\nTotal,7\n", skip=[1, -1], ragged="skip")
    assert contents(result.stored.open(["a"])) == {"a": ["01", "04"], "b": [2, 5]}


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("form", FORMS)
def test_batches_hold_every_row_once_with_its_id(form):
    reader, dataset = upload(CSV).reader("zip", "x", "kind", as_text=["zip"]), upload(FORMS[form])
    batches = list(reader.batches(dataset.stored, ["id", "zip"], rows=256))
    assert [(batch.first_row, batch.table.rows) for batch in batches] == [(1, 256), (257, 256), (513, 188)]
    whole = contents(reader.read_stored(dataset.stored))
    assert whole == {"zip": ZIPS, "x": list(map(float, SPELLED["x"])), "kind": SPELLED["kind"]}
    for name in whole:
        assert [cell for batch in batches for cell in contents(batch.table)[name]] == whole[name]
    for name in ("id", "zip"):
        assert [cell for batch in batches for cell in batch.ids[name]] == SPELLED[name]


def test_a_dataset_takes_the_types_and_missing_values_of_training():
    reader = upload("x,z,day,k\n1,2,2024-01-31,a\n", missing=["-9", "unknown"]).reader()
    dataset = upload("X,z,day,k\n-9,1.5,,unknown\n2,unknown,,a\n", text=["z"])
    expected = {"x": [None, 2], "z": [1.5, None], "day": [None, None], "k": [None, "a"]}
    (batch,) = reader.batches(dataset.stored)
    assert contents(batch.table) == contents(reader.read_stored(dataset.stored)) == expected


def test_batches_are_refused_before_the_first_is_made():
    reader, dataset = upload("x,y\n1,2\n").reader(), upload("x,y,id\n1,a,1\n2,b,2\n")
    with pytest.raises(UnreadableTable, match="'y' must hold numbers"):
        reader.batches(dataset.stored)
    with pytest.raises(InvalidData, match=r"'idd'.*Did you mean 'id'"):
        reader.batches(dataset.stored, ["idd"])


def test_the_memory_of_batches_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr("app.tables.splitting.BLOCK_BYTES", 2**14)

    def peak(rows):
        dataset = upload("id,x\n" + "".join(f"{row},{row % 7}.5\n" for row in range(rows)))
        batches = dataset.reader("x").batches(dataset.stored, ["id"], rows=1000)
        next(batches)
        tracemalloc.start()
        try:
            assert sum(batch.table.rows for batch in batches) == rows - 1000
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(100_000) < 1.5 * peak(10_000)
