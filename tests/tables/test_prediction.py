"""A table for prediction is read as the training columns were."""

import json
import pickle

import pytest

from app.tables import AmbiguousTable, InputReader, Limits, ReadOptions, TableError, UnreadableTable
from mrgl.errors import InvalidData
from mrgl.results import Input
from tests.tables.reading import contents, predict, upload

GERMAN = "Preis;Tag;PLZ;Art;y\n1.234,5;31.01.2024;02134;None;1\n-200;01.02.2024;10115;Loft;2\n"
ROW = {"Preis": [1234], "Tag": ["2024-02-01"], "PLZ": ["02134"], "Art": ["None"]}


@pytest.fixture(scope="module")
def reader():
    return upload(GERMAN, missing=["-200"]).reader(as_text=["PLZ"], target="y")


@pytest.mark.parametrize(
    "body",
    [
        "Preis;Tag;PLZ;Art\n1.234;01.02.2024;02134;None\n",
        "art,extra,PLZ,extra,TAG,preis\nNone,?,02134,1/2/24,2024-02-01,1234\n",
        "Ｐｒｅｉｓ,Tag,PLZ,Art\n1234,2024-02-01,02134,Ｎｏｎｅ\n",
        "Flats\n\nPreis\tTag\tPLZ\tArt\n1,234.0\t1 Feb 2024\t02134\tNone",
        '{"rows": [{"Preis": 1234, "Tag": "2024-02-01", "PLZ": "02134", "Art": "None"}]}',
        '{"rows": [{"preis": "1.234", "Tag": "01.02.2024", "PLZ": " 02134", "Art": "None", "x": [1]}]}',
        '{"Preis": 1234, "Tag": "2024-02-01", "PLZ": "02134", "Art": "None"}',
        '{"Preis": [1234], "Tag": ["2024-02-01"], "PLZ": ["02134"], "Art": ["None"]}',
    ],
)
def test_one_row_that_settles_nothing_is_read_as_in_training(reader, body):
    assert predict(reader, body) == ROW


@pytest.mark.parametrize("price", [1.234, -200, None, 10**400, "1,5", "n/a", True, [1], "x"], ids=range(9))
@pytest.mark.parametrize("day", ["2024-02-01T10:00Z", "01.02.2024", "01/31/2024", None, 45000])
@pytest.mark.parametrize("label", ["Loft", "e\u0301 ", "NA", 1.0, None, True, {}])
def test_tidy_rows_are_read_as_any_other_json_is(reader, price, day, label):
    rows = [{"Preis": price, "Tag": day, "PLZ": "02134", "Art": label}]

    def outcome(document):
        try:
            return predict(reader, json.dumps(document))
        except TableError as error:
            return str(error)

    assert outcome({"rows": rows}) == outcome(rows)


def test_json_numbers_are_themselves_and_missing_ones_stay_missing(reader):
    rows = [{"Preis": price, "Tag": None, "PLZ": 10115, "Art": None} for price in (1.234, -200)]
    result = predict(reader, json.dumps({"rows": rows}))
    assert (result["Preis"], result["PLZ"]) == ([1.234, None], ["10115"] * 2)


def test_a_mark_that_training_cannot_settle_is_refused(reader):
    with pytest.raises(AmbiguousTable, match="decimal="):
        predict(reader, "Preis,Tag,PLZ,Art\n1.234,,,\n")
    plain = upload("x,k\n1.5,a\n").reader()
    with pytest.raises(AmbiguousTable, match="decimal="):
        predict(plain, "x;k\n1,234;a\n")
    with pytest.raises(AmbiguousTable, match="decimal="):
        predict(plain, "x;k\n1.234;a\n")
    assert predict(plain, "x;k\n1,234;a\n", decimal=",")["x"] == [1.234]
    assert predict(plain, "x\tk\n1.234\ta\n")["x"] == [1.234]


def test_dates_in_another_order_than_in_training_bring_a_warning(reader):
    body = b"Preis,Tag,PLZ,Art\n1,01/31/2024,,\n1,02/01/2024,,\n"
    table, (notice,) = pickle.loads(pickle.dumps(reader.read(body, ReadOptions(), Limits())))
    assert contents(table)["Tag"] == ["2024-01-31", "2024-02-01"]
    assert (notice.column, "month first" in notice.message) == ("Tag", True)


def test_a_label_is_matched_by_its_value_in_another_spelling():
    trained = upload("dose;day;y\n1,5;31.01.2024;1\n2,5;01.02.2024;2\n").reader(
        as_text=["dose", "day"], target="y"
    )
    expected = {"dose": ["1,5"], "day": ["01.02.2024"]}
    assert predict(trained, '{"rows": [{"dose": 1.5, "day": "2024-02-01"}]}') == expected
    assert predict(trained, "dose,day\n1.50,1 Feb 2024\n") == expected


