"""How far strengths stray from their straight-line forecasts as parameters move.

A move that should shift a strength by m adds variance: m squared for a curve, m for breakpoints. Each
kind of parameter has its own roughness, a factor on both, so a search learns to leave cliffs alone.
"""

import numpy as np
from scipy.optimize import minimize

from metabalance_solvers.game import Floats

_CURVE, _BREAKPOINTS = 0.15**2, 0.07**2
_SMALL_MOVE = 0.1
_LOG_ROUGHNESS_DOUBT = 2.0


class Drift:
    def __init__(self, kind_count: int, item_count: int) -> None:
        self._roughness = np.ones(kind_count)
        self._exposures = np.empty((0, item_count, kind_count))

    def record(self, moves: Floats) -> None:
        """Adds a step of the search. `moves` is [item, kind]."""
        self._exposures = np.concatenate([self._exposures, _exposure(moves)[None]])

    def spread(self, moves: Floats) -> Floats:
        """[item]: the drift to expect from such a step."""
        return np.sqrt(_exposure(moves) @ self._roughness)

    def recorded_spreads(self) -> Floats:
        """[step, item]"""
        return np.sqrt(self._exposures @ self._roughness)

    def relative_risks(self) -> Floats:
        """[kind]: the drift's variance over the square of a small move."""
        return self._roughness * (_CURVE + _BREAKPOINTS / _SMALL_MOVE)

    def learn(self, readings: Floats, precisions: Floats) -> None:
        """Fits the roughnesses to what the battles say of each recorded step and item."""
        exposures = self._exposures.reshape(len(readings), -1)

        def misfit(logs: Floats) -> tuple[float, Floats]:
            variances = exposures @ np.exp(logs) + 1 / precisions
            surprises = readings**2 / variances
            value = (np.log(variances) + surprises).sum() + logs @ logs / _LOG_ROUGHNESS_DOUBT**2
            slope = (
                np.exp(logs) * ((1 - surprises) / variances @ exposures) + 2 * logs / _LOG_ROUGHNESS_DOUBT**2
            )
            return value, slope

        bounds = [(-5, 5)] * len(self._roughness)
        self._roughness = np.exp(minimize(misfit, np.log(self._roughness), jac=True, bounds=bounds).x)


def _exposure(moves: Floats) -> Floats:
    return _CURVE * moves**2 + _BREAKPOINTS * moves + 1e-10
