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
from metabalance_solvers.models.drift import Drift
from metabalance_solvers.models.links import ASSORTED, UNLIKELY, Links
from metabalance_solvers.models.regression import (
    MAX_LOGIT_STEP,
    Design,
    Evidence,
    Family,
    Posterior,
    dispersion,
    linearise,
)
from metabalance_solvers.models.screening import Screening
from metabalance_solvers.models.team_effects import TeamEffects
from metabalance_solvers.teams import TeamSpace

_TYPICAL_SLOPE, _TYPICAL_UNLIKELY_SLOPE, _KIND_SLOPE_DOUBT = 0.7, 0.3, 3.0
# Counters, synergies and slopes change too as the numbers move, so a move this large halves older evidence.
_HALVING_MOVE = 0.5
_STEEP_SLOPE = 3.0
_NEWTON_STEPS = 6


@dataclass(frozen=True)
class Round:
    centre: Floats
    """Offsets around which the round's battles are jittered."""
    jitter: Floats


class ResponseModel:
    def __init__(self, space: TeamSpace, links: Links, scales: Floats, round_count: int) -> None:
        """`scales` are offsets expected to have similar effects, one for each parameter."""
        self.space, self._parameter_count = space, len(scales)
        self.rounds: list[Round] = []
        self.screening = Screening.blank(len(space))
        self._links = links
        self._effects = TeamEffects(space, with_quirks=False)
        items, self._kind_count = space.item_count, int(links.kinds.max()) + 1
        alike = np.arange(ASSORTED + 1, self._kind_count)
        self._slopes = self._effects.count + np.arange(len(links))
        self._drifts = self._slopes[-1] + 1 + np.arange(round_count * items).reshape(round_count, items)
        self._width = int(self._drifts[-1, -1]) + 1

        units = 1 / scales[links.parameters]
        walk = sparse.kron(np.tri(round_count), sparse.eye_array(items))
        own = sparse.block_diag([self._effects.centring(), sparse.diags_array(units), walk])
        kind_means = np.zeros((self._width, len(alike)))
        kind_means[self._slopes] = units[:, None] * (links.kinds[:, None] == alike)
        self._basis = sparse.csr_array(sparse.hstack([own, sparse.csr_array(kind_means)]))

        slope_families = [
            Family(
                self._slopes[links.kinds == kind],
                _TYPICAL_UNLIKELY_SLOPE if kind == UNLIKELY else _TYPICAL_SLOPE,
            )
            for kind in np.unique(links.kinds)
        ]
        self._variances = np.full(self._width + len(alike), _KIND_SLOPE_DOUBT**2)
        self._variances[self._drifts] = 1e-10
        self._variances[: self._effects.count] = self._effects.prior_variances
        for family in slope_families:
            self._variances[family.unknowns] = np.square(family.typical)
        self._families = self._effects.families + slope_families
        self._drift = Drift(self._kind_count, items)
        self._evidence = Evidence(np.zeros((self._width, self._width)), np.zeros(self._width))
        self._posterior = Posterior(self._evidence, self._basis, self._variances)

        # Each item's links, padded to one length so that a battle's row can be gathered at once.
        counts = np.bincount(links.items, minlength=items)
        self._is_link = np.arange(counts.max()) < counts[:, None]
        self._item_links = np.zeros(self._is_link.shape, dtype=np.int64)
        self._item_links[self._is_link] = np.argsort(links.items, kind="stable")

    def begin_round(self, next_round: Round) -> None:
        if not self.rounds:
            self.rounds.append(next_round)
            return
        moves = self._moves(self.rounds[-1], next_round)
        self._drift.record(moves)
        self._variances[self._drifts[len(self.rounds)]] = self._drift.spread(moves) ** 2
        self.rounds.append(next_round)
        kept = 1 / (1 + np.square(moves).sum(axis=1).mean() / _HALVING_MOVE**2)
        self._evidence = Evidence(kept * self._evidence.precision, kept * self._evidence.pull)

    def add(self, number: int, pairings: Ints, offsets: Floats, points: Floats) -> None:
        """Folds in battles of a round. Only their summary is kept, so memory stays flat."""
        self.screening = self.screening.with_catch(self.screening.likeliest_culprit())
        self._effects.single_out(self.screening.caught)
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
        self.screening = self.screening.after(pairings, 1.0, points, logits)

    def learn_priors(self) -> None:
        drifts = self._drifts[1 : len(self.rounds)].ravel()
        for _ in range(2):
            families = list(self._families)
            if len(drifts):
                self._drift.learn(*(figures[drifts] for figures in self._posterior.readings()))
                families.append(Family(drifts, self._drift.recorded_spreads().ravel()))
            self._variances = self._posterior.learnt_variances(families)
            self._posterior = Posterior(self._evidence, self._basis, self._variances)

    def slopes(self) -> Floats:
        """[item, parameter]: logits of strength for each unit of offset."""
        return self._by_item(self._posterior.mean[self._slopes])

    def leeway(self) -> Floats:
        """[parameter]: the share of each range that is gentle enough to count as a whole one."""
        steepness = np.sqrt(self._by_item(self._slope_squares()).max(axis=0))
        return np.asarray(np.minimum(1, _STEEP_SLOPE / steepness))

    def slope_risks(self) -> Floats:
        """[item, parameter]: the variance of what a unit of offset will really do."""
        drift = self._drift.relative_risks()[self._links.kinds] * self._slope_squares()
        return self._by_item(self._slope_variances() + drift)

    def logits(self, offsets: Floats, anchor: int) -> Floats:
        """[team, opponent]: the best guess at these offsets, going on from round `anchor`."""
        return self._logits(self._posterior.mean, offsets, anchor)

    def plausible_logits(self, offsets: Floats, anchor: int, seed: int, count: int) -> Iterator[Floats]:
        """Draws for these offsets with no jitter, going on from round `anchor`."""
        random = np.random.default_rng(seed)
        doubt = self._drift.spread(self._moves(self.rounds[anchor], Round(offsets, 0 * offsets)))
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
        table = np.zeros((self.space.item_count, self._parameter_count))
        table[self._links.items, self._links.parameters] = of_links
        return table

    def _slope_variances(self) -> Floats:
        return np.asarray(np.square(self._posterior.root[self._slopes]).sum(axis=1))

    def _slope_squares(self) -> Floats:
        return np.asarray(self._posterior.mean[self._slopes] ** 2 + self._slope_variances())

    def _moves(self, old: Round, new: Round) -> Floats:
        """[item, kind]: how hard strengths are pushed. Jitter smooths the game, so its change counts too."""
        distances = (new.centre - old.centre) ** 2 + ((new.jitter - old.jitter) / 2) ** 2
        squares = np.zeros((self.space.item_count, self._kind_count))
        np.add.at(
            squares,
            (self._links.items, self._links.kinds),
            self._slope_squares() * distances[self._links.parameters],
        )
        return np.sqrt(squares)
