"""A model that is taken away predicts as the service does."""

import json

import numpy as np
import pytest

import mrgl
from tests.service.samples import refusal
from tests.views.engines import assert_sql_gives
from tests.views.tables import FAMILIES, ODD_NAMES, as_csv, new_rows, odd_table, training


def predictions(service, model_id, content):
    reply = service.http.post(f"/v1/models/{model_id}/predict", content=content)
    return reply.raise_for_status().json()["predictions"]


def export(service, model_id, **query):
    return service.http.get(f"/v1/models/{model_id}/export", params=query).raise_for_status()


def assert_every_copy_agrees(service, model_id, rows, table="data"):
    expected, file = predictions(service, model_id, as_csv(rows)), export(service, model_id).content
    np.testing.assert_allclose(mrgl.loads(file).predict(rows).predictions, expected, rtol=1e-9, atol=1e-9)
    imported = service.http.post("/v1/models/import", content=file).raise_for_status().json()["id"]
    assert predictions(service, imported, as_csv(rows)) == expected
    assert export(service, imported).content == file
    assert_sql_gives(expected, export(service, model_id, format="sql", table=table).text, rows, table)


@pytest.mark.parametrize(
    "choice", [{"family": family} for family in FAMILIES] + [{"family": "gaussian", "method": "cv"}], ids=str
)
def test_every_copy_agrees_for_every_kind_of_term(service, choice):
    columns, spec = training(choice["family"])
    model_id = service.fit(service.upload(as_csv(columns)), **spec | choice)
    kinds = {"curve", "step", "wave", "hour", "dose", "when", "city", "code", "diet"}
    assert kinds <= set(service.model(model_id)["summary"]["selected"])
    assert_every_copy_agrees(service, model_id, new_rows())


def test_odd_names_stay_text(service, odd_model):
    assert set(service.model(odd_model)["summary"]["selected"]) == set(ODD_NAMES)
    assert_every_copy_agrees(service, odd_model, odd_table(), table='x"; DROP TABLE data; --')


def test_a_number_that_stood_for_a_missing_cell_still_does(service):
    x = np.r_[np.linspace(0, 1, 160), np.full(40, -200.0)]
    y = np.where(x < 0, 5, x) + np.random.default_rng(0).normal(0, 0.05, 200)
    model_id = service.fit(service.upload(as_csv({"x": x, "y": y}), missing="-200"))
    rows = {"x": np.array([-200, 0.5, np.nan]), "row": np.arange(3)}
    expected = predictions(service, model_id, as_csv(rows))
    assert expected == pytest.approx([5, 0.5, 5], abs=0.1)
    assert_every_copy_agrees(service, model_id, rows)


def test_an_import_is_a_succeeded_model_with_no_dataset(service, odd_model):
    file, headers = export(service, odd_model), {"Idempotency-Key": "import"}
    assert file.headers["content-disposition"] == f'attachment; filename="{odd_model}.json"'
    first, again = (
        service.http.post("/v1/models/import?name=copy", files={"file": file.content}, headers=headers)
        for _ in range(2)
    )
    model = service.http.get(first.headers["location"]).json()
    assert (first.status_code, again.json()) == (201, model)
    assert (model["status"], model["name"], model["dataset_id"]) == ("succeeded", "copy", None)
    assert model["summary"] == service.model(odd_model)["summary"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "Upgrade"),
        ({"intercept": "much"}, "intercept"),
        ({"terms": []}, "selected"),
        ({"extras": {"reading": 7}}, "extras.reading"),
    ],
)
def test_a_damaged_file_is_refused(service, odd_model, change, words):
    damaged = json.dumps(export(service, odd_model).json() | change)
    assert words in refusal(service.http.post("/v1/models/import", content=damaged), 422, "invalid_model")
