"""How often an agent wins battles that it has never seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from metabalance_solvers.agents.agent import Agent
from metabalance_solvers.agents.piloted import Piloted, hidden_outcomes
from metabalance_solvers.agents.rollout import Episode
from metabalance_solvers.agents.schedule import fresh_battles
from metabalance_solvers.agents.settings import DEFAULT_MAX_DECISIONS, stage_indices
from metabalance_solvers.agents.win_rates import win_rate
from metabalance_solvers.decisions import Status
from metabalance_solvers.game import DecisionSimulator
from metabalance_solvers.results import Interval

# The interval allows for doubtful battles, but past this share the figure in its middle would mislead.
_TOLERATED_DOUBT = 0.05


@dataclass(frozen=True)
class Record:
    win_rate: Interval
    battles: int
    doubtful: int
    """Battles that failed their engine. The interval allows for any outcome of theirs."""
    cut_short: int


@dataclass(frozen=True)
class Evaluation:
    overall: Record
    stages: Mapping[str, Record]

    @property
    def misgiving(self) -> str:
        return hidden_outcomes(self.overall.doubtful, self.overall.battles, _TOLERATED_DOUBT)


def evaluate(
    simulator: DecisionSimulator,
    agent: Agent,
    stages: Sequence[str],
    battles: int,
    seed: int = 0,
    max_decisions: int = DEFAULT_MAX_DECISIONS,
) -> Evaluation:
    """The stages take turns, so `battles` is shared evenly among them."""
    fresh = fresh_battles(stage_indices(simulator.game, stages), battles, seed)
    episodes = Piloted(simulator, agent, max_decisions).play(fresh)
    return Evaluation(
        _record(episodes), {name: _record(episodes[turn :: len(stages)]) for turn, name in enumerate(stages)}
    )


def _record(episodes: Sequence[Episode]) -> Record:
    finished = [episode for episode in episodes if episode.status != Status.FAILED]
    sound = [episode for episode in episodes if not episode.doubtful]
    doubtful = len(episodes) - len(sound)
    interval = win_rate(_wins(sound), len(sound), doubtful)
    return Record(
        win_rate=replace(interval, value=win_rate(_wins(finished), len(finished)).value),
        battles=len(episodes),
        doubtful=doubtful,
        cut_short=sum(episode.status == Status.CUT_SHORT for episode in episodes),
    )


def _wins(episodes: Sequence[Episode]) -> int:
    return sum(bool(episode.payoffs[0] > 0) for episode in episodes)
