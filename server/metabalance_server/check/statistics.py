"""Exact tests, which hold for however few battles."""

import numpy as np
from scipy.special import bdtrc, betaincinv

from metabalance.v1.game_pb2 import Interval
from metabalance_solvers.game import Floats

FALSE_ALARM_RATE = 0.001
"""The chance that one test accuses a build that keeps its rule."""


def beats_chance(successes: int, trials: int, chance: float = 0.5) -> bool:
    return successes > 0 and bool(bdtrc(successes - 1, trials, chance) < FALSE_ALARM_RATE)


def rate_is_higher(first: tuple[int, int], second: tuple[int, int], miss_rate: float) -> bool:
    """Fisher's test, on each side's successes and trials."""
    from scipy.stats import fisher_exact  # Slow to import, and only needed with other builds.

    table = np.array([[successes, trials - successes] for successes, trials in (first, second)])
    return bool(fisher_exact(table, alternative="greater").pvalue < miss_rate)


def distribution_gap(first: Floats, second: Floats) -> tuple[float, float]:
    """Kolmogorov and Smirnov's distance between two samples, and the chance of one so large."""
    from scipy.stats import ks_2samp

    if not len(first) or not len(second):
        return 0, 1
    test = ks_2samp(first, second)
    return float(test.statistic), float(test.pvalue)


def rate_of(successes: float, trials: int, miss_rate: float = 0.05) -> Interval:
    """With Clopper and Pearson's interval. Draws, counted as halves, only make it safer."""
    failures = trials - successes
    return Interval(
        value=successes / max(1, trials),
        low=float(betaincinv(successes, failures + 1, miss_rate / 2)) if successes else 0,
        high=float(betaincinv(successes + 1, failures, 1 - miss_rate / 2)) if failures else 1,
    )
