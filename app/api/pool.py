"""Processes for work that holds the GIL or may crash: parsing files, large predictions and plots.

`ProcessPoolExecutor` fails every task when one child dies, and cannot stop a task. Here each task has a
child to itself, and one that dies or overruns is replaced.
"""

import asyncio
import os
import pickle
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Concatenate, ParamSpec, TypeVar

from app.api.pool_child import LENGTH, framed
from app.errors import Busy, TaskAborted
from app.fits.loaded import LoadedModels
from app.processes import python_module
from app.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")


class Pool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._children: set[Process] = set()
        self._idle: asyncio.LifoQueue[Process] = asyncio.LifoQueue()  # The last one used has warm caches.
        self._tasks = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            for _ in range(self._settings.pool_size):
                self._idle.put_nowait(await self._start())
            yield
        finally:
            for child in list(self._children):
                await self._end(child)

    async def run(
        self, task: Callable[Concatenate[LoadedModels, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call a module-level function in a child. Its first argument is the child's own cache of models."""
        if self._tasks >= self._settings.pool_size + self._settings.pool_backlog:
            raise Busy(
                "The service is reading as many tables as it can (MRGL_POOL_BACKLOG). Try again shortly."
            )
        self._tasks += 1
        try:
            reply = await self._exchange(framed((task, args, kwargs)))
        finally:
            self._tasks -= 1
        result: T | Exception = pickle.loads(reply)
        if isinstance(result, Exception):
            raise result
        return result

    async def _exchange(self, request: bytes) -> bytes:
        child, reply = await self._idle.get(), None
        try:
            if child.returncode is not None:  # It died while idle, which is no fault of this task.
                child = await self._replace(child)
            assert child.stdin
            assert child.stdout
            async with asyncio.timeout(self._settings.pool_seconds):
                child.stdin.write(request)
                (size,) = LENGTH.unpack(await child.stdout.readexactly(LENGTH.size))
                reply = await child.stdout.readexactly(size)
            return reply
        except TimeoutError:
            limit = f"{self._settings.pool_seconds:g} s (MRGL_POOL_SECONDS)"
            raise TaskAborted(f"Handling this input took more than {limit}. Send a smaller one.") from None
        except asyncio.IncompleteReadError:
            limit = f"{self._settings.pool_memory / 1e6:,.0f} MB of memory (MRGL_POOL_MEMORY)"
            raise TaskAborted(f"This input needs more than {limit}, or is damaged.") from None
        finally:
            try:
                if reply is None:
                    child = await self._replace(child)
            finally:
                self._idle.put_nowait(child)

    async def _replace(self, child: Process) -> Process:
        await self._end(child)
        return await self._start()

    async def _start(self) -> Process:
        command = python_module("app.api.pool_child")
        # Arrow sizes its thread pool by this variable, which is 1 in the API.
        environment = os.environ | {"OMP_NUM_THREADS": str(min(os.cpu_count() or 1, 8))}
        child = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, env=environment)
        self._children.add(child)
        return child

    async def _end(self, child: Process) -> None:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
        self._children.discard(child)
