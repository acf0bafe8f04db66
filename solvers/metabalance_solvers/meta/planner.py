"""Chooses the next offsets: even pick rates under the model, for the smallest and safest change."""

from dataclasses import dataclass

import numpy as np

from metabalance_solvers.equilibrium.logit import logit_response, solve_logit
from metabalance_solvers.game import Floats
from metabalance_solvers.meta.knobs import Knobs
from metabalance_solvers.meta.quadratic import Cost, Quadratic
from metabalance_solvers.models.response_model import ResponseModel

# In the units of `unevenness`, where a dead item costs 2 and one picked 20% too often costs 0.02.
SIZE_PRICE = 0.5
_SMALLEST_WORTHWHILE_OFFSET = 0.03
_TRUST_RADIUS = 0.3
_GAUSS_NEWTON_STEPS = 8
# Powers of the pick rates to even out. Near 0 (their logs) a dead item still has a pull; at 0.5 a hopeless
# one no longer drags the rest down with it, and the sum of squares follows the balance score.
_REVIVING, _SCORING = 0.02, 0.5


def unevenness(pick_rates: Floats, power: float = _SCORING) -> float:
    return float(np.square(_residuals(pick_rates, power)).sum() / 2)


def _residuals(pick_rates: Floats, power: float) -> Floats:
    return np.asarray(((len(pick_rates) * pick_rates) ** power - 1) / power)


@dataclass(frozen=True)
class _Forecast:
    offsets: Floats
    table: Floats
    mix: Floats
    pick_rates: Floats


class Planner:
    def __init__(self, model: ResponseModel, knobs: Knobs, temperature: float) -> None:
        self._space, self._knobs, self._temperature = model.space, knobs, temperature
        self._centre = model.rounds[-1].centre
        self._logits, self._slopes, self._risks = model.logits(self._centre), model.slopes(), model.slope_risks()

    def plan(self, caution: float, max_changes: int | None) -> Floats:
        """`caution`, from 0 to 1, is how much of a step's error later rounds can no longer put right."""
        cost = self._cost(caution)
        forecast = self._forecast(self._centre, near=None)
        for power in (_REVIVING, _SCORING):
            forecast = self._descend(forecast, cost, power)
        if max_changes is not None and np.count_nonzero(forecast.offsets) > max_changes:
            movable = self._linearise(forecast, cost, _SCORING).sparsest(max_changes)
            cost = cost.only(movable)
            forecast = self._forecast(forecast.offsets * movable, forecast.mix)
            for power in (_REVIVING, _SCORING):
                forecast = self._descend(forecast, cost, power)
        elif max_changes is not None:
            cost = cost.only(forecast.offsets != 0)

        goal = forecast.offsets
        reach = np.abs(goal - self._centre) / np.maximum(_TRUST_RADIUS, self._knobs.step)
        if reach.max() > 1:
            return self._knobs.snap((self._centre + (goal - self._centre) / reach.max()) * (goal != 0))
        return self._linearise(forecast, cost, _SCORING).improve_on_grid(self._knobs.snap(goal), self._knobs.neighbours)

    def _cost(self, caution: float) -> Cost:
        # Near an even mix, a logit of strength moves an item's log pick rate by about 1 / 4T.
        risk = caution * self._risks.sum(axis=0) / (4 * self._temperature + 0.04) ** 2
        stiffness = SIZE_PRICE + risk
        toll = _SMALLEST_WORTHWHILE_OFFSET * np.where(self._centre == 0, stiffness, SIZE_PRICE)
        return Cost(stiffness, self._centre * risk / stiffness, toll, self._knobs.low, self._knobs.high)

    def _forecast(self, offsets: Floats, near: Floats | None) -> _Forecast:
        shifts = self._space.holds @ (self._slopes @ (offsets - self._centre))
        table = np.tanh((self._logits + shifts[:, None] - shifts) / 2)
        mix = np.maximum(solve_logit(table, self._temperature, near), 1e-300)
        return _Forecast(offsets, table, mix, self._space.pick_rates(mix))

    def _descend(self, forecast: _Forecast, cost: Cost, power: float) -> _Forecast:
        def loss(forecast: _Forecast) -> float:
            return unevenness(forecast.pick_rates, power) + float(cost.each(forecast.offsets).sum())

        for _ in range(_GAUSS_NEWTON_STEPS):
            step = self._linearise(forecast, cost, power).solve() - forecast.offsets
            trials = (self._forecast(forecast.offsets + length * step, forecast.mix) for length in 0.5 ** np.arange(6))
            better = next((trial for trial in trials if loss(trial) < loss(forecast)), forecast)
            forecast, gain = better, loss(forecast) - loss(better)
            if gain < 1e-3 + 0.003 * loss(forecast):
                break
        return forecast

    def _linearise(self, forecast: _Forecast, cost: Cost, power: float) -> Quadratic:
        """Differentiates through the equilibrium, so that counters and synergies count."""
        holds, mix = self._space.holds, forecast.mix
        steepness = (1 - forecast.table**2) / (4 * self._temperature)
        picked = holds * mix[:, None]
        push = holds * (steepness @ mix)[:, None] - steepness @ picked
        team_moves = logit_response(forecast.table, mix, self._temperature, push)
        item_moves = (picked / picked.sum(axis=0) - mix[:, None]).T @ team_moves
        residuals = _residuals(forecast.pick_rates, power)
        jacobian = (1 + power * residuals)[:, None] * item_moves @ self._slopes
        return Quadratic(jacobian, jacobian @ forecast.offsets - residuals, cost)
