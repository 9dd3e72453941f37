"""The job: one attempt at one fit, in a process of its own."""

import os
import time
from contextlib import suppress
from functools import cache
from threading import Lock, Thread

import psutil
from redis import RedisError
from structlog.contextvars import bind_contextvars

import mrgl
from app.errors import StoreFull, StoreUnavailable
from app.fits.inputs import open_dataset
from app.fits.lifecycle import Fits
from app.fits.loaded import with_reading
from app.fits.queue import Lease
from app.logs import configure_logs, log
from app.settings import Settings
from app.store.blobs import disk_error
from app.store.records import Failure, FitRequest, Outcome, now
from mrgl.errors import MrglError

STOPPED_ITSELF = 3
"""The exit code of a job that its watchdog ended."""

_WATCH_SECONDS = 0.25


@cache
def shared_fits() -> Fits:
    """Made by the worker, and inherited by each job that it forks."""
    settings = Settings()
    configure_logs(settings.log_level, "worker")
    return Fits(settings)


def run(model_id: str, attempt: str) -> None:
    os.nice(5)  # Fits give way to an API on the same cores.
    fits = shared_fits()
    bind_contextvars(model_id=model_id)
    try:
        request = fits.store.models.find(model_id)
        if request is None:
            log.warning("fit not in the store: it was deleted, or the API has another MRGL_STORE_URL")
        elif not fits.store.models.outcome(model_id):
            _Attempt(fits, request, attempt).run()
    except StoreUnavailable as error:
        log.warning("fit put off", code=error.code)
        fits.hand_back(model_id, attempt)


class _Attempt:
    def __init__(self, fits: Fits, request: FitRequest, name: str) -> None:
        self._fits = fits
        self._request = request
        self._name = name
        self._started_at = now()
        self._progress = ("starting", 0.0)
        self._ending = Lock()  # Whichever of the fit and its watchdog takes this has the last word.

    def run(self) -> None:
        model_id = self._request.id
        with suppress(RedisError):  # A lease only spares a second run, so a fit can do without.
            if not self._fits.queue.acquire(model_id, self._lease()):
                return
        Thread(target=self._watch, args=(os.getppid(),), daemon=True).start()
        try:
            self._fits.store.models.add_attempt(model_id, self._name)
            log.info("fit started")
            outcome = self._outcome()
        finally:
            self._ending.acquire()
        self._fits.finish(model_id, outcome)

    def _outcome(self) -> Outcome:
        try:
            result = self._fits.store.models.add_result(self._request.id, self._fit().to_json())
            return Outcome(status="succeeded", started_at=self._started_at, result=result)
        except StoreFull as error:
            return self._failed(error.code, str(error))
        except StoreUnavailable:
            raise
        except MrglError as error:
            return self._failed(error.code, str(error))
        except MemoryError:
            return self._out_of_memory()
        except OSError as error:
            raise disk_error(error) from error
        except Exception as error:
            log.error("fit crashed", error=error)
            return self._failed("internal_error", f"The fit met a bug ({type(error).__name__}: {error}).")

    def _fit(self) -> mrgl.Model:
        def progress(stage: str, fraction: float) -> None:
            self._progress = (stage, fraction)

        spec = self._request.spec
        as_text = spec.columns_read_as_text()
        with open_dataset(self._fits.store, self._request.dataset_id or "", bool(as_text)) as stored:
            return with_reading(mrgl.fit(stored.open(as_text), spec, progress), stored.reading)

    def _watch(self, parent: int) -> None:
        """Renew the lease, and end the process as soon as the fit should not go on."""
        model_id, settings = self._request.id, self._fits.settings
        seconds = self._request.time_limit or settings.fit_seconds
        deadline = time.monotonic() + seconds
        while True:
            with suppress(RedisError), self._ending:
                self._fits.queue.renew(model_id, self._lease())
            time.sleep(max(0, min(_WATCH_SECONDS, deadline - time.monotonic())))
            with suppress(StoreUnavailable):
                if os.getppid() != parent or not self._fits.store.models.is_unfinished(model_id):
                    self._stop(None)
            if time.monotonic() >= deadline:
                remedy = "Raise time_limit, or use fewer features or rows."
                self._stop(self._failed("time_limit", f"The fit took more than {seconds:g} s. {remedy}"))
            if _private_memory() > settings.fit_memory:
                self._stop(self._out_of_memory())

    def _stop(self, outcome: Outcome | None) -> None:
        self._ending.acquire()
        try:
            if outcome:
                self._fits.finish(self._request.id, outcome)
            else:
                self._fits.queue.release(self._request.id)
        finally:
            os._exit(STOPPED_ITSELF)

    def _lease(self) -> Lease:
        stage, fraction = self._progress
        return Lease(started_at=self._started_at, stage=stage, fraction=fraction)

    def _out_of_memory(self) -> Outcome:
        budget = f"{self._fits.settings.fit_memory / 1e6:,.0f} MB (MRGL_FIT_MEMORY)"
        message = f"The fit ran out of memory; a worker may use {budget}. Use fewer features or rows."
        return self._failed("out_of_memory", message)

    def _failed(self, code: str, message: str) -> Outcome:
        return Outcome(
            status="failed", started_at=self._started_at, error=Failure(code=code, message=message)
        )


def _private_memory() -> int:
    """Resident bytes, less those of mapped files, which the system can drop."""
    memory = psutil.Process().memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))
