import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mrgl
from tests.service.samples import CSV, ROW, as_csv, files_in, held, refusal, sample
from tests.service.server import until


def test_one_request_fits_and_waits_as_curl_sends_it(service, dataset):
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Prefer": "wait=60"}
    spec = json.dumps({"dataset_id": dataset, "target": "y", "name": "first"})
    reply = service.http.post("/v1/models", content=spec, headers=headers)
    model = reply.json()
    assert (reply.status_code, model["status"], model["error"]) == (202, "succeeded", None)
    assert model["progress"]["fraction"] == 1
    assert (model["spec"]["family"], model["spec"]["name"]) == ("gaussian", "first")
    assert model["summary"]["selected"][:3] == ["x", "z", "kind"]
    assert model["created_at"] <= model["started_at"] <= model["finished_at"]
    assert service.http.get(reply.headers["location"]).json() == model
    until(lambda: len(files_in(service.store / "models" / model["id"])) == 3)  # Request, outcome, result.


def test_the_service_gives_the_librarys_numbers(service, model):
    expected = mrgl.fit(sample(), mrgl.Spec(target="y")).predict(sample(seed=1)).predictions
    reply = service.http.post(f"/v1/models/{model}/predict", content=as_csv(sample(seed=1)))
    np.testing.assert_allclose(reply.json()["predictions"], expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("fields", "status", "code", "cause"),
    [
        ({"target": "noyse"}, 422, "invalid_spec", "Did you mean 'noise'"),
        ({"famly": "gaussian"}, 422, "invalid_spec", "Did you mean 'family'"),
        ({"terms": {"x": {"bassis": "haar"}}}, 422, "invalid_spec", "Did you mean 'basis'"),
        ({"cv": {"folds": 1}}, 422, "invalid_spec", "cv.folds"),
        ({"a0": float("nan")}, 422, "invalid_spec", "a0"),
        ({"target": "\ud800"}, 422, "invalid_spec", "JSON"),
        ({"family": "gamma"}, 422, "invalid_data", "row"),
        ({"time_limit": 1e9}, 422, "invalid_request", "3600"),
        ({"dataset_id": "../models"}, 404, "not_found", "no dataset"),
    ],
)
def test_a_bad_spec_is_refused_before_anything_is_stored(service, dataset, fields, status, code, cause):
    before = set(service.store.glob("models/*"))
    reply = service.http.post(
        "/v1/models", content=json.dumps({"dataset_id": dataset, "target": "y"} | fields)
    )
    assert cause in refusal(reply, status, code)
    assert set(service.store.glob("models/*")) == before


def test_a_column_made_categorical_keeps_its_spelling(service):
    codes = np.tile(["1.1", "1.10", "7"], 40)
    y = (codes == "1.10") * 5 + np.random.default_rng(0).normal(0, 0.1, 120)
    model = service.fit(
        service.upload(as_csv({"code": codes, "y": y})), terms={"code": {"kind": "categorical"}}
    )
    low, high = service.predict(model, [{"code": "1.1"}, {"code": "1.10"}])["predictions"]
    assert high - low == pytest.approx(5, abs=0.3)


def test_an_uploads_own_missing_value_is_missing_in_the_exported_model_too(service):
    table = sample()
    table["z"][:30] = -200
    model = service.fit(service.upload(as_csv(table), missing=-200))
    exported = mrgl.loads(service.http.get(f"/v1/models/{model}/export").content)
    found = exported.predict({name: [cell] for name, cell in (ROW | {"z": -200}).items()}).predictions
    assert found.tolist() == pytest.approx(service.predict(model, [ROW | {"z": None}])["predictions"])


def test_unfinished_fits_show_their_place_and_can_be_cancelled(service):
    dataset = service.upload(CSV)
    with held(service, dataset):
        running, second, third = (service.submit(dataset) for _ in range(3))
        until(lambda: service.model(running)["status"] == "running")
        assert service.model(running)["started_at"]
        until(
            lambda: [service.model(id)["queue_position"] for id in (running, second, third)] == [None, 1, 2]
        )
        for status, ids in {"running": [running], "queued": [third, second]}.items():
            page = service.http.get("/v1/models", params={"status": status}).json()
            assert [model["id"] for model in page["models"]] == ids
        assert (
            service.http.get(f"/v1/models/{third}", headers={"Prefer": "wait=0.1"}).json()["status"]
            == "queued"
        )
        refusal(service.http.post(f"/v1/models/{running}/predict", json=[ROW]), 409, "fit_unfinished")

        assert service.http.post(f"/v1/models/{second}/cancel").json()["status"] == "cancelled"
        until(lambda: service.model(third)["queue_position"] == 1)
        assert service.http.post(f"/v1/models/{running}/cancel").json()["status"] == "cancelled"
        until(lambda: service.model(third)["status"] == "running")  # So the one worker has been freed.
    assert service.ended(third)["status"] == "succeeded"
    assert service.http.post(f"/v1/models/{running}/cancel").json()["status"] == "cancelled"
    refusal(service.http.post(f"/v1/models/{running}/predict", json=[ROW]), 409, "fit_cancelled")
    refusal(service.http.post(f"/v1/models/{third}/cancel"), 409, "fit_finished")
    cancelled = service.http.get("/v1/models?status=cancelled&limit=2").json()["models"]
    assert [model["id"] for model in cancelled] == [second, running]


