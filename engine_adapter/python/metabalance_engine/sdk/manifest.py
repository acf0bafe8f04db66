"""What a game says about itself."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Parameter:
    """A number that designers may change."""

    name: str
    value: float
    min: float
    max: float
    step: float | None = None
    """None: continuous."""
    items: Sequence[str] = ()
    """The items that it affects. Empty: it may affect any."""


@dataclass(frozen=True)
class Feature:
    """One observed number, and the range that it stays in."""

    name: str
    min: float | None = None
    max: float | None = None


@dataclass(frozen=True)
class Table:
    """Things of one kind, such as enemies, each observed as a row of features."""

    name: str
    max_rows: int
    features: Sequence[Feature]


@dataclass(frozen=True)
class Choice:
    """One part of an action: a row of `table`."""

    name: str
    table: str
    after: str | None = None
    """An earlier choice, whose pick decides which rows this one allows."""


@dataclass(frozen=True)
class Signal:
    """Something that happens in a battle, and its default worth as a reward."""

    name: str
    weight: float = 0


@dataclass(frozen=True)
class Decisions:
    """What an agent sees and does."""

    tables: Sequence[Table]
    choices: Sequence[Choice]
    globals: Sequence[Feature] = ()
    signals: Sequence[Signal] = ()
    concurrent_battles: int = 1
    """How many fights may exist at once. If they share no state, 64 or more trains much faster."""


@dataclass(frozen=True)
class Manifest:
    game: str
    build: str
    items: Sequence[str] = ()
    team_size: int = 0
    parameters: Sequence[Parameter] = ()
    stages: Sequence[str] = ()
    """Fights against the game's own enemies. A game has stages, items, or both."""
    pilots: Sequence[str] = ()
    """The game's own AIs, its default first."""
    decisions: Decisions | None = None
