"""How the payoff table moves with the parameters, learnt from every round of a search at once.

    an item's strength = its strength in the build + slopes . offsets + the round's drift

An offset is a parameter's change, scaled to its range. Drift takes up what slopes miss (curves and
breakpoints): it is a random walk from round to round, whose pace is learnt too.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from metabalance_solvers.game import Floats, Ints
from metabalance_solvers.models.links import UNLIKELY, Links
from metabalance_solvers.models.regression import (
    MAX_LOGIT_STEP,
    Design,
    Evidence,
    Family,
    Posterior,
    dispersion,
    linearise,
)
from metabalance_solvers.models.team_effects import TeamEffects
from metabalance_solvers.teams import TeamSpace

_TYPICAL_SLOPE, _TYPICAL_UNLIKELY_SLOPE, _KIND_SLOPE_DOUBT = 0.7, 0.3, 3.0
# Drift's variance for a move that shifts strength by m: a curve gives m squared, breakpoints give m.
_CURVE, _BREAKPOINTS = 0.2**2, 0.1**2
# Counters, synergies and slopes change too as the numbers move, so a move this large halves older evidence.
_HALVING_MOVE = 0.5
_NEWTON_STEPS = 6


@dataclass(frozen=True)
class Round:
    centre: Floats
    """Offsets around which the round's battles are jittered."""
    jitter: float


