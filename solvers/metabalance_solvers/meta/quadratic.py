"""The local problem of a search step: few residuals, many bounded parameters.

minimise  |jacobian x - target|^2 / 2  +  stiffness . (x - rest)^2 / 2  +  toll . |x|
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from metabalance_solvers.game import Bools, Floats

_MOST_PAIRED_MOVES = 800


@dataclass(frozen=True)
class Cost:
    """What it costs to move the parameters, and how far they may go."""

    stiffness: Floats
    rest: Floats
    toll: Floats
    """Charged from the first nudge, which keeps needless parameters at exactly 0."""
    low: Floats
    high: Floats

    def each(self, x: Floats) -> Floats:
        return self.stiffness * (x - self.rest) ** 2 / 2 + self.toll * np.abs(x)

    def only(self, movable: Bools) -> "Cost":
        return replace(self, low=self.low * movable, high=self.high * movable)


@dataclass(frozen=True)
class Quadratic:
    jacobian: Floats
    target: Floats
    cost: Cost

    def solve(self) -> Floats:
        """Newton's method on the dual, which has one unknown for each residual."""
        residuals = np.zeros(len(self.target))
        x, bound = self._dual(residuals)
        for _ in range(60):
            gap = self.jacobian @ x - self.target - residuals
            if np.abs(gap).max() < 1e-7:
                break
            step = np.linalg.solve(self._curvature(self._is_loose(x)), gap)
            for length in 0.5 ** np.arange(30):
                x, raised = self._dual(residuals + length * step)
                if raised >= bound + 1e-4 * length * (gap @ step):
                    break
            residuals, bound = residuals + length * step, raised
        return x

    def sparsest(self, most_changes: int) -> Bools:
        """Which parameters to move, found by dropping those that the others best make up for."""
        x = self.solve()
        while (count := np.count_nonzero(x)) > most_changes:
            moved = np.flatnonzero(x)
            columns, stiffness = self.jacobian[:, moved], self.cost.stiffness[moved]
            carried = np.einsum("ij,ij->j", columns, np.linalg.solve(self._curvature(x != 0), columns))
            losses = x[moved] ** 2 * stiffness / np.maximum(1 - carried / stiffness, 1e-12)
            x[moved[np.argsort(losses)[: 1 + (count - most_changes) // 8]]] = 0
            x = replace(self, cost=self.cost.only(x != 0)).solve()
        return np.asarray(x != 0)

    def improve_on_grid(self, x: Floats, neighbours: Callable[[Floats], Floats]) -> Floats:
        """Takes grid steps, singly or in pairs, while they help. `neighbours(x)` is [2, parameter]."""
        x, owners = x.copy(), np.tile(np.arange(len(x)), 2)
        for _ in range(4 * len(x)):
            options = neighbours(x)
            allowed = (options >= self.cost.low) & (options <= self.cost.high)
            effects = self.jacobian[:, owners] * (options - x).ravel()
            rises = np.where(allowed, self.cost.each(options) - self.cost.each(x), np.inf).ravel()
            rises += (self.jacobian @ x - self.target) @ effects + np.square(effects).sum(axis=0) / 2
            moves = np.argsort(rises)[:_MOST_PAIRED_MOVES]
            if rises[moves[0]] < -1e-4:
                chosen = moves[:1]
            else:
                paired = rises[moves] + rises[moves, None] + effects[:, moves].T @ effects[:, moves]
                paired[owners[moves] == owners[moves, None]] = np.inf
                if not paired.min() < -1e-4:
                    break
                chosen = moves[list(np.unravel_index(paired.argmin(), paired.shape))]
            x[owners[chosen]] = options.ravel()[chosen]
        return x

    def _dual(self, residuals: Floats) -> tuple[Floats, float]:
        cost, prices = self.cost, residuals @ self.jacobian
        wanted = cost.rest - prices / cost.stiffness
        x = np.clip(
            np.sign(wanted) * np.maximum(np.abs(wanted) - cost.toll / cost.stiffness, 0), cost.low, cost.high
        )
        return x, float(cost.each(x).sum() + prices @ x - residuals @ (residuals / 2 + self.target))

    def _is_loose(self, x: Floats) -> Bools:
        return np.asarray((x != 0) & (x > self.cost.low) & (x < self.cost.high))

    def _curvature(self, loose: Bools) -> Floats:
        columns = self.jacobian[:, loose]
        return np.eye(len(self.target)) + (columns / self.cost.stiffness[loose]) @ columns.T
