"""The maximum-entropy Nash equilibrium of a symmetric zero-sum game.

    maximise H(mix)  subject to  A mix <= 0

That program has no interior, which upsets general solvers on tables with ties. It is also the limit
of the logit equilibrium as T falls to 0, so the logit solver finds it, whatever the ties.
"""

import numpy as np

from metabalance_solvers.equilibrium.logit import solve_logit
from metabalance_solvers.game import Floats

# No team then gains more than T log(teams) on the mix, and rounding is still far below T.
_FREEZING = 1e-9
_ZERO_RATE = 1e-8


def nash_residual(payoffs: Floats, mix: Floats) -> float:
    """How far above one half the best reply's win rate is."""
    return max(0.0, float((payoffs @ mix).max()) / 2)


def solve_nash(payoffs: Floats) -> Floats:
    mix = solve_logit(payoffs / (np.abs(payoffs).max() or 1.0), _FREEZING)
    mix[mix < _ZERO_RATE] = 0
    # At this temperature rounding can part identical picks in the seventh digit.
    _, twins = np.unique(payoffs, axis=0, return_inverse=True)
    mix = (np.bincount(twins.ravel(), mix) / np.bincount(twins.ravel()))[twins.ravel()]
    return np.asarray(mix / mix.sum())