class ResponseModel:
    def __init__(self, space: TeamSpace, links: Links, first_round: Round, round_count: int) -> None:
        self.space, self.rounds = space, [first_round]
        self._links = links
        self._effects = TeamEffects(space, with_quirks=False)
        items, kinds = space.item_count, int(links.kinds.max(initial=0))
        self._slopes = self._effects.count + np.arange(len(links))
        self._drifts = self._slopes[-1] + 1 + np.arange(round_count * items).reshape(round_count, items)
        self._width = int(self._drifts[-1, -1]) + 1

        walk = sparse.kron(np.tri(round_count), sparse.eye_array(items))
        own = sparse.block_diag([self._effects.centring(), sparse.eye_array(len(links)), walk])
        kind_means = np.zeros((self._width, kinds))
        kind_means[self._slopes] = links.kinds[:, None] == np.arange(1, kinds + 1)
        self._basis = sparse.csr_array(sparse.hstack([own, sparse.csr_array(kind_means)]))

        self._families = self._effects.families + [
            Family(self._slopes[links.kinds == kind], _TYPICAL_UNLIKELY_SLOPE if kind == UNLIKELY else _TYPICAL_SLOPE)
            for kind in np.unique(links.kinds)
        ]
        self._variances = np.full(self._width + kinds, _KIND_SLOPE_DOUBT**2)
        self._variances[self._drifts] = 1e-10
        for family in self._families:
            self._variances[family.unknowns] = np.square(family.typical)
        self._typical_drifts = np.empty((0, items))
        self._evidence = Evidence(np.zeros((self._width, self._width)), np.zeros(self._width))
        self._posterior = Posterior(self._evidence, self._basis, self._variances)

        # Each item's links, padded to one length so that a battle's row can be gathered at once.
        counts = np.bincount(links.items, minlength=items)
        self._is_link = np.arange(counts.max()) < counts[:, None]
        self._item_links = np.zeros(self._is_link.shape, dtype=np.int64)
        self._item_links[self._is_link] = np.argsort(links.items, kind="stable")

    def begin_round(self, next_round: Round) -> None:
        moves = self._moves(self.rounds[-1], next_round)
        typical = _typical_drift(moves)
        self._variances[self._drifts[len(self.rounds)]] = (self._roughness() * typical) ** 2
        self._typical_drifts = np.vstack([self._typical_drifts, typical])
        self.rounds.append(next_round)
        kept = 1 / (1 + np.mean(moves**2) / _HALVING_MOVE**2)
        self._evidence = Evidence(kept * self._evidence.precision, kept * self._evidence.pull)

    def add(self, number: int, pairings: Ints, offsets: Floats, points: Floats) -> None:
        """Folds in battles of a round. Only their summary is kept, so memory stays flat."""
        design = self._design(number, pairings, offsets)
        logits = design.matrix @ self._posterior.mean
        for _ in range(_NEWTON_STEPS):
            readings, weights = linearise(logits, 1.0, points)
            weights /= dispersion(points @ (1 - points), weights.sum())
            evidence = Evidence(
                self._evidence.precision + design.gram(weights),
                self._evidence.pull + design.matrix.T @ (weights * readings),
            )
            self._posterior = Posterior(evidence, self._basis, self._variances)
            step = design.matrix @ self._posterior.mean - logits
            logits += np.clip(step, -MAX_LOGIT_STEP, MAX_LOGIT_STEP)
            if step @ step <= 0.15**2 * len(step):
                break
        self._evidence = evidence

    def learn_priors(self) -> None:
        families = list(self._families)
        if len(self.rounds) > 1:
            families.append(Family(self._drifts[1 : len(self.rounds)].ravel(), self._typical_drifts.ravel()))
        for _ in range(2):
            self._variances = self._posterior.learnt_variances(families)
            self._posterior = Posterior(self._evidence, self._basis, self._variances)

    def slopes(self) -> Floats:
        """[item, parameter]: logits of strength for each unit of offset."""
        return self._by_item(self._posterior.mean[self._slopes])

    def slope_risks(self) -> Floats:
        """[item, parameter]: the variance of what a unit of offset will really do."""
        return self._by_item(self._slope_variances()) + _CURVE * (self._roughness() * self.slopes()) ** 2

    def logits(self, offsets: Floats) -> Floats:
        """[team, opponent]: the best guess at these offsets, going on from the latest round."""
        return self._logits(self._posterior.mean, offsets, len(self.rounds) - 1)

    def plausible_logits(self, offsets: Floats, anchor: int, seed: int, count: int) -> Iterator[Floats]:
        """Draws for these offsets with no jitter, going on from round `anchor`."""
        random = np.random.default_rng(seed)
        doubt = self._roughness() * _typical_drift(self._moves(self.rounds[anchor], Round(offsets, 0.0)))
        for coefficients in self._posterior.draw(random, count):
            coefficients[self._drifts[anchor]] += random.normal(0, doubt)
            yield self._logits(coefficients, offsets, anchor)

    def _logits(self, coefficients: Floats, offsets: Floats, anchor: int) -> Floats:
        effects = coefficients[: self._effects.count].copy()
        shifts = self._by_item(coefficients[self._slopes]) @ offsets + coefficients[self._drifts[anchor]]
        effects[self._effects.strengths] += shifts
        return self._effects.logits(effects)

    def _design(self, number: int, pairings: Ints, offsets: Floats) -> Design:
        effects = self._effects.design(pairings)
        members = self.space.members[pairings].reshape(len(pairings), 2 * self.space.team_size)
        sides = np.broadcast_to(np.repeat([1.0, -1.0], self.space.team_size), members.shape)
        links = np.hstack(list(self._item_links[members.T]))
        signs = np.hstack(list(self._is_link[members.T] * sides.T[:, :, None]))
        amounts = signs * np.take_along_axis(offsets, self._links.parameters[links], axis=1)
        return Design(
            np.hstack([effects.columns, self._slopes[links], self._drifts[number, members]]),
            np.hstack([effects.amounts, amounts, sides]),
            self._width,
        )

    def _by_item(self, of_links: Floats) -> Floats:
        table = np.zeros((self.space.item_count, len(self.rounds[0].centre)))
        table[self._links.items, self._links.parameters] = of_links
        return table

    def _slope_variances(self) -> Floats:
        return np.asarray(np.square(self._posterior.root[self._slopes]).sum(axis=1))

    def _moves(self, old: Round, new: Round) -> Floats:
        """How hard each item is pushed about. A change of jitter counts, since jitter smooths the game."""
        distances = (new.centre - old.centre) ** 2 + _JW * (new.jitter - old.jitter) ** 2
        return np.sqrt((self.slopes() ** 2 + self._by_item(self._slope_variances())) @ distances)

    def _roughness(self) -> float:
        """The pace of this game's drift, relative to the typical."""
        if len(self.rounds) == 1:
            return 1.0
        learnt = self._variances[self._drifts[1 : len(self.rounds)]]
        return float(np.median(np.sqrt(learnt) / self._typical_drifts))

_JW=0.25
def _typical_drift(moves: Floats) -> Floats:
    return np.sqrt(_CURVE * moves**2 + _BREAKPOINTS * moves + 1e-10)
