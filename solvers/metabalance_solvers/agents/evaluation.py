"""How often an agent wins battles that it has never seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from metabalance_solvers.agents.agent import Agent
from metabalance_solvers.agents.piloted import Piloted
from metabalance_solvers.agents.rollout import Episode
from metabalance_solvers.agents.schedule import fresh_battles
from metabalance_solvers.agents.settings import DEFAULT_MAX_DECISIONS, stage_indices
from metabalance_solvers.agents.win_rates import win_rate
from metabalance_solvers.decisions import Status
from metabalance_solvers.game import DecisionSimulator
from metabalance_solvers.results import Interval


@dataclass(frozen=True)
class Evaluation:
    win_rate: Interval
    stage_win_rates: Mapping[str, Interval]
    battles: int
    unfinished: int
    """Battles that crashed their engine every time. They widen the intervals."""
    cut_short: int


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
        win_rate=_win_rate(episodes),
        stage_win_rates={name: _win_rate(episodes[turn :: len(stages)]) for turn, name in enumerate(stages)},
        battles=len(episodes),
        unfinished=_count(episodes, Status.FAILED),
        cut_short=_count(episodes, Status.CUT_SHORT),
    )


def _win_rate(episodes: Sequence[Episode]) -> Interval:
    unfinished = _count(episodes, Status.FAILED)
    wins = sum(bool(episode.payoffs[0] > 0) for episode in episodes)
    return win_rate(wins, len(episodes) - unfinished, unfinished)


def _count(episodes: Sequence[Episode], status: Status) -> int:
    return sum(episode.status == status for episode in episodes)
