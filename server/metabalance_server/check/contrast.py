"""Tests whether something that should not matter changes a battle's result, even on a noisy engine."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metabalance_server.check.battles import joined, select
from metabalance_server.check.bench import Bench, differ, finished
from metabalance_server.check.statistics import beats_chance
from metabalance_solvers.game import Battles, Floats, Ints

_FEWEST_TRIALS = 30

Arm = Sequence[Battles]
"""Row i of each of these is played in turn for trial i, and the last is the one observed."""


@dataclass(frozen=True)
class Contrast:
    trials: int
    differing: Ints
    """The trials whose two arms ended differently."""
    proven: bool
    """Whether those differences came back too often for noise."""

    @property
    def clears(self) -> bool:
        return self.trials >= _FEWEST_TRIALS and not len(self.differing)


def contrast(bench: Bench, first: Arm, second: Arm) -> Contrast:
    """Plays each trial under both arms, and then as many repeats of those that differed: 4 arms a trial.

    A real effect pushes a repeat the way it pushed the trial. The arms are played in random order, so noise
    of any kind pushes it either way evenly.
    """
    trials = np.arange(len(first[0]))
    under_first, under_second = _play_both(bench, first, second, trials)
    compared = np.count_nonzero(finished(under_first) & finished(under_second))
    differing = np.flatnonzero(differ(under_first, under_second))
    if not len(differing):
        return Contrast(int(compared), differing, proven=False)

    repeats = np.resize(differing, len(trials))
    expected = np.sign(np.nan_to_num(under_first - under_second))[repeats]
    seen = np.sign(np.nan_to_num(np.subtract(*_play_both(bench, first, second, repeats))))
    agreement = (expected * seen).sum(axis=1)
    proven = beats_chance(int(np.count_nonzero(agreement > 0)), int(np.count_nonzero(agreement)))
    return Contrast(int(compared), differing, proven)


def _play_both(bench: Bench, first: Arm, second: Arm, trials: Ints) -> Floats:
    """[arm, trial, figure] of the observed battles."""
    arm, trial = np.divmod(bench.random.permutation(2 * len(trials)), max(1, len(trials)))
    steps = [*first, *second]
    count = len(first[0])
    # Rows of all the steps laid end to end: [run, step].
    rows = (arm[:, None] * len(first) + np.arange(len(first))) * count + trials[trial][:, None]
    values = np.concatenate(
        [bench.own_values(count) if step.values is None else step.values for step in steps]
    )
    figures = bench.play(select(joined(steps), rows.ravel(), values[rows.ravel()]))

    observed = np.empty((2, len(trials), figures.shape[1]))
    observed[arm, trial] = figures[len(first) - 1 :: len(first)]
    return observed
