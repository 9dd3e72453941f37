"""JSON, Parquet and workbooks give what CSV gives."""

import gzip
import io
import json
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from app.tables import AmbiguousTable, UnreadableTable
from tests.tables.reading import read, upload
from tests.tables.writing import as_parquet, as_rows, as_xlsx

NATIVE = {
    "x": [1.234, None, 3.0],
    "city": ["Zürich", "Oslo", None],
    "when": [datetime(2024, 1, 31, 8, 30), None, datetime(2024, 2, 1)],
    "sold": [True, False, None],
}
EXPECTED = NATIVE | {"when": ["2024-01-31T08:30", None, "2024-02-01"], "sold": ["true", "false", None]}
FRAME = pd.DataFrame(NATIVE)
RECORDS = FRAME.to_json(orient="records", date_format="iso")
ROWS = as_rows(NATIVE)

FORMS = {
    **{
        f"json {orient}": FRAME.to_json(orient=orient, date_format="iso")
        for orient in ("records", "columns", "index", "split")
    },
    "json table": FRAME.to_json(orient="table", date_format="iso", index=False),
    "json lines": FRAME.to_json(orient="records", lines=True, date_format="iso"),
    "json lines with a mark, in gzip": gzip.compress(
        FRAME.to_json(orient="records", lines=True, date_format="iso").encode("utf-8-sig")
    ),
    "json lines with cr": FRAME.to_json(orient="records", lines=True, date_format="iso").replace("\n", "\r"),
    "json rows": f'{{"rows": {RECORDS}}}',
    "json envelope": f'{{"count": 3, "results": {RECORDS}}}',
    "json indented utf-16": json.dumps(json.loads(RECORDS), indent=2, ensure_ascii=False).encode("utf-16"),
    "json lists": json.dumps(NATIVE | {"x": [1.234, float("nan"), 3]}, default=str),
    "json without nulls": json.dumps(
        [{k: v for k, v in r.items() if v is not None} for r in json.loads(RECORDS)]
    ),
    "parquet": as_parquet(NATIVE),
    "parquet with an index": FRAME.set_axis([7, 3, 5]).astype({"city": "category"}).to_parquet(),
    "parquet in row groups": as_parquet(NATIVE, row_group_size=1),
    "xlsx": as_xlsx(data=ROWS),
    "xlsx offset": as_xlsx(data=[[], [], *([None, None, *row] for row in ROWS)]),
    "xlsx with a title and a gap": as_xlsx(data=[["Flats"], [], *ROWS[:2], [], *ROWS[2:]]),
    "xlsx between notes": as_xlsx(about=[["Notes"], ["From a survey"]], data=ROWS, more=[["End"]]),
    "xlsx with a number as text": as_xlsx(data=[*ROWS[:3], [" 3 ", *ROWS[3][1:]]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_format_gives_the_same_columns(form):
    assert read(FORMS[form]) == EXPECTED


def test_a_number_that_the_format_stores_is_not_subject_to_the_decimal_mark():
    assert read('{"a": [1.234, "1,5"], "b": [1.234, 2]}') == {"a": [1.234, 1.5], "b": [1.234, 2]}


def test_json_keeps_long_integers_and_nested_values_as_text():
    body = '[{"id": 12345678901234567891, "tags": ["a"]}, {"id": 12345678901234567892, "tags": {"é": 1}}]'
    ids = ["12345678901234567891", "12345678901234567892"]
    assert read(body, text=["id"]) == {"id": ids, "tags": ['["a"]', '{"é": 1}']}


def test_records_may_spell_a_name_in_different_unicode_forms():
    assert read('[{"é": 1}, {"e\u0301": 2}]') == {"é": [1, 2]}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('[{"a": 1},]', "trailing comma at line 1"),
        ("{'a': [1]}", "not valid"),
        ('{"a": 1}\n{"a": 2}\n{"a": }\n', "on line 3"),
        ('{"a": [1, 2], "b": [1]}', "'b' has 1 values, but 'a' has 2"),
        ("[[1, 2], [3, 4]]", "Row 1 .* not an object"),
        ('[{"a": "\\ud800"}]', "not valid"),
        ("[" * 10_000, "not valid"),
        ("[]", "no rows"),
    ],
    ids=range(8),
)
def test_json_that_is_no_table(body, message):
    with pytest.raises(UnreadableTable, match=message):
        upload(body)


@pytest.mark.parametrize(
    "body", ['[{"a": 1}, {"a": 1, "a": 2}]', '{"a": [1], "a": [2]}', '[{"a": 1, "a ": 2}]']
)
def test_a_repeated_key_loses_no_value_silently(body):
    with pytest.raises(AmbiguousTable, match="repeats the key 'a'"):
        upload(body)


def test_parquet_types():
    columns = {
        "id": pa.array([2**63 + 1], pa.uint64()),
        "small": pa.array([0.5], pa.float32()),
        "price": [Decimal("1.234")],
        "day": [date(2024, 1, 31)],
        "zoned": pa.array([datetime(2024, 1, 31, 12, tzinfo=UTC)], pa.timestamp("ns", "Asia/Tokyo")),
        "clock": [time(18, 30)],
        "took": [timedelta(minutes=2)],
        "bytes": [b"abc"],
        "nothing": [None],
        "nested": [[1, 2]],
    }
    result = upload(as_parquet(columns), text=["id"])
    assert result.columns == {
        "id": [str(2**63 + 1)],
        "small": [0.5],
        "price": [1.234],
        "day": ["2024-01-31"],
        "zoned": ["2024-01-31T12:00"],
        "clock": ["1970-01-01T18:30"],
        "took": [120],
        "bytes": ["abc"],
        "nothing": [None],
    }
    assert "'nested'" in result.notes


def test_choosing_a_sheet():
    book = as_xlsx(small=[["a", "b"], [1, 2]], large=[["c", "d"], *[[3, 4]] * 9])
    with pytest.raises(AmbiguousTable, match=r"'small' comes first, but 'large'.*sheet="):
        upload(book)
    assert list(read(book, sheet="large")) == list(read(book, sheet="2")) == ["c", "d"]
    with pytest.raises(UnreadableTable, match="Did you mean 'large'"):
        upload(book, sheet="lrage")


def test_a_header_is_named_by_the_row_number_that_excel_shows():
    book = as_xlsx(data={"C3": "note", "C4": 7, "D4": 9, "C5": 1, "D5": 2})
    assert read(book, header="4") == {"7": [1], "9": [2]}


def test_workbook_cells():
    rows = [["error", "clock", "label"], ["#DIV/0!", time(18, 30), 1], [2, time(6), "a"], [3, None, "b"]]
    assert read(as_xlsx(data=rows)) == {
        "error": [None, 2, 3],
        "clock": ["1970-01-01T18:30", "1970-01-01T06:00", None],
        "label": ["1", "a", "b"],
    }


@pytest.mark.parametrize("form", ["parquet", "xlsx"])
def test_a_file_that_was_cut_short_is_called_damaged(form):
    with pytest.raises(UnreadableTable, match="damaged"):
        upload(FORMS[form][:-20])


def test_a_zipped_csv_is_not_taken_for_a_workbook():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", "a,b\n1,2\n")
    with pytest.raises(UnreadableTable, match="not an xlsx"):
        upload(file.getvalue())
