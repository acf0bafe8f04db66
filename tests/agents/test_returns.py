"""The estimators, against numbers worked out by hand with a discount of 1/2."""

import numpy as np
import pytest
import torch

from metabalance_solvers.agents.ppo import clipped_loss
from metabalance_solvers.agents.returns import gae, vtrace

# Two battles: three decisions and an ending, then two and a time limit in a state that is worth 8.
REWARDS = np.array([1.0, 0, 4, 2, 0])
VALUES = np.array([2.0, 4, 2, 1, 2])
NEXT_VALUES = np.array([4.0, 2, 0, 2, 8])
LAST = np.array([False, False, True, False, True])
BATTLES = (REWARDS, VALUES, NEXT_VALUES, LAST)
# So the one-step errors, reward + next / 2 - value, are 1, -3, 2 and 2, 2.


def test_gae():
    targets, advantages = gae(*BATTLES, discount=0.5, trace_decay=0.5)
    # Backwards: 2;  -3 + 2/4 = -2.5;  1 - 2.5/4 = 0.375.  Then 2;  2 + 2/4 = 2.5.
    assert advantages.tolist() == [0.375, -2.5, 2, 2.5, 2]
    assert targets.tolist() == [2.375, 1.5, 4, 3.5, 4]


def test_gae_without_decay_gives_the_returns_and_bootstraps_a_time_limit():
    # 1 + 0/2 + 4/4 = 2;  0 + 4/2 = 2;  4.  Then 2 + 0/2 + 8/4 = 4;  0 + 8/2 = 4.
    assert gae(*BATTLES, discount=0.5, trace_decay=1).targets.tolist() == [2, 2, 4, 4, 4]


def test_vtrace():
    ratios = np.array([2, 0.5, 0.25, 0.5, 3])
    targets, advantages = vtrace(*BATTLES, ratios, discount=0.5, trace_decay=1)
    # The weights are 1, 1/2, 1/4 and 1/2, 1. Corrections, backwards:
    # 2/4 = 0.5;  (-3 + 0.5/2)/2 = -1.375;  1 - 1.375/2 = 0.3125.  Then 2;  (2 + 2/2)/2 = 1.5.
    assert targets.tolist() == [2.3125, 2.625, 2.5, 2.5, 4]
    # reward + next target / 2 - value:  1 + 1.3125 - 2;  0 + 1.25 - 4;  4 - 2.  Then 2 + 2 - 1;  0 + 4 - 2.
    assert advantages.tolist() == [0.3125, -2.75, 2, 3, 2]


@pytest.mark.parametrize("seed", range(5))
def test_vtrace_on_policy_is_gae(seed):
    random = np.random.default_rng(seed)
    battles = (*random.normal(size=(3, 40)), np.append(random.random(39) < 0.2, True))
    discount, decay = random.random(2)
    assert np.allclose(vtrace(*battles, np.ones(40), discount, decay), gae(*battles, discount, decay))


def test_ppo_loss():
    ratios = torch.tensor([1.5, 0.5, 1.5, 0.5], requires_grad=True)
    loss = clipped_loss(ratios, torch.tensor([2.0, 2, -2, -2]))
    loss.backward()
    assert loss.item() == pytest.approx(-(1.2 * 2 + 0.5 * 2 - 1.5 * 2 - 0.8 * 2) / 4)
    assert ratios.grad.tolist() == [0, -0.5, 0.5, 0]
