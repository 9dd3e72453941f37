"""Replies that are already encoded. FastAPI's own encoder is too slow for large ones."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from app.store import Store

T = TypeVar("T")

JSON = "application/json"

_CHUNK_BYTES = 2**20
_SCAN_SECONDS = 2.0


def json_reply(content: BaseModel | bytes, status: int = 200, location: str | None = None) -> Response:
    body = content if isinstance(content, bytes) else content.model_dump_json()
    return Response(body, status, {"Location": location} if location else None, JSON)


def tagged_reply(request: Request, body: bytes) -> Response:
    """JSON with an ETag, or 304 if the caller has it already."""
    tag = f'"{hashlib.sha256(body).hexdigest()[:32]}"'
    headers = {"ETag": tag, "Cache-Control": "private, no-cache"}
    known = request.headers.get("if-none-match", "")
    if tag in known or known == "*":
        return Response(status_code=304, headers=headers)
    return Response(body, headers=headers, media_type=JSON)


def file_reply(path: Path, media_type: str = JSON) -> Response:
    """Stream a scratch file. It is opened now, so its folder may go before the reply is sent."""
    file = path.open("rb")

    async def chunks() -> AsyncIterator[bytes]:
        with file:
            while chunk := await asyncio.to_thread(file.read, _CHUNK_BYTES):
                yield chunk

    return StreamingResponse(
        chunks(), headers={"Content-Length": str(path.stat().st_size)}, media_type=media_type
    )


def page(
    store: Store,
    ids: Callable[[str, int], list[str]],
    find: Callable[[str], T | None],
    cursor: str,
    size: int,
) -> tuple[list[T], str | None]:
    """The next `size` items that `find` keeps, and the cursor after them, which is None at the end.

    A filter that keeps few items returns a short page rather than scan a large store in one request.
    """
    items: list[T] = []
    deadline, batch = time.monotonic() + _SCAN_SECONDS, size + 1
    with ThreadPoolExecutor(16) as threads:
        while True:
            names = ids(cursor, batch)
            found = map(find, names) if store.blobs.is_local else threads.map(find, names)
            for name, item in zip(names, found, strict=True):
                if item is not None:
                    if len(items) == size:
                        threads.shutdown(cancel_futures=True)
                        return items, cursor
                    items.append(item)
                cursor = name
            if len(names) < batch:
                return items, None
            if time.monotonic() > deadline:
                return items, cursor
            batch = min(4 * batch, 1000)
