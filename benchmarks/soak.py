"""500 fits while the API, workers and Redis are killed at random. Fails if anything is lost."""

import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import httpx
import psutil

from benchmarks.harness import print_table
from tests.service.samples import ROW, as_csv, files_in, sample
from tests.service.server import Service, until

FITS = 500
CALLERS = 4
FITS_PER_DATASET = 5
# Kills follow fits and not the clock, so that a fast machine meets as many as a slow one.
KILL_CHANCE = 0.5
ROLES = ("api", "pool", "worker", "job", "redis")
FINAL = ("succeeded", "failed", "cancelled")
# Timers are shortened, so that a run holds many recoveries. A fit gets enough attempts to outlast bad luck.
SETTINGS = {"workers": 2, "lease_seconds": 3, "sweep_seconds": 10, "fit_attempts": 10, "cache_bytes": "1MB"}


class Ledger:
    """Makes calls as a careful client would, and remembers all that was acknowledged."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self.datasets: set[str] = set()
        self.models: dict[str, dict] = {}
        self.deleted: set[str] = set()
        self.killed: list[str] = []

    def call(self, method: str, path: str, **options: object) -> httpx.Response:
        def answered() -> httpx.Response | None:
            with suppress(httpx.TransportError):
                reply = self.service.http.request(method, path, **options)
                assert reply.status_code < 500 or reply.status_code == 503, reply.text
                return None if reply.status_code == 503 or "too_costly" in reply.text else reply

        return until(answered)

    def use(self, number: int, kill_chance: float = 0) -> None:
        """Upload a table and fit it several times. Some fits are cancelled, and some deleted."""
        chance, key = random.Random(number), {"Idempotency-Key": str(number)}
        table = as_csv(sample(500, number))
        dataset = (
            self.call("POST", "/v1/datasets", content=table, headers=key).raise_for_status().json()["id"]
        )
        self.datasets.add(dataset)
        predictions = set()
        for turn in range(FITS_PER_DATASET):
            spec, key = {"dataset_id": dataset, "target": "y"}, {"Idempotency-Key": f"{number} {turn}"}
            path = (
                self.call("POST", "/v1/models", json=spec, headers=key).raise_for_status().headers["location"]
            )
            fate = chance.choices(["keep", "cancel", "delete"], [8, 1, 1])[0]
            time.sleep(chance.uniform(0, 0.1))
            if chance.random() < kill_chance:
                self.kill(chance.choice(ROLES))
            if fate == "delete":
                assert self.call("DELETE", path).status_code in (204, 404)
                self.deleted.add(path)
                continue
            cancelled = fate == "cancel" and self.call("POST", f"{path}/cancel").status_code == 200
            self.models[path] = model = until(partial(self.ended, path))
            assert model["status"] == ("cancelled" if cancelled else "succeeded"), model
            if not cancelled:
                predictions.update(self.call("POST", f"{path}/predict", json=[ROW]).json()["predictions"])
        assert len(predictions) <= 1, "one table and spec gave two models"

    def kill(self, role: str) -> None:
        with suppress(IndexError, psutil.NoSuchProcess):
            random.choice(self.service.processes(role)).kill()
            self.killed.append(role)

    def ended(self, path: str) -> dict | None:
        model = self.call("GET", path, headers={"Prefer": "wait=5"}).raise_for_status().json()
        return model if model["status"] in FINAL else None

    def audit(self) -> None:
        """All that was acknowledged is there and unchanged, and the store holds nothing else."""
        assert all(self.call("GET", path).json() == model for path, model in self.models.items())
        assert all(self.call("GET", path).status_code == 404 for path in self.deleted)
        assert all(self.call("GET", f"/v1/datasets/{id}").is_success for id in self.datasets)
        with suppress(AssertionError):
            until(lambda: not self.strays(), 30)

    def strays(self) -> Counter:
        """Files beyond those that the acknowledged datasets and models account for, by folder."""
        expected = Counter({f"datasets/{id}": 5 for id in self.datasets})
        for model in self.models.values():
            expected[f"models/{model['id']}"] = 3 if model["status"] == "succeeded" else 2
        expected.update(claims=len(self.datasets) + len(self.models), probe=1)
        folders = (name.split("/") for name in files_in(self.service.store))
        return Counter("/".join(parts[: 2 if len(parts) > 2 else 1]) for parts in folders) - expected


def megabytes(service: Service) -> dict[str, float]:
    return {
        role: sum(p.memory_info().rss for p in service.processes(role)) / 1e6
        for role in ROLES
        if role != "job"
    }


def run(use: Callable[[int], None], first: int, fits: int) -> int:
    stop = first + fits // FITS_PER_DATASET
    with ThreadPoolExecutor(CALLERS) as callers:
        list(callers.map(use, range(first, stop)))
    return stop


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder), **SETTINGS) as service:
        ledger, start = Ledger(service), time.perf_counter()
        used = run(partial(ledger.use, kill_chance=KILL_CHANCE), 0, FITS)
        seconds, states = time.perf_counter() - start, Counter(m["status"] for m in ledger.models.values())
        states["deleted"] = len(ledger.deleted)
        # A kill resets a process's memory, so growth is measured over further fits with no kills.
        service.wait_for_workers(2)
        used = run(ledger.use, used, 100)
        before = megabytes(service)
        run(ledger.use, used, FITS)
        after = megabytes(service)
        ledger.audit()

        events = Counter((line["event"], line.get("model_id")) for line in service.log())
        twice = sum(sum(events[f"fit {end}", m["id"]] for end in FINAL) > 1 for m in ledger.models.values())
        again = sum(count for (event, _), count in events.items() if event == "fit queued again")
        strays = ledger.strays()
        figures = {
            "Fits": ", ".join(f"{count} {state}" for state, count in states.items()),
            "Seconds": seconds,
            "Kills": ", ".join(f"{count} {role}" for role, count in sorted(Counter(ledger.killed).items())),
            "Fits queued again": again,
            "Published twice": twice,
            "Stray files": strays.total(),
        }
        print_table(("Under random kills", "Result"), figures.items())
        print_table(
            ("Process", "MB before", f"MB after {FITS} more fits"), [(r, before[r], after[r]) for r in before]
        )
        assert not twice
        assert not strays, strays
        assert sum(after.values()) < 1.05 * sum(before.values())
