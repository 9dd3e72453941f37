"""What a fitted model looks like: its components and its path."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from starlette.convertors import PathConvertor, register_url_convertor

from app.api.parameters import ModelReference, PageSize
from app.api.problems import documented
from app.api.replies import tagged_reply
from app.api.schemas import ComponentPage
from app.api.services import services_of
from mrgl import results


class _AnyText(PathConvertor):
    regex = r"[\s\S]+"  # A column's name may hold a line break as well as a slash.


register_url_convertor("text", _AnyText())

router = APIRouter(prefix="/v1/models", tags=["components"], responses={304: {}} | documented(404, 409))


@router.get("/{id}/components", response_model=ComponentPage)
async def list_components(
    request: Request,
    id: ModelReference,
    all: Annotated[bool, Query(description="Page through the unselected terms too.")] = False,
    cursor: Annotated[int, Query(ge=0, le=10**9, description="The `next_cursor` of the page before.")] = 0,
    limit: PageSize = 1000,
) -> Response:
    """The selected terms, by importance."""
    loaded = await services_of(request).model(id)
    model = loaded.model
    count = len(model.term_names if all else model.summary.selected)
    stop = min(cursor + limit, count)
    reply = ComponentPage(
        model_id=loaded.id,
        intercept=model.intercept,
        components=await asyncio.to_thread(model.components, cursor, stop),
        next_cursor=str(stop) if stop < count else None,
    )
    return tagged_reply(request, reply.model_dump_json().encode())


@router.get("/{id}/components/{name:text}", response_model=results.ComponentDetail)
async def get_component(
    request: Request,
    id: ModelReference,
    name: Annotated[str, Path(description="A column's or a group's name.")],
    alpha: Annotated[
        float | None, Query(ge=0, le=20, description="Add the Sobolev norms of this order.")
    ] = None,
) -> Response:
    """One term, selected or not, with its curve."""
    loaded = await services_of(request).model(id)
    component = await asyncio.to_thread(loaded.model.component, name, alpha)
    return tagged_reply(request, component.model_dump_json().encode())


@router.get("/{id}/path", response_model=results.Path)
async def get_path(request: Request, id: ModelReference) -> Response:
    """The thresholds that were tried, with the terms selected and the loss at each."""
    loaded = await services_of(request).model(id)
    return tagged_reply(request, loaded.model.path.model_dump_json().encode())
