"""One RQ worker. `mrgl serve` and `mrgl worker` start it, and start it again if it exits."""

import gc
import logging
import signal
import sys
import time
from contextlib import suppress

import numpy as np
from redis import RedisError
from rq.serializers import JSONSerializer

import mrgl
from app.fits.queue import QUEUE, connect
from app.tables import warm_up
from worker.job import shared_fits
from worker.rq_worker import FitWorker


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    settings = shared_fits().settings
    _warm_up()
    redis = connect(settings, timeout=settings.lease_seconds + 2)  # Longer than one wait for a job.
    while True:
        with suppress(RedisError):
            redis.ping()
            break
        time.sleep(0.2)
    worker = FitWorker([QUEUE], connection=redis, serializer=JSONSerializer)
    with suppress(RedisError):
        worker.work(logging_level=logging.getLevelName(logging.ERROR))


def _warm_up() -> None:
    """Pay for imports and first uses once, here, and not in every forked job."""
    warm_up()
    x = np.linspace(0, 1, 50)
    mrgl.fit({"x": x, "y": np.sin(6 * x) + np.cos(1000 * x) / 5}, mrgl.Spec(target="y")).to_json()
    gc.freeze()  # A collection in a job would otherwise copy every inherited page.


if __name__ == "__main__":
    main()
