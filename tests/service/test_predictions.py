import gzip
from urllib.parse import quote

import numpy as np
import pytest

from tests.service.samples import CSV, ROW, as_csv, refusal, sample


def test_every_kind_of_body_gives_the_same_predictions(service, model):
    table = sample(2000, seed=2)
    content, url = as_csv(table), f"/v1/models/{model}/predict"
    expected = service.http.post(url, content=content).json()["predictions"]
    assert np.sqrt(np.mean((expected - table["y"]) ** 2)) < 0.3
    few = {name: column[:3].tolist() for name, column in table.items()}
    for body, count in [
        ({"files": {"file": content}}, 2000),
        ({"json": {"dataset_id": service.upload(content)}}, 2000),
        ({"content": as_csv(few)}, 3),
        ({"files": {"file": as_csv(few)}}, 3),
        ({"content": gzip.compress(as_csv(few))}, 3),
        ({"json": {"rows": [{name: cells[0] for name, cells in few.items()}]}}, 1),
    ]:
        reply = service.http.post(url, **body).json()
        assert reply["model_id"] == model
        assert reply["predictions"] == pytest.approx(expected[:count], abs=1e-12)


def test_contributions_sum_to_the_prediction(service, model):
    reply = service.predict(model, [ROW, ROW | {"x": 0.75}], contributions=True)
    total = reply["intercept"] + np.sum(list(reply["contributions"].values()), axis=0)
    assert total == pytest.approx(reply["predictions"])
    assert reply["contributions"]["x"] == pytest.approx([2, -2], abs=0.4)


def test_an_unseen_category_warns_or_when_strict_is_refused(service, model):
    rows = [ROW, ROW | {"kind": "new"}]
    (warning,) = service.predict(model, rows)["warnings"]
    assert (warning["column"], warning["rows"]) == ("kind", [2])
    reply = service.http.post(f"/v1/models/{model}/predict?strict=true", json={"rows": rows})
    assert "kind" in refusal(reply, 422, "invalid_data")


def test_a_method_without_intervals_says_so(service, dataset):
    reply = service.predict(service.fit(dataset, method="theory"), [ROW], interval="confidence")
    assert (reply["lower"], reply["upper"], len(reply["warnings"])) == (None, None, 1)


def test_bad_prediction_requests_name_their_cause(service, model):
    url = f"/v1/models/{model}/predict"
    assert (
        "'x'" in service.http.post(url, json={"rows": [{"z": 1, "noise": 1, "kind": "a"}]}).json()["detail"]
    )
    assert "level" in refusal(service.http.post(url + "?level=2", json=[ROW]), 422, "invalid_request")
    refusal(service.http.post(url, json={"dataset_id": "nothing"}), 404, "not_found")
    refusal(service.http.post(url, json={"dataset_id": ""}), 404, "not_found")
    refusal(service.http.get(url), 405, "method_not_allowed")


def test_evaluate_reports_the_error_of_the_predictions(service, model, dataset):
    predictions = service.http.post(f"/v1/models/{model}/predict", content=CSV).json()["predictions"]
    for body in ({"content": CSV}, {"json": {"dataset_id": dataset}}):
        metrics = service.http.post(f"/v1/models/{model}/evaluate", **body).json()["metrics"]
        assert metrics["rmse"] == pytest.approx(np.sqrt(np.mean((predictions - sample()["y"]) ** 2)))


def test_components_list_the_selected_terms_and_page_through_the_rest(service, dataset):
    model = service.fit(dataset, method="theory")
    url = f"/v1/models/{model}/components"
    selected = service.http.get(url).json()
    assert [term["name"] for term in selected["components"]] == ["x", "z", "kind"]
    assert selected["intercept"] == pytest.approx(sample()["y"].mean())
    first = service.http.get(url, params={"all": True, "limit": 3}).json()
    rest = service.http.get(url, params={"all": True, "cursor": first["next_cursor"]}).json()
    assert first["components"] == selected["components"]
    assert [(term["name"], term["selected"]) for term in rest["components"]] == [("noise", False)]
    assert selected["next_cursor"] is rest["next_cursor"] is None


def test_a_component_has_its_curve_levels_and_norms(service, model):
    term = service.http.get(f"/v1/models/{model}/components/x?alpha=0").json()
    curve = term["curve"]
    assert np.ptp(curve["y"] - 2 * np.sin(2 * np.pi * np.array(curve["x"]))) < 0.8
    assert np.sum([level["y"] for level in curve["levels"]], axis=0) == pytest.approx(curve["y"])
    assert term["sobolev"]["norm"] == pytest.approx(
        np.linalg.norm([level["norm"] for level in term["levels"]])
    )
    reply = service.http.get(f"/v1/models/{model}/components/knd")
    assert "Did you mean 'kind'" in refusal(reply, 404, "unknown_component")


def test_any_column_name_can_be_fetched(service):
    names = ["km/h", "a?b#c%", "größe", "/"]
    table = sample()
    model = service.fit(service.upload(as_csv(dict(zip([*names, "y"], table.values(), strict=True)))))
    for name in names:
        assert service.http.get(f"/v1/models/{model}/components/{quote(name)}").json()["name"] == name


def test_the_path_runs_from_no_terms_to_the_chosen_ones(service, dataset):
    model = service.fit(dataset, method="cv")
    path = service.http.get(f"/v1/models/{model}/path").json()
    assert path["points"][0]["terms"] == 0
    assert path["points"][path["chosen"]]["terms"] == len(service.model(model)["summary"]["selected"])
