"""Return estimators, as pure functions of battles laid end to end.

Every array has one entry for each decision. `last` marks each battle's final one. There `next_values` is 0
if the battle ended, and the value of its final observation if a time limit cut it short.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from metabalance_solvers.game import Bools, Floats


class Estimates(NamedTuple):
    targets: Floats
    """What the value head should have said."""
    advantages: Floats


def discounted_sums(terms: Floats, decays: Floats) -> Floats:
    """sums[t] = terms[t] + decays[t] * sums[t + 1]"""
    total, sums = 0.0, []
    for term, decay in zip(terms[::-1].tolist(), decays[::-1].tolist(), strict=True):
        total = term + decay * total
        sums.append(total)
    return np.array(sums[::-1])


def by_parts(
    estimator: Callable[[Floats, Floats, Floats], Estimates],
    rewards: Floats,
    values: Floats,
    next_values: Floats,
) -> Estimates:
    """For a reward in parts, [decision, part]: each part has its own targets, and their advantages add up."""
    targets, advantages = zip(*map(estimator, rewards.T, values.T, next_values.T), strict=True)
    return Estimates(np.column_stack(targets), np.sum(advantages, axis=0))


def gae(
    rewards: Floats, values: Floats, next_values: Floats, last: Bools, discount: float, trace_decay: float
) -> Estimates:
    """Generalised advantage estimation (Schulman et al., 2016)."""
    errors = rewards + discount * next_values - values
    advantages = discounted_sums(errors, np.where(last, 0.0, discount * trace_decay))
    return Estimates(values + advantages, advantages)


def vtrace(
    rewards: Floats,
    values: Floats,
    next_values: Floats,
    last: Bools,
    ratios: Floats,
    discount: float,
    trace_decay: float,
) -> Estimates:
    """V-trace (Espeholt et al., 2018), with both importance weights truncated at 1.

    `ratios` is each action's probability now, over that when it was taken. With all at 1, this is `gae`.
    The advantages are not yet weighted: that is for the policy loss to do, once they are centred.
    """
    weights = np.minimum(ratios, 1)
    errors = rewards + discount * next_values - values
    corrections = discounted_sums(weights * errors, np.where(last, 0.0, discount * trace_decay * weights))
    next_corrections = np.append(corrections[1:], 0) * ~last
    return Estimates(values + corrections, errors + discount * trace_decay * next_corrections)
