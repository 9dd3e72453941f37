"""What the cells of a column mean."""

from math import inf

import pytest

from app.tables import AmbiguousTable
from tests.tables.reading import read, read_column, upload


@pytest.mark.parametrize(
    ("spellings", "values"),
    [
        (["-.17", "+2.", "1e3", "1E-2", "007"], [-0.17, 2, 1000, 0.01, 7]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1.234,5", "1.234", "1,5e2"], [1234.5, 1234, 150]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1\u202f234,5", "12 000"], [1234.5, 12000]),
        (["1'234.50", "1’000"], [1234.5, 1000]),
        (["12.3%", "-0.7 %", "0"], [0.123, -0.007, 0]),
        (["$1,234.50", "-$3", "$-4", "($5.25)", "$(6)", "7"], [1234.5, -3, -4, -5.25, -6, 7]),
        (["1.234,50 €", "3 €"], [1234.5, 3]),
        (["USD 12", "USD 1.5"], [12, 1.5]),
        (["−2.5", "–3", "１２．５"], [-2.5, -3, 12.5]),
        (["inf", "-Infinity", "1"], [inf, -inf, 1]),
        ([f"{n}.5 kg" for n in range(20)], [n + 0.5 for n in range(20)]),
        (["1.5-", "1.5D+02"], [-1.5, 150]),
        (["1.234", "2.345"], [1.234, 2.345]),
    ],
)
def test_numbers(spellings, values):
    assert read_column(*spellings) == values


@pytest.mark.parametrize(
    ("spellings", "moments"),
    [
        (["2024-01-31", "2024/2/1", "2024.02.03"], ["2024-01-31", "2024-02-01", "2024-02-03"]),
        (["31/01/2024", "01/02/2024"], ["2024-01-31", "2024-02-01"]),
        (["1/31/2024", "1/2/2024"], ["2024-01-31", "2024-01-02"]),
        (["1/31/99", "1/2/24"], ["1999-01-31", "2024-01-02"]),
        ([f"{day}.03.24" for day in range(10, 20)], [f"2024-03-{day}" for day in range(10, 20)]),
        (["01/01/2024", "02/02/2024"], ["2024-01-01", "2024-02-02"]),
        (["31 Jan 2024", "31-JAN-24", "31JAN2024", "January 31st, 2024", "2024-Jan-31"], ["2024-01-31"] * 5),
        (["2024-03", "Mar 2024", "03/2024", "2024年3月1日"], ["2024-03-01"] * 4),
        (["2024-01-31T13:05", "2024-01-31 13:05:00", "1/31/2024 1:05 PM"], ["2024-01-31T13:05"] * 3),
        (["2024-01-31T13:05:00Z", "2024-01-31 14:35:00+01:30"], ["2024-01-31T13:05"] * 2),
        (["Wed, 31 Jan 2024 08:05:00 -0500", "2024-01-31 13:05 UTC"], ["2024-01-31T13:05"] * 2),
        (["2024-01-31 13:05:01.250"], ["2024-01-31T13:05:01.250"]),
        (["18:30", "6:30 pm", "12:30 AM"], ["1970-01-01T18:30", "1970-01-01T18:30", "1970-01-01T00:30"]),
        (["20240131T130500Z", "Wed Jan 31 08:05:00 EST 2024"], ["2024-01-31T13:05"] * 2),
        (["1. März 2024", "1 mars 2024", "01-mar-2024"], ["2024-03-01"] * 3),
        (["18.00.00", "10.03.04"], ["1970-01-01T18:00", "1970-01-01T10:03:04"]),
    ],
)
def test_dates(spellings, moments):
    assert read_column(*spellings) == moments


@pytest.mark.parametrize(
    "spellings",
    [
        ["None", "Brick", "-", "Na", "none"],
        ["1. Male", "2. Female"],
        ["1st", "2nd", "3rd"],
        ["4WD", "2WD", "4WD"],
        ["0", "1", "2", "3+"] * 6,
        ["10-20", "20-30", "1-5"],
        ["May", "June"],
        ["*", "**", "***"],
        ["NA", "EU", "AS"],
        ["10²", "10³"],
        ["1.2.3", "1.10.0"],
        [f"{year}-{year % 100 + 1:02}" for year in range(2000, 2020)],
    ],
)
def test_labels_stay_as_they_are(spellings):
    assert read_column(*spellings) == spellings


@pytest.mark.parametrize("word", ["", "NA", "n/a", "NaN", "None", "NULL", "?", "-", ".", "***", "#DIV/0!"])
def test_the_usual_spellings_of_a_missing_value(word):
    assert read_column("1.5", word, "2") == [1.5, None, 2]
    assert read_column("$1.50", word) == [1.5, None]
    assert read_column("2024-01-31", word) == ["2024-01-31", None]


def test_missing_cells_among_words():
    assert read_column("red", "NA", "", "null", "?") == ["red", None, None, None, None]
    assert read("state,x\nNY,1\nCA,NA\nNA,2\n")["state"] == ["NY", "CA", None]
    assert read_column("NA", "EU", "AS", missing=["NA"]) == [None, "EU", "AS"]


def test_a_given_number_is_missing_however_it_is_spelled():
    assert read_column("-200", "-200,0", "1,5", missing=["-200"]) == [None, None, 1.5]
    assert read_column("-200.00", "-999", "3", missing=["-200,-999"]) == [None, None, 3]


def test_booleans_have_one_spelling():
    assert read_column("TRUE", "False", "", "None") == ["true", "false", None, None]


