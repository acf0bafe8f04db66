import pytest

from metabalance import Client
from metabalance.v1.train_pb2 import TrainAgentRequest
from tests.api.requests import hosted_doors
from tests.processes import Processes


@pytest.fixture(scope="session")
def doors(shared_server, tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("doors")) as started:
        yield hosted_doors(started, shared_server, "doors")


@pytest.fixture(scope="session")
def trained(shared_server, doors):
    """The job of an agent that has learnt the doors, for the tests that leave it as it is."""
    with Client(shared_server.address) as api:
        request = TrainAgentRequest(source=doors, stages=["hall", "sealed"], battles=400, seed=1)
        return api.wait(api.train(request).id)
