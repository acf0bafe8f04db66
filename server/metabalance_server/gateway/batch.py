"""Battles, outcomes and steps as arrays, and their packed form on the gateway's streams."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from metabalance.v1.game_pb2 import Manifest
from metabalance.v1.gateway_pb2 import PackedBattles, PackedOutcomes
from metabalance_solvers.decisions import DecisionSpec, Steps
from metabalance_solvers.game import Battles, Bools, Floats, Ints

FIGURES_PER_BATTLE = 4
_MESSAGE_BYTES = 2**20
_WINDOW_BYTES = 16 * 2**20
_LARGEST_WINDOW = 50_000


@dataclass(frozen=True)
class Batch:
    numbers: Ints
    """[battle]: each battle's number in its job."""
    seeds: NDArray[np.int32]
    teams: NDArray[np.int32]
    """[battle, side, slot], with no sides on a stage."""
    values: Floats
    """[battle, parameter], or one row for all, or no row for the build's own."""
    stages: NDArray[np.int32]
    """[battle], or empty for team against team."""
    pilot: str

    @classmethod
    def unpack(cls, packed: PackedBattles, numbers: Ints, manifest: Manifest) -> Self:
        """Raises ValueError for battles that do not fit the manifest."""
        seeds, stages = np.frombuffer(packed.seeds, "<i4"), np.frombuffer(packed.stages, "<i4")
        sides = 0 if len(stages) else 2
        teams = np.frombuffer(packed.teams, "<i4").reshape(len(seeds), sides, manifest.team_size)
        values = np.frombuffer(packed.values, "<f8").reshape(-1, max(1, len(manifest.parameters)))
        if not 0 < len(seeds) == len(numbers) or seeds.min() < 1:
            raise ValueError("seeds: there must be one for each battle, and each must be positive")
        if sides and not _are_indices(teams, len(manifest.items)):
            raise ValueError("teams: an index is not that of an item")
        if not sides and not (len(stages) == len(seeds) and _are_indices(stages, len(manifest.stages))):
            raise ValueError("stages: each battle needs the index of a stage")
        if len(values) not in (0, 1, len(seeds)) or not np.isfinite(values).all():
            raise ValueError("values: they must be finite, in one row for all battles or one for each")
        if packed.pilot and packed.pilot not in manifest.pilots:
            raise ValueError(f"pilot: {packed.pilot!r} is not one of the game's")
        return cls(numbers, seeds, teams, values, stages, packed.pilot)

    def pack(self) -> PackedBattles:
        return PackedBattles(
            seeds=self.seeds.tobytes(),
            teams=self.teams.tobytes(),
            values=self.values.tobytes(),
            stages=self.stages.tobytes(),
            pilot=self.pilot,
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Bools) -> "Batch":
        values = self.values[rows] if len(self.values) == len(self) else self.values
        stages = self.stages[rows] if len(self.stages) else self.stages
        return Batch(self.numbers[rows], self.seeds[rows], self.teams[rows], values, stages, self.pilot)


def _are_indices(indices: NDArray[np.int32], count: int) -> bool:
    return bool(indices.size and indices.min() >= 0 and indices.max() < count)


def window(manifest: Manifest) -> int:
    """How many of a job's battles may wait at the gateway."""
    return min(_WINDOW_BYTES // _bytes_per_battle(manifest), _LARGEST_WINDOW)


def battles_per_message(manifest: Manifest) -> int:
    return min(_MESSAGE_BYTES // _bytes_per_battle(manifest), _LARGEST_WINDOW // 2)


def _bytes_per_battle(manifest: Manifest) -> int:
    return 8 + 8 * manifest.team_size + 8 * len(manifest.parameters)


def pack_battles(battles: Battles) -> PackedBattles:
    return PackedBattles(
        seeds=battles.seeds.astype("<i4").tobytes(),
        teams=battles.teams.astype("<i4").tobytes(),
        values=b"" if battles.values is None else np.asarray(battles.values, "<f8").tobytes(),
        stages=b"" if battles.stages is None else battles.stages.astype("<i4").tobytes(),
        pilot=battles.pilot,
    )


def step_record(spec: DecisionSpec) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("status", "u1"),
            ("side", "u1"),
            ("payoffs", "<f8", (2,)),
            ("row_counts", "<i4", (len(spec.tables),)),
            ("signals", "<f4", (len(spec.signals),)),
            ("values", "<f4", (spec.value_slices[-1].stop,)),
            ("masks", "?", (spec.mask_slices[-1].stop,)),
        ]
    )


def unpack_steps(numbers: list[int], packed: bytes, record: np.dtype[np.void]) -> Steps:
    records = np.frombuffer(packed, record)
    return Steps(
        battles=np.array(numbers, dtype=np.int64),
        statuses=records["status"].astype(np.int64),
        sides=records["side"].astype(np.int64),
        values=records["values"].copy(),
        row_counts=records["row_counts"].astype(np.int64),
        masks=records["masks"].copy(),
        signals=records["signals"].copy(),
        payoffs=records["payoffs"].copy(),
    )


def unpack_outcomes(packed: PackedOutcomes) -> tuple[Ints, Floats]:
    """The battles' numbers, and for each both payoffs, turns and margin."""
    numbers = np.frombuffer(packed.numbers, "<i8")
    figures = np.frombuffer(packed.figures, "<f8").reshape(len(numbers), FIGURES_PER_BATTLE)
    if not (np.abs(figures[:, :2]) <= 1).all():
        raise ValueError("figures: a payoff is outside [-1, 1]")
    return numbers, figures
