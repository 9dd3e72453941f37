import pytest

from tests.views.tables import as_csv, odd_table


@pytest.fixture(scope="session")
def odd_dataset(service):
    return service.upload(as_csv(odd_table()))


@pytest.fixture(scope="session")
def odd_model(service, odd_dataset):
    return service.fit(odd_dataset, "@y$")
