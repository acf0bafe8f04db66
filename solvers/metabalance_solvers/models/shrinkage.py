"""Learns from the data how far to shrink a family of effects toward zero.

Most effects of a family share one unknown spread, and an unknown few are outliers. Averaging over
both unknowns pulls noise in hard, yet leaves an effect that the battles insist on almost whole.
"""

import numpy as np

from metabalance_solvers.game import Floats

_LOG_SPREADS = np.linspace(-3.5, 3.0, 18)  # relative to the family's typical size
_SPREAD_DOUBT = 1.2
_OUTLIER_SIZE = 5.0
_MOST_CONSULTED = 4_000


def prior_variances(readings: Floats, precisions: Floats, typical: float | Floats) -> Floats:
    """The normal prior for each effect that shrinks its reading as the family's mixture would.

    A reading is what the data say of one effect without that effect's own prior.
    """
    squares = (readings / typical) ** 2
    noise = 1 / (precisions * np.square(typical))
    usual = np.exp(2 * _LOG_SPREADS)
    outlying = 4 * usual + _OUTLIER_SIZE**2
    outlier_shares = np.array([0.3 / (len(readings) + 10), 0.02, 0.1])

    def log_densities(variance: Floats, rows: slice) -> Floats:
        total = variance[..., None] + noise[rows]
        return np.asarray(-0.5 * (np.log(total) + squares[rows] / total))

    # A sample settles the two unknowns of a huge family.
    sample = slice(None, None, 1 + len(readings) // _MOST_CONSULTED)
    shares = outlier_shares[:, None, None]
    belief = np.logaddexp(
        np.log1p(-shares) + log_densities(usual, sample), np.log(shares) + log_densities(outlying, sample)
    ).sum(axis=-1)
    belief += np.log([[0.8], [0.15], [0.05]]) - 0.5 * (_LOG_SPREADS / _SPREAD_DOUBT) ** 2
    belief = np.exp(belief - belief.max())

    kept, lost = np.zeros(len(readings)), np.zeros(len(readings))
    for share, spread in np.argwhere(belief > 0.01):
        variances = np.array([usual[spread], outlying[spread]])
        fits = log_densities(variances, slice(None)) + np.log(
            [[1 - outlier_shares[share]], [outlier_shares[share]]]
        )
        weights = belief[share, spread] * np.exp(fits - np.logaddexp(*fits)) / (variances[:, None] + noise)
        kept += variances @ weights
        lost += weights.sum(axis=0)
    return np.asarray(kept / lost * np.square(typical))
