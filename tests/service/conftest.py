import pytest

from tests.service.samples import CSV


@pytest.fixture(scope="session")
def dataset(service):
    return service.upload(CSV)


@pytest.fixture(scope="session")
def model(service, dataset):
    return service.fit(dataset)
