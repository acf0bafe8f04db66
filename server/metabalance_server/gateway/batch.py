"""Battles and outcomes as arrays, and their packed form on the gateway's streams."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from metabalance.v1.game_pb2 import Manifest
from metabalance.v1.gateway_pb2 import PackedBattles, PackedOutcomes
from metabalance_solvers.game import Bools, Floats, Ints

FIGURES_PER_BATTLE = 4


@dataclass(frozen=True)
class Batch:
    numbers: Ints
    """[battle]: each battle's number in its job."""
    seeds: NDArray[np.int32]
    teams: NDArray[np.int32]
    """[battle, side, slot]"""
    values: Floats
    """[battle, parameter], or one row for all, or no row for the build's own."""

    @classmethod
    def unpack(cls, packed: PackedBattles, first_number: int, manifest: Manifest) -> Self:
        """Raises ValueError for battles that do not fit the manifest."""
        seeds = np.frombuffer(packed.seeds, "<i4")
        teams = np.frombuffer(packed.teams, "<i4").reshape(len(seeds), 2, manifest.team_size)
        values = np.frombuffer(packed.values, "<f8").reshape(-1, max(1, len(manifest.parameters)))
        if not len(seeds) or seeds.min() < 1:
            raise ValueError("seeds: there must be at least one, and each must be positive")
        if teams.min() < 0 or teams.max() >= len(manifest.items):
            raise ValueError("teams: an index is not that of an item")
        if len(values) not in (0, 1, len(seeds)) or not np.isfinite(values).all():
            raise ValueError("values: they must be finite, in one row for all battles or one for each")
        return cls(np.arange(first_number, first_number + len(seeds)), seeds, teams, values)

    def pack(self) -> PackedBattles:
        return PackedBattles(
            seeds=self.seeds.tobytes(), teams=self.teams.tobytes(), values=self.values.tobytes()
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Bools) -> "Batch":
        values = self.values[rows] if len(self.values) == len(self) else self.values
        return Batch(self.numbers[rows], self.seeds[rows], self.teams[rows], values)


def bytes_per_battle(manifest: Manifest) -> int:
    """The most that one packed battle takes."""
    return 4 + 8 * manifest.team_size + 8 * len(manifest.parameters)


def unpack_outcomes(packed: PackedOutcomes) -> tuple[Ints, Floats]:
    """The battles' numbers, and for each both payoffs, turns and margin."""
    numbers = np.frombuffer(packed.numbers, "<i8")
    figures = np.frombuffer(packed.figures, "<f8").reshape(len(numbers), FIGURES_PER_BATTLE)
    if not (np.abs(figures[:, :2]) <= 1).all():
        raise ValueError("figures: a payoff is outside [-1, 1]")
    return numbers, figures