def test_categories_that_are_nearly_one_are_noted():
    assert "'USA', 'usa'" in upload("a,b\n1,USA\n2,usa\n3,Peru\n").notes


def test_leading_zeros_are_noted_and_can_be_kept():
    text = "zip,id,x\n02134,1234567890123456789,1.10\n"
    assert "'zip'" in upload(text).notes
    assert read(text, text=["zip", "id,x"]) == {
        "zip": ["02134"],
        "id": ["1234567890123456789"],
        "x": ["1.10"],
    }


MANY = [f"{n}.5" for n in range(1000)]


@pytest.mark.parametrize(
    ("spellings", "message", "option", "last"),
    [
        (["1,234", "5"], "'1,234' in row 1.*decimal=, for decimals", {"decimal": "."}, 5),
        (["5", "1,234"], "decimal=\\. for thousands", {"decimal": ","}, 1.234),
        (["1,5", "2.5"], "mixes decimal marks: '1,5' in row 1, but '2.5' in row 2", {"text": ["x"]}, "2.5"),
        (["01/02/2024"], "date_format=dmy.*date_format=mdy", {"date_format": "mdy"}, "2024-01-02"),
        (["01.02.2024"], "date_format=dmy", {"date_format": "%d.%m.%Y"}, "2024-02-01"),
        (["24-01-31"], "date_format=ymd", {"date_format": "ymd"}, "2024-01-31"),
        (["31/01/2024", "01/31/2024"], "mixes orders", {"text": ["x"]}, "01/31/2024"),
        ([*MANY, "see note"], "'see note' in row 1001.*missing=see%20note", {"missing": ["see note"]}, None),
        ([*MANY, *["<0.1"] * 2000], "'<0.1' in row 1001 and 1,999 more", {"text": ["x"]}, "<0.1"),
        ([*"468" * 20, "V8"], "'V8' in row 61.*text=x", {"text": ["x"]}, "V8"),
        ([*MANY[:20], "3 kg"], "'3 kg' in row 21", {"skip": [21]}, 19.5),
        (
            ["2024-01-31"] * 9 + ["2024-02-30"],
            "holds dates, except for '2024-02-30'",
            {"skip": [-1]},
            "2024-01-31",
        ),
        (["$5", "€5"], "mixes units", {"text": ["x"]}, "€5"),
        (["5%", "5"], "mixes units", {"text": ["x"]}, "5"),
    ],
)
def test_ambiguous_cells_are_named_with_the_option_that_settles_them(spellings, message, option, last):
    with pytest.raises(AmbiguousTable, match=message):
        read_column(*spellings)
    assert read_column(*spellings, **option)[-1] == last


def test_other_columns_settle_a_mark_or_an_order():
    assert read("a;b\n1.234;0,5\n")["a"] == read('a,b\n"1,234",0.5\n')["a"] == [1234]
    assert read("a;b\n1.234;0.5\n")["a"] == read("a;b\n1,234;0,5\n")["a"] == [1.234]
    assert read("a,b\n01/02/2024,31/01/2024\n")["a"] == ["2024-02-01"]
    for unsettled in ("a;b\n1.234;5\n", "a;b;c\n1.234;0,5;0.5\n", 'a,b\n1.234,"1,2"\n', 'a,b\n0.5,"1,2"\n'):
        with pytest.raises(AmbiguousTable, match="decimal="):
            read(unsettled)


def test_an_option_that_the_cells_contradict_is_refused():
    with pytest.raises(AmbiguousTable, match="does not fit date_format=dmy: '01/31/2024' in row 2"):
        read_column("01/02/2024", "01/31/2024", date_format="%d/%m/%Y")
    with pytest.raises(AmbiguousTable, match="does not fit decimal"):
        read_column("1,5", decimal=".")


def test_a_format_makes_dates_of_digits_but_not_of_other_numbers():
    assert read("a,b\n20240131,199911\n", date_format="%Y%m%d") == {"a": ["2024-01-31"], "b": [199911]}


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("most", "last", "values"),
    [
        ("2", "2.5", [2, 2.5]),
        ("2", "2,5", [2, 2.5]),
        ("2", "$1,000.5", [2, 1000.5]),
        ("1.234", "0,5", [1234, 0.5]),
        ("1,234", "0.5", [1234, 0.5]),
        ("1.234", "0.5", [1.234, 0.5]),
        ("", "red", [None, "red"]),
        ("None", "red", ["None", "red"]),
        ("NA", "2024-01-31", [None, "2024-01-31"]),
        ("01/02/2024", "01/13/2024", ["2024-01-02", "2024-01-13"]),
    ],
)
def test_the_last_row_can_change_how_all_are_read(most, last, values):
    assert read_column(*[most] * 1000, last, delimiter=";") == [values[0]] * 1000 + [values[1]]


def test_every_column_in_doubt_is_named_at_once():
    with pytest.raises(AmbiguousTable, match=r"Other columns need attention too: 'b'"):
        read("a\tb\n1,234\t01/02/2024\n")


def test_the_description_has_types_ranges_and_first_rows():
    description = upload("x,day,k\n1,2024-01-31,b\n,2023-01-01,\ninf,,a\n-3,2024-01-01,a\n").description
    assert [(c.type, c.missing, c.range, c.distinct) for c in description.columns] == [
        ("number", 1, (-3, 1), None),
        ("date", 1, ("2023-01-01", "2024-01-31"), None),
        ("text", 1, None, 2),
    ]
    assert description.first_rows[1:3] == [[None, "2023-01-01", None], ["inf", None, "a"]]
