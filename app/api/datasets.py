"""/v1/datasets"""

import orjson
from fastapi import APIRouter, Request, Response
from structlog.contextvars import bind_contextvars

from app.api import tasks
from app.api.bodies import Body, Limit, table_body
from app.api.parameters import Cursor, IdempotencyKey, PageSize, idempotency, query_parameters, read_query
from app.api.problems import documented
from app.api.replies import json_reply, page, tagged_reply
from app.api.schemas import DatasetBrief, DatasetPage, DatasetReply, UploadQuery
from app.api.services import services_of
from app.store import Store
from app.store.records import Dataset

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

_EXAMPLE = table_body("area,price\n62,210\n85,305\n", {"area": [62, 85], "price": [210, 305]})


@router.post(
    "",
    status_code=201,
    response_model=DatasetReply,
    responses=documented(413, 507),
    openapi_extra=_EXAMPLE | query_parameters(UploadQuery),
)
async def upload_dataset(request: Request, idempotency_key: IdempotencyKey = None) -> Response:
    """Store a table, sent as the body or as a multipart file. Its format is told from its content."""
    services, query = services_of(request), read_query(request, UploadQuery)
    body = Body(request, Limit(services.settings.max_upload_bytes, "MRGL_MAX_UPLOAD_BYTES"))
    with services.store.scratch.folder() as folder:
        source = await body.save(folder / "source")
        key = await idempotency(idempotency_key, query.model_dump_json(exclude_defaults=True), source)
        dataset = await services.read(services.store.datasets.replayed, key) or await services.pool.run(
            tasks.add_dataset, source, query.name or body.filename, query, services.limits, key
        )
    bind_contextvars(dataset_id=dataset.id)
    described = await services.read(_describe, services.store, dataset)
    return json_reply(described, 201, location=f"/v1/datasets/{dataset.id}")


@router.get("", response_model=DatasetPage)
def list_datasets(request: Request, cursor: Cursor = "", limit: PageSize = 50) -> Response:
    """Newest first."""
    store = services_of(request).store
    found, next_cursor = page(store, store.datasets.ids, store.datasets.find, cursor, limit)
    return json_reply(DatasetPage(datasets=list(map(_brief, found)), next_cursor=next_cursor))


@router.get("/{id}", response_model=DatasetReply, responses={304: {}} | documented(404))
def get_dataset(request: Request, id: str) -> Response:
    """How the table was read: its columns, the reader's decisions and the first rows."""
    store = services_of(request).store
    return tagged_reply(request, _describe(store, store.datasets.get(id)))


@router.delete("/{id}", status_code=204, responses=documented(404, 409))
def delete_dataset(request: Request, id: str) -> None:
    """Its models stay. It cannot be deleted while one of them is unfinished."""
    services_of(request).fits.delete_dataset(id)


def _brief(dataset: Dataset) -> DatasetBrief:
    return DatasetBrief.model_validate(dataset, from_attributes=True)


def _describe(store: Store, dataset: Dataset) -> bytes:
    # The two JSON objects are joined as text, since the second may describe 50,000 columns.
    brief = orjson.dumps(_brief(dataset).model_dump(mode="json"))
    return brief[:-1] + b"," + store.datasets.read(dataset, "description.json")[1:]
