"""The values that parameters may take."""

from collections.abc import Sequence
from decimal import Decimal
from math import floor, log10

import numpy as np

from metabalance_solvers.game import Floats, Parameter

_SIGNIFICANT_DIGITS = 15


class Grid:
    """A continuous parameter gets round steps, about a thousandth of its range, so proposals read well."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.low = np.array([parameter.low for parameter in parameters], dtype=np.float64)
        self.high = np.array([parameter.high for parameter in parameters], dtype=np.float64)
        self.span = self.high - self.low
        lattices = np.array([_lattice(parameter) for parameter in parameters], dtype=np.float64).reshape(
            -1, 3
        )
        self._origin, self.step, self._decimal_scale = lattices.T
        # The slack keeps an end of the range that float division puts a hair off the grid.
        self._first = np.ceil((self.low - self._origin) / self.step - 1e-9)
        self._last = np.floor((self.high - self._origin) / self.step + 1e-9)

    def snap(self, values: Floats) -> Floats:
        """The nearest allowed values, without float noise. The last axis runs over parameters."""
        steps = np.clip(np.rint((values - self._origin) / self.step), self._first, self._last)
        rounded = np.rint((self._origin + steps * self.step) * self._decimal_scale) / self._decimal_scale
        return np.asarray(np.clip(rounded, self.low, self.high) + 0.0)  # the sum turns -0.0 into 0.0


def _lattice(parameter: Parameter) -> tuple[float, float, float]:
    """Where the steps start, their size, and the power of ten that makes every allowed value whole."""
    if parameter.step:
        origin, step = parameter.low, parameter.step
    elif parameter.high > parameter.low:
        origin, step = 0.0, float(f"1e{floor(log10(parameter.high - parameter.low)) - 3}")
    else:
        origin, step = parameter.low, 1.0
    decimals = max(-int(Decimal(repr(float(number))).as_tuple().exponent) for number in (origin, step))
    whole_digits = floor(log10(max(abs(parameter.low), abs(parameter.high), step))) + 1
    return origin, step, 10.0 ** max(0, min(decimals, _SIGNIFICANT_DIGITS - whole_digits))
