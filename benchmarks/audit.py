"""Scores a game by a route that shares nothing with the solvers: its whole payoff table, solved by cvxpy."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from benchmarks.formula_games import FormulaGame, all_teams
from metabalance_solvers.game import MAX_SEED, Battles, Floats, Game, Simulator


@dataclass(frozen=True)
class Audit:
    score: float
    pick_rates: Floats

    @property
    def rarest_share(self) -> float:
        """The rarest item's pick rate over an even share."""
        return float(self.pick_rates.min() * len(self.pick_rates))


def brute_force_table(simulator: Simulator, values: Floats, battles: int) -> Floats:
    """Plain means of every pairing, half from each side.

    A quarter of the battles are spread evenly. The rest go where that first table says the score is decided.
    """
    teams = all_teams(simulator.game)
    random = np.random.default_rng(2**40)
    totals, counts = np.zeros((2, len(teams), len(teams)))

    def play(shares: Floats, battles: float) -> Floats:
        np.fill_diagonal(shares, 0)
        repeats = np.ceil(shares / shares.sum() * battles).astype(int)
        for row, team in enumerate(teams):
            others = np.repeat(np.arange(len(teams)), repeats[row])
            sides = np.stack(np.broadcast_arrays(team, teams[others]), axis=1)
            batch = Battles(sides, random.integers(1, MAX_SEED, len(sides)), values[None])
            totals[row] += np.bincount(others, simulator.submit(batch).result().payoffs[:, 0], len(teams))
        counts[:] += repeats
        means = totals / np.maximum(counts, 1)
        return (means - means.T) / 2

    weights = np.sqrt(convex_mix(play(np.ones_like(totals), battles / 4), 0.03) + 1e-9)
    return play(np.outer(weights, weights), battles * 3 / 4)


def convex_mix(table: Floats, temperature: float) -> Floats:
    """The logit equilibrium minimises logsumexp(A mix / 2T) - H(mix)."""
    mix = cp.Variable(len(table), nonneg=True)
    gap = cp.log_sum_exp(table @ mix / (2 * temperature)) - cp.sum(cp.entr(mix))
    problem = cp.Problem(cp.Minimize(gap), [cp.sum(mix) == 1])
    problem.solve(solver=cp.CLARABEL, max_step_fraction=0.9)
    if problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE) or abs(problem.value) > 1e-5:
        raise ArithmeticError(f"the audit did not converge: {problem.status}, gap {problem.value}")
    return np.maximum(mix.value, 1e-300)


def audit_table(game: Game, table: Floats, temperature: float = 0.03) -> Audit:
    rates = np.zeros(len(game.items))
    np.add.at(rates, all_teams(game), convex_mix(table, temperature)[:, None] / game.team_size)
    return Audit(float(-rates @ np.log(rates) / np.log(len(rates))), rates)


def audit(simulator: Simulator, values: Floats | None = None, battles: int = 4_000_000) -> Audit:
    values = simulator.game.values if values is None else values
    if isinstance(simulator, FormulaGame):
        return audit_table(simulator.game, simulator.exact_table(values))
    return audit_table(simulator.game, brute_force_table(simulator, values, battles))
