"""Brings Redis back in line with the store, whatever has died or been wiped."""

from contextlib import suppress
from threading import Event

from redis import RedisError

from app.errors import UnreadableRecord
from app.fits.lifecycle import Fits
from app.logs import log
from app.store.records import Failure


class Reconciler:
    def __init__(self, fits: Fits) -> None:
        self._fits = fits
        self._suspects: set[str] = set()

    def run(self, stop: Event) -> None:
        interval = self._fits.settings.lease_seconds / 5
        while True:
            for step in (self._requeue, self._fits.store.sweep):
                try:
                    step()
                except RedisError:
                    self._suspects.clear()
                except Exception as error:
                    log.error("reconciling failed", error=error)
            if stop.wait(min(interval, 1) if self._suspects else interval):
                return

    def _requeue(self) -> None:
        """A fit is briefly neither queued nor leased as it changes hands, so it must be seen so twice."""
        pending = self._fits.store.models.pending()
        in_hand = {*self._fits.queue.waiting(), *self._fits.queue.leases(pending)} if pending else set()
        adrift = set(pending) - in_hand
        lost, self._suspects = adrift & self._suspects, adrift - self._suspects
        for model_id in sorted(lost, reverse=True):  # Oldest first, as an idle worker takes one at once.
            with suppress(UnreadableRecord):  # One damaged file must not hold up the other fits.
                self._recover(model_id)

    def _recover(self, model_id: str) -> None:
        models, settings = self._fits.store.models, self._fits.settings
        if not models.exists(model_id):
            models.drop_if_abandoned(model_id, settings.sweep_seconds)
        elif models.outcome(model_id):
            models.tidy(model_id)
        else:
            message = f"The fit's worker was lost in all {settings.fit_attempts} attempts. Submit it again."
            self._fits.retry(model_id, Failure(code="worker_lost", message=message))
