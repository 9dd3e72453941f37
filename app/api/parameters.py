"""Query parameters and headers that several routes take."""

import asyncio
import hashlib
import io
import pathlib
import re
from functools import cache
from typing import Annotated, Any, TypeVar, get_origin

from fastapi import Header, Path, Query, Request
from pydantic import BaseModel, ValidationError

from app.api.problems import describe
from app.errors import InvalidRequest
from app.store.resources import Idempotency

M = TypeVar("M", bound=BaseModel)

LONGEST_WAIT = 60
MODEL_REFERENCE = "A model's id, or an alias."

ModelReference = Annotated[str, Path(description=MODEL_REFERENCE)]
Cursor = Annotated[str, Query(description="The `next_cursor` of the page before.")]
PageSize = Annotated[int, Query(ge=1, le=1000, description="The most items in a page.")]
IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1, max_length=255, description="A repeat with the same key gets the first one's resource."
    ),
]
Prefer = Annotated[
    str, Header(description=f"`wait=N` holds the reply until the fit ends, for up to {LONGEST_WAIT} s.")
]


def seconds_to_wait(prefer: str) -> float:
    wait = re.search(r'\bwait\s*=\s*"?([0-9]+(\.[0-9]+)?)', prefer, re.IGNORECASE)
    return min(float(wait[1]), LONGEST_WAIT) if wait else 0


async def idempotency(key: str | None, options: str, file: pathlib.Path | None = None) -> Idempotency | None:
    """The key with a hash of what is asked. A form's file is hashed alone, since its boundary varies."""

    def fingerprint() -> str:
        with file.open("rb") if file else io.BytesIO() as content:
            return hashlib.file_digest(content, lambda: hashlib.sha256(options.encode() + b"\0")).hexdigest()

    return Idempotency(key, await asyncio.to_thread(fingerprint)) if key else None


def read_query(request: Request, shape: type[M]) -> M:
    """Validate the query in one call. FastAPI's way costs 10 µs for each parameter, even an absent one."""
    if not request.scope["query_string"]:
        return _defaults(shape)  # type: ignore[return-value]
    query, lists = request.query_params, _list_fields(shape)
    try:
        return shape.model_validate(
            {name: query.getlist(name) if name in lists else query[name] for name in query}
        )
    except ValidationError as error:
        raise InvalidRequest(f"In the query: {describe(error.errors(), shape.model_fields)}") from None


def query_parameters(shape: type[BaseModel], *others: dict[str, Any]) -> dict[str, Any]:
    """The OpenAPI entry for a query that `read_query` reads."""
    parameters = [
        {"name": name, "in": "query", "description": schema.pop("description", ""), "schema": schema}
        for name, schema in shape.model_json_schema()["properties"].items()
    ]
    return {"parameters": [*others, *parameters]}


@cache
def _defaults(shape: type[BaseModel]) -> BaseModel:
    return shape()


@cache
def _list_fields(shape: type[BaseModel]) -> set[str]:
    return {name for name, field in shape.model_fields.items() if get_origin(field.annotation) is list}
