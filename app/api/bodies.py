"""Request bodies: tables, which stream to scratch files, and small JSON documents."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from fastapi import Request
from pydantic import BaseModel, ValidationError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from app.api.problems import describe
from app.errors import BodyTooLarge, InvalidRequest
from mrgl.errors import MrglError

M = TypeVar("M", bound=BaseModel)

_WRITE_BYTES = 2**20
_FORM_OVERHEAD = 2**16


@dataclass(frozen=True, slots=True)
class Limit:
    bytes: int
    source: str
    """Where the limit comes from, for the message."""

    def check(self, size: int, allowance: int = 0) -> None:
        if size > self.bytes + allowance:
            raise BodyTooLarge(f"The body is larger than the limit of {self.bytes:,} bytes ({self.source}).")


_JSON_LIMIT = Limit(8 * 2**20, "for a JSON document")


class Body:
    """The file in a request: the body itself, or the one part of a multipart form. It can be read once."""

    def __init__(self, request: Request, limit: Limit) -> None:
        self._request = request
        self._limit = limit
        self._form: _Form | None = None
        self._unread = bytearray()
        content_type = request.headers.get("content-type", "")
        if content_type.lower().startswith("multipart/form-data"):
            self._form = _Form(parse_options_header(content_type)[1].get(b"boundary", b""))
        self._chunks = self._receive()

    @property
    def filename(self) -> str | None:
        return self._form.filename if self._form else None

    async def if_within(self, size: int) -> bytes | None:
        """The whole file, unless it is longer than `size`. In that case `save` still gets all of it."""
        async for chunk in self._chunks:
            self._unread += chunk
            if len(self._unread) > size:
                return None
        return bytes(self._unread)

    async def read(self) -> bytes:
        return await self.if_within(self._limit.bytes) or b""

    async def save(self, path: Path) -> Path:
        with path.open("wb") as file:
            while await self.if_within(_WRITE_BYTES) is None:
                await asyncio.to_thread(file.write, self._unread)
                self._unread = bytearray()
            file.write(self._unread)
        return path

    async def _receive(self) -> AsyncIterator[bytes]:
        allowance = _FORM_OVERHEAD if self._form else 0
        self._limit.check(int(self._request.headers.get("content-length", 0)), allowance)
        received = kept = 0
        async for chunk in self._request.stream():
            content = self._form.content_of(chunk) if self._form else chunk
            received, kept = received + len(chunk), kept + len(content)
            self._limit.check(max(kept, received - allowance))
            yield content
        if self._form and not self._form.ended:
            raise InvalidRequest("The multipart form is cut short. With curl, use -F file=@table.csv.")


class _Form:
    """Takes the file out of a multipart form as it arrives. Starlette's parser would copy it twice."""

    def __init__(self, boundary: bytes) -> None:
        if not 0 < len(boundary) <= 200:
            raise InvalidRequest(
                "The multipart Content-Type needs a boundary. With curl, let -F set the header."
            )
        self.filename: str | None = None
        self.ended = False
        self._parts = 0
        self._header = b""
        self._content: list[bytes] = []
        self._parser = MultipartParser(
            boundary,
            {
                "on_part_begin": self._begin_part,
                "on_header_value": self._add_to_header,
                "on_header_end": self._end_header,
                "on_part_data": lambda data, start, end: self._content.append(data[start:end]),
                "on_end": lambda: setattr(self, "ended", True),
            },
        )

    def content_of(self, chunk: bytes) -> bytes:
        self._content.clear()
        try:
            self._parser.write(chunk)
        except FormParserError:
            raise InvalidRequest(
                "The multipart form is malformed. With curl, use -F file=@table.csv."
            ) from None
        return b"".join(self._content)

    def _begin_part(self) -> None:
        self._parts += 1
        if self._parts > 1:
            raise InvalidRequest("The form has more than one part. Send one file, with options in the query.")

    def _add_to_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _end_header(self) -> None:
        if filename := parse_options_header(self._header)[1].get(b"filename"):
            self.filename = filename.decode(errors="replace")[:200]
        self._header = b""


async def read_json(request: Request, shape: type[M], refusal: type[MrglError] = InvalidRequest) -> M:
    """Read the body as JSON whatever its Content-Type, since `curl -d` calls everything a form."""
    content = await Body(request, _JSON_LIMIT).read()
    try:
        return shape.model_validate_json(content.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        schema = shape.model_json_schema()
        fields = [name for part in (schema, *schema.get("$defs", {}).values()) for name in part["properties"]]
        raise refusal(describe(error.errors(), fields)) from None


def json_body(shape: type[BaseModel]) -> dict[str, Any]:
    """The OpenAPI entry for a body that `read_json` reads. Nested models must appear in some reply too."""
    schema = shape.model_json_schema(ref_template="#/components/schemas/{model}")
    schema.pop("$defs", None)
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def table_body(csv_example: str, json_example: object) -> dict[str, Any]:
    """The OpenAPI entry for a body that holds a table."""
    file = {"type": "string", "format": "binary"}
    form = {"type": "object", "properties": {"file": file}, "required": ["file"]}
    content = {
        "application/json": {"schema": {"type": ["object", "array"]}, "example": json_example},
        "text/csv": {"schema": {"type": "string"}, "example": csv_example},
        "multipart/form-data": {"schema": form},
        "application/octet-stream": {"schema": file},
    }
    return {"requestBody": {"required": True, "content": content}}
