"""Predictions as CSV."""

import csv
import io

import numpy as np
import pytest

from tests.service.samples import refusal
from tests.service.server import until
from tests.views.tables import ODD_NAMES, as_csv, odd_table

CSV = {"Accept": "text/csv"}
MANY = 150_000


def rows_of(reply):
    assert (reply.status_code, reply.headers["content-type"]) == (200, "text/csv; charset=utf-8"), reply.text
    return list(csv.DictReader(io.StringIO(reply.text, newline="")))


@pytest.fixture(scope="module")
def model(service):
    random = np.random.default_rng(0)
    x, kind = np.linspace(0, 1, 300), random.choice(["a", "b"], 300)
    y = np.sin(5 * x) + (kind == "a") + random.normal(0, 0.1, 300)
    return service.fit(service.upload(as_csv({"x": x, "kind": kind, "y": y})))


@pytest.fixture(scope="module")
def predict(service, model):
    def call(body, headers=CSV, **query):
        content = {"json": body} if isinstance(body, dict) else {"content": body}
        return service.http.post(f"/v1/models/{model}/predict", params=query, headers=headers, **content)

    return call


@pytest.fixture(scope="module")
def many(service):
    """Several batches. Only the last row is out of range."""
    x = np.r_[np.linspace(0, 1, MANY - 1).round(5), 7]
    columns = {"code": [f"{row:019d}" for row in range(MANY)], "x": x, "kind": ["a", "b"] * (MANY // 2)}
    return {"dataset_id": service.upload(as_csv(columns))}


def test_a_dataset_streams_the_same_numbers_as_json_with_its_ids_as_spelled(predict, many, model):
    reply = predict(many, ids=["code", "kind"])
    rows = rows_of(reply)
    assert (reply.headers["transfer-encoding"], reply.headers["x-model-id"]) == ("chunked", model)
    assert list(rows[0]) == ["code", "kind", "prediction", "warnings"]
    assert [float(row["prediction"]) for row in rows] == predict(many, {}).json()["predictions"]
    assert [row["code"] for row in rows] == [f"{row:019d}" for row in range(MANY)]
    assert [row["warnings"] for row in rows] == [""] * (MANY - 1) + ["out_of_range: x"]


def test_a_bad_last_row_is_refused_before_anything_is_sent(predict, many):
    assert f"row {MANY}" in refusal(predict(many, strict=True), 422, "invalid_data").replace(",", "")


def test_a_caller_who_hangs_up_leaves_no_file(service, model, predict, many):
    url = f"/v1/models/{model}/predict?contributions=true&ids=code"
    scratch = service.store.parent

    def replies():
        return list(scratch.glob("**/reply"))

    with service.http.stream("POST", url, json=many, headers=CSV) as reply:
        assert next(reply.iter_bytes()).startswith(b'"code"')
    until(lambda: not replies())
    assert len(rows_of(predict(b"x,kind\n0.5,a\n"))) == 1


def test_intervals_contributions_and_warnings_have_columns(predict):
    body = {"rows": [{"x": 0.5, "kind": "a"}, {"x": 3, "kind": "z"}]}
    query = {"contributions": True, "interval": "prediction"}
    rows, expected = rows_of(predict(body, **query)), predict(body, {}, **query).json()
    assert [float(row["lower"]) if row["lower"] else None for row in rows] == (
        expected["lower"] or [None] * 2
    )
    for name, values in expected["contributions"].items():
        assert [float(row[f"contribution:{name}"]) for row in rows] == values
    assert float(rows[0]["intercept"]) == expected["intercept"]
    assert {"out_of_range: x", "unseen_category: kind"} <= set(rows[1]["warnings"].split(" | "))


@pytest.mark.parametrize("stored", [False, True])
def test_no_cell_is_a_formula_unless_asked(service, predict, stored):
    formulas = ["=1+1", "+1", "-1+2", "@SUM(A1)", "＝1", '=HYPERLINK("x","y")']
    plain = ["-5", "007", 'a "b", c', "two\nlines", "温度", "<script>", "NA", ""]
    ids = formulas + plain
    body = as_csv({"=id": ids, "x": [0.5] * len(ids), "kind": ["a"] * len(ids)})
    body = {"dataset_id": service.upload(body, header="true")} if stored else body
    assert [row["'=id"] for row in rows_of(predict(body, ids="=id"))] == [f"'{id}" for id in formulas] + plain
    assert [row["=id"] for row in rows_of(predict(body, ids="=id", escape_formulas=False))] == ids


def test_odd_names_stay_text(service, odd_dataset, odd_model):
    query, label = {"contributions": True, "ids": ODD_NAMES[-1]}, ODD_NAMES[-1]
    url = f"/v1/models/{odd_model}/predict"
    rows = rows_of(service.http.post(url, json={"dataset_id": odd_dataset}, params=query, headers=CSV))
    assert {f"contribution:{name}" for name in ODD_NAMES} < set(rows[0])
    assert [row[label] for row in rows] == [cell.replace("=", "'=") for cell in odd_table()[label]]


def test_an_id_with_the_name_of_a_result_keeps_both(predict):
    (row,) = rows_of(predict(b"x,kind,prediction\n0.5,a,old\n", ids="prediction"))
    assert (row["id:prediction"], float(row["prediction"])) == ("old", pytest.approx(1.6, abs=0.2))


def test_no_rows_give_a_header(predict):
    assert predict({"rows": []}).text == '"prediction","warnings"\n'


def test_ids_need_csv_and_must_exist(predict, many):
    assert "Accept: text/csv" in refusal(predict(many, {}, ids="code"), 422, "invalid_request")
    assert "Did you mean 'code'" in predict(many, ids="cod").json()["detail"]


@pytest.mark.parametrize(
    ("accept", "answer"),
    [
        ("Text/CSV; charset=utf-8, */*", "text/csv"),
        ("application/json, text/csv", "application/json"),
        ("application/json;q=0.5, text/csv", "text/csv"),
        ("text/csv;q=0", "application/json"),
    ],
)
def test_accept_chooses_the_format(predict, accept, answer):
    assert predict(b"x,kind\n0.5,a\n", {"Accept": accept}).headers["content-type"].startswith(answer)
