import pytest

from tests.service.server import Service


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One real service for all tests that leave it running: API, Redis, a worker and a folder store."""
    with Service(tmp_path_factory.mktemp("service")) as running:
        yield running
