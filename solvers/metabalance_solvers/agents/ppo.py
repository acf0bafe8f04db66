"""Proximal policy optimisation (Schulman et al., 2017): play a batch of battles, learn from it, repeat."""

from collections.abc import Generator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from metabalance_solvers.agents.batch import Batch
from metabalance_solvers.agents.learner import Learner, Update
from metabalance_solvers.agents.returns import by_parts, gae
from metabalance_solvers.agents.rollout import Rollout
from metabalance_solvers.agents.schedule import Schedule

EPOCHS = 3
CLIP = 0.2


def run(learner: Learner, rollout: Rollout, schedule: Schedule) -> Generator[Update | None, None, None]:
    while schedule.remaining:
        rollout.start(schedule.deal(schedule.batch_battles))
        episodes = []
        while rollout.open_battles:
            episodes += rollout.advance()
        schedule.adapt(episodes)
        yield learner.update(episodes, learn)
        rollout.policy.follow(learner.network)


def learn(learner: Learner, batch: Batch) -> None:
    settings = learner.settings
    values = batch.taken.values.astype(np.float64)
    estimator = partial(gae, last=batch.last, discount=settings.discount, trace_decay=settings.trace_decay)
    targets, advantages = by_parts(estimator, batch.rewards, values, batch.next_values(values))
    advantages = learner.standardise(advantages)
    last_ratios = np.ones(len(batch))
    for _ in range(settings.epochs or EPOCHS):
        for rows in batch.minibatches_of_runs(settings.minibatch_decisions, learner.random):
            now = learner.network.assess(batch.sequences(rows))
            ratios = batch.ratios(now, rows)
            loss = clipped_loss(ratios, batch.tensor(advantages[rows]))
            learner.descend(loss, now, batch.tensor(targets[rows]))
            last_ratios[rows] = ratios.numpy(force=True)
    learner.diagnose(last_ratios, values, targets)
    learner.note(clip_fraction=float(np.mean(np.abs(last_ratios - 1) > CLIP)))


def clipped_loss(ratios: Tensor, advantages: Tensor) -> Tensor:
    """Nothing is gained by moving an action's probability more than CLIP from where it was."""
    return -torch.minimum(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages).mean()
