"""What a fitted model looks like: its components and its path, as JSON or as plots."""

import asyncio
from importlib.metadata import version
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from starlette.convertors import PathConvertor, register_url_convertor

from app.api.parameters import ModelReference, PageSize
from app.api.problems import documented
from app.api.replies import tagged_reply
from app.api.schemas import ComponentPage
from app.api.services import services_of
from app.fits.loaded import LoadedModels
from mrgl import results


class _AnyText(PathConvertor):
    regex = r"[\s\S]+"  # A column's name may hold a line break as well as a slash.


register_url_convertor("text", _AnyText())

Format = Annotated[Literal["json", "svg", "png"], Query(description="`svg` and `png` give a plot.")]
Width = Annotated[
    int, Query(ge=300, le=1600, description="A plot's width in points. A PNG has 2 pixels for each.")
]

_WIDTH = 640
_RELEASE = version("mrgl")
_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
_REPLIES: dict[int | str, dict[str, Any]] = {
    200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}},
    304: {},
}

router = APIRouter(prefix="/v1/models", tags=["components"], responses=_REPLIES | documented(404, 409))


@router.get("/{id}/components", response_model=ComponentPage)
async def list_components(
    request: Request,
    id: ModelReference,
    all: Annotated[bool, Query(description="Page through the unselected terms too.")] = False,
    cursor: Annotated[int, Query(ge=0, le=10**9, description="The `next_cursor` of the page before.")] = 0,
    limit: PageSize = 1000,
    format: Format = "json",
    width: Width = _WIDTH,
) -> Response:
    """The selected terms, by importance. The plot is a map of terms by resolution level."""
    if format != "json":
        return await _plot_reply(request, id, "map", "", format, width)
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
    format: Format = "json",
    view: Annotated[Literal["curve", "levels"], Query(description="What the plot shows.")] = "curve",
    width: Width = _WIDTH,
) -> Response:
    """One term, selected or not, with its curve."""
    if format != "json":
        return await _plot_reply(request, id, view, name, format, width)
    loaded = await services_of(request).model(id)
    component = await asyncio.to_thread(loaded.model.component, name, alpha)
    return tagged_reply(request, component.model_dump_json().encode())


@router.get("/{id}/path", response_model=results.Path)
async def get_path(
    request: Request, id: ModelReference, format: Format = "json", width: Width = _WIDTH
) -> Response:
    """The thresholds that were tried, with the terms selected and the loss at each."""
    if format != "json":
        return await _plot_reply(request, id, "path", "", format, width)
    loaded = await services_of(request).model(id)
    return tagged_reply(request, loaded.model.path.model_dump_json().encode())


async def _plot_reply(
    request: Request, reference: str, view: str, name: str, format: str, width: int
) -> Response:
    services = services_of(request)
    asked = (await services.model_id(reference), view, name, format, width)
    # A model never changes, so its id settles the picture before it is drawn.
    tagged = tagged_reply(request, repr((_RELEASE, *asked)).encode())
    if tagged.status_code == 304:
        return tagged
    headers = {header: tagged.headers[header] for header in ("ETag", "Cache-Control")}
    return Response(await services.pool.run(_plot, *asked), headers=headers, media_type=_MEDIA_TYPES[format])


def _plot(models: LoadedModels, model_id: str, view: str, name: str, format: str, width: int) -> bytes:
    from app.dashboard.plots import plot  # Here, so that only a process which draws loads matplotlib.

    return plot(models.get(model_id).model, view, name, format, width)
