"""Probes and metrics."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from redis import RedisError

from app.api.problems import documented, problem
from app.api.replies import json_reply
from app.api.schemas import Liveness, Readiness
from app.api.services import services_of
from app.errors import StoreUnavailable
from app.fits.lifecycle import Fits

router = APIRouter(tags=["operations"])


@router.get("/health/live", response_model=Liveness)
async def live() -> Response:
    """The process answers."""
    return json_reply(b'{"status":"alive"}')


@router.get("/health/ready", response_model=Readiness, responses=documented(503))
def ready(request: Request) -> Response:
    """The store takes a write and Redis answers. If not, the 503 says which has failed."""
    fits, faults, workers = services_of(request).fits, {}, 0
    try:
        fits.store.blobs.write("probe", b"ready")
    except StoreUnavailable as error:
        faults["store"] = str(error)
    try:
        workers = len(fits.queue.worker_hosts())
    except RedisError:
        faults["redis"] = "Redis cannot be reached. Finished models still predict, and accepted fits wait."
    store, redis = "store" not in faults, "redis" not in faults
    if faults:
        return problem(503, "not_ready", " ".join(faults.values()), store=store, redis=redis, workers=workers)
    status = "ready" if workers else "no_workers"
    return json_reply(Readiness(status=status, store=store, redis=redis, workers=workers))


@router.get("/metrics", response_class=PlainTextResponse, responses=documented(401))
def metrics(request: Request) -> Response:
    """For Prometheus: this process's requests, and the whole service's fits and workers."""
    text = generate_latest() + generate_latest(_FitMetrics(services_of(request).fits))
    return Response(text, media_type=CONTENT_TYPE_LATEST)


@dataclass
class _FitMetrics(Collector):
    fits: Fits

    def collect(self) -> Iterator[Metric]:
        queue, pending, reached = self.fits.queue, None, set()
        with suppress(StoreUnavailable):
            pending = self.fits.store.models.pending()
            reached.add("store")
            yield GaugeMetricFamily(
                "mrgl_fits_unfinished", "Accepted fits that have not ended.", len(pending)
            )
        with suppress(RedisError):
            yield GaugeMetricFamily("mrgl_workers", "Workers that are alive.", len(queue.worker_hosts()))
            yield GaugeMetricFamily("mrgl_fits_queued", "Fits in the queue.", len(queue.waiting()))
            yield GaugeMetricFamily(
                "mrgl_fits_running", "Fits with a lease.", len(queue.leases(pending or []))
            )
            ended = CounterMetricFamily("mrgl_fits_ended", "Fits that have ended.", labels=["status"])
            for status, count in queue.outcome_counts().items():
                ended.add_metric([status], count)
            yield ended
            reached.add("redis")
        for name in ("store", "redis"):
            yield GaugeMetricFamily(f"mrgl_{name}_up", f"Whether the {name} answers.", name in reached)
