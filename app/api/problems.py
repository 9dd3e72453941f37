"""Errors become RFC 9457 problem documents, here and nowhere else."""

import json
from collections.abc import Iterable, Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app import errors
from app.store.blobs import disk_error
from app.tables import TableTooLarge
from mrgl.errors import MrglError, UnknownComponent, suggestion

MEDIA_TYPE = "application/problem+json"

# An error has the status of its nearest class here.
_STATUS: dict[type, int] = {
    errors.Unauthorized: 401,
    errors.ForeignCaller: 403,
    errors.NotFound: 404,
    UnknownComponent: 404,
    errors.Conflict: 409,
    errors.BodyTooLarge: 413,
    TableTooLarge: 413,
    MrglError: 422,
    errors.QueueFull: 429,
    errors.Unavailable: 503,
    errors.StoreFull: 507,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "1"}}


class Problem(BaseModel):
    """An error, as RFC 9457 lays it out."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    type: str
    title: str
    status: int
    code: str
    """Stable, for programs."""
    detail: str
    """The cause and the remedy, for people."""


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Problem replies for a route's `responses`."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}


def problem(
    status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **members: Any
) -> Response:
    title = HTTPStatus(status).phrase
    document = {"type": "about:blank", "title": title, "status": status, "code": code, "detail": detail}
    # A detail may quote half a surrogate pair, which orjson refuses.
    body = json.dumps(document | members, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
    return Response(body, status, {**_HEADERS.get(status, {}), **(headers or {})}, MEDIA_TYPE)


def problem_for(error: MrglError) -> Response:
    status = next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS)
    return problem(status, error.code, str(error))


def describe(faults: Sequence[Any], known: Iterable[str] = ()) -> str:
    """Pydantic's findings as sentences that name the field and do not echo its value."""
    sentences = []
    for fault in faults[:5]:
        field = ".".join(str(part)[:100] for part in fault["loc"])
        if fault["type"] == "extra_forbidden":
            sentences.append(f"{field!r} is not known.{suggestion(str(fault['loc'][-1]), known)}")
        else:
            message = fault["msg"].removeprefix("Value error, ").rstrip(".")
            sentences.append(f"{field}: {message}." if field else f"{message[0].upper()}{message[1:]}.")
    return " ".join(sentences)


def add_handlers(app: FastAPI) -> None:
    @app.exception_handler(MrglError)
    async def refused(_request: Request, error: MrglError) -> Response:
        return problem_for(error)

    @app.exception_handler(OSError)
    async def disk_failed(_request: Request, error: OSError) -> Response:
        return problem_for(disk_error(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> Response:
        faults = [fault | {"loc": fault["loc"][1:]} for fault in error.errors()]
        return problem_for(errors.InvalidRequest(describe(faults)))

    @app.exception_handler(ClientDisconnect)
    async def cut_short(_request: Request, _error: ClientDisconnect) -> Response:
        return problem(400, "incomplete_body", "The connection closed before the body ended.")

    @app.exception_handler(HTTPException)
    async def no_route(_request: Request, error: HTTPException) -> Response:
        code = HTTPStatus(error.status_code).name.lower()
        return problem(error.status_code, code, f"{error.detail}. /docs lists the routes.", error.headers)

    @app.exception_handler(Exception)
    async def crashed(_request: Request, _error: Exception) -> Response:
        return problem(500, "internal_error", "The service met a bug. Its log says where.")
