"""Stores that earlier releases wrote still open, and give the same answers. `frozen/freeze.py` made them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.service.samples import refusal
from tests.service.server import Service


@pytest.fixture(scope="module", params=["format-1"])
def frozen(request, tmp_path_factory):
    folder, data = Path(__file__).parent / "frozen" / request.param, tmp_path_factory.mktemp("frozen")
    shutil.copytree(folder / "store", data / "store")
    with Service(data, pool_size=1) as service:
        yield service, json.loads((folder / "expected.json").read_text()), (folder / "rows.csv").read_bytes()


def test_each_model_gives_its_frozen_predictions(frozen):
    service, expected, rows = frozen
    for alias, answer in expected["predictions"].items():
        url = f"/v1/models/{alias}/predict?contributions=true&interval=confidence"
        reply = service.http.post(url, content=rows).json()
        assert reply["model_id"] == answer["model_id"]
        for field in filter(answer.get, ("predictions", "intercept", "lower", "upper")):
            assert reply[field] == pytest.approx(answer[field], rel=1e-9), (alias, field)
        for name, values in answer["contributions"].items():
            assert reply["contributions"][name] == pytest.approx(values, abs=1e-9), (alias, name)
            assert service.http.get(f"/v1/models/{alias}/components/{name}").json()["selected"]


def test_the_dataset_is_described_as_before_and_its_columns_hold_the_uploaded_values(frozen):
    service, expected, _ = frozen
    id = expected["dataset"]["id"]
    assert service.http.get(f"/v1/datasets/{id}").json().items() >= expected["dataset"].items()
    source = (service.store / "datasets" / id / "source").read_bytes()
    stored, uploaded = (
        service.http.post("/v1/models/gaussian/predict", **body).json()["predictions"]
        for body in ({"json": {"dataset_id": id}}, {"content": source})
    )
    np.testing.assert_allclose(stored, uploaded, rtol=1e-12)


def test_ended_fits_keep_their_status_and_an_unfinished_one_is_taken_up(frozen):
    service, expected, _ = frozen
    assert {service.ended(id)["status"]: id for id in expected["ends"].values()} == expected["ends"]


def test_a_record_from_a_newer_release_is_refused_and_left_alone(frozen):
    service, _, _ = frozen
    record = service.store / "aliases" / "newer"
    record.write_text(newer := json.dumps(json.loads(record.with_name("cv").read_text()) | {"version": 99}))
    assert "newer release" in refusal(service.http.get("/v1/models/newer"), 503, "unreadable_record")
    assert record.read_text() == newer
