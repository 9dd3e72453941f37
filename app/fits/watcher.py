"""Listens to the workers, so that an API process hears of progress and of a fit's end without asking."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from redis import RedisError
from redis.asyncio import Redis

from app.fits.queue import EVENTS, Event, Lease, redis_url
from app.logs import log
from app.settings import Settings

_FRESH_SECONDS = 1.0
_ORDER_SECONDS = 0.25


class Watcher:
    """Events can be missed, so nothing depends on them but speed."""

    def __init__(self, settings: Settings) -> None:
        self._url = redis_url(settings)
        self._leases: dict[str, tuple[float, Lease]] = {}
        self._waiters: dict[str, set[asyncio.Event]] = {}
        self._order: tuple[float, dict[str, int]] = (0.0, {})

    def fresh_lease(self, model_id: str) -> Lease | None:
        heard, lease = self._leases.get(model_id, (0.0, None))
        return lease if time.monotonic() - heard < _FRESH_SECONDS else None

    def fresh_position(self, model_id: str) -> int | None:
        seen, positions = self._order
        return positions.get(model_id) if time.monotonic() - seen < _ORDER_SECONDS else None

    def note_positions(self, positions: dict[str, int]) -> None:
        """Keep the queue's order for a moment, or a thousand callers would each fetch a thousand ids."""
        self._order = (time.monotonic(), positions)

    @contextmanager
    def watching(self, model_id: str) -> Iterator[asyncio.Event]:
        """An event that is set when the fit stops running."""
        stopped = asyncio.Event()
        waiters = self._waiters.setdefault(model_id, set())
        waiters.add(stopped)
        try:
            yield stopped
        finally:
            waiters.remove(stopped)
            if not waiters:
                del self._waiters[model_id]

    async def run(self) -> None:
        while True:
            try:
                await self._listen()
            except RedisError:
                await asyncio.sleep(0.2)
            except Exception as error:
                log.error("watching failed", error=error)
                await asyncio.sleep(5)

    async def _listen(self) -> None:
        redis = Redis.from_url(self._url, socket_connect_timeout=1)
        async with redis, redis.pubsub(ignore_subscribe_messages=True) as channel:
            await channel.subscribe(EVENTS)
            async for message in channel.listen():
                self._hear(Event.model_validate_json(message["data"]))

    def _hear(self, event: Event) -> None:
        if not event.lease or event.model_id not in self._leases:
            self.note_positions({})  # A fit has started or ended, so the queue has moved.
        if event.lease:
            self._leases[event.model_id] = (time.monotonic(), event.lease)
            return
        self._leases = {id: kept for id, kept in self._leases.items() if self.fresh_lease(id)}
        self._leases.pop(event.model_id, None)
        for waiter in self._waiters.get(event.model_id, ()):
            waiter.set()
