"""Where the cells lie in a text file."""

import gzip

import pytest

from app.tables import AmbiguousTable, UnreadableTable
from tests.tables.reading import read, upload

CLEAN = "city,size,rent\nZürich,1.5,900\nOslo,2.25,1100\nLima,3,450\n"
EXPECTED = {"city": ["Zürich", "Oslo", "Lima"], "size": [1.5, 2.25, 3], "rent": [900, 1100, 450]}
HEADER, _, ROWS = CLEAN.partition("\n")

FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "bars around rows": "".join(f"| {line.replace(',', ' | ')} |\n" for line in CLEAN.splitlines()),
    "aligned": "".join(f" {line.replace(',', '    ')} \n" for line in CLEAN.splitlines()),
    "aligned with decimal commas": CLEAN.replace(",", "  ").replace(".", ","),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed": CLEAN.replace("ü", "u\u0308"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "crcrlf": CLEAN.replace("\n", "\r\r\n"),
    "mixed ends": CLEAN.replace("\n", "\r", 1).replace("00\n", "00\r\n"),
    "no last end": CLEAN.strip(),
    "dos end": CLEAN + "\x1a",
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "title": "Rents by city\n" + CLEAN,
    "title with a comma": "Rents, by city\n\n" + CLEAN,
    "title as wide as the table": "Rents, by city, 2024\n\n" + CLEAN,
    "padded title": "Rents,,\n,,\n" + CLEAN,
    "title of two lines": '"Rents\nby city",,\n' + CLEAN,
    "details": "Exported,2024-01-31\nRows,3\n" + CLEAN,
    "comments": "# Rents, by city, 2024\n# v2\n" + CLEAN,
    "many comments": "# A note: on, the; data\n" * 300 + CLEAN,
    "numpy header": "# " + CLEAN,
    "group names": "Place,Flat,\n" + CLEAN,
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "line of spaces": CLEAN.replace("900\n", "900\n   \n"),
    "separator rows": CLEAN.replace("900\n", "900\n,,\n") + ",,\n,\n,,,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators under the header": f"{HEADER}\n" + ROWS.replace("\n", ",\n"),
    "trailing separator in the header": f"{HEADER},\n{ROWS}",
    "one trailing separator": CLEAN.replace("900", "900,"),
    "spaces": CLEAN.replace(",", " , "),
    "no-break spaces": CLEAN.replace(",", "\u00a0,"),
    "quotes": "".join(f'"{line}"\n'.replace(",", '","') for line in CLEAN.splitlines()),
    "spaces and quotes": "".join(f'"{line}"\n'.replace(",", '", "') for line in CLEAN.splitlines()),
    "pandas index": "".join(f"{n},{line}\n" for n, line in zip(["", 0, 1, 2], CLEAN.split(), strict=True)),
    "pandas index twice": "".join(
        f"{n},{line}\n" for n, line in zip([",Unnamed: 0", "0,0", "1,1", "2,2"], CLEAN.split(), strict=True)
    ),
    "write.csv": '"","city","size","rent"\n"a","Zürich",1.5,900\n"b","Oslo",2.25,1100\n"c","Lima",3,450\n',
    "write.table": '"city" "size" "rent"\n"1" "Zürich" 1.5 900\n"2" "Oslo" 2.25 1100\n"3" "Lima" 3 450\n',
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_the_clean_file(form):
    assert read(FORMS[form]) == EXPECTED


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("decimal commas", "decimal mark is a comma"),
        ("tabs", "separated by tabs"),
        ("windows-1252", "Windows-1252"),
        ("title", "Rents by city"),
        ("write.csv", "row names"),
        ("separator rows", "no values"),
    ],
)
def test_a_decision_is_noted(form, note):
    assert note in upload(FORMS[form]).notes
    assert not upload(CLEAN).notes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,2\n3,4\n", {"column_1": [1, 3], "column_2": [2, 4]}),
        ("1,5;a\n2,5;b\n", {"column_1": [1.5, 2.5], "column_2": ["a", "b"]}),
        ("Title\n1,2,a\n3,?,b\n", {"column_1": [1, 3], "column_2": [2, None], "column_3": ["a", "b"]}),
        ("1,,\n2,3,4\n5,6,7\n", {"column_1": [1, 2, 5], "column_2": [None, 3, 6], "column_3": [None, 4, 7]}),
        ("e,x\np,x\ne,b\n", {"column_1": ["e", "p", "e"], "column_2": ["x", "x", "b"]}),
        ("kind,cap\np,x\ne,b\n", {"kind": ["p", "e"], "cap": ["x", "b"]}),
        ("land,2019,2020\nPeru,1,2\nChad,3,4\n", {"land": ["Peru", "Chad"], "2019": [1, 3], "2020": [2, 4]}),
        ("0,1,2\n.5,.1,.7\n.9,.2,.4\n", {"0": [0.5, 0.9], "1": [0.1, 0.2], "2": [0.7, 0.4]}),
        ("a,b\n0,1\n1,0\n", {"a": [0, 1], "b": [1, 0]}),
        (",0,1\n0,1,0\n1,1,1\n", {"0": [1, 1], "1": [0, 1]}),
        (
            "home town  age\nNew York    31\nOslo         4\n",
            {"home town": ["New York", "Oslo"], "age": [31, 4]},
        ),
        ("400,402,fat\n.5,.1,7\n.9,.2,4\n", {"400": [0.5, 0.9], "402": [0.1, 0.2], "fat": [7, 4]}),
        ("id,2024-01,2024-02\na,1,2\n", {"id": ["a"], "2024-01": [1], "2024-02": [2]}),
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("x\n31 Jan 2024\n1 Feb 2024\n", {"x": ["2024-01-31", "2024-02-01"]}),
        ("x\nNew York\nSan Jose\nLa Paz\n", {"x": ["New York", "San Jose", "La Paz"]}),
        ('"x"\n"1" 5\n"2" 7\n', {"x": [5, 7]}),
        ("unit price\n1\n2\n", {"unit price": [1, 2]}),
        ("a,tags\n1,x;y\n2,y;z\n", {"a": [1, 2], "tags": ["x;y", "y;z"]}),
        ("a, kg;b, cm\n1,5;2,5\n", {"a, kg": [1.5], "b, cm": [2.5]}),
        ("[id],x\n1,2\n", {"[id]": [1], "x": [2]}),
        ("# of cars,x\n1,2\n", {"# of cars": [1], "x": [2]}),
        ('"unit\nprice",x\n1,2\n', {"unit price": [1], "x": [2]}),
        ("a,,c\n1,2,3\n", {"a": [1], "column_2": [2], "c": [3]}),
        ("a,b,c\n1,,\n2,,\n3,4,5\n", {"a": [1, 2, 3], "b": [None, None, 4], "c": [None, None, 5]}),
        ("a,b\n1,\n2,\n", {"a": [1, 2], "b": [None, None]}),
        (",x\n2024-01-01,1\n2024-01-02,2\n", {"column_1": ["2024-01-01", "2024-01-02"], "x": [1, 2]}),
        ("a,b\n1,5'10\"\n2,6'1\"\n", {"a": [1, 2], "b": ["5'10\"", "6'1\""]}),
        ('a,b\n1,"x\r\n""y"", z"\n2,w\n', {"a": [1, 2], "b": ['x\r\n"y", z', "w"]}),
    ],
)
def test_shapes_that_are_easy_to_misread(text, expected):
    assert read(text) == expected


