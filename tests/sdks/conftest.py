import os

import pytest

from tests.sdks.builds import Builds


@pytest.fixture(scope="session")
def builds(tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    shared_by_workers = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    return Builds(shared_by_workers / "builds")
