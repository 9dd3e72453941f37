"""The key, the Host and Origin checks, the limits, and what logs and metrics show."""

import gzip
import re
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.service.samples import CSV, ROW, as_csv, files_in, held, refusal, sample
from tests.service.server import Command, Service, until

KEY = "the-key-to-everything"
FRIEND = "https://friend.example"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    limits = {
        "max_upload_bytes": 100_000,
        "max_predict_bytes": 20_000,
        "max_queued_fits": 2,
        "max_columns": 9,
    }
    settings = {"api_key": KEY, "cors_origins": FRIEND, "pool_size": 1, "pool_backlog": 0, "cache_bytes": 1}
    with Service(tmp_path_factory.mktemp("guarded"), **limits, **settings) as service:
        yield service


def test_every_route_but_the_probes_needs_the_key(guarded):
    paths = guarded.http.get("/openapi.json", headers={"Authorization": ""}).json()["paths"]
    assert len(paths) > 10
    for path, methods in paths.items():
        for method in methods:
            for wrong in ("", "Bearer wrong", KEY, f"Basic {KEY}", f"Bearer {KEY[:-1]}", "Bearer é".encode()):
                reply = guarded.http.request(method, path, headers={"Authorization": wrong})
                if path.startswith("/health/"):
                    assert reply.status_code == 200
                else:
                    refusal(reply, 401, "unauthorized")
                    assert reply.headers["www-authenticate"] == "Bearer"
    assert guarded.http.get("/v1/models", headers={"Host": "mrgl.example"}).status_code == 200


