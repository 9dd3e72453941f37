import asyncio

from app.fits.watcher import Watcher
from app.settings import Settings
from tests.service.samples import CSV, held
from tests.service.server import PATIENCE, until


def test_progress_and_the_end_of_a_fit_arrive_without_being_asked_for(service):
    """Were this broken, held requests would still be answered, but up to a second late."""
    (redis,) = service.processes("redis")
    watcher = Watcher(Settings(redis_url=f"unix://{redis.cwd()}/socket"))
    dataset = service.upload(CSV)

    async def follow():
        listening = asyncio.create_task(watcher.run())
        with held(service, dataset):
            model = service.submit(dataset)
            await asyncio.to_thread(until, lambda: watcher.fresh_lease(model))
        with watcher.watching(model) as stopped:
            await asyncio.wait_for(stopped.wait(), PATIENCE)
        listening.cancel()
        return service.model(model)["status"]

    assert asyncio.run(follow()) == "succeeded"
