"""The one path by which a policy plays: for every learner, for evaluation and as a pilot."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from metabalance_solvers.agents.policy import Policy, Singles, rounded
from metabalance_solvers.decisions import DecisionSpec, Status, Steps
from metabalance_solvers.game import Battles, Bools, Floats, Ints, InvalidSettingError, Playthrough

# A failed battle starts again from its seed, until it has been suspected, or has failed, this often.
_MOST_SUSPICIONS, _MOST_FAILURES = 3, 20


class Trajectory(NamedTuple):
    """One row for each decision."""

    observations: Singles
    row_counts: Ints
    allowed: Bools
    picks: Ints
    log_probabilities: Singles
    values: Singles
    memories: Singles
    """The LSTM's state before the decision."""
    signals: Singles
    """What followed it."""


@dataclass(frozen=True)
class Episode:
    serial: int
    """Its place among the battles that the rollout was given."""
    status: Status
    payoffs: Floats
    """NaN if every attempt failed. A draw if we cut it short."""
    trajectory: Trajectory | None = None
    """None unless the rollout explores, and the battle finished after at least one decision."""
    final_value: Singles | float = 0.0
    """What the rest of a battle that was cut short is thought to be worth."""
    doubtful: bool = False
    """It never finished, or only after failing its engine: a crash may have hidden how it really went."""
    capped: bool = False
    """We cut it short, not the game."""


@dataclass
class _Attempt:
    serial: int
    batch: Battles
    index: int
    """In the batch."""
    memories: Floats
    """[side, memory]"""
    random: np.random.Generator | None
    failures: int
    suspicions: int
    decisions: int = 0
    records: list[tuple[Any, ...]] = field(default_factory=list)
    signals: list[Singles] = field(default_factory=list)

    def finish(self, status: Status, payoffs: Floats, final_value: Singles | float = 0.0) -> Episode:
        episode = Episode(self.serial, status, payoffs, doubtful=self.suspicions > 0)
        if not self.records:
            return episode
        # The first step's signals came before any decision.
        columns = (*zip(*self.records, strict=True), self.signals[1:])
        return replace(episode, trajectory=Trajectory(*map(np.array, columns)), final_value=final_value)


class Rollout:
    """With `explore` it samples its picks and records them, on stages. Otherwise it plays its best."""

    def __init__(self, playthrough: Playthrough, policy: Policy, max_decisions: int, explore: bool) -> None:
        self.policy = policy
        self._playthrough = playthrough
        self._max_decisions = max_decisions
        self._explore = explore
        self._open: dict[int, _Attempt] = {}
        self._serials = self._numbers = 0

    @property
    def open_battles(self) -> int:
        return len(self._open)

    def start(self, battles: Battles) -> None:
        self._attempt(battles, self._serials, failures=0, suspicions=0)
        self._serials += len(battles)

    def advance(self) -> list[Episode]:
        """Waits for the engines, answers them, and returns the battles that are over."""
        steps = self._playthrough.receive()
        _check_finite(self.policy.spec, steps)
        attempts = [self._open[number] for number in steps.battles.tolist()]
        episodes, observed = [], []
        for row, (attempt, status) in enumerate(zip(attempts, steps.statuses.tolist(), strict=True)):
            if self._explore:
                attempt.signals.append(steps.signals[row].copy())
            if status in (Status.DECIDING, Status.CUT_SHORT):
                observed.append(row)
                continue
            del self._open[steps.battles[row]]
            if status == Status.ENDED:
                episodes.append(attempt.finish(Status.ENDED, steps.payoffs[row].copy()))
            else:
                episodes += self._retry(attempt, suspected=steps.battles[row] in steps.suspects)
        if observed:
            episodes += self._answer(steps, np.array(observed), [attempts[row] for row in observed])
        return episodes

    def _retry(self, failed: _Attempt, suspected: bool) -> list[Episode]:
        """Returns the battle if it is given up."""
        failures, suspicions = failed.failures + 1, failed.suspicions + suspected
        if failures == _MOST_FAILURES or suspicions == _MOST_SUSPICIONS:
            return [Episode(failed.serial, Status.FAILED, np.full(2, np.nan), doubtful=True)]
        battle = failed.batch.select(slice(failed.index, failed.index + 1))
        self._attempt(battle, failed.serial, failures, suspicions)
        return []

    def _attempt(self, battles: Battles, first_serial: int, failures: int, suspicions: int) -> None:
        numbers = self._numbers + 1 + np.arange(len(battles))
        self._numbers += len(battles)
        for index, (number, seed) in enumerate(zip(numbers.tolist(), battles.seeds.tolist(), strict=True)):
            # Its own stream, so that neither timing nor a replay changes what it draws. The key keeps it
            # apart from that of an engine which gives the same seed to numpy.
            random = np.random.default_rng([seed, 0xA6E27]) if self._explore else None
            memories = np.zeros((2, self.policy.memory_size))
            serial = first_serial + index
            self._open[number] = _Attempt(serial, battles, index, memories, random, failures, suspicions)
        self._playthrough.start(numbers, battles)

    def _answer(self, steps: Steps, rows: Ints, attempts: list[_Attempt]) -> list[Episode]:
        numbers, sides = steps.battles[rows], steps.sides[rows].tolist()
        values, row_counts = steps.values[rows], steps.row_counts[rows]
        memories = np.array([attempt.memories[side] for attempt, side in zip(attempts, sides, strict=True)])
        decided = self.policy.decide(values, row_counts, steps.masks[rows], memories, self._draws(attempts))
        waiting = steps.statuses[rows] == Status.DECIDING
        capped = waiting & (np.array([attempt.decisions for attempt in attempts]) >= self._max_decisions)
        playing = waiting & ~capped
        if playing.any():
            self._playthrough.act(numbers[playing], decided.picks[playing])
        if capped.any():
            self._playthrough.abandon(numbers[capped])

        columns = (decided.allowed, decided.picks, decided.log_probabilities, decided.values)
        records = zip(values, row_counts, *columns, rounded(memories), strict=True)
        episodes = []
        for index, (attempt, record) in enumerate(zip(attempts, records, strict=True)):
            if playing[index]:
                attempt.decisions += 1
                attempt.memories[sides[index]] = decided.memories[index]
                if self._explore:
                    attempt.records.append(record)
            else:
                del self._open[numbers[index]]
                payoffs = np.zeros(2) if capped[index] else steps.payoffs[rows[index]].copy()
                episode = attempt.finish(Status.CUT_SHORT, payoffs, decided.values[index])
                episodes.append(replace(episode, capped=bool(capped[index])))
        return episodes

    def _draws(self, attempts: list[_Attempt]) -> Floats | None:
        choices = len(self.policy.spec.choices)
        draws = [attempt.random.random(choices) for attempt in attempts if attempt.random]
        return 1 - np.array(draws) if draws else None


def _check_finite(spec: DecisionSpec, steps: Steps) -> None:
    if np.isfinite(steps.values).all() and np.isfinite(steps.signals).all():
        return
    names = [f"the global {feature.name!r}" for feature in spec.globals]
    for table in spec.tables:
        names += [
            f"the feature {feature.name!r} of {table.name!r}" for feature in table.features
        ] * table.max_rows
    names += [f"the signal {signal.name!r}" for signal in spec.signals]
    figures = np.hstack([steps.values, steps.signals])
    row, column = np.argwhere(~np.isfinite(figures))[0]
    value = "NaN" if np.isnan(figures[row, column]) else "infinite"
    raise InvalidSettingError(
        "source", f"{names[column]} was {value}, which no agent can use; `metabalance check` finds all such"
    )
