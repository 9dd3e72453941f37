"""The service with more workers and more stored models, and how soon it recovers and cancels."""

import json
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import median_seconds, print_table
from benchmarks.harness.calls import Call, latencies
from benchmarks.serving import curved_csv, million_rows
from tests.service.samples import CSV
from tests.service.server import Service, until

BATCH = 24


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        one, two = (batch_seconds(Path(folder, f"workers{count}"), count) for count in (1, 2))
        print_table(("Fits", "One worker, s", "Two workers, s", "Ratio"), [(BATCH, one, two, one / two)])
        header = ("Stored models", "Start-up, s", "Poll, ms", "First page of 50, ms", "Last page, ms")
        print_table(header, (with_models(Path(folder, f"models{count}"), count) for count in (10, 10_000)))
        print_table(("From", "To", "Seconds"), reactions(Path(folder, "reactions")))


def batch_seconds(folder: Path, workers: int) -> float:
    with Service(folder, workers=workers) as service:
        service.wait_for_workers(workers)
        dataset = service.upload(curved_csv(2000))

        def batch() -> None:
            for model in [service.submit(dataset, seed=seed) for seed in range(BATCH)]:
                assert service.ended(model)["status"] == "succeeded"

        return median_seconds(batch, 3)


def with_models(folder: Path, count: int) -> tuple[object, ...]:
    with Service(folder) as service:
        original = service.store / "models" / service.fit(service.upload(CSV))
        service.stop()
        ids = [f"m_{int(original.name[2:], 16) + number:026x}" for number in range(count)]
        request = json.loads((original / "request.json").read_bytes())
        for id in ids[1:]:
            copy = shutil.copytree(original, original.with_name(id))
            (copy / "request.json").write_text(json.dumps(request | {"id": id}))
        starts = []
        for _ in range(3):
            service.kill()
            starts.append(median_seconds(lambda: service.start().model(ids[-1]), 1))
        service.wait_for_workers(1)
        paths = (f"/v1/models/{ids[-1]}", "/v1/models", f"/v1/models?cursor={ids[-min(51, count)]}")
        medians = []
        for path in paths:
            with Call(service.url, path) as call:
                medians.append(float(np.median(latencies([call], 1))))
        return count, statistics.median(starts), *medians


def reactions(folder: Path) -> Iterator[tuple[object, ...]]:
    """With the default settings, on a fit that is computing."""
    with Service(folder) as service:
        dataset = service.upload(million_rows())

        def job() -> object:
            return next(iter(service.processes("job")), None)

        def seconds_to_next_job(interrupt: str) -> float:
            model, behind = (
                service.submit(dataset),
                service.submit(dataset) if interrupt == "cancel" else None,
            )
            until(lambda: service.model(model)["progress"]["fraction"] > 0)
            victim, start = job(), time.perf_counter()
            if interrupt == "cancel":
                service.http.post(f"/v1/models/{model}/cancel").raise_for_status()
            else:
                for process in [victim.parent(), victim] if interrupt == "worker" else [victim]:
                    process.kill()
            until(lambda: job() not in (None, victim))
            seconds = time.perf_counter() - start
            service.http.post(f"/v1/models/{behind or model}/cancel").raise_for_status()
            until(lambda: not job())
            return seconds

        yield "A cancel", "the next fit running", max(seconds_to_next_job("cancel") for _ in range(3))
        yield "`kill -9` of the job", "the fit running again", seconds_to_next_job("job")
        yield "`kill -9` of worker and job", "the fit running again", seconds_to_next_job("worker")
