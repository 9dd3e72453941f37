"""A model's state, put together from its request, its outcome and what the queue knows."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from redis import RedisError

from app.api.replies import page
from app.api.schemas import ModelBrief, ModelPage, ModelReply, ModelSpec, Progress, Status
from app.api.services import Services
from app.fits.loaded import LoadedModel
from app.fits.queue import Lease
from app.store.records import FitRequest, Outcome
from mrgl import Model

_RECHECK_SECONDS = 1.0
_succeeded: WeakKeyDictionary[LoadedModel, bytes] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class _InQueue:
    lease: Lease | None = None
    position: int | None = None


async def model_reply(services: Services, model_id: str, wait: float = 0) -> bytes:
    """The model as JSON, once its fit has ended or `wait` seconds have passed."""
    models, watcher, loaded = services.store.models, services.watcher, services.loaded.cached(model_id)
    if loaded is None:
        if wait:
            await _wait_for_end(services, model_id, time.monotonic() + wait)
        # The lease is read before the outcome, or a fit that ends between the two would look queued.
        place = _InQueue(watcher.fresh_lease(model_id), watcher.fresh_position(model_id))
        outcome = await services.read(models.outcome, model_id)
        if not (outcome or place.lease or place.position):
            place = (await asyncio.to_thread(_places, services, [model_id]))[model_id]
            outcome = await services.read(models.outcome, model_id)
        if not outcome or outcome.status != "succeeded":
            return _encode(await services.read(models.get, model_id), outcome, place, None)
        loaded = await asyncio.to_thread(services.loaded.get, model_id)
    if loaded not in _succeeded:
        _succeeded[loaded] = _encode(loaded.request, loaded.outcome, _InQueue(), loaded.model)
    return _succeeded[loaded]


def model_page(services: Services, status: Status | None, cursor: str, size: int) -> ModelPage:
    models = services.store.models
    pending = models.pending()
    places = _places(services, pending)

    def pending_ids(after: str, limit: int) -> list[str]:
        return [id for id in pending if id > after][:limit]

    def find(id: str) -> ModelBrief | None:
        outcome, place = models.outcome(id) if models.is_id(id) else None, places.get(id, _InQueue())
        request = models.find(id) if status in (None, _status(outcome, place)) else None
        return _brief(request, outcome, place) if request else None

    ids = pending_ids if status in ("queued", "running") else models.ids
    found, next_cursor = page(services.store, ids, find, cursor, size)
    return ModelPage(models=found, next_cursor=next_cursor)


async def _wait_for_end(services: Services, model_id: str, deadline: float) -> None:
    """The watcher ends the wait at once. The store is checked as well, in case Redis is down."""
    with services.watcher.watching(model_id) as stopped:
        while not services.closing.is_set() and (left := deadline - time.monotonic()) > 0:
            stopped.clear()
            if not await services.read(services.store.models.is_unfinished, model_id):
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(stopped.wait(), min(left, _RECHECK_SECONDS))


def _places(services: Services, model_ids: list[str]) -> dict[str, _InQueue]:
    queue = services.fits.queue
    try:
        leases = queue.leases(model_ids)
        waiting = queue.waiting() if len(leases) < len(model_ids) else []
    except RedisError:
        leases, waiting = {}, []
    positions = {id: position for position, id in enumerate(waiting, 1)}
    services.watcher.note_positions(positions)
    return {id: _InQueue(leases.get(id), positions.get(id)) for id in model_ids}


def _status(outcome: Outcome | None, place: _InQueue) -> Status:
    return outcome.status if outcome else "running" if place.lease else "queued"


def _brief(request: FitRequest, outcome: Outcome | None, place: _InQueue) -> ModelBrief:
    status, lease = _status(outcome, place), None if outcome else place.lease
    stage, fraction = (lease.stage, lease.fraction) if lease else (status, float(status == "succeeded"))
    return ModelBrief(
        id=request.id,
        name=request.name,
        status=status,
        progress=Progress(stage=stage, fraction=fraction),
        queue_position=place.position if status == "queued" else None,
        dataset_id=request.dataset_id,
        target=request.spec.target,
        error=outcome and outcome.error,
        created_at=request.created_at,
        started_at=outcome.started_at if outcome else lease and lease.started_at,
        finished_at=outcome and outcome.finished_at,
    )


def _encode(request: FitRequest, outcome: Outcome | None, place: _InQueue, model: Model | None) -> bytes:
    ours = {"dataset_id": request.dataset_id, "name": request.name, "time_limit": request.time_limit}
    reply = ModelReply(
        **vars(_brief(request, outcome, place)),
        spec=ModelSpec(**vars(model.spec if model else request.spec), **ours),
        summary=model and model.summary,
        inputs=model and model.inputs,
        warnings=model.warnings if model else [],
    )
    return reply.model_dump_json().encode()
