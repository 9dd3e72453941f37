"""Each change in the state of a fit. The store decides; Redis is told if it is there."""

from contextlib import suppress

from redis import RedisError

from app.errors import FitFinished, FitTooLarge, InUse, InvalidRequest, QueueFull
from app.fits.queue import FitQueue
from app.logs import log
from app.settings import Settings
from app.store import Store
from app.store.records import Failure, FitRequest, Outcome
from app.store.resources import Idempotency
from mrgl.spec import Spec


class Fits:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.queue = FitQueue(settings)

    def admit(self, memory_bytes: int, time_limit: float | None) -> None:
        """Refuse a fit that is past a limit."""
        limits = self.settings
        if time_limit and time_limit > limits.fit_seconds:
            raise InvalidRequest(f"time_limit may be at most {limits.fit_seconds:g} s (MRGL_FIT_SECONDS).")
        if memory_bytes > limits.fit_memory:
            raise FitTooLarge(
                f"This fit needs about {memory_bytes / 1e6:,.0f} MB, and a worker may use "
                f"{limits.fit_memory / 1e6:,.0f} MB (MRGL_FIT_MEMORY). Use fewer features or rows."
            )
        if len(self.store.models.pending()) >= limits.max_queued_fits:
            raise QueueFull(
                f"{limits.max_queued_fits:,} fits are unfinished, which is the limit "
                "(MRGL_MAX_QUEUED_FITS). Try again when some have ended."
            )

    def submit(
        self, spec: Spec, dataset_id: str, name: str | None, time_limit: float | None, key: Idempotency | None
    ) -> FitRequest:
        id, claim = self.store.models.reserve(key)
        ours = FitRequest(
            id=id, claim=claim, spec=spec, dataset_id=dataset_id, name=name, time_limit=time_limit
        )
        request = self.store.models.add(ours)
        if request.created_at == ours.created_at:  # Otherwise a twin with the same key has queued it.
            log.info("fit accepted", model_id=id, dataset_id=dataset_id)
            with suppress(RedisError):
                self.queue.enqueue(id)
        return request

    def finish(self, model_id: str, outcome: Outcome) -> Outcome:
        """Race to end the fit, and return the outcome that won."""
        if outcome.started_at is None:  # It is ended from outside, so a job may yet write a file or two.
            self.store.models.mark_loose(model_id)
        winner = self.store.models.decide(model_id, outcome)
        won = winner == outcome
        with suppress(RedisError):
            self.queue.release(model_id, winner.status if won else None)
        if won:
            log.info(f"fit {winner.status}", model_id=model_id, code=winner.error and winner.error.code)
        if won and not self.store.models.exists(model_id):  # It was deleted meanwhile.
            self.store.models.erase(model_id)
        else:
            self.store.models.tidy(model_id)
        return winner

    def cancel(self, model_id: str) -> None:
        self.store.models.get(model_id)
        with suppress(RedisError):
            self.queue.withdraw(model_id)
        outcome = self.store.models.outcome(model_id) or self.finish(model_id, Outcome(status="cancelled"))
        if outcome.status != "cancelled":
            raise FitFinished(f"The fit has already {outcome.status}, so there is nothing to cancel.")

    def delete(self, model_id: str) -> None:
        """A worker that is running the fit sees that its request has gone, and stops."""
        request = self.store.models.get(model_id)
        self.store.models.delete(request, veto=lambda: self.store.aliases.require_none_for(model_id))
        with suppress(RedisError):
            self.queue.withdraw(model_id)
            self.queue.release(model_id)

    def delete_dataset(self, dataset_id: str) -> None:
        dataset, models = self.store.datasets.get(dataset_id), self.store.models
        for request in filter(None, map(models.find, models.pending())):
            if request.dataset_id == dataset_id and not models.outcome(request.id):
                raise InUse(f"Model {request.id} is being fitted to this dataset. Wait for it, or cancel it.")
        self.store.datasets.delete(dataset)

    def retry(self, model_id: str, failure: Failure) -> None:
        """Queue a fit whose worker was lost, or end it with `failure` if it has had all its attempts."""
        if not self.store.models.is_unfinished(model_id):
            return
        if self.store.models.attempts(model_id) >= self.settings.fit_attempts:
            self.finish(model_id, Outcome(status="failed", error=failure))
            return
        log.warning("fit queued again", model_id=model_id)
        self.queue.requeue(model_id)

    def hand_back(self, model_id: str, attempt: str) -> None:
        """Give up a fit through no fault of its own, at no cost in attempts. The reconciler will queue it."""
        self.store.models.refund_attempt(model_id, attempt)
        with suppress(RedisError):
            self.queue.release(model_id)
