"""/v1/models: submitting, following, cancelling and deleting fits."""

import asyncio

from fastapi import APIRouter, Request, Response
from structlog.contextvars import bind_contextvars

from app.api import tasks
from app.api.bodies import json_body, read_json
from app.api.parameters import (
    Cursor,
    IdempotencyKey,
    ModelReference,
    PageSize,
    Prefer,
    idempotency,
    seconds_to_wait,
)
from app.api.problems import documented
from app.api.replies import json_reply, tagged_reply
from app.api.schemas import ModelPage, ModelReply, NewModel, Status
from app.api.services import Services, services_of
from app.api.status import model_page, model_reply
from app.fits.inputs import check_spec
from app.store.records import FitRequest
from app.store.resources import Idempotency
from mrgl.errors import InvalidSpec

router = APIRouter(prefix="/v1/models", tags=["models"])

_SMALL_DATASET_CELLS = 200_000


@router.post(
    "",
    status_code=202,
    response_model=ModelReply,
    responses=documented(404, 413, 429, 507),
    openapi_extra=json_body(NewModel),
)
async def create_model(
    request: Request, prefer: Prefer = "", idempotency_key: IdempotencyKey = None
) -> Response:
    """Check a spec against its dataset, and queue the fit."""
    services, asked = services_of(request), await read_json(request, NewModel, InvalidSpec)
    key = await idempotency(idempotency_key, asked.model_dump_json(exclude_defaults=True))
    accepted = await services.read(services.store.models.replayed, key) or await _submit(services, asked, key)
    bind_contextvars(model_id=accepted.id)
    reply = await model_reply(services, accepted.id, seconds_to_wait(prefer))
    return json_reply(reply, 202, location=f"/v1/models/{accepted.id}")


@router.get("", response_model=ModelPage)
def list_models(
    request: Request, status: Status | None = None, cursor: Cursor = "", limit: PageSize = 50
) -> Response:
    """Newest first. With `status`, a page may be short and yet not the last."""
    return json_reply(model_page(services_of(request), status, cursor, limit))


@router.get("/{id}", response_model=ModelReply, responses={304: {}} | documented(404))
async def get_model(request: Request, id: ModelReference, prefer: Prefer = "") -> Response:
    """The fit's status and progress and, once it has succeeded, its summary."""
    services = services_of(request)
    return tagged_reply(
        request, await model_reply(services, await services.model_id(id), seconds_to_wait(prefer))
    )


@router.post("/{id}/cancel", response_model=ModelReply, responses=documented(404, 409, 507))
async def cancel_model(request: Request, id: ModelReference) -> Response:
    """Stop a queued or running fit."""
    services = services_of(request)
    model_id = await services.model_id(id)
    await asyncio.to_thread(services.fits.cancel, model_id)
    return json_reply(await model_reply(services, model_id))


@router.delete("/{id}", status_code=204, responses=documented(404, 409))
async def delete_model(request: Request, id: ModelReference) -> None:
    """Stop the fit if it is unfinished, and remove the model. One that has an alias cannot be deleted."""
    services = services_of(request)
    model_id = await services.model_id(id)
    await asyncio.to_thread(services.fits.delete, model_id)
    services.loaded.forget(model_id)


async def _submit(services: Services, asked: NewModel, key: Idempotency | None) -> FitRequest:
    dataset = await services.read(services.store.datasets.get, asked.dataset_id)
    # A small check does not wait behind uploads in the pool.
    if dataset.rows * dataset.column_count <= _SMALL_DATASET_CELLS:
        spec, memory = await asyncio.to_thread(check_spec, services.store, dataset, asked.for_library())
    else:
        spec, memory = await services.pool.run(tasks.check_spec, dataset, asked.for_library())
    await asyncio.to_thread(services.fits.admit, memory, asked.time_limit)
    return await asyncio.to_thread(services.fits.submit, spec, dataset.id, asked.name, asked.time_limit, key)
