"""Exact tests, which hold for however few battles."""

from scipy.special import bdtrc, betaincinv

from metabalance.v1.game_pb2 import Interval

FALSE_ALARM_RATE = 0.001
"""The chance that one test accuses a build that keeps its rule."""


def beats_chance(successes: int, trials: int, chance: float = 0.5) -> bool:
    return successes > 0 and bool(bdtrc(successes - 1, trials, chance) < FALSE_ALARM_RATE)


def rate_of(successes: float, trials: int, miss_rate: float = 0.05) -> Interval:
    """With Clopper and Pearson's interval. Draws, counted as halves, only make it safer."""
    failures = trials - successes
    return Interval(
        value=successes / max(1, trials),
        low=float(betaincinv(successes, failures + 1, miss_rate / 2)) if successes else 0,
        high=float(betaincinv(successes + 1, failures, 1 - miss_rate / 2)) if failures else 1,
    )
