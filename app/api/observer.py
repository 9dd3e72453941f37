"""Gives each request an id, a line in the log and a place in the metrics."""

import re
import secrets
import time

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars, clear_contextvars

from app.logs import log

_CALLERS_ID = re.compile(rb"[\w.:-]{1,100}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"})
_SECONDS = Histogram(
    "mrgl_http_request_seconds",
    "Time taken to answer a request.",
    ("method", "route", "status"),
    buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
)


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request_id = dict(scope["headers"]).get(b"x-request-id", b"")
        if not _CALLERS_ID.fullmatch(request_id):
            request_id = secrets.token_hex(8).encode()
        clear_contextvars()
        bind_contextvars(request_id=request_id.decode())
        status, start = 500, time.perf_counter()

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = ((b"x-request-id", request_id), (b"x-content-type-options", b"nosniff"))
                message["headers"] = [*message.get("headers", ()), *added]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        finally:
            seconds = time.perf_counter() - start
            # The route's pattern stands for the path, which may hold a column's name.
            route = getattr(scope.get("route"), "path_format", "other")
            method = scope["method"] if scope["method"] in _METHODS else "other"
            _SECONDS.labels(method, route, status).observe(seconds)
            log.info("request", method=method, route=route, status=status, ms=round(1000 * seconds, 2))
