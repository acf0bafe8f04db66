"""A battle, its result, and the decisions on the way from one to the other."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

Picks = Sequence[int | None]
"""A row for each choice, in the manifest's order. None: that choice allowed nothing."""


@dataclass(frozen=True)
class Battle:
    seed: int
    """The source of all the battle's randomness."""
    teams: Sequence[Sequence[str]]
    """Each side's items. Empty on a stage."""
    parameters: Mapping[str, float]
    """Every parameter's value for this battle alone: its override, or else the manifest's value."""
    stage: str | None = None
    pilot: str | None = None
    """Which of the manifest's pilots makes the game's own decisions. None if it lists none."""


@dataclass(frozen=True)
class Result:
    payoffs: tuple[float, float]
    """One for each side, from -1 (a loss) to 1 (a win). On a stage the players are side 0."""
    turns: int | None = None
    margin: float | None = None
    """How clearly the first side won, in the game's own unit."""
    cut_short: bool = False
    """Whether a time limit stopped a battle that could have gone on."""

    @classmethod
    def win(cls, side: int, turns: int | None = None, margin: float | None = None) -> Self:
        """A win for side 0 or side 1."""
        if side not in (0, 1):
            raise ValueError(f"side must be 0 or 1, not {side!r}")
        return cls((1, -1) if side == 0 else (-1, 1), turns, margin)

    @classmethod
    def draw(cls, turns: int | None = None, margin: float | None = None) -> Self:
        return cls((0, 0), turns, margin)

    @classmethod
    def time_out(cls, turns: int | None = None, margin: float | None = None) -> Self:
        """A draw, from which an agent does not learn that its position was worthless."""
        return cls((0, 0), turns, margin, cut_short=True)


@dataclass(frozen=True)
class Decision:
    """What the side that must decide sees, and what it may do. Features are in the manifest's order."""

    tables: Mapping[str, Sequence[Sequence[float]]]
    allowed: Mapping[str, Sequence[int] | Sequence[Sequence[int]]]
    """Each choice's allowed rows. One that comes after another has a list for each of that one's rows."""
    globals: Sequence[float] = ()
    side: int = 0


class Fight(ABC):
    """A battle under way. The same rules serve whole battles and agents: only who picks differs."""

    @abstractmethod
    def outcome(self) -> Result | None:
        """None until the battle is over."""

    @abstractmethod
    def observe(self) -> Decision:
        """Called before each of an agent's picks, and after a time-out."""

    @abstractmethod
    def choose(self) -> Picks:
        """The picks of the game's own AI, for battles that no agent plays."""

    @abstractmethod
    def act(self, picks: Picks) -> None:
        """Carries out the picks, and plays on to the next decision or the end."""

    def signal(self, name: str, amount: float = 1, side: int = 0) -> None:
        """Adds to one of the manifest's signals, which that side hears of at its next decision."""
        self._unsent_signals[side][name] += amount

    def close(self) -> None:  # noqa: B027
        """Called once, when the battle is over or abandoned."""

    @cached_property
    def _unsent_signals(self) -> defaultdict[int, defaultdict[str, float]]:
        return defaultdict(lambda: defaultdict(float))
