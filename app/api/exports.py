"""Taking a model away as JSON or SQL, and bringing the JSON back."""

import asyncio
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import ValidationError
from structlog.contextvars import bind_contextvars

import mrgl
from app.api.bodies import Body, Limit
from app.api.parameters import IdempotencyKey, ModelReference, idempotency
from app.api.problems import documented
from app.api.replies import JSON, json_reply
from app.api.schemas import ModelReply
from app.api.services import services_of
from app.api.status import model_reply
from app.fits.loaded import LoadedModels, training_reading
from app.store.records import FitRequest
from app.store.resources import Idempotency

router = APIRouter(prefix="/v1/models", tags=["exports"])

_SQL = "application/sql"
_FILE = {"schema": {"type": "string", "format": "binary"}}


@router.get("/{id}/export", responses={200: {"content": {_SQL: {}}}} | documented(404, 409))
async def export_model(
    request: Request,
    id: ModelReference,
    format: Literal["json", "sql"] = "json",
    table: Annotated[str, Query(min_length=1, max_length=500, description="What the SQL reads.")] = "data",
) -> Response:
    """The model as the file that `mrgl.load` and import take, or as a SELECT that yields `prediction`."""
    services = services_of(request)
    loaded = await services.model(id)
    if format == "sql":
        content, media_type = await services.pool.run(_as_sql, loaded.id, table), f"{_SQL}; charset=utf-8"
    else:
        content = await asyncio.to_thread(services.store.models.model_file, loaded.id, loaded.outcome)
        media_type = JSON
    disposition = f'attachment; filename="{loaded.id}.{format}"'
    return Response(content, headers={"Content-Disposition": disposition}, media_type=media_type)


@router.post(
    "/import",
    status_code=201,
    response_model=ModelReply,
    responses=documented(413, 507),
    openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": _FILE}}},
)
async def import_model(
    request: Request,
    name: Annotated[str | None, Query(max_length=200, description="A label for the model.")] = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Store an exported JSON file, sent as the body or as a multipart file, as a new succeeded model."""
    services = services_of(request)
    body = Body(request, Limit(services.settings.max_upload_bytes, "MRGL_MAX_UPLOAD_BYTES"))
    with services.store.scratch.folder() as folder:
        source = await body.save(folder / "model")
        key = await idempotency(idempotency_key, name or "", source)
        stored = await services.read(services.store.models.replayed, key) or await services.pool.run(
            _add_model, source, name, key
        )
    bind_contextvars(model_id=stored.id)
    return json_reply(await model_reply(services, stored.id), 201, location=f"/v1/models/{stored.id}")


def _as_sql(models: LoadedModels, model_id: str, table: str) -> bytes:
    return mrgl.to_sql(models.get(model_id).model, table).encode()


def _add_model(models: LoadedModels, source: Path, name: str | None, key: Idempotency | None) -> FitRequest:
    model = mrgl.loads(source.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    try:
        training_reading(model)
    except ValidationError:
        raise mrgl.InvalidModel("This is not a valid model file: `extras.reading` is damaged.") from None
    id, claim = models.store.models.reserve(key)
    request = FitRequest(id=id, claim=claim, spec=model.spec, name=name)
    return models.store.models.add_fitted(request, model.to_json())
