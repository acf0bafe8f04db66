"""A game's description, and the one seam through which solvers play it."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Team = tuple[int, ...]

MAX_SEED = 2**31 - 1

Progress = Callable[[str], None]
"""Told the name of each phase of a job as it starts."""


class InvalidSettingError(ValueError):
    """A request that cannot be served, with the setting at fault."""

    def __init__(self, setting: str, problem: str) -> None:
        super().__init__(f"{setting}: {problem}")
        self.setting = setting
        self.problem = problem


@dataclass(frozen=True)
class Parameter:
    name: str
    value: float
    low: float
    high: float
    step: float | None = None
    items: tuple[int, ...] | None = None
    """Indices of the items that it affects. None: it may affect any."""


@dataclass(frozen=True)
class Game:
    name: str
    build: str
    items: tuple[str, ...]
    team_size: int
    parameters: tuple[Parameter, ...] = ()

    @property
    def values(self) -> Floats:
        return np.array([parameter.value for parameter in self.parameters], dtype=np.float64)


@dataclass(frozen=True)
class Battles:
    teams: Ints
    """[battle, side, slot]: item indices."""
    seeds: Ints
    """[battle]: from 1 to MAX_SEED."""
    values: Floats | None = None
    """Every parameter's value: [battle, parameter], or [1, parameter] for all. None: the build's own."""

    def __len__(self) -> int:
        return len(self.seeds)


@dataclass(frozen=True)
class Outcomes:
    payoffs: Floats
    """[battle, side], in [-1, 1]. NaN: the engine could not finish that battle."""
    turns: Floats
    """[battle]. NaN: not reported."""
    margins: Floats
    """[battle]: how clearly the first side won. NaN: not reported."""


class Simulator(Protocol):
    @property
    def game(self) -> Game: ...

    def submit(self, battles: Battles) -> Future[Outcomes]:
        """Starts a batch. Several may be under way, and the earliest is served first."""
        ...
