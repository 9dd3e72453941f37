"""/v1/aliases"""

import asyncio

from fastapi import APIRouter, Request

from app.api.bodies import json_body, read_json
from app.api.problems import documented
from app.api.schemas import AliasList, AliasReply, AliasTarget
from app.api.services import services_of
from app.store.records import Alias

router = APIRouter(prefix="/v1/aliases", tags=["aliases"])


@router.put("/{name}", responses=documented(404, 409, 413, 507), openapi_extra=json_body(AliasTarget))
async def put_alias(request: Request, name: str) -> AliasReply:
    """Point a name at a succeeded model, in one step. The name then works wherever a model's id does."""
    services, target = services_of(request), await read_json(request, AliasTarget)
    loaded = await services.model(target.model_id)
    return _reply(await asyncio.to_thread(services.store.aliases.point, name, loaded.id))


@router.get("")
def list_aliases(request: Request) -> AliasList:
    """All of them, by name."""
    return AliasList(aliases=list(map(_reply, services_of(request).store.aliases.all())))


@router.get("/{name}", responses=documented(404))
def get_alias(request: Request, name: str) -> AliasReply:
    """The model that a name points at."""
    return _reply(services_of(request).store.aliases.get(name))


@router.delete("/{name}", status_code=204, responses=documented(404))
def delete_alias(request: Request, name: str) -> None:
    """The model stays."""
    services_of(request).store.aliases.delete(name)


def _reply(alias: Alias) -> AliasReply:
    return AliasReply.model_validate(alias, from_attributes=True)
