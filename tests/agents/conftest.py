import pytest

from metabalance_solvers.agents.settings import TrainSettings
from metabalance_solvers.agents.training import train
from tests.agents.games import hunt


@pytest.fixture(scope="session")
def hunter():
    """An agent that has mastered `hunt`."""
    return train(hunt(weight=0.3), TrainSettings(("cave",), battles=600)).agent
