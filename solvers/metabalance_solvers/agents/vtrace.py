"""Asynchronous V-trace (Espeholt et al., 2018): the engines keep playing while another thread learns.

Battles are therefore played by a policy that is a few updates old, which the estimator corrects for.
"""

from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np

from metabalance_solvers.agents.batch import Batch
from metabalance_solvers.agents.learner import Learner, Update
from metabalance_solvers.agents.returns import by_parts, vtrace
from metabalance_solvers.agents.rollout import Episode, Rollout
from metabalance_solvers.agents.schedule import Schedule

EPOCHS = 2
# Nothing else bounds V-trace's steps, and it collapses once play lags far behind learning.
_TOLERATED_KL = 0.1
_FIRST_PACE, _SLOWEST_PACE = 0.3, 0.03


def run(learner: Learner, rollout: Rollout, schedule: Schedule) -> Generator[Update | None, None, None]:
    def update(episodes: list[Episode]) -> Update | None:
        result = learner.update(episodes, learn)
        rollout.policy.follow(learner.network)
        if result:
            learner.pace = _next_pace(learner.pace, result.figures.get("approximate_kl", 0))
        return result

    learner.pace = _FIRST_PACE
    with ThreadPoolExecutor(1, "learner") as thread:
        learning: Future[Update | None] | None = None
        episodes: list[Episode] = []
        while schedule.remaining or rollout.open_battles:
            if schedule.remaining and rollout.open_battles < schedule.batch_battles:
                rollout.start(schedule.deal(schedule.batch_battles - rollout.open_battles))
            episodes += rollout.advance()
            full = len(episodes) >= schedule.batch_battles or not (schedule.remaining or rollout.open_battles)
            # Play waits only when it is a whole batch ahead, which bounds how stale a battle can be.
            if learning and (full or learning.done()):
                yield learning.result()
                learning = None
            if full:
                schedule.adapt(episodes)
                learning, episodes = thread.submit(update, episodes), []
        if learning:
            yield learning.result()


def _next_pace(pace: float, kl: float) -> float:
    return max(_SLOWEST_PACE, pace * 0.8) if kl > _TOLERATED_KL else min(1.0, pace * 1.1)


def learn(learner: Learner, batch: Batch) -> None:
    settings = learner.settings
    for _ in range(settings.epochs or EPOCHS):
        for rows in batch.minibatches_of_battles(settings.minibatch_decisions, learner.random):
            now = learner.network.assess(batch.sequences(rows))
            values, ratios = (
                part.double().numpy(force=True) for part in (now.values, batch.ratios(now, rows))
            )
            estimator = partial(
                vtrace,
                last=batch.last[rows],
                ratios=ratios,
                discount=settings.discount,
                trace_decay=settings.trace_decay,
            )
            targets, advantages = by_parts(
                estimator, batch.rewards[rows], values, batch.next_values(values, rows)
            )
            advantages = learner.standardise(advantages) * np.minimum(ratios, 1)
            loss = -(now.log_probabilities * batch.tensor(advantages)).mean()
            learner.descend(loss, now, batch.tensor(targets))
            learner.diagnose(ratios, values, targets)
