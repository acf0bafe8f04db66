"""What battles on the build's own values show: how they are scored, and whether the sides are even."""

import numpy as np

from metabalance.v1.check_pb2 import Finding
from metabalance_server.check.battles import NO_STAGE, stages_of
from metabalance_server.check.bench import PAYOFF_SUM, POINTS, Bench, finished
from metabalance_server.check.findings import broken, passed, percent, too_few_battles, undecided, warning
from metabalance_server.check.statistics import FALSE_ALARM_RATE, rate_of

_BASELINE_SHARE = 0.15
_FEWEST_BATTLES = 100
_SIDE_TOLERANCE = 0.05
_SIDE_LOOKS = 3


def payoffs(bench: Bench) -> Finding:
    """Plays the baseline, which the later rules build on."""
    baseline = bench.draw(bench.share(_BASELINE_SHARE))
    figures = bench.play(baseline)
    bench.learnt.baseline, bench.learnt.baseline_figures = baseline, figures

    figures = figures[finished(figures)]
    if uneven := np.count_nonzero(np.abs(figures[:, PAYOFF_SUM]) > 1e-6):
        return warning(
            f"The two payoffs do not sum to 0 in {uneven:,} of {len(figures):,} battles, and only their "
            "difference is used. Score a win 1, a draw 0 and a loss -1."
        )
    if len(figures) < _FEWEST_BATTLES:
        return too_few_battles()
    draws = np.count_nonzero(figures[:, POINTS] == 0.5)
    if draws == len(figures):
        return broken(f"All {draws:,} battles were draws, so any roster would look balanced.")
    if not bench.game.team_size:
        return passed(f"Of {len(figures):,} battles, {draws:,} were draws.")
    return passed(f"They sum to 0 in all {len(figures):,} battles, of which {draws:,} were draws.")


def side_advantage(bench: Bench) -> Finding:
    if not bench.game.team_size:
        return passed("The game has only stages.")
    figures = bench.learnt.baseline_figures[stages_of(bench.learnt.baseline) == NO_STAGE]
    for look in range(_SIDE_LOOKS):
        if look:
            figures = np.concatenate([figures, bench.play(bench.draw_pairings(bench.share(_BASELINE_SHARE)))])
        points = figures[finished(figures), POINTS]
        rate = rate_of(points.sum(), len(points))
        beyond_doubt = rate_of(points.sum(), len(points), FALSE_ALARM_RATE / _SIDE_LOOKS)
        evidence = f"The first side wins {percent(rate)} of {len(points):,} random pairings"
        if max(rate.high - 0.5, 0.5 - rate.low) < _SIDE_TOLERANCE:
            return passed(f"{evidence}.", rate)
        if max(beyond_doubt.low - 0.5, 0.5 - beyond_doubt.high) > _SIDE_TOLERANCE / 2:
            return broken(f"{evidence}. Jobs swap sides evenly, but players will feel it.", rate=rate)
    return undecided(f"{evidence}, which neither shows nor rules out an edge of 5 points.", rate=rate)
