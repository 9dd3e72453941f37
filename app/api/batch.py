"""Predictions as a stream of CSV.

A pool process appends each batch to a scratch file, and the API sends the file as it grows. So memory is
bounded, and a slow reader does not hold up the pool.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import BinaryIO

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from app.api.prediction_csv import CsvWriter
from app.api.schemas import PredictQuery
from app.api.services import Services
from app.api.tasks import Source
from app.fits.inputs import open_dataset
from app.fits.loaded import LoadedModels
from app.tables import Batch, Limits
from mrgl import Model
from mrgl.results import Notice

_BATCH_CELLS, _MOST_BATCH_ROWS = 2**22, 2**16
_CHUNK_BYTES = 2**20
_POLL_SECONDS = 0.01


def is_wanted(request: Request) -> bool:
    """Whether Accept ranks CSV above JSON. Of equals, the first named wins."""
    accept = request.headers.get("accept", "").lower()
    if "text/csv" not in accept:
        return False
    named = re.findall(r"(text/csv|application/json)(?:[^,]*;\s*q=([01](?:\.[0-9]*)?))?", accept)
    best, quality = max(named, key=lambda choice: float(choice[1] or 1))
    return best == "text/csv" and float(quality or 1) > 0


async def csv_reply(
    services: Services, model_id: str, receive: Callable[[Path], Awaitable[Source]], query: PredictQuery
) -> Response:
    """`receive` puts the request's table in a folder. Nothing is sent until every row has been checked."""
    async with AsyncExitStack() as cleanup:
        folder = cleanup.enter_context(services.store.scratch.folder())
        source, path = await receive(folder), folder / "reply"
        file = cleanup.enter_context(path.open("x+b", buffering=0))
        writing = asyncio.create_task(
            services.pool.run(_write, model_id, source, query, services.predict_limits, path)
        )
        cleanup.push_async_callback(_stop, writing)
        first = await _next_chunk(file, writing)

        async def chunks() -> AsyncIterator[bytes]:
            yield first
            while chunk := await _next_chunk(file, writing):
                yield chunk

        return _Stream(chunks(), model_id, cleanup.pop_all())


class _Stream(StreamingResponse):
    def __init__(self, chunks: AsyncIterator[bytes], model_id: str, cleanup: AsyncExitStack) -> None:
        super().__init__(chunks, headers={"X-Model-Id": model_id}, media_type="text/csv")
        self._cleanup = cleanup

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._cleanup:  # A background task would be skipped when the caller hangs up.
            await super().__call__(scope, receive, send)


async def _next_chunk(file: BinaryIO, writing: asyncio.Task[None]) -> bytes:
    """Empty at the end. The writer's error is raised, so a reply that is cut short never looks whole."""
    while True:
        if ended := writing.done():
            writing.result()
        if (chunk := await asyncio.to_thread(file.read, _CHUNK_BYTES)) or ended:
            return chunk
        await asyncio.wait([writing], timeout=_POLL_SECONDS)


async def _stop(writing: asyncio.Task[None]) -> None:
    writing.cancel()
    await asyncio.gather(writing, return_exceptions=True)


def _write(
    models: LoadedModels, model_id: str, source: Source, query: PredictQuery, limits: Limits, path: Path
) -> None:
    loaded = models.get(model_id)
    model, reader = loaded.model, loaded.reader
    if not isinstance(source, str):
        batch, notices = reader.read_batch(source, query, limits, query.ids)
        _append(path, model, [batch], query, notices)
        return
    rows = min(max(_BATCH_CELLS // (len(model.inputs) + len(query.ids) + 1), 256), _MOST_BATCH_ROWS)
    with open_dataset(models.store, source) as stored:
        batches = reader.batches(stored, query.ids, rows)
        for batch in reader.batches(stored, rows=rows):
            model.check_rows(batch.table, strict=query.strict, first_row=batch.first_row)
        _append(path, model, batches, query, [])


def _append(
    path: Path, model: Model, batches: Iterable[Batch], query: PredictQuery, notices: list[Notice]
) -> None:
    with path.open("ab") as file:
        writer = CsvWriter(file, query, notices)
        for batch in batches:
            prediction = model.predict(
                batch.table,
                contributions=query.contributions,
                interval=query.interval,
                level=query.level,
                strict=query.strict,
                first_row=batch.first_row,
            )
            writer.write(batch.ids, prediction)
