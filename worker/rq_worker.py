"""RQ's worker, changed where its defaults would lose, repeat or hold up a fit."""

import os
import signal
import sys
from contextlib import suppress
from resource import struct_rusage
from types import FrameType
from typing import Any

from redis import RedisError
from rq import Queue
from rq.exceptions import StopRequested
from rq.job import Job
from rq.worker import WorkerStatus

from app.store.records import Failure
from worker.job import STOPPED_ITSELF, shared_fits

if sys.platform == "darwin":  # Its system libraries do not survive a fork.
    from rq import SpawnWorker as Worker
else:
    from rq import Worker


class FitWorker(Worker):
    max_connection_wait_time = 1.0

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._fits = shared_fits()
        self._beat_seconds = max(1, int(self._fits.settings.lease_seconds / 3))
        super().__init__(*args, **kwargs)
        self.job_monitoring_interval = self._beat_seconds

    @property
    def dequeue_timeout(self) -> int:
        return self._beat_seconds

    def subscribe(self) -> None:
        """Fits are stopped through the store. RQ's command thread would only delay the exit."""

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        super().heartbeat(timeout, pipeline)
        if not self.is_horse:
            self._fits.queue.report_worker(self.name)

    def maintain_heartbeats(self, *args: Any, **kwargs: Any) -> None:
        with suppress(RedisError):  # A running fit needs only the store.
            super().maintain_heartbeats(*args, **kwargs)

    def register_death(self) -> None:
        self._fits.queue.report_worker(self.name, alive=False)
        super().register_death()  # type: ignore[no-untyped-call]

    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        """Stop now. A fit may take an hour, so it is handed back and not waited for."""
        self._stop_requested = True
        if self.get_state() != WorkerStatus.BUSY:
            raise StopRequested
        self._kill_job()

    def wait_for_horse(self) -> tuple[int | None, int | None, struct_rusage | None]:
        if self._stop_requested:  # The signal came just before the fork.
            self._kill_job()
        return super().wait_for_horse()

    def execute_job(self, job: Job, queue: Queue) -> None:
        try:
            super().execute_job(job, queue)
        finally:
            if self._stop_requested:
                self._fits.hand_back(*job.args)

    def handle_work_horse_killed(
        self, job: Job, retpid: int | None, ret_val: int | None, rusage: Any
    ) -> None:
        code = os.waitstatus_to_exitcode(ret_val or 0)
        if self._stop_requested or code == STOPPED_ITSELF:
            return
        if code == -signal.SIGKILL:
            message = (
                "The system killed the fit, as it does when memory runs out. "
                "Use fewer features or rows, or run fewer workers."
            )
            failure = Failure(code="out_of_memory", message=message)
        else:
            failure = Failure(code="worker_lost", message=f"The fit's process died with exit code {code}.")
        self._fits.retry(job.args[0], failure)

    def _kill_job(self) -> None:
        # RQ's kill_horse signals a process group, which just after the fork is still this worker's.
        if self.horse_pid:
            with suppress(ProcessLookupError):
                os.kill(self.horse_pid, signal.SIGKILL)
