import pytest

from tests.programs import require
from tests.service.backends import RedisServer
from tests.service.samples import CSV


@pytest.fixture(scope="module")
def redis():
    with RedisServer(require("redis-server", "valkey-server")) as server:
        yield server


@pytest.fixture(scope="session")
def dataset(service):
    return service.upload(CSV)


@pytest.fixture(scope="session")
def model(service, dataset):
    return service.fit(dataset)
