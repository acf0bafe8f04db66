"""Which battles to play, and how many make a batch."""

from collections.abc import Sequence

import numpy as np

from metabalance_solvers.agents.rollout import Episode
from metabalance_solvers.agents.settings import TrainSettings
from metabalance_solvers.game import MAX_SEED, Battles

# Training stays below this seed and evaluation above it, so no agent, nor any ancestor, has seen its test.
_FIRST_EVALUATION_SEED = 2**30
# A small budget is spent in smaller batches, to leave room for this many updates.
_FEWEST_UPDATES = 50
_SMALLEST_BATCH = 4
# Otherwise even the longest battles are played this many at a time, to keep several engines busy.
_SIDE_BY_SIDE = 16


class Schedule:
    """Deals a job's training battles, each stage in turn."""

    def __init__(self, stages: Sequence[int], settings: TrainSettings, random: np.random.Generator) -> None:
        self._stages = random.permutation(stages)
        self._random = random
        self._batch_decisions = settings.batch_decisions
        self._dealt = 0
        self.remaining = settings.battles - settings.evaluation_battles()
        self._largest_batch = self.remaining // _FEWEST_UPDATES
        self._resize(_SIDE_BY_SIDE)

    def deal(self, count: int) -> Battles:
        """Fewer once the budget runs out."""
        count = min(count, self.remaining)
        stages = self._stages[(self._dealt + np.arange(count)) % len(self._stages)]
        self._dealt += count
        self.remaining -= count
        return Battles.on_stages(stages, self._random.integers(1, _FIRST_EVALUATION_SEED, count))

    def adapt(self, episodes: Sequence[Episode]) -> None:
        """Sizes the next batch by how long the last one's battles were."""
        decisions = sum(len(episode.trajectory.picks) for episode in episodes if episode.trajectory)
        if decisions:
            self._resize(round(self._batch_decisions * len(episodes) / decisions))

    def _resize(self, battles: int) -> None:
        self.batch_battles = max(_SMALLEST_BATCH, min(max(battles, _SIDE_BY_SIDE), self._largest_batch))


def fresh_battles(stages: Sequence[int], count: int, seed: int) -> Battles:
    """Each stage in turn, under seeds that training never uses."""
    seeds = np.random.default_rng(seed).integers(_FIRST_EVALUATION_SEED, MAX_SEED, count, endpoint=True)
    return Battles.on_stages(np.resize(stages, count), seeds)
