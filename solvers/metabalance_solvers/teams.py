"""Every team that a game allows."""

from itertools import combinations

import numpy as np
from scipy.special import entr

from metabalance_solvers.game import Floats, Ints, Team


class TeamSpace:
    def __init__(self, item_count: int, team_size: int) -> None:
        self.item_count = item_count
        self.team_size = team_size
        self.members: Ints = np.array(list(combinations(range(item_count), team_size)), dtype=np.int64)
        self.holds: Floats = np.zeros((len(self.members), item_count))
        np.put_along_axis(self.holds, self.members, 1.0, axis=1)

    def __len__(self) -> int:
        return len(self.members)

    def team(self, index: int) -> Team:
        return tuple(self.members[index].tolist())

    def pick_rates(self, mix: Floats) -> Floats:
        """Item pick rates, which sum to 1. The last axis runs over teams."""
        return mix @ self.holds / self.team_size

    def score(self, mix: Floats) -> Floats:
        """The balance score. The last axis runs over teams."""
        entropy = entr(self.pick_rates(mix)).sum(axis=-1)
        return np.asarray(np.clip(entropy / np.log(self.item_count), 0, 1))