@pytest.mark.usefixtures("small_blocks")
def test_a_row_of_empty_cells_keeps_its_place_and_a_blank_line_does_not():
    two = upload("a,b\n1,2\n").reader()
    assert predict(two, "a,b\n,\n1,2\n\n \n,\n3,4\n,\n,\n\n")["a"] == [None, 1, None, 3]
    assert predict(two, "a,b\n1,2\n" + ",\n" * 3000 + "3,4\n" + ",\n" * 3000)["a"] == [1, *[None] * 3000, 3]
    assert predict(two, "a,b,c\n1,2,x\n,,x\n")["a"] == [1, None]
    assert predict(two, '[{"a": 1, "b": 2}, {}]')["a"] == [1, None]
    assert predict(upload("a\n1\n").reader(), 'a\n1\n\n""\n2\n')["a"] == [1, None, 2]


@pytest.mark.parametrize("body", ['{"rows": []}', "[]", "Preis,Tag,PLZ,Art\n"])
def test_no_rows_give_no_rows(reader, body):
    assert predict(reader, body) == {name: [] for name in ROW}


@pytest.mark.parametrize("body", ['{"rows": [{}, {"x": 1}]}', "x,y\n1,2\n3,4\n", "1,2\n3,4\n"])
def test_a_model_without_inputs_still_counts_the_rows(body):
    table, _ = InputReader([], None).read(body.encode(), ReadOptions(), Limits())
    assert table.rows == 2


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ("Pries,Tag,PLZ,Art\n1,,,\n", InvalidData, "lacks 'Preis'.*Did you mean 'Pries'"),
        ("PREIS,preis,Tag,PLZ,Art\n1,2,,,\n", InvalidData, "lacks 'Preis'"),
        ("1,2024-01-01,2,a\n", InvalidData, "no header"),
        ("Preis,Preis,Tag,PLZ,Art\n1,2,,,\n", AmbiguousTable, "repeated=rename"),
        ("Preis,Tag,PLZ,Art\n1,,,\nhigh,,,\n", UnreadableTable, "'Preis' must hold numbers.*'high' in row 2"),
        ("Preis,Tag,PLZ,Art\n1,45000,,\n", UnreadableTable, "'Tag' must hold dates.*'45000' in row 1"),
        ("Preis,Tag,PLZ,Art\n1,,,a\n2,,,b\n3,,,Total\n", AmbiguousTable, "skip=-1"),
        ("id,Preis,Tag,PLZ,Art\na,1,,,\nb,2,,,\nTotal,3,,,\n", AmbiguousTable, "'Total' in column 'id'"),
        ('{"rows": [1, 2]}', UnreadableTable, "list of objects"),
        ('{"rows": {}}', UnreadableTable, "list of objects"),
        ('{"rows": [{"Preis": 1, "Preis": 2, "Tag": null, "PLZ": 1, "Art": 1}]}', AmbiguousTable, "repeats"),
    ],
)
def test_refusals_name_the_column_and_the_cell(reader, body, error, message):
    with pytest.raises(error, match=message):
        predict(reader, body)


def test_units_must_be_those_of_training():
    weights = upload("w,price\n" + "".join(f"{n} kg,${n}\n" for n in range(20))).reader()
    assert predict(weights, "w,price\n3 kg,$4\n5,6\n") == {"w": [3, 5], "price": [4, 6]}
    with pytest.raises(UnreadableTable, match="'3 lb'"):
        predict(weights, "w,price\n3 lb,4\n")
    with pytest.raises(AmbiguousTable, match=r"in €, but it was in \$"):
        predict(weights, "w,price\n3,€4\n")


def test_without_a_header_columns_are_matched_by_place_with_or_without_the_target():
    trained = upload("9,1,2,3\n8,4,7,6\n").reader("column_2", "column_3", target="column_1")
    expected = {"column_2": [1], "column_3": [2]}
    assert predict(trained, "9,1,2,3\n") == predict(trained, "1,2,3\n") == expected
    assert predict(trained, "column_3,column_2\n2,1\n") == expected
    with pytest.raises(AmbiguousTable, match="2 columns, where the training table had 4"):
        predict(trained, "1,2\n")


def test_names_that_are_numbers_are_found_as_names():
    assert predict(upload("7,3\n1,2\n", header="true").reader(), "3,7\n5,4\n") == {"7": [4], "3": [5]}


def test_a_category_of_training_is_never_missing():
    trained = InputReader([Input(name="k", type="text", categories=["NA", "TRUE"])], None)
    assert predict(trained, "k\nNA\nTRUE\nnull\n") == {"k": ["NA", "TRUE", None]}


def test_ids_keep_their_spelling_and_their_rows():
    body = b"id,x\n007,1.50\n,\nNA,2\n"
    batch, _ = upload("x\n1\n").reader().read_batch(body, ReadOptions(), Limits(), ["id", "x"])
    assert batch.ids == {"id": ["007", "", "NA"], "x": ["1.50", "", "2"]}
    assert contents(batch.table) == {"x": [1.5, None, 2]}