def test_deleting_a_running_fit_frees_the_worker_and_answers_those_who_wait(service, dataset):
    slow = service.upload(CSV)
    with held(service, slow), ThreadPoolExecutor(1) as threads:
        model = service.submit(slow)
        waiting = threads.submit(service.http.get, f"/v1/models/{model}", headers={"Prefer": "wait=60"})
        until(lambda: service.model(model)["status"] == "running")
        assert service.http.delete(f"/v1/models/{model}").status_code == 204
        refusal(waiting.result(), 404, "not_found")
        service.fit(dataset)


def test_a_fit_past_its_time_limit_fails_and_says_so(service):
    dataset = service.upload(CSV)
    with held(service, dataset):
        model = service.ended(service.submit(dataset, time_limit=0.2))
    assert (model["status"], model["error"]["code"]) == ("failed", "time_limit")
    reply = service.http.post(f"/v1/models/{model['id']}/predict", json=[ROW])
    assert "0.2 s" in refusal(reply, 409, "fit_failed")


def test_a_fits_own_error_is_shown_and_not_retried(service):
    dataset = service.upload(CSV)
    (service.store / "datasets" / dataset / "reading.json").write_text('{"version": "a private cell"}')
    model = service.ended(service.submit(dataset))
    assert (model["status"], model["error"]["code"]) == ("failed", "internal_error")
    events = [line["event"] for line in service.log() if line.get("model_id") == model["id"]]
    assert (events.count("fit started"), events.count("fit crashed")) == (1, 1)
    assert "a private cell" not in service.log_text()


def test_an_unchanged_model_is_304(service, model):
    tag = service.http.get(f"/v1/models/{model}").headers["etag"]
    again = service.http.get(f"/v1/models/{model}", headers={"If-None-Match": f'"other", W/{tag}'})
    assert (again.status_code, again.content) == (304, b"")
    assert service.http.get(f"/v1/models/{model}", headers={"If-None-Match": '"other"'}).status_code == 200


def test_racing_submissions_with_one_key_make_one_fit(service):
    dataset = service.upload(CSV)

    def submit(target):
        spec = {"dataset_id": dataset, "target": target}
        return service.http.post("/v1/models", json=spec, headers={"Idempotency-Key": "once"})

    assert submit("nothing").status_code == 422  # A refusal does not use the key up.
    with ThreadPoolExecutor(6) as threads:
        (model,) = {reply.json()["id"] for reply in threads.map(submit, ["y"] * 6)}
    service.ended(model)
    refusal(submit("z"), 422, "idempotency_key_reused")
    service.http.delete(f"/v1/datasets/{dataset}").raise_for_status()
    assert (submit("y").status_code, submit("y").json()["id"]) == (202, model)
    assert sum(line["event"] == "fit started" and line["model_id"] == model for line in service.log()) == 1


def test_an_alias_follows_a_refit_and_a_rollback(service, dataset):
    old, new = service.fit(dataset), service.fit(dataset, features=["z"])
    for model in (old, new, old):
        assert service.http.put("/v1/aliases/prod", json={"model_id": model}).json()["model_id"] == model
        assert service.predict("prod", [ROW]) == service.predict(model, [ROW])
        assert service.model("prod")["id"] == service.http.get("/v1/aliases/prod").json()["model_id"] == model
    assert "prod" in [alias["name"] for alias in service.http.get("/v1/aliases").json()["aliases"]]
    assert "'prod'" in refusal(service.http.delete(f"/v1/models/{old}"), 409, "in_use")
    assert service.http.delete("/v1/aliases/prod").status_code == 204
    refusal(service.http.get("/v1/models/prod"), 404, "not_found")
    assert service.http.delete(f"/v1/models/{old}").status_code == 204
    refusal(service.http.post(f"/v1/models/{old}/predict", json=[ROW]), 404, "not_found")
    assert not (service.store / "models" / old).exists()


def test_an_alias_needs_a_plain_name_and_a_succeeded_model(service, model):
    for name in ("Prod", ".hidden", "import", model, "a" * 65, "a%00"):
        refusal(service.http.put(f"/v1/aliases/{name}", json={"model_id": model}), 422, "invalid_request")
    dataset = service.upload(CSV)
    with held(service, dataset):
        unfinished = service.submit(dataset)
        refusal(service.http.put("/v1/aliases/early", json={"model_id": unfinished}), 409, "fit_unfinished")
    service.ended(unfinished)
