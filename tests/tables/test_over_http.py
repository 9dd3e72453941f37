"""One table, saved in many ways and sent with curl, gives one model and one set of predictions."""

import csv
import gzip
import io
import json
import random
import subprocess
import unicodedata
from datetime import date, timedelta

import pytest

from tests.programs import require
from tests.service.server import Service
from tests.tables.writing import as_parquet, as_rows, as_xlsx


def make_table(rows=120):
    draw, table = random.Random(0), {}
    for row in range(rows):
        price, share, days = round(draw.uniform(-900, 4000), 2), round(draw.random(), 3), draw.randint(0, 700)
        city, sold = draw.choice(["Zürich", "São Paulo", "None"]), draw.random() < 0.5
        y = price / 900 + 4 * share**2 + days / 200 + 2 * sold + len(city) / 2 + draw.gauss(0, 0.2)
        cells = {"y": round(y, 2), "price": price, "share": share if row % 17 else None, "café": city}
        for name, cell in (cells | {"day": date(2023, 1, 1) + timedelta(days), "sold": sold}).items():
            table.setdefault(name, []).append(cell)
    return table


TABLE = make_table()
RECORDS = [dict(zip(TABLE, row, strict=True)) for row in as_rows(TABLE)[1:]]


def text(delimiter=",", missing="", above=(), each_row=lambda row, _: row, **spellings):
    columns = {
        name: [missing if cell is None else spellings.get(name, str)(cell) for cell in cells]
        for name, cells in TABLE.items()
    }
    rows = [each_row(row, number) for number, row in enumerate(as_rows(columns))]
    csv.writer(file := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows([*above, *rows])
    return file.getvalue()


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


FORMS = {
    "german excel": text(";", y=german, price=german, share=german, day="{:%d.%m.%Y}".format).encode(
        "cp1252"
    ),
    "unicode text": text("\t", sold=lambda sold: str(sold).upper()).replace("\n", "\r\n").encode("utf-16"),
    "bars, cr and a mark": text("|", "NA", day="{:%d %b %Y}".format).replace("\n", "\r").encode("utf-8-sig"),
    "aligned": text(" ", "?", each_row=lambda row, _: [cell.replace(" ", "\0") for cell in row])
    .replace(" ", "   ")
    .replace("São\0Paulo", '"São Paulo"'),
    "gzip": gzip.compress(text().encode()),
    "sep line": "sep=;\n" + text(";"),
    "report": text(
        missing="n/a",
        above=[["Sales, 2024"], []],
        price=lambda price: f"{'−' * (price < 0)}${abs(price):,.2f}",
        share="{:.1%}".format,
        day="{:%m/%d/%Y}".format,
    ),
    "padded": text(each_row=lambda row, _: [*(f" {cell} " for cell in row), ""]).replace("\n", "\n\n")
    + ",,,,,,\n",
    "pandas index": text(each_row=lambda row, number: [number - 1 if number else "", *row]),
    "r row names": text(missing="NA", each_row=lambda row, number: [number, *row] if number else row),
    "decomposed": unicodedata.normalize("NFD", text()),
    "json records": json.dumps(RECORDS, default=str),
    "json columns": json.dumps(TABLE, default=str),
    "json lines": "\n".join(json.dumps(record, default=str) for record in RECORDS),
    "parquet": as_parquet(TABLE),
    "xlsx": as_xlsx(data=as_rows(TABLE)),
}
WAYS = [("--data-binary", "@{}"), ("-F", "file=@{}")]


@pytest.fixture
def curl(service, tmp_path):
    def send(path, body, way=WAYS[0]):
        (file := tmp_path / "table").write_bytes(body.encode() if isinstance(body, str) else body)
        command = [require("curl"), "-sS", "--noproxy", "*", way[0], way[1].format(file), service.url + path]
        return json.loads(subprocess.check_output(command, timeout=90))

    return send


@pytest.fixture(scope="module")
def clean_model(service):
    model = service.fit(service.upload(text()))
    assert set(service.model(model)["summary"]["selected"]) == set(TABLE) - {"y"}
    return model


@pytest.fixture
def expected(curl, clean_model):
    return curl(f"/v1/models/{clean_model}/predict", text())["predictions"]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_predictions(form, service, curl, clean_model, expected):
    raw, multipart = (curl("/v1/datasets", FORMS[form], way) for way in WAYS)
    assert raw["columns"] == multipart["columns"]
    model = service.fit(multipart["id"])
    for way in WAYS:
        assert curl(f"/v1/models/{model}/predict", FORMS[form], way)["predictions"] == expected
    assert curl(f"/v1/models/{model}/predict", text())["predictions"] == expected
    assert curl(f"/v1/models/{clean_model}/predict", FORMS[form])["predictions"] == expected
    assert (
        curl(f"/v1/models/{clean_model}/predict", json.dumps({"dataset_id": raw["id"]}))["predictions"]
        == expected
    )


def test_a_table_without_a_header_gives_the_same_predictions(service, curl, expected):
    body = text().partition("\n")[2]
    model = service.fit(curl("/v1/datasets", body)["id"], "column_1")
    without_target = "".join(line.partition(",")[2] for line in body.splitlines(keepends=True))
    for rows in (body, without_target):
        assert curl(f"/v1/models/{model}/predict", rows)["predictions"] == pytest.approx(expected, abs=1e-6)


def test_letter_case_is_ignored_at_prediction(curl, clean_model, expected):
    assert curl(f"/v1/models/{clean_model}/predict", text().upper())["predictions"] == expected


@pytest.mark.parametrize("form", ["report", "unicode text", "json lines", "gzip", "parquet", "xlsx"])
def test_a_body_that_curl_d_mangled_is_told_to_use_data_binary(form, curl, clean_model):
    for path in ("/v1/datasets", f"/v1/models/{clean_model}/predict"):
        assert "--data-binary" in curl(path, FORMS[form], ("-d", "@{}"))["detail"]


def test_the_parameter_in_a_refusal_can_be_pasted_into_the_url(curl):
    body = text(price=lambda price: "don't know & won't" if price == TABLE["price"][5] else str(price))
    refusal = curl("/v1/datasets", body)
    assert (refusal["status"], refusal["code"]) == (422, "ambiguous_table")
    parameter = next(word for word in refusal["detail"].split() if word.startswith("missing="))
    assert curl(f"/v1/datasets?{parameter}", body)["columns"][1]["missing"] == 1


def test_bombs_are_refused_and_leave_nothing(tmp_path):
    bombs = [gzip.compress(b"1,2\n" * 2**20) * 50, as_xlsx(data={"A1": 1, "XFD1048576": 2})]
    with Service(tmp_path, workers=0, max_upload_bytes=2**24) as service:
        before = {path for path in tmp_path.rglob("*") if path.is_file()}
        for bomb in bombs:
            reply = service.http.post("/v1/datasets", content=bomb)
            assert (reply.status_code, reply.json()["code"]) == (413, "table_too_large")
        assert {path for path in tmp_path.rglob("*") if path.is_file()} == before
        service.upload(text())
