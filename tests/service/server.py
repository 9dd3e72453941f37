"""The real service, started by its own command. Benchmarks use this too, so it needs no pytest."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

PATIENCE = 90
"""Seconds. Only a failing test waits this long, so it can allow for a very busy machine."""

# Without cached bytecode, every process would take seconds to start.
_NOT_INHERITED = ("MRGL_", "AWS_", "PYTHONDONTWRITEBYTECODE")


def until(condition, seconds=PATIENCE):
    """Wait for `condition()` to be true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition did not come true in time"
        time.sleep(0.02)
    return value


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Command:
    """A run of `mrgl NAME`. Keyword arguments are settings: `workers=2` sets MRGL_WORKERS."""

    def __init__(self, name, data_dir, environment=None, prefix=(), **settings):
        self.data_dir = Path(data_dir)
        self._arguments = [*prefix, str(Path(sys.executable).with_name("mrgl")), name]
        self._environment = (
            {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
            | {f"MRGL_{name.upper()}": str(value) for name, value in ({"workers": 1} | settings).items()}
            | {"MRGL_DATA_DIR": str(data_dir)}
            | (environment or {})
        )
        self._logs = tempfile.TemporaryDirectory()
        self._log = Path(self._logs.name, "log")
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.kill()
        if sys.exception():
            print(self.log_text()[-4000:], file=sys.stderr)
        self._logs.cleanup()

    def start(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self._arguments, env=self._environment, stdout=log, stderr=log, start_new_session=True
            )
        return self

    def stop(self):
        """Stop it as an operator would, check that no process is left, and return the exit code."""
        family = self.family()
        self.process.send_signal(signal.SIGTERM)
        code = self.process.wait(PATIENCE)
        until(lambda: not any(map(is_alive, family)))
        return code

    def kill(self):
        """`kill -9` every process of it."""
        family = self.family()
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.process.wait()
        until(lambda: not any(map(is_alive, family)))

    def family(self):
        if self.process.poll() is not None:
            return []
        supervisor = psutil.Process(self.process.pid)
        return [supervisor, *supervisor.children(recursive=True)]

    def processes(self, role):
        """The live processes that are an `api`, `pool`, `worker`, `job` or `redis`."""
        return [process for process in self.family() if self._role(process) == role]

    def _role(self, process):
        with suppress(psutil.Error):
            words = process.cmdline()
            if "worker" in words and process.pid != self.process.pid:
                return "worker" if process.ppid() == self.process.pid else "job"
            marks = {"app.main": "api", "app.api.pool_child": "pool", "-server": "redis"}
            return next((role for mark, role in marks.items() if mark in " ".join(words)), None)
        return None

    def log_text(self):
        return self._log.read_text()

    def log(self):
        return [json.loads(line) for line in self.log_text().split("\n")[:-1] if line.startswith("{")]


class Service(Command):
    """`mrgl serve` on a free port, with a client and shortcuts for the usual steps."""

    def __init__(self, data_dir, **settings):
        super().__init__("serve", data_dir, **{"port": 0} | settings)
        key = settings.get("api_key")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(headers=headers, timeout=PATIENCE, trust_env=False)
        self.store = self.data_dir / "store"

    def __exit__(self, *_):
        self.http.close()
        super().__exit__()

    def start(self):
        def urls():
            assert self.process.poll() is None, self.log_text()
            return [line["url"] for line in self.log() if line["event"] == "listening"][earlier:]

        earlier = sum(line["event"] == "listening" for line in self.log()) if self.process else 0
        super().start()
        self.url = self.http.base_url = until(urls)[0]
        self.http.get("/health/live").raise_for_status()
        return self

    def wait_for_workers(self, count):
        until(lambda: self.http.get("/health/ready").json()["workers"] == count)

    def upload(self, content, **query):
        """The id of a new dataset."""
        reply = self.http.post("/v1/datasets", content=content, params=query)
        assert reply.status_code == 201, reply.text
        return reply.json()["id"]

    def submit(self, dataset_id, target="y", **spec):
        """The id of a new model, whose fit may not have begun."""
        reply = self.http.post("/v1/models", json={"dataset_id": dataset_id, "target": target, **spec})
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def model(self, model_id):
        return self.http.get(f"/v1/models/{model_id}").raise_for_status().json()

    def ended(self, model_id):
        """The model, once its fit has ended."""

        def final():
            reply = self.http.get(f"/v1/models/{model_id}", headers={"Prefer": "wait=30"})
            return reply.raise_for_status().json()["finished_at"] and reply.json()

        return until(final)

    def fit(self, dataset_id, target="y", **spec):
        """The id of a new model that has succeeded."""
        model = self.ended(self.submit(dataset_id, target, **spec))
        assert model["status"] == "succeeded", model["error"]
        return model["id"]

    def predict(self, model_id, rows, **query):
        reply = self.http.post(f"/v1/models/{model_id}/predict", json={"rows": rows}, params=query)
        assert reply.status_code == 200, reply.text
        return reply.json()
