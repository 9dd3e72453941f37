"""Using a fitted model on a table: predict and evaluate."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import orjson
from fastapi import APIRouter, Request, Response

from app.api import batch, tasks
from app.api.bodies import Body, Limit, table_body
from app.api.parameters import MODEL_REFERENCE, ModelReference, query_parameters, read_query
from app.api.problems import documented
from app.api.replies import file_reply, json_reply
from app.api.schemas import EvaluationReply, PredictionReply, PredictQuery
from app.api.services import Services, services_of
from app.errors import InvalidRequest
from app.tables import ReadOptions, is_packed

router = APIRouter(prefix="/v1/models", tags=["predictions"], responses=documented(404, 409, 413, 507))

_INLINE_BYTES = 2**14
# Described by hand, because FastAPI's check of even one parameter adds a tenth to a one-row prediction.
_MODEL = {
    "name": "id",
    "in": "path",
    "required": True,
    "description": MODEL_REFERENCE,
    "schema": {"type": "string"},
}


@router.post(
    "/{id}/predict",
    response_model=PredictionReply,
    responses={200: {"content": {"text/csv": {}}}},
    openapi_extra=table_body("area\n70\n", {"rows": [{"area": 70}]}) | query_parameters(PredictQuery, _MODEL),
)
async def predict(request: Request) -> Response:
    """The body is any table that an upload accepts, `{"rows": [...]}` or `{"dataset_id": "..."}`.

    With `Accept: text/csv` the reply is streamed as CSV, which suits a dataset of any size.
    """
    services, query = services_of(request), read_query(request, PredictQuery)
    loaded, body = await services.model(request.path_params["id"]), _body(services, request)
    small = await body.if_within(_INLINE_BYTES)
    if batch.is_wanted(request):
        return await batch.csv_reply(services, loaded.id, partial(_source, body, small), query)
    if query.ids:
        raise InvalidRequest("`ids` are carried only into CSV. Send the header 'Accept: text/csv'.")
    if small is not None and not is_packed(small) and _dataset_id(small) is None:
        return json_reply(tasks.predict(services.store, loaded, small, query, services.predict_limits))
    with services.store.scratch.folder() as folder:
        source = await _source(body, small, folder)
        await services.pool.run(
            tasks.predict_to_file, loaded.id, source, query, services.predict_limits, folder / "reply"
        )
        return file_reply(folder / "reply")


@router.post(
    "/{id}/evaluate",
    response_model=EvaluationReply,
    openapi_extra=table_body("area,price\n70,240\n", {"rows": [{"area": 70, "price": 240}]})
    | query_parameters(ReadOptions),
)
async def evaluate(request: Request, id: ModelReference) -> Response:
    """The model's loss and metrics on a table that holds the target. The body is as for predict."""
    services, query = services_of(request), read_query(request, ReadOptions)
    loaded, body = await services.model(id), _body(services, request)
    with services.store.scratch.folder() as folder:
        source = await _source(body, await body.if_within(_INLINE_BYTES), folder)
        return json_reply(
            await services.pool.run(tasks.evaluate, loaded.id, source, query, services.predict_limits)
        )


def _body(services: Services, request: Request) -> Body:
    return Body(request, Limit(services.settings.max_predict_bytes, "MRGL_MAX_PREDICT_BYTES"))


async def _source(body: Body, small: bytes | None, folder: Path) -> tasks.Source:
    if small is None:
        return await body.save(folder / "body")
    return small if (dataset_id := _dataset_id(small)) is None else dataset_id


def _dataset_id(content: bytes) -> str | None:
    if b'"dataset_id"' in content:
        with suppress(orjson.JSONDecodeError):
            match orjson.loads(content.removeprefix(b"\xef\xbb\xbf")):
                case {"dataset_id": str(dataset_id), **others} if not others:
                    return dataset_id
    return None
