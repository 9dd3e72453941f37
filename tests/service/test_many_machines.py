"""Two API processes and a worker that share only Redis and an S3 server."""

from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Barrier, Thread

import pytest

from app.errors import StoreUnavailable
from app.processes import MISCONFIGURED
from app.settings import Settings
from app.store import Store
from tests.programs import require
from tests.service.backends import BUCKET, SECRET, s3_environment, seaweed
from tests.service.samples import CSV, ROW, as_csv, files_in, refusal, sample
from tests.service.server import Command, Service, until


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with seaweed(require("weed"), tmp_path_factory.mktemp("s3")) as port:
        yield port


@pytest.fixture(scope="module")
def machines(tmp_path_factory, s3, redis):
    shared = {"redis_url": redis.url, "store_url": f"s3://{BUCKET}/some/prefix", "pool_size": 1}
    environment, disk = s3_environment(s3), tmp_path_factory.mktemp
    traced = environment | {"PYTHONPROFILEIMPORTTIME": "1"}
    with (
        Command("worker", disk("worker"), traced, **shared) as worker,
        Service(disk("first"), environment=environment, workers=0, **shared) as first,
        Service(disk("second"), environment=environment, workers=0, **shared) as second,
    ):
        first.wait_for_workers(1)
        yield first, second, worker
        assert SECRET not in first.log_text() + second.log_text() + worker.log_text()


def open_store(monkeypatch, tmp_path, port, url):
    for name, value in s3_environment(port).items():
        monkeypatch.setenv(name, value)
    return Store(Settings(data_dir=tmp_path, store_url=url))


@pytest.fixture(params=["folder", "s3"])
def blobs(request, monkeypatch, tmp_path):
    if request.param == "folder":
        return Store(Settings(data_dir=tmp_path)).blobs
    return open_store(
        monkeypatch, tmp_path, request.getfixturevalue("s3"), f"s3://{BUCKET}/{tmp_path.name}"
    ).blobs


def test_both_stores_list_read_and_delete_alike(blobs):
    for key in ("top/b/1", "top/b/deep/2", "top/a/1", "top/c/1", "top/d/1", "topmost"):
        blobs.write(key, key.encode())
    assert blobs.names("top") == ["a", "b", "c", "d"]
    assert blobs.names("top", after="a", limit=2) == ["b", "c"]
    assert blobs.names("top/b") == ["1", "deep"]
    with blobs.local_file("top/a/1") as path:
        assert path.read_bytes() == b"top/a/1"
    blobs.delete_folder("top")
    blobs.delete("absent")
    assert (blobs.read("top/b/deep/2"), blobs.modified("top/a/1"), blobs.names("absent")) == (None, None, [])
    assert blobs.read("topmost") == b"topmost"


def test_a_missing_bucket_is_an_outage_and_not_an_empty_store(monkeypatch, tmp_path, s3):
    with pytest.raises(StoreUnavailable, match="NoSuchBucket"):
        open_store(monkeypatch, tmp_path, s3, "s3://absent").blobs.read("key")


def test_one_machine_takes_the_upload_another_fits_and_a_third_serves(machines, service, model):
    first, second, worker = machines
    fitted = second.ended(first.submit(first.upload(CSV)))["id"]
    many = as_csv(sample(2000, seed=3))
    here, there = (
        api.http.post(f"/v1/models/{id}/predict", content=many).json()["predictions"]
        for api, id in ((service, model), (second, fitted))
    )
    assert there == pytest.approx(here, abs=1e-12)
    assert second.http.get("/v1/models").json()["models"][0]["id"] == fitted
    until(lambda: not any(files_in(machine.data_dir) for machine in machines))
    assert [line["model_id"] for line in worker.log() if line["event"] == "fit started"][-1] == fitted


def test_a_rollback_and_a_delete_are_seen_at_once_by_another_api(machines):
    first, second, _ = machines
    dataset = first.upload(CSV)
    old, new = first.fit(dataset), first.fit(dataset, features=["z"])
    for model in (old, new, old):
        first.http.put("/v1/aliases/prod", json={"model_id": model}).raise_for_status()
        assert second.predict("prod", [ROW])["model_id"] == model
    first.http.delete(f"/v1/models/{new}").raise_for_status()
    refusal(second.http.post(f"/v1/models/{new}/predict", json=[ROW]), 404, "not_found")
    assert new not in second.http.get("/v1/models").text
    first.http.delete(f"/v1/datasets/{dataset}").raise_for_status()
    refusal(second.http.get(f"/v1/datasets/{dataset}"), 404, "not_found")


def test_a_job_imports_nothing_and_has_one_blas_thread(machines):
    first, _, worker = machines
    imports = worker.log_text().count("import time:")
    first.fit(first.upload(CSV), terms={"x": {"basis": "fourier"}, "noise": {"basis": "haar"}})
    assert worker.log_text().count("import time:") == imports > 0
    assert "fastapi" not in worker.log_text()
    assert worker.processes("worker")[0].environ()["OPENBLAS_NUM_THREADS"] == "1"


def test_the_service_will_not_start_on_a_store_that_ignores_create_only(tmp_path):
    class Careless(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def accept(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.send_header("Connection", "close")
            self.end_headers()

        do_PUT = do_DELETE = accept

    with ThreadingHTTPServer(("127.0.0.1", 0), Careless) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        environment = s3_environment(server.server_port)
        with Command("serve", tmp_path, environment, port=0, workers=0, store_url="s3://any") as service:
            assert service.process.wait(60) == MISCONFIGURED
            assert "conditional writes" in service.log_text()
        server.shutdown()


def test_one_idempotency_key_holds_across_api_processes(machines):
    spec = {"dataset_id": machines[0].upload(CSV), "target": "y"}

    def submit(api):
        return api.http.post("/v1/models", json=spec, headers={"Idempotency-Key": "k"}).json()["id"]

    with ThreadPoolExecutor(2) as threads:
        (model,) = set(threads.map(submit, machines[:2]))
    assert machines[1].ended(model)["status"] == "succeeded"


def test_racing_create_only_writes_have_one_winner(blobs):
    start = Barrier(3)

    def race(key, content):
        start.wait()
        return blobs.create(key, content)

    with ThreadPoolExecutor(start.parties) as threads:
        # SeaweedFS makes each loser wait a second for its lock.
        for key in map(str, range(100 if blobs.is_local else 3)):
            assert set(threads.map(race, [key] * 3, [b"a", b"b", b"c"])) == {blobs.read(key)}