LONG = "a,b,c\n" + "".join(f"{row},{row % 7}.5,k{row % 3}\n" for row in range(1, 501))
SUMMED = f"{sum(range(1, 501))},{sum(row % 7 + 0.5 for row in range(1, 501))},\n"


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("text", "message", "option", "rows"),
    [
        (f"{HEADER}\n,m²,CHF\n{ROWS}", r"Line 2 .*skip=1", {"skip": [1]}, 3),
        (LONG.replace("c\n", "c\n,kg,\n", 1), "skip=1", {"skip": [1]}, 500),
        (CLEAN + "Total,6.75,2450\n", "skip=-1", {"skip": [-1]}, 3),
        (CLEAN + "Total,4,800\n", "keep=-1", {"keep": [-1]}, 4),
        (LONG + "TOTAL:,,\n", "totals.*skip=-1", {"skip": [-1]}, 500),
        (LONG + SUMMED, "sum of the rows above in 'a', 'b'", {"skip": [-1]}, 500),
        (LONG + "1,2\n", "Line 502 .* 2 cells.* 3 columns.*ragged=fill", {"ragged": "fill"}, 501),
        (LONG.replace("400,", "400,0,"), "Line 401 .* 4 cells.*ragged=skip", {"ragged": "skip"}, 499),
        (LONG + "\nSource: a survey\n", "Line 503", {"ragged": "skip"}, 500),
        (LONG + LONG, "'a' in row 501.*skip=501", {"skip": [501]}, 1000),
        ("0,1\n1,0\n1,1\n", "numbered columns, or data", {"header": "false"}, 3),
        (LONG.replace("c\n", "c\n(1),(2),(3)\n", 1), "skip=1", {"skip": [1]}, 500),
        (CLEAN + "Total (3 rows),,\n", "skip=-1", {"skip": [-1]}, 3),
        (
            "a,b\n" + "".join(f"{n * 7},5,1\n" for n in range(20)),
            "Line 2 .* 3 cells",
            {"header": "false"},
            20,
        ),
        ("x,y,x\n1,2,3\n", "'x'.*repeated=rename", {"repeated": "rename"}, 1),
        ("é,e\u0301\n1,2\n", "repeated=rename", {"repeated": "rename"}, 1),
        ("x,7,3\n4,5,6\n7,8,9\n1,1,2\n", "header=1 .*header=false", {"header": "1"}, 3),
        ("a,b\n1,2,3,4\n5,6,7,8\n", "2 names.* 4 cells.*header=false", {"header": "false"}, 2),
    ],
)
def test_an_ambiguous_layout_is_refused_with_the_option_that_settles_it(text, message, option, rows):
    with pytest.raises(AmbiguousTable, match=message):
        upload(text)
    assert upload(text, **option).description.rows == rows


