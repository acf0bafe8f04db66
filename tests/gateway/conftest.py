import pytest

from tests.gateway.rig import RunningGateway


@pytest.fixture
def gateway():
    with RunningGateway() as running:
        yield running
