"""A whole training job: learn, then measure the agent on fresh battles."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import torch

from metabalance_solvers.agents import ppo, vtrace
from metabalance_solvers.agents.agent import Agent
from metabalance_solvers.agents.evaluation import Evaluation, evaluate
from metabalance_solvers.agents.learner import Learner, Update
from metabalance_solvers.agents.network import one_thread
from metabalance_solvers.agents.policy import Policy
from metabalance_solvers.agents.rollout import Rollout
from metabalance_solvers.agents.schedule import Schedule
from metabalance_solvers.agents.settings import TrainSettings, decisions_of, stage_indices
from metabalance_solvers.game import DecisionSimulator, Progress
from metabalance_solvers.results import Interval

__all__ = ["Training", "Update", "train"]

_ALGORITHMS = {"ppo": ppo.run, "vtrace": vtrace.run}


@dataclass(frozen=True)
class Training:
    agent: Agent
    evaluation: Evaluation
    battles: int
    """All that were played, the evaluation included. Replays after a crash are free."""
    decisions: int
    """Those that it learned from."""
    device: str
    reproducible: bool
    """Whether the same request gives the same agent again, on this kind of processor."""

    @property
    def win_rate(self) -> Interval:
        return self.evaluation.overall.win_rate


def train(
    simulator: DecisionSimulator,
    settings: TrainSettings,
    start: Agent | None = None,
    on_update: Callable[[Update], None] = lambda _: None,
    progress: Progress = lambda _: None,
) -> Training:
    """Goes on from `start` if there is one. Both callbacks run on the caller's thread."""
    game = simulator.game
    settings.check(game)
    if start:
        start.check(game)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    learner = Learner(decisions_of(game), settings, start, device)
    schedule = Schedule(stage_indices(game, settings.stages), settings, learner.random.spawn(1)[0])

    progress("training")
    with one_thread(), simulator.playthrough() as playthrough:
        rollout = Rollout(playthrough, Policy(learner.network), settings.max_decisions, explore=True)
        with closing(_ALGORITHMS[settings.algorithm](learner, rollout, schedule)) as updates:
            for update in filter(None, updates):
                on_update(update)

    progress("evaluating")
    agent = learner.agent()
    evaluation = evaluate(
        simulator,
        agent,
        settings.stages,
        settings.evaluation_battles(),
        settings.seed,
        settings.max_decisions,
    )
    unfinished = learner.unfinished + evaluation.overall.doubtful
    return Training(
        agent=agent,
        evaluation=evaluation,
        battles=learner.battles + evaluation.overall.battles,
        decisions=learner.decisions,
        device=device,
        reproducible=settings.algorithm == "ppo" and device == "cpu" and not unfinished,
    )
