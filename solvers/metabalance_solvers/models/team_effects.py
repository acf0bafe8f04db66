"""The logit of one team beating another, as a sum of effects.

Item strengths, synergies within a team, counters across the teams, each team's own quirk, and a bonus
for each team that was caught being broken.
"""

from itertools import combinations
from math import comb

import numpy as np
from scipy import sparse

from metabalance_solvers.game import Floats, Ints
from metabalance_solvers.models.regression import Design, Family
from metabalance_solvers.models.screening import MOST_CAUGHT
from metabalance_solvers.teams import TeamSpace

_TYPICAL_STRENGTH, _TYPICAL_SYNERGY, _TYPICAL_COUNTER, _TYPICAL_QUIRK = 0.3, 0.15, 0.2, 0.12
_TYPICAL_BONUS = 2.0
# Beyond these, no budget tells the effects apart, and they would dominate the fitting time.
_MOST_ITEMS_WITH_COUNTERS, _MOST_TEAMS_WITH_QUIRKS = 64, 1_000


class TeamEffects:
    def __init__(self, space: TeamSpace, with_quirks: bool) -> None:
        self.space = space
        items, size = space.item_count, space.team_size
        sizes = (
            items,
            comb(items, 2) if size > 1 else 0,
            comb(items, 2) if items <= _MOST_ITEMS_WITH_COUNTERS else 0,
            len(space) if with_quirks and size > 2 and len(space) <= _MOST_TEAMS_WITH_QUIRKS else 0,
            1 + MOST_CAUGHT,  # the first is shared by all other teams, and so cancels
        )
        self.count = sum(sizes)
        *blocks, self._bonuses = np.split(np.arange(self.count), np.cumsum(sizes)[:-1])
        self.strengths, synergies, self._counters, quirks = blocks
        typical = (_TYPICAL_STRENGTH, _TYPICAL_SYNERGY, _TYPICAL_COUNTER, _TYPICAL_QUIRK)
        self.families = [
            Family(block, size) for block, size in zip(blocks, typical, strict=True) if len(block)
        ]
        self.prior_variances = np.full(self.count, _TYPICAL_BONUS**2)
        self.prior_variances[self._bonuses[0]] = 1e-6
        for family in self.families:
            self.prior_variances[family.unknowns] = np.square(family.typical)

        self._upper = np.triu_indices(items, 1)
        self._pair_of = np.zeros((items, items), dtype=np.int64)
        self._pair_of[self._upper] = np.arange(comb(items, 2))
        self._pair_of += self._pair_of.T
        own = [space.members]
        for one, other in combinations(space.members.T, 2):
            own.append(synergies[self._pair_of[one, other], None])
        if len(quirks):
            own.append(quirks[:, None])
        self._own = np.hstack([*own, np.full((len(space), 1), self._bonuses[0])])

    def single_out(self, caught: tuple[int, ...]) -> None:
        self._own[list(caught), -1] = self._bonuses[1 : 1 + len(caught)]

    def design(self, pairings: Ints) -> Design:
        first, second = self._own[pairings[:, 0]], self._own[pairings[:, 1]]
        columns, amounts = [first, second], [np.ones(first.shape), -np.ones(second.shape)]
        if len(self._counters):
            size = self.space.team_size
            ours = np.repeat(self.space.members[pairings[:, 0]], size, axis=1)
            theirs = np.tile(self.space.members[pairings[:, 1]], size)
            columns.append(self._counters[self._pair_of[ours, theirs]])
            amounts.append(np.sign(theirs - ours))
        return Design(np.hstack(columns), np.hstack(amounts), self.count)

    def logits(self, coefficients: Floats) -> Floats:
        """[team, opponent]"""
        # As one product: a table of thousands of teams is costly to pass over twice.
        own, ones = coefficients[self._own].sum(axis=1), np.ones(len(self.space))
        left, right = [own, ones], [ones, -own]
        if len(self._counters):
            counters = np.zeros_like(self._pair_of, dtype=np.float64)
            counters[self._upper] = coefficients[self._counters]
            left.append(self.space.holds @ (counters - counters.T))
            right.append(self.space.holds)
        return np.column_stack(left) @ np.column_stack(right).T

    def gradient(self, emphasis: Floats, mix: Floats) -> Floats:
        """Of  emphasis @ logits @ mix  in the coefficients, for an emphasis that sums to 0."""
        gradient = np.bincount(self._own.ravel(), emphasis.repeat(self._own.shape[1]), self.count)
        if len(self._counters):
            meetings = np.outer(emphasis @ self.space.holds, mix @ self.space.holds)
            gradient[self._counters] = (meetings - meetings.T)[self._upper]
        return np.asarray(gradient, dtype=np.float64)

    def centring(self) -> sparse.csr_array:
        """The basis in which an item's strength is net of its other effects against an even field.

        Without it, the prior would hold that a game rich in counters cannot be balanced.
        """
        own = Design(self._own, np.ones(self._own.shape), self.count).matrix
        side_effects = np.linalg.pinv(self.space.holds) @ own
        side_effects[:, self.strengths] = side_effects[:, self._bonuses] = 0
        # Only differences of strength matter, and without its common part the basis is sparse.
        side_effects = np.round(side_effects - side_effects.min(axis=0), 12)
        if len(self._counters):
            for item, sign in zip(self._upper, (1, -1), strict=True):
                side_effects[item, self._counters] = sign * self.space.team_size / self.space.item_count
        correction = sparse.eye_array(self.count, self.space.item_count) @ sparse.csr_array(side_effects)
        return sparse.csr_array(sparse.eye_array(self.count) - correction)
