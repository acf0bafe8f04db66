"""Win rates with their intervals."""

from math import sqrt

from metabalance_solvers.results import Interval

_Z_95 = 1.959964


def win_rate(wins: float, finished: int, unfinished: int = 0) -> Interval:
    """Wilson's interval, with unfinished battles as losses for its low end and as wins for its high end."""
    battles = finished + unfinished
    return Interval(
        value=wins / finished if finished else 0.5,
        low=_wilson_low(wins, battles),
        high=1 - _wilson_low(finished - wins, battles),
    )


def _wilson_low(wins: float, battles: int) -> float:
    if not wins:
        return 0.0
    spread = _Z_95 * sqrt(wins * (battles - wins) / battles + _Z_95**2 / 4)
    return (wins + _Z_95**2 / 2 - spread) / (battles + _Z_95**2)
