"""Turns an engine's signals into rewards, so that changing a reward needs no new build."""

from collections.abc import Sequence

import numpy as np

from metabalance_solvers.agents.returns import discounted_sums
from metabalance_solvers.agents.rollout import Episode
from metabalance_solvers.agents.settings import TrainSettings
from metabalance_solvers.decisions import DecisionSpec, Status
from metabalance_solvers.game import Floats


class Rewards:
    def __init__(self, spec: DecisionSpec, settings: TrainSettings) -> None:
        signal_weights, self._payoff_weight = settings.reward_weights(spec)
        self._signal_weights = np.array(signal_weights)
        self._discount = settings.discount
        self._largest_return = 0.0

    def weigh(self, episode: Episode) -> Floats:
        """One for each decision."""
        assert episode.trajectory
        rewards: Floats = (episode.trajectory.signals * self._signal_weights).sum(1)
        if episode.status == Status.ENDED:
            # A loss earns 0 rather than -1, which discounting would teach the agent to put off.
            rewards[-1] += self._payoff_weight * (1 + episode.payoffs[0]) / 2
        return rewards

    def scale(self, battles: Sequence[Floats]) -> Floats:
        """Joins battles' rewards, in units of the largest return yet, so a game's own units do not matter."""
        rewards = np.concatenate(battles)
        discounts = np.full(len(rewards), self._discount)
        discounts[np.cumsum([len(battle) for battle in battles]) - 1] = 0
        self._largest_return = max(self._largest_return, np.abs(discounted_sums(rewards, discounts)).max())
        return rewards / (self._largest_return or 1.0)