def test_only_listed_origins_may_read_replies(guarded):
    def preflight(origin):
        asked = {
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization,prefer",
        }
        return guarded.http.options("/v1/models", headers={"Origin": origin, "Authorization": "", **asked})

    assert preflight(FRIEND).headers["access-control-allow-origin"] == FRIEND
    assert "access-control-allow-origin" not in preflight("https://stranger.example").headers
    refused = guarded.http.get("/v1/models", headers={"Origin": FRIEND, "Authorization": ""})
    assert (refused.status_code, refused.headers["access-control-allow-origin"]) == (401, FRIEND)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "localhost.stranger.example"}, 403),
        ({"Host": "stranger.example", "Origin": "http://stranger.example"}, 403),
        ({"Origin": "https://stranger.example"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_without_a_key_foreign_hosts_and_origins_are_refused(service, headers, status):
    assert service.http.get("/v1/models", headers=headers).status_code == status


def test_the_private_redis_and_the_data_are_for_their_owner_alone(service, dataset):
    (redis,) = service.processes("redis")
    assert redis.net_connections("inet") == []
    for folder in (redis.cwd(), service.store / "datasets"):
        assert stat.S_IMODE(Path(folder).stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("command", "settings", "message"),
    [
        ("serve", {"host": "0.0.0.0"}, "Set MRGL_API_KEY"),
        ("serve", {"host": "0.0.0.0", "api_key": " \n"}, "Set MRGL_API_KEY"),
        ("serve", {"cors_origins": "*"}, "set MRGL_API_KEY"),
        ("serve", {"max_rows": "many"}, "MRGL_MAX_ROWS"),
        ("serve", {"redis_url": "http://:hunter2@localhost"}, "MRGL_REDIS_URL: must start with redis://"),
        ("worker", {}, "set MRGL_REDIS_URL"),
    ],
)
def test_unsafe_or_wrong_settings_stop_the_command_with_one_line(tmp_path, command, settings, message):
    with Command(command, tmp_path, port=0, **settings) as run:
        assert run.process.wait(60) == 1
        (line,) = run.log_text().splitlines()
    assert message in line
    assert "hunter2" not in line


def test_a_key_file_is_made_once_and_then_guards_the_service(tmp_path):
    file = tmp_path / "key"
    with Service(tmp_path, api_key_file=file, workers=0, pool_size=1) as service:
        key = file.read_text().strip()
        assert (len(key), stat.S_IMODE(file.stat().st_mode)) == (43, 0o600)
        service.stop()
        assert service.start().http.get("/v1/models").status_code == 401
        assert service.http.get("/v1/models", headers={"Authorization": f"Bearer {key}"}).status_code == 200
        assert key not in service.log_text()


def test_input_past_a_limit_is_refused_with_the_figure(guarded):
    model, big = guarded.fit(guarded.upload(CSV)), b"a\n" + b"1\n" * 60_000
    for body in ({"content": big}, {"content": iter([big])}, {"files": {"file": big}}):
        assert "100,000" in refusal(guarded.http.post("/v1/datasets", **body), 413, "body_too_large")
    for table in (gzip.compress(big), b"a,b,c,d,e,f,g,h,i,j\n1,2,3,4,5,6,7,8,9,0\n"):
        refusal(guarded.http.post("/v1/datasets", content=table), 413, "table_too_large")
    reply = guarded.http.post(f"/v1/models/{model}/predict", content=as_csv(sample(1000)))
    assert "20,000" in refusal(reply, 413, "body_too_large")
    reply = guarded.http.post(
        f"/v1/models/{model}/predict", content=gzip.compress(b"x,z,noise,kind\n" + b"1,1,1,a\n" * 3000)
    )
    refusal(reply, 413, "table_too_large")
    until(lambda: not files_in(guarded.store / "scratch"))


def test_a_full_queue_is_429_until_a_fit_ends(guarded):
    dataset = guarded.upload(CSV)
    until(lambda: not files_in(guarded.store / "pending"))
    with held(guarded, dataset):
        models = [guarded.submit(dataset), guarded.submit(dataset)]
        reply = guarded.http.post("/v1/models", json={"dataset_id": dataset, "target": "y"})
        refusal(reply, 429, "queue_full")
        assert int(reply.headers["retry-after"]) > 0
        guarded.http.delete(f"/v1/models/{models.pop()}")
        models.append(guarded.submit(dataset))
    assert [guarded.ended(model)["status"] for model in models] == ["succeeded"] * 2
    # The cache has room for one model, so each of these loads it again.
    assert [guarded.predict(model, [ROW])["model_id"] for model in models * 2] == models * 2


def test_a_full_pool_is_503_and_a_dead_child_422_while_small_predictions_go_on(guarded):
    model = guarded.fit(guarded.upload(CSV))
    (child,) = guarded.processes("pool")
    child.suspend()
    with ThreadPoolExecutor(2) as threads:
        uploads = [threads.submit(guarded.http.post, "/v1/datasets", content=CSV) for _ in range(2)]
        refused = until(lambda: next((upload for upload in uploads if upload.done()), None))
        uploads.remove(refused)
        refusal(refused.result(), 503, "busy")
        guarded.predict(model, [ROW])
        child.kill()
        refusal(uploads[0].result(), 422, "too_costly")
    guarded.upload(CSV)


def test_a_fit_over_the_memory_budget_is_refused_or_fails_clearly(tmp_path):
    """The API and the worker are given different budgets, so that the estimate lets one fit through."""
    with Service(tmp_path, workers=0, pool_size=1, fit_memory="300MB") as api:
        wide = as_csv(
            {f"x{number}": sample(3000, number)["x"] for number in range(40)} | {"y": sample(3000)["y"]}
        )
        spec = {"dataset_id": api.upload(wide), "target": "y", "min_level": 10, "cv": {"folds": 20}}
        assert "300 MB" in refusal(api.http.post("/v1/models", json=spec), 422, "fit_too_large")
        assert api.http.get("/health/ready").json()["status"] == "no_workers"
        redis_url, dataset = f"unix://{api.processes('redis')[0].cwd()}/socket", api.upload(CSV)
        with held(api, dataset), Command("worker", tmp_path, redis_url=redis_url, fit_memory="1MB"):
            assert api.ended(api.submit(dataset))["error"]["code"] == "out_of_memory"


def test_logs_tie_requests_to_models_and_hold_no_cell_name_or_key(guarded):
    table = sample() | {"confidential": ["classified", "restricted"] * 150}
    model = guarded.fit(guarded.upload(as_csv(table), name="confidential"))
    guarded.http.get(f"/v1/models/{model}/components/confidential?alpha=classified")
    reply = guarded.http.post(
        f"/v1/models/{model}/predict", json=[ROW | {"x": "classified"}], headers={"X-Request-Id": "mine"}
    )
    assert (reply.status_code, reply.headers["x-request-id"]) == (422, "mine")
    (line,) = until(lambda: [line for line in guarded.log() if line.get("request_id") == "mine"])
    assert (line["route"], line["status"], line["model_id"]) == ("/v1/models/{id}/predict", 422, model)
    assert not re.search(f"confidential|classified|restricted|{KEY}", guarded.log_text())


def test_metrics_count_requests_fits_and_workers(guarded):
    def value(name):
        found = re.search(rf"^{re.escape(name)} (.*)$", guarded.http.get("/metrics").text, re.MULTILINE)
        return float(found[1]) if found else 0

    accepted = 'mrgl_http_request_seconds_count{method="POST",route="/v1/models",status="202"}'
    succeeded = 'mrgl_fits_ended_total{status="succeeded"}'
    until(lambda: value("mrgl_fits_unfinished") == 0)
    before = value(accepted), value(succeeded)
    guarded.fit(guarded.upload(CSV))
    until(lambda: (value(accepted), value(succeeded)) == (before[0] + 1, before[1] + 1))
    assert (value("mrgl_workers"), value("mrgl_redis_up"), value("mrgl_store_up")) == (1, 1, 1)
