"""The parameters that a search may change, as offsets: changes from the build, scaled to each range."""

import numpy as np

from metabalance_solvers.game import Bools, Floats, Game
from metabalance_solvers.grid import Grid


class Knobs:
    def __init__(self, game: Game, free: list[int]) -> None:
        self.parameters = [game.parameters[index] for index in free]
        self._free, self._build_values = free, game.values
        self._start = self._build_values[free]
        self._grid = Grid(self.parameters)
        self.step: Floats = self._grid.step / self._grid.span
        self.low: Floats = (self._grid.low - self._start) / self._grid.span
        self.high: Floats = (self._grid.high - self._start) / self._grid.span
        # A range of 1 to 9999 around a value of 100 says little of how far the value can sensibly move.
        magnitude = 3 * np.maximum(np.abs(self._start) / self._grid.span, self.step)
        self.scale: Floats = np.where(self._start == 0, 1.0, np.minimum(magnitude, 1))

    def values(self, offsets: Floats) -> Floats:
        """The allowed values nearest these offsets, for all the game's parameters."""
        values = np.tile(self._build_values, (*offsets.shape[:-1], 1))
        values[..., self._free] = self._nearest(offsets)
        return values

    def offsets(self, values: Floats) -> Floats:
        return (values[..., self._free] - self._start) / self._grid.span

    def snap(self, offsets: Floats) -> Floats:
        return (self._nearest(offsets) - self._start) / self._grid.span

    def neighbours(self, offsets: Floats) -> Floats:
        """[down and up, parameter]: one step away, or the same at the end of a range."""
        return self.snap(offsets + np.outer((-1, 1), self.step))

    def jitter(self, centre: Floats, sizes: Floats, involved: Bools, random: np.random.Generator) -> Floats:
        """[battle, parameter]: the involved go `sizes` up or down; those with coarser steps, at times."""
        rolls = random.uniform(-1, 1, involved.shape)
        reach = np.maximum(sizes, self.step)
        return np.asarray(centre + np.sign(rolls) * reach * (involved & (np.abs(rolls) <= sizes / reach)))

    def _nearest(self, offsets: Floats) -> Floats:
        wanted = self._start + offsets * self._grid.span
        snapped = self._grid.snap(wanted)
        # The build's own value is allowed even when it is off the grid.
        return np.where(
            np.abs(wanted - self._start) <= np.abs(wanted - snapped) + 1e-9 * self._grid.step,
            self._start,
            snapped,
        )
