"""A game's description, and the one seam through which solvers play it."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from metabalance_solvers.decisions import DecisionSpec, Steps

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
    stages: tuple[str, ...] = ()
    pilots: tuple[str, ...] = ()
    """The game's own pilots, its default first. Empty: it has just one, with no name."""
    decisions: DecisionSpec | None = None
    """None: it plays only whole battles."""

    @property
    def values(self) -> Floats:
        return np.array([parameter.value for parameter in self.parameters], dtype=np.float64)


@dataclass(frozen=True)
class Battles:
    teams: Ints
    """[battle, side, slot]: item indices. On a stage, which sets its own party, there are no sides."""
    seeds: Ints
    """[battle]: from 1 to MAX_SEED."""
    values: Floats | None = None
    """Every parameter's value: [battle, parameter], or [1, parameter] for all. None: the build's own."""
    stages: Ints | None = None
    """[battle]: stage indices. None: team against team."""
    pilot: str = ""
    """Which of the game's own pilots plays whole battles. Empty: its default."""

    @classmethod
    def on_stages(cls, stages: Ints, seeds: Ints, values: Floats | None = None, pilot: str = "") -> Self:
        return cls(np.empty((len(seeds), 0, 0), dtype=np.int64), seeds, values, stages, pilot)

    def __len__(self) -> int:
        return len(self.seeds)

    def select(self, rows: slice | Ints) -> "Battles":
        values = self.values if self.values is None or len(self.values) == 1 else self.values[rows]
        stages = None if self.stages is None else self.stages[rows]
        return Battles(self.teams[rows], self.seeds[rows], values, stages, self.pilot)


@dataclass(frozen=True)
class Outcomes:
    payoffs: Floats
    """[battle, side], in [-1, 1]. NaN: the engine could not finish that battle."""
    turns: Floats
    """[battle]. NaN: not reported."""
    margins: Floats
    """[battle]: how clearly the first side won. NaN: not reported."""


def already_played(outcomes: Outcomes) -> Future[Outcomes]:
    """What `submit` returns when it plays the batch on the spot."""
    future: Future[Outcomes] = Future()
    future.set_result(outcomes)
    return future


class Simulator(Protocol):
    @property
    def game(self) -> Game: ...

    def submit(self, battles: Battles) -> Future[Outcomes]:
        """Starts a batch. Several may be under way, and the earliest is served first."""
        ...


class Playthrough(Protocol):
    """Battles played one decision at a time, by one thread. Each start or action earns one step."""

    def start(self, numbers: Ints, battles: Battles) -> None:
        """Numbers are the caller's, and never reused. Battles wait in order until an engine has room."""
        ...

    def act(self, numbers: Ints, picks: Ints) -> None:
        """`picks` is [battle, choice]: a row of the choice's table, or NO_PICK."""
        ...

    def abandon(self, numbers: Ints) -> None:
        """Frees battles that are waiting for an action."""
        ...

    def receive(self) -> Steps:
        """Waits until there is a step, and returns all that there are."""
        ...


@runtime_checkable
class DecisionSimulator(Simulator, Protocol):
    def playthrough(self) -> AbstractContextManager[Playthrough]:
        """For a game that has `decisions`. Leaving the context abandons what is still open."""
        ...
