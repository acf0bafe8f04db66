"""Learns from the data how far to shrink a family of effects toward zero.

Most effects of a family share one unknown spread, and an unknown few are outliers. Averaging over
both unknowns pulls noise in hard, yet leaves an effect that the battles insist on almost whole.
"""

import numpy as np

from metabalance_solvers.game import Floats

# Sizes are relative to the family's typical one.
_LOG_SPREADS = np.linspace(-3.5, 3.0, 18)
_SPREAD_DOUBT = 1.2
_MOST_CONSULTED = 4_000


def _outlier_hypotheses(family_size: int) -> Floats:
    """Three rows: the prior odds, the outliers' share of the family, and their size."""
    at_most_one = 0.3 / (family_size + 10)
    return np.array([(0.7, at_most_one, 5), (0.1, 0.02, 5), (0.05, 0.1, 5), (0.15, 0.3, 1.2)]).T


def prior_variances(readings: Floats, precisions: Floats, typical: float | Floats) -> Floats:
    """The normal prior for each effect that shrinks its reading as the family's mixture would.

    A reading is what the data say of one effect without that effect's own prior.
    """
    squares, noise = (readings / typical) ** 2, 1 / (precisions * np.square(typical))
    odds, shares, sizes = _outlier_hypotheses(len(readings))[:, :, None]
    usual = np.exp(2 * _LOG_SPREADS)
    # Both are [hypothesis, spread, usual and outlying].
    variances = np.stack(np.broadcast_arrays(usual, 4 * usual + sizes**2), axis=-1)
    log_shares = np.broadcast_to(np.log(np.stack([1 - shares, shares], axis=-1)), variances.shape)

    def log_fits(guess: tuple[int, ...], effects: slice) -> Floats:
        total = variances[guess][..., None] + noise[effects]
        return np.asarray(log_shares[guess][..., None] - (np.log(total) + squares[effects] / total) / 2)

    # A sample settles the two unknowns of a huge family.
    sample = slice(None, None, 1 + len(readings) // _MOST_CONSULTED)
    belief = np.logaddexp.reduce(log_fits((), sample), axis=2).sum(axis=-1)
    belief += np.log(odds) - (_LOG_SPREADS / _SPREAD_DOUBT) ** 2 / 2
    belief = np.exp(belief - belief.max())

    kept, lost = np.zeros((2, len(readings)))
    for guess in map(tuple, np.argwhere(belief > 0.01)):
        fits = log_fits(guess, slice(None))
        weights = belief[guess] * np.exp(fits - np.logaddexp(*fits)) / (variances[guess][:, None] + noise)
        kept += variances[guess] @ weights
        lost += weights.sum(axis=0)
    return np.asarray(kept / lost * np.square(typical))
