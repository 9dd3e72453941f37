"""What datasets and models have in common: a folder each, which exists while one record in it does."""

import hashlib
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from app.errors import InvalidRequest, KeyReused, NotFound, StoreFull
from app.store.blobs import Blobs
from app.store.records import Claim, Resource

R = TypeVar("R", bound=Resource)

ID = re.compile(r"[dm]_[0-9a-f]{26}")


@dataclass(frozen=True, slots=True)
class Idempotency:
    key: str
    fingerprint: str
    """A hash of what was asked for."""


class Resources(Generic[R]):
    noun: ClassVar[str]
    record_name: ClassVar[str]
    record_type: type[R]

    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._root = f"{self.noun}s"

    def is_id(self, text: str) -> bool:
        return text.startswith(self.noun[0]) and ID.fullmatch(text) is not None

    def exists(self, id: str) -> bool:
        return self.is_id(id) and self._blobs.modified(self._key(id, self.record_name)) is not None

    def find(self, id: str) -> R | None:
        if self.is_id(id) and (content := self._blobs.read(key := self._key(id, self.record_name))):
            return self.record_type.decode(content, key)
        return None

    def get(self, id: str) -> R:
        if record := self.find(id):
            return record
        raise self.not_found(id)

    def not_found(self, id: str) -> NotFound:
        return NotFound(f"There is no {self.noun} {id[:100]!r}. GET /v1/{self._root} lists those there are.")

    def ids(self, after: str = "", limit: int | None = None) -> list[str]:
        """Newest first. One that is being made or deleted is listed, but has no record."""
        if after and not self.is_id(after):
            raise InvalidRequest("The cursor is not from this list. Send the last page's next_cursor.")
        return self._blobs.names(self._root, after, limit)

    def replayed(self, idempotency: Idempotency | None) -> R | None:
        """What an earlier request with this key made, if anything."""
        if idempotency and (content := self._blobs.read(f"claims/{self._claim_name(idempotency)}")):
            return self.find(self._claimed_id(content, idempotency))
        return None

    def reserve(self, idempotency: Idempotency | None = None) -> tuple[str, str | None]:
        """An id and the name of its claim. Requests with one key get one id, even when they race."""
        # The clock runs backwards in an id, so that the store's own order is newest first.
        id = f"{self.noun[0]}_{16**14 - time.time_ns() // 1000:014x}{secrets.token_hex(6)}"
        if not idempotency:
            return id, None
        name = self._claim_name(idempotency)
        content = self._blobs.create(
            f"claims/{name}", Claim(id=id, fingerprint=idempotency.fingerprint).encode()
        )
        return self._claimed_id(content, idempotency), name

    def erase(self, id: str) -> None:
        """Remove the files of a resource that does not exist."""
        self._blobs.delete_folder(self._key(id))
        self._blobs.delete(f"loose/{id}")

    def mark_loose(self, id: str) -> None:
        """Have the sweeper look at this folder later, when whoever may be writing to it has stopped."""
        self._blobs.write(f"loose/{id}", b"")

    def sweep(self, lease_seconds: float, sweep_seconds: float) -> None:
        """A folder with no record gets the longer time, since a large upload may still be arriving in it."""
        for id in filter(self.is_id, self._blobs.names("loose")):
            if not self.exists(id):
                if self._is_older(f"loose/{id}", sweep_seconds):
                    self.erase(id)
            elif self._is_older(f"loose/{id}", lease_seconds):
                self.tidy(id)
                self._blobs.delete(f"loose/{id}")

    def tidy(self, id: str) -> None:
        """Remove the files that an existing resource no longer needs."""

    def _is_older(self, key: str, seconds: float) -> bool:
        modified = self._blobs.modified(key)
        return modified is not None and time.time() - modified > seconds

    def _commit(self, record: R) -> R:
        key = self._key(record.id, self.record_name)
        return self.record_type.decode(self._blobs.create(key, record.encode()), key)

    @contextmanager
    def _making(self, record: R) -> Iterator[None]:
        """Mark the folder for the sweeper while it has files but no record."""
        self.mark_loose(record.id)
        try:
            yield
        except StoreFull:
            # Give the space back now, unless a twin with the same claim may be writing here too.
            if not record.claim and not self.exists(record.id):
                self.erase(record.id)
            raise
        self._blobs.delete(f"loose/{record.id}")

    def _withdraw(self, record: R) -> None:
        """End the resource's existence. Its files stay, marked for the sweeper, until `erase`."""
        with suppress(StoreFull):  # Deleting is how a full disk is mended.
            self.mark_loose(record.id)
        self._blobs.delete(self._key(record.id, self.record_name))

    def _forget_claim(self, record: R) -> None:
        if record.claim:
            self._blobs.delete(f"claims/{record.claim}")

    def _key(self, id: str, *names: str) -> str:
        return "/".join((self._root, id, *names))

    def _claim_name(self, idempotency: Idempotency) -> str:
        return hashlib.sha256(f"{self.noun} {idempotency.key}".encode()).hexdigest()

    def _claimed_id(self, content: bytes, idempotency: Idempotency) -> str:
        claim = Claim.decode(content, f"claims/{self._claim_name(idempotency)}")
        if claim.fingerprint != idempotency.fingerprint:
            raise KeyReused("This Idempotency-Key was used for a different request. Send a new key.")
        return claim.id
