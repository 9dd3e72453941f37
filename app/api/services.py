"""What the routes of one API process share."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import replace
from threading import Event, Thread
from typing import ParamSpec, TypeVar

from fastapi import Request
from structlog.contextvars import bind_contextvars

from app.api.pool import Pool
from app.fits.lifecycle import Fits
from app.fits.loaded import LoadedModel, LoadedModels
from app.fits.reconciler import Reconciler
from app.fits.watcher import Watcher
from app.settings import Settings
from app.tables import Limits

P = ParamSpec("P")
T = TypeVar("T")


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.limits = Limits(settings.max_upload_bytes, settings.max_columns, settings.max_rows)
        self.predict_limits = replace(self.limits, max_bytes=settings.max_predict_bytes)
        self.fits = Fits(settings)
        self.store = self.fits.store
        self.loaded = LoadedModels(self.store, settings.cache_bytes)
        self.watcher = Watcher(settings)
        self.pool = Pool(settings)
        self.closing = Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        # These threads wait on the store and on Redis, so their number does not follow the cores.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(32))
        async with self.pool.running():
            Thread(target=Reconciler(self.fits).run, args=(self.closing,), daemon=True).start()
            watching = asyncio.create_task(self.watcher.run())
            yield
            self.closing.set()
            watching.cancel()

    async def read(self, small_read: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Look something up in the store. On a local disk, a thread would cost more than the read."""
        if self.store.blobs.is_local:
            return small_read(*args, **kwargs)
        return await asyncio.to_thread(small_read, *args, **kwargs)

    async def model_id(self, reference: str) -> str:
        """The id of an existing model, from its id or an alias.

        The store is asked every time, which is how each API process sees another's delete or rollback.
        """
        model_id = await self.read(self._existing_id, reference)
        bind_contextvars(model_id=model_id)
        return model_id

    async def model(self, reference: str) -> LoadedModel:
        """A succeeded model. One in any other state raises a Conflict."""
        model_id = await self.model_id(reference)
        return self.loaded.cached(model_id) or await asyncio.to_thread(self.loaded.get, model_id)

    def _existing_id(self, reference: str) -> str:
        model_id = self.store.aliases.resolve(reference)
        if not self.store.models.exists(model_id):
            self.loaded.forget(model_id)
            raise self.store.models.not_found(reference)
        return model_id


def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services
