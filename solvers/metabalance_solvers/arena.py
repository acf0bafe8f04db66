"""Plays a solver's pairings: fresh seeds, even sides, and no idle engines between rounds."""

from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np

from metabalance_solvers.game import MAX_SEED, Battles, Floats, Ints, Outcomes, Simulator
from metabalance_solvers.teams import TeamSpace

# This share of each batch is still being played while the solver plans the next one.
_LAG = 0.15


@dataclass(frozen=True)
class Played:
    """Finished battles, seen from the first team of each pairing, whichever side it took."""

    pairings: Ints
    """[battle, 2]: team indices."""
    points: Floats
    """[battle]: 1 for a win, 0.5 for a draw, 0 for a loss."""
    values: Floats | None
    tag: int


@dataclass(frozen=True)
class _Pending:
    future: Future[Outcomes]
    pairings: Ints
    sides: Ints
    values: Floats | None
    tag: int

    def wait(self) -> Played:
        payoffs = self.future.result().payoffs
        points = 0.5 + self.sides * (payoffs[:, 0] - payoffs[:, 1]) / 4
        finished = ~np.isnan(points)
        return Played(self.pairings[finished], points[finished], _rows(self.values, finished), self.tag)


def _rows(values: Floats | None, rows: slice | np.ndarray) -> Floats | None:
    return values if values is None or len(values) == 1 else values[rows]


class Arena:
    def __init__(self, simulator: Simulator, seed: int) -> None:
        self.game = simulator.game
        self.space = TeamSpace(len(self.game.items), self.game.team_size)
        self.random = np.random.default_rng(seed)
        self.battles = 0
        self._simulator = simulator
        self._lagging: list[_Pending] = []
        # Seeds walk the whole range in strides, and since MAX_SEED is prime none comes twice.
        self._seed_start, self._seed_stride = self.random.integers(1, MAX_SEED, size=2)
        self._next_side = np.triu(self.random.integers(2, size=(len(self.space),) * 2, dtype=np.int8) * 2 - 1)

    def draw_pairings(self, count: int, weights: Floats) -> Ints:
        """Pairings in proportion to a table of weights, as evenly as can be. Mirrors teach nothing."""
        reached = np.cumsum(np.triu(weights + weights.T, 1))
        marks = (np.arange(count) + 1 - self.random.random()) / count * reached[-1]
        cells = np.searchsorted(reached, np.minimum(marks, reached[-1]))
        return np.column_stack(np.divmod(self.random.permutation(cells), len(self.space)))

    def play(self, pairings: Ints, values: Floats | None, tag: int = 0) -> list[Played]:
        """Returns most of this batch, after what was left of the last. The lag is fixed, so runs repeat."""
        cut = len(pairings) - int(_LAG * len(pairings))
        parts = [part for part in (slice(cut), slice(cut, None)) if len(pairings[part])]
        started = [self._start(pairings[part], _rows(values, part), tag) for part in parts]
        due, self._lagging = self._lagging + started[:1], started[1:]
        return [pending.wait() for pending in due]

    def finish(self) -> list[Played]:
        due, self._lagging = self._lagging, []
        return [pending.wait() for pending in due]

    def _start(self, pairings: Ints, values: Floats | None, tag: int) -> _Pending:
        sides = self._take_sides(pairings)
        teams = self.space.members[np.where(sides[:, None] > 0, pairings, pairings[:, ::-1])]
        serials = self.battles + np.arange(len(pairings))
        self.battles += len(pairings)
        seeds = (self._seed_start + serials * self._seed_stride) % MAX_SEED + 1
        return _Pending(self._simulator.submit(Battles(teams, seeds, values)), pairings, sides, values, tag)

    def _take_sides(self, pairings: Ints) -> Ints:
        """1 where the first team plays first. Each pairing alternates, through the whole job."""
        cells = pairings[:, 0] * len(self.space) + pairings[:, 1]
        order = np.argsort(cells, kind="stable")
        repeats = np.empty_like(cells)
        repeats[order] = np.arange(len(cells)) - np.searchsorted(cells[order], cells[order])
        sides = self._next_side.flat[cells] * (1 - 2 * (repeats % 2))
        seen, counts = np.unique(cells, return_counts=True)
        self._next_side.flat[seen[counts % 2 == 1]] *= -1
        return np.asarray(sides)
