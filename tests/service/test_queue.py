"""The queue's order, on a real Redis, in the interleavings that whole processes reach only by chance."""

import random

import pytest

from app.fits.lifecycle import Fits
from app.fits.queue import Lease
from app.settings import Settings
from app.store.records import Failure, now
from mrgl import Spec

LOST = Failure(code="worker_lost", message="Lost.")
LEASE = Lease(started_at=now(), stage="starting", fraction=0)


@pytest.fixture
def fits(redis, tmp_path):
    redis.client.flushall()
    return Fits(Settings(redis_url=redis.url, data_dir=tmp_path, lease_seconds=600))


def submit(fits, count):
    return [fits.submit(Spec(target="y"), f"d_{'0' * 26}", None, None, None).id for _ in range(count)]


@pytest.mark.parametrize("seed", range(5))
def test_fits_keep_their_turns_in_whatever_order_and_however_often_they_are_recovered(fits, redis, seed):
    chance, lost = random.Random(seed), submit(fits, 6)
    redis.client.flushall()
    later = submit(fits, 2)
    for model in chance.sample(lost + chance.sample(lost, 3), 9):
        fits.retry(model, LOST)
    assert fits.queue.waiting() == lost + later


def test_a_running_fit_that_was_taken_for_lost_leaves_the_queue(fits):
    running, *queued = submit(fits, 3)
    fits.queue.withdraw(running)
    assert fits.queue.acquire(running, LEASE)
    fits.retry(running, LOST)
    assert fits.queue.waiting() == [running, *queued]
    fits.queue.renew(running, LEASE)
    assert fits.queue.waiting() == queued
    assert fits.queue.leases([running]) == {running: LEASE}


def test_a_fit_that_was_queued_twice_leaves_the_queue_when_it_starts(fits):
    first, second = submit(fits, 2)
    fits.retry(first, LOST)
    assert fits.queue.acquire(first, LEASE)
    assert fits.queue.waiting() == [second]
    assert not fits.queue.acquire(first, LEASE)
