"""All that Redis holds: the RQ queue, leases with live progress, workers' heartbeats and a few counts."""

import secrets
import socket
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel
from redis import Redis
from redis.backoff import NoBackoff
from redis.client import Pipeline
from redis.retry import Retry
from rq import Queue
from rq.serializers import JSONSerializer

from app.settings import Settings

QUEUE = "mrgl"
EVENTS = "mrgl:events"
_WORKERS = "mrgl:workers"
_OUTCOMES = "mrgl:outcomes"


class Lease(BaseModel):
    """A running fit's sign of life."""

    started_at: datetime
    stage: str
    fraction: float


class Event(BaseModel):
    """A fit has renewed its lease or, without one, has stopped running."""

    model_id: str
    lease: Lease | None = None


def redis_url(settings: Settings) -> str:
    if settings.redis_url is None:
        raise ValueError("MRGL_REDIS_URL is not set. Start this process with the mrgl command.")
    return settings.redis_url.get_secret_value()


def connect(settings: Settings, timeout: float = 2) -> Redis:
    """One retry replaces a stale connection. Beyond that, callers would rather hear that Redis is down."""
    retry = Retry(NoBackoff(), 1)
    return Redis.from_url(redis_url(settings), socket_connect_timeout=1, socket_timeout=timeout, retry=retry)


class FitQueue:
    """Any call may raise RedisError."""

    def __init__(self, settings: Settings) -> None:
        self._redis: Any = connect(settings)
        self._queue = Queue(QUEUE, connection=self._redis, serializer=JSONSerializer)
        self._lease_ms = round(1000 * settings.lease_seconds)
        # The job enforces its own time limit. RQ's is for a job so stuck that it cannot.
        self._timeout = round(settings.fit_seconds) + 60

    def enqueue(self, model_id: str) -> None:
        with self._redis.pipeline() as batch:
            self._push(batch, model_id)
            batch.execute()

    def requeue(self, model_id: str) -> None:
        """Drop the fit's lease and queue it in its turn, in one step, so that `renew` can undo a mistake."""
        key = self._queue.key
        with self._redis.pipeline() as batch:
            self._push(batch, model_id)
            batch.sort(key, alpha=True, desc=True, store=key)  # The oldest fit has the greatest id.
            _drop_lease(batch, model_id)
            batch.execute()

    def _push(self, batch: Pipeline, model_id: str) -> None:
        attempt = secrets.token_hex(6)
        self._queue.enqueue_call(
            "worker.job.run",
            (model_id, attempt),
            job_id=f"{model_id}-{attempt}",
            timeout=self._timeout,
            result_ttl=0,
            failure_ttl=60,
            pipeline=batch,
        )

    def waiting(self) -> list[str]:
        """The ids of queued models, next first. One that two processes have queued is listed once."""
        return list(dict.fromkeys(job_id.partition("-")[0] for job_id in self._queue.get_job_ids()))

    def withdraw(self, model_id: str) -> None:
        for job_id in self._queue.get_job_ids():
            if job_id.startswith(model_id):
                self._queue.remove(job_id)
                self._redis.delete(self._queue.job_class.key_for(job_id))

    def acquire(self, model_id: str, lease: Lease) -> bool:
        """Take the lease if it is free, and withdraw any other copy of the fit."""
        if not self._redis.set(_lease_key(model_id), lease.model_dump_json(), px=self._lease_ms, nx=True):
            return False
        self.withdraw(model_id)
        return True

    def renew(self, model_id: str, lease: Lease) -> None:
        with self._redis.pipeline(transaction=False) as batch:
            batch.set(_lease_key(model_id), lease.model_dump_json(), px=self._lease_ms, get=True)
            batch.publish(EVENTS, Event(model_id=model_id, lease=lease).model_dump_json())
            previous, _ = batch.execute()
        if previous is None:  # Without its lease, the fit may have been taken for lost and queued again.
            self.withdraw(model_id)

    def release(self, model_id: str, outcome: str | None = None) -> None:
        """Drop the lease, and count the fit's outcome if it has one."""
        with self._redis.pipeline(transaction=False) as batch:
            _drop_lease(batch, model_id)
            if outcome:
                batch.hincrby(_OUTCOMES, outcome)
            batch.execute()

    def leases(self, model_ids: Sequence[str]) -> dict[str, Lease]:
        found = self._redis.mget(map(_lease_key, model_ids)) if model_ids else []
        return {
            id: Lease.model_validate_json(text) for id, text in zip(model_ids, found, strict=True) if text
        }

    def outcome_counts(self) -> dict[str, int]:
        return {name.decode(): int(count) for name, count in self._redis.hgetall(_OUTCOMES).items()}

    def report_worker(self, name: str, alive: bool = True) -> None:
        member, now = f"{socket.gethostname()} {name}", self._now_ms()
        with self._redis.pipeline(transaction=False) as batch:
            batch.zadd(_WORKERS, {member: now + self._lease_ms if alive else 0})
            batch.zremrangebyscore(_WORKERS, 0, now)
            batch.execute()

    def worker_hosts(self) -> list[str]:
        """The host of each worker that has reported within a lease's time. RQ's own count lags by minutes."""
        members = self._redis.zrangebyscore(_WORKERS, self._now_ms(), "+inf")
        return [member.decode().rpartition(" ")[0] for member in members]

    def _now_ms(self) -> int:
        """Redis's clock, since those of the hosts may differ."""
        seconds, microseconds = self._redis.time()
        return int(seconds * 1000 + microseconds // 1000)


def _drop_lease(batch: Pipeline, model_id: str) -> None:
    """The event wakes those who wait for the fit."""
    batch.delete(_lease_key(model_id))
    batch.publish(EVENTS, Event(model_id=model_id).model_dump_json())


def _lease_key(model_id: str) -> str:
    return f"mrgl:lease:{model_id}"
