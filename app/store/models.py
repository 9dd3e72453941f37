"""Models: a request, the attempts at it, their results, and the one outcome that ends it."""

import math
import secrets
from collections.abc import Callable
from contextlib import suppress

from app.errors import StoreFull, StoreUnavailable
from app.store.records import FitRequest, Outcome
from app.store.resources import Resources


class Models(Resources[FitRequest]):
    noun = "model"
    record_name = "request.json"
    record_type = FitRequest

    def add(self, request: FitRequest) -> FitRequest:
        """Accept a fit. The marker goes first, so that no request exists which the reconciler cannot see."""
        self._blobs.write(f"pending/{request.id}", b"")
        try:
            return self._commit(request)
        except StoreFull:
            if not request.claim:  # A twin with the same claim may need the marker.
                self.drop_if_abandoned(request.id, -math.inf)
            raise

    def add_fitted(self, request: FitRequest, model_file: bytes) -> FitRequest:
        """Store a model that was fitted elsewhere. It has succeeded from the moment that it exists."""
        with self._making(request):
            outcome = Outcome(status="succeeded", result=self.add_result(request.id, model_file))
            self._blobs.create(self._key(request.id, "outcome.json"), outcome.encode())
            return self._commit(request)

    def pending(self) -> list[str]:
        """The ids of all unfinished fits, newest first, and perhaps of a few that have just ended."""
        return list(filter(self.is_id, self._blobs.names("pending")))

    def outcome(self, id: str) -> Outcome | None:
        content = self._blobs.read(key := self._key(id, "outcome.json"))
        return Outcome.decode(content, key) if content else None

    def is_unfinished(self, id: str) -> bool:
        return self.outcome(id) is None and self.exists(id)

    def attempts(self, id: str) -> int:
        return len(self._blobs.names(self._key(id, "attempts")))

    def add_attempt(self, id: str, attempt: str) -> None:
        self._blobs.write(self._key(id, "attempts", attempt), b"")

    def refund_attempt(self, id: str, attempt: str) -> None:
        self._blobs.delete(self._key(id, "attempts", attempt))

    def add_result(self, id: str, model_file: bytes) -> str:
        name = f"{secrets.token_hex(8)}.json"
        self._blobs.write(self._key(id, "results", name), model_file)
        return name

    def model_file(self, id: str, outcome: Outcome) -> bytes:
        if outcome.result and (content := self._blobs.read(self._key(id, "results", outcome.result))):
            return content
        raise self.not_found(id)

    def decide(self, id: str, outcome: Outcome) -> Outcome:
        """Offer an outcome, and return the one that stands: the first that was offered."""
        key = self._key(id, "outcome.json")
        return Outcome.decode(self._blobs.create(key, outcome.encode()), key)

    def tidy(self, id: str) -> None:
        """Remove all that an ended fit no longer needs."""
        if (outcome := self.outcome(id)) is None:
            return
        self._blobs.delete_folder(self._key(id, "attempts"))
        for name in self._blobs.names(self._key(id, "results")):
            if name != outcome.result:
                self._blobs.delete(self._key(id, "results", name))
        self._blobs.delete(f"pending/{id}")

    def drop_if_abandoned(self, id: str, seconds: float) -> None:
        """Remove a pending marker, and its folder, if no request has followed it within `seconds`."""
        if self._is_older(f"pending/{id}", seconds) and not self.exists(id):
            self._blobs.delete_folder(self._key(id))
            self._blobs.delete(f"pending/{id}")

    def delete(self, request: FitRequest, veto: Callable[[], None]) -> None:
        """Delete the model unless `veto` raises. It is asked again once the model is out of sight."""
        veto()
        self._forget_claim(request)
        self._withdraw(request)
        try:
            veto()
        except Exception:
            self._commit(request)
            raise
        self._blobs.delete(f"pending/{request.id}")
        if self.outcome(request.id):
            self.erase(request.id)
        else:
            # A worker may still write here, so the sweeper's marker stays.
            with suppress(StoreUnavailable):
                self._blobs.delete_folder(self._key(request.id))
