import os
from contextlib import closing

import pytest

from tests.sdks.builds import Builds
from tests.sdks.peer import Peer


@pytest.fixture(scope="session")
def builds(tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    shared_by_workers = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    return Builds(shared_by_workers / "builds")


@pytest.fixture(params=["streams", "attached"])
def attach(request):
    return request.param == "attached"


@pytest.fixture
def probe(command, attach, builds):
    with closing(Peer(command, attach, builds.decimal_comma_environment())) as peer:
        yield peer
