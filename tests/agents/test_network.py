import numpy as np
import pytest
import torch

from metabalance_games.registry import open_game
from metabalance_solvers.agents.batch import RUN_LENGTH, Batch
from metabalance_solvers.agents.network import Network
from metabalance_solvers.agents.normaliser import Normaliser
from metabalance_solvers.agents.policy import Policy
from metabalance_solvers.agents.rollout import Rollout
from metabalance_solvers.agents.scoring import score_choices
from metabalance_solvers.agents.settings import NetworkShape
from metabalance_solvers.game import Battles
from tests.agents.games import bare, hunt, recall

GAMES = {
    "party": lambda: open_game("party", {}),
    "hunt": hunt,
    "bare": bare,
    "long": lambda: recall(wait=2 * RUN_LENGTH + 5),
}


@pytest.mark.parametrize("name", GAMES)
def test_learning_scores_an_action_as_acting_did(name, monkeypatch):
    simulator = GAMES[name]()
    torch.manual_seed(0)
    network = Network(simulator.game.decisions, NetworkShape())
    with torch.no_grad():
        for weights in network.parameters():
            weights.add_(0.1 * torch.randn_like(weights))
    with simulator.playthrough() as playthrough:
        rollout, episodes = Rollout(playthrough, Policy(network), 100, explore=True), []
        rollout.start(Battles.on_stages(np.arange(8) % 2, np.arange(1, 9)))
        while rollout.open_battles:
            episodes += rollout.advance()

    monkeypatch.setattr(Normaliser, "_observe", lambda *_: None)
    batch = Batch(episodes, np.zeros(0), network)
    rows = np.concatenate(batch.minibatches_of_runs(20, np.random.default_rng(0)))
    assert sorted(rows) == list(range(len(batch)))
    now = network.assess(batch.sequences(rows))
    assert np.ptp(batch.taken.log_probabilities) > 0.01
    assert now.log_probabilities.tolist() == pytest.approx(batch.taken.log_probabilities[rows], abs=2e-3)
    assert now.values.numpy(force=True) == pytest.approx(batch.taken.values[rows], abs=2e-3)


def test_the_hand_written_gradient():
    torch.manual_seed(0)
    queries, rows = (torch.randn(6, count, 4, dtype=torch.float64, requires_grad=True) for count in (3, 5))
    allowed = torch.rand(6, 3, 5) < 0.4
    picked = (allowed & (allowed.cumsum(2) == 1)).double()
    assert not allowed.any(2).all()
    assert torch.autograd.gradcheck(score_choices, (queries, rows, allowed, picked))


def test_even_chances_give_the_logarithm_of_the_number_allowed():
    allowed = torch.tensor([[[True, False, True, True], [False] * 4]])
    picked = torch.tensor([[[0.0, 0, 1, 0], [0] * 4]])
    scores = score_choices(torch.zeros(1, 2, 3), torch.randn(1, 4, 3), allowed, picked)
    assert scores.flatten().tolist() == pytest.approx([-np.log(3), 0, np.log(3), 0])


def test_statistics_pool_batches_and_skip_absent_rows():
    torch.manual_seed(0)
    values = torch.rand(60, 4, 2) * torch.tensor([9000, 0.01]) * torch.arange(1, 61)[:, None, None]
    present = torch.rand(60, 4) < 0.6
    normaliser = Normaliser(2)
    for part in (slice(7), slice(7, None)):
        normaliser(values[part], present[part])
    inputs = normaliser(values)[present]
    assert inputs.mean(0).tolist() == pytest.approx([0, 0], abs=0.02)
    assert inputs.std(0).tolist() == pytest.approx([1, 1], abs=0.05)