def test_options_override_what_would_be_detected():
    assert read("a:b\n1:2\n", delimiter=":") == {"a": [1], "b": [2]}
    assert read("5,9\n1,2\n", header="true") == {"5": [1], "9": [2]}
    assert read("a,b\nc,d\n1,2\n", header="2") == {"c": [1], "d": [2]}
    assert read("a,b\nc,d\n", header="false") == {"column_1": ["a", "c"], "column_2": ["b", "d"]}
    assert read("x,x_2,x\n1,2,3\n", repeated="rename") == {"x": [1], "x_2": [2], "x_2_": [3]}
    assert read("a,b\n1,2\n3\n4,5\n", ragged="fill") == {"a": [1, 3, 4], "b": [2, None, 5]}


@pytest.mark.usefixtures("small_blocks")
def test_a_late_irregularity_loses_and_repeats_no_row():
    expected = read(LONG)
    assert read(LONG.replace("\n450,", "\n  \n\n,\n450,")) == expected
    assert read(LONG.replace("450,2.5,k0", '450, "2.5", "k0",')) == expected
    assert read(LONG.replace("450,2.5,k0", '450,2.5,"k0\n"')) == expected


def test_the_first_accent_may_come_after_megabytes():
    text = "a,b\n" + "1234567890.5,plain words\n" * 50_000 + "2,café\n"
    assert read(text.encode("cp1252"))["b"][-1] == read(text)["b"][-1] == "café"


@pytest.mark.parametrize("word", ["Ñ", "€5 off", "é", "№ £", "°C"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_few_odd_characters_do_not_mislead_the_decoder(word, encoding):
    word = word.encode(encoding, "replace").decode(encoding)
    assert read(("a,b\n" + f"1,{word}\n" * 5).encode(encoding))["b"] == [word] * 5


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("", "empty"),
        (" \n,,\n", "empty"),
        ("a,b\n", "no rows"),
        (CLEAN.replace("\n", ""), "--data-binary"),
        ('{"a": 1}{"a": 2}', "--data-binary"),
        (gzip.compress(LONG.encode())[:100], "gzip.*--data-binary"),
        (LONG.replace("490,0.5,k1", '490,0.5,"k1'), "quote on line 491"),
        (LONG.replace("490,0.5,k1", '490,0.5,"k1').replace("495,5.5,k0", '495,5.5,"k0"'), "line 491"),
        (CLEAN.encode("utf-16-le"), "UTF-16"),
        (b"\xef\xbb\xbf" + CLEAN.encode("cp1252"), "not text"),
        (f"```csv\n{CLEAN}```\n", "Markdown"),
        (b"%PDF-1.7\n", "PDF"),
        ("<!DOCTYPE html>\n<p>Sign in</p>\n", "HTML"),
        (bytes(range(256)), "not text"),
    ],
    ids=range(14),
)
def test_what_is_no_table_is_refused_with_its_cause(body, message):
    with pytest.raises(UnreadableTable, match=message):
        upload(body)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"text": ["citty"]}, "Did you mean 'city'"),
        ({"header": "9"}, "header=9"),
        ({"skip": [4]}, "3 rows"),
        ({"delimiter": "::"}, "one ASCII character"),
        ({"date_format": "DD/MM"}, "strptime"),
    ],
)
def test_an_option_that_does_not_suit_the_table_is_refused(option, message):
    with pytest.raises(UnreadableTable, match=message):
        upload(CLEAN, **option)
