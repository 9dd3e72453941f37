"""The service's own overhead: submitting, predicting and polling, idle and busy."""

import io
import json
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import mrgl
from benchmarks.harness import median_seconds, print_table
from benchmarks.harness.calls import Call, latencies
from tests.service.samples import as_csv, sample
from tests.service.server import Service, until

TERMS = 20
NAMES = [f"x{j}" for j in range(TERMS)]
ROW = dict(zip(NAMES, np.linspace(0.1, 0.9, TERMS).round(6).tolist(), strict=True))
HEADERS = (
    ("Table", "Threads", "`mrgl.fit`, ms", "Submit to `succeeded`, ms", "More, ms"),
    ("Request", "Threads", "Median, ms", "Times `/health/live`"),
    ("Request", "Threads", "p99 idle, ms", "p99 busy, ms", "Ratio"),
)


def curved_csv(rows: int, target: bool = True) -> bytes:
    """Twenty columns, each with a curve of its own."""
    random = np.random.default_rng(rows)
    x = random.random((rows, TERMS))
    y = np.sin(x * np.linspace(2, 12, TERMS)).sum(axis=1) + random.standard_normal(rows)
    text, names = io.BytesIO(), [*NAMES, "y"] if target else NAMES
    np.savetxt(text, np.c_[x, y][:, : len(names)], "%.6f", ",", header=",".join(names), comments="")
    return text.getvalue()


def million_rows() -> bytes:
    header, _, rows = curved_csv(100_000).partition(b"\n")
    return header + b"\n" + rows * 10


def fit_twenty_terms(service: Service) -> str:
    model = service.fit(service.upload(curved_csv(5000)))
    assert len(service.model(model)["summary"]["selected"]) == TERMS
    return model


def main() -> tuple[list[dict], ...]:
    """Returns the three tables: submitting, medians, and the 99th percentiles."""
    tables = [], [], []
    for threads in (1, 2):
        with (
            tempfile.TemporaryDirectory() as folder,
            Service(Path(folder, "data"), fit_threads=threads) as service,
        ):
            service.wait_for_workers(1)
            model = fit_twenty_terms(service)
            measured = submitting(service, threads), *latency(service, model, Path(folder))
        for table, rows in zip(tables, measured, strict=True):
            table += [(name, threads, *figures) for name, *figures in rows]
    return tuple(map(print_table, HEADERS, tables))


def submitting(service: Service, threads: int) -> list[tuple]:
    table = sample(300)
    spec = {"dataset_id": service.upload(as_csv(table)), "target": "y"}

    def through_http() -> None:
        reply = service.http.post("/v1/models", json=spec, headers={"Prefer": "wait=60"})
        assert reply.json()["status"] == "succeeded"

    with threadpool_limits(threads):
        library = 1000 * median_seconds(lambda: mrgl.fit(table, mrgl.Spec(target="y")), 21)
    http = 1000 * median_seconds(through_http, 21)
    return [("300 × 4", library, http, http - library)]


def latency(service: Service, model: str, folder: Path) -> tuple[list[tuple], list[tuple]]:
    def call(path: str, body: bytes | None = None) -> Call:
        return connections.enter_context(Call(service.url, path, body))

    def slowest() -> np.ndarray:
        return np.percentile(latencies(list(calls.values()), 8, pause=0.002), 99, axis=0)

    large = folder / "large.csv"
    large.write_bytes(million_rows())
    slow_dataset = service.upload(large.read_bytes())
    with ExitStack() as connections:
        calls = {
            "`/health/live`": call("/health/live"),
            "One-row predict": call(f"/v1/models/{model}/predict", json.dumps({"rows": [ROW]}).encode()),
            "Poll of a succeeded fit": call(f"/v1/models/{model}"),
        }
        medians = np.median(latencies(list(calls.values()), 4), axis=0)
        idle = np.median([slowest() for _ in range(3)], axis=0)
        with fitting(service, slow_dataset) as running:
            polls = [
                call("/health/live"),
                call(f"/v1/models/{running[0]}"),
                call(f"/v1/models/{running[-1]}"),
            ]
            unfinished = np.median(latencies(polls, 2), axis=0)
            with uploading(service, large):
                busy = np.median([slowest() for _ in range(3)], axis=0)
    rows = [(name, ms, ms / medians[0]) for name, ms in zip(calls, medians, strict=True)]
    rows += [
        (f"Poll of a {state} fit", ms, ms / unfinished[0])
        for state, ms in zip(("running", "queued"), unfinished[1:], strict=True)
    ]
    return rows, list(zip(calls, idle, busy, busy / idle, strict=True))


@contextmanager
def fitting(service: Service, dataset: str) -> Iterator[list[str]]:
    """Queue enough fits to keep the worker busy for longer than the timing takes."""
    models = [service.submit(dataset) for _ in range(8)]
    until(lambda: service.model(models[0])["status"] == "running")
    yield models
    assert service.model(models[-1])["status"] == "queued"
    for model in reversed(models):
        service.http.delete(f"/v1/models/{model}").raise_for_status()


@contextmanager
def uploading(service: Service, file: Path) -> Iterator[None]:
    """Upload the file over and over, from another process."""

    def repeat() -> None:
        while not done:
            command = [
                "curl",
                "-sf",
                "--noproxy",
                "*",
                "-X",
                "POST",
                "-T",
                file,
                f"{service.url}/v1/datasets",
            ]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    done = False
    with ThreadPoolExecutor(1) as thread:
        uploads = thread.submit(repeat)
        try:
            yield
        finally:
            done = True
        uploads.result()
