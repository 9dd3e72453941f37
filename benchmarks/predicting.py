"""Predictions a second, against MLflow's scoring server with an EBM, on the same cores."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.harness import interpreter, print_table, thread_limits
from benchmarks.harness.calls import Call, latencies
from benchmarks.serving import ROW, curved_csv, fit_twenty_terms
from tests.service.backends import free_ports
from tests.service.server import Service, until


def main() -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        training = Path(folder, "training.csv")
        training.write_bytes(curved_csv(5000))
        with Service(Path(folder, "data")) as service:
            model = fit_twenty_terms(service)
        return against_mlflow(service.store, model, training)


def against_mlflow(store: Path, model: str, training: Path) -> list[dict]:
    ours, batch = f"/v1/models/{model}/predict", curved_csv(100_000, target=False)
    one_row = json.dumps({"rows": [ROW]}).encode(), json.dumps({"dataframe_records": [ROW]}).encode()
    jobs = {
        "One row, JSON": (*one_row, "application/json", 1),
        "100,000 rows, CSV": (batch, batch, "text/csv", 100_000),
    }

    def rows() -> Iterator[tuple[object, ...]]:
        for cores in (1, 2):
            pinned = ["taskset", "--cpu-list", f"0-{cores - 1}"]
            settings = {"prefix": pinned, "store_url": store, "workers": 0, "pool_size": cores}
            with (
                Service(training.with_name("pinned"), **settings) as service,
                mlflow_server(training, pinned, cores) as peer,
            ):
                for name, (our_body, its_body, media_type, count) in jobs.items():
                    rounds = [
                        (
                            throughput(cores, count, service.url, ours, our_body, media_type),
                            throughput(cores, count, peer, "/invocations", its_body, media_type),
                        )
                        for _ in range(3)
                    ]
                    us, them = np.median(rounds, axis=0)
                    yield name, cores, us, them, us / them

    return print_table(("Predict", "Cores", "mrgl, rows/s", "MLflow and EBM, rows/s", "Ratio"), rows())


def throughput(callers: int, rows: int, *request: object) -> float:
    with ExitStack() as connections, ThreadPoolExecutor(callers) as threads:
        calls = [connections.enter_context(Call(*request)) for _ in range(callers)]
        assert all(
            len(json.loads(reply)["predictions"]) == rows for reply in threads.map(lambda call: call(), calls)
        )
        return rows * sum(1000 / ms.mean() for ms in threads.map(lambda call: latencies([call], 1), calls))


@contextmanager
def mlflow_server(training: Path, prefix: list[str], workers: int) -> Iterator[str]:
    python, saved, (port,) = interpreter("ebm"), training.with_name("ebm"), free_ports(1)
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
    environment = os.environ | thread_limits(1) | quiet | {"PATH": f"{python.parent}:{os.environ['PATH']}"}
    options = {
        "env": environment,
        "cwd": training.parent,
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
    }
    if not saved.exists():
        subprocess.run(
            [python, Path(__file__).parent / "peers/serve_mlflow.py", training, saved], check=True, **options
        )
    serve = [
        "models",
        "serve",
        "-m",
        saved,
        "--env-manager",
        "local",
        "-h",
        "127.0.0.1",
        "-p",
        str(port),
        "-w",
        str(workers),
    ]
    url = f"http://127.0.0.1:{port}"

    def answers() -> bool | None:
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/ping", trust_env=False).is_success

    with psutil.Popen([*prefix, python.with_name("mlflow"), *serve], **options) as server:
        try:
            until(answers)
            time.sleep(3 * (workers - 1))  # The first worker answers before the others have loaded.
            yield url
        finally:
            for process in [server, *server.children(recursive=True)]:
                process.kill()
