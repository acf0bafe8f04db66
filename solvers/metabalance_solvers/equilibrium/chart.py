"""Solves a designer's matchup table as given."""

from metabalance_solvers.equilibrium.summary import Doubt, summarise
from metabalance_solvers.game import Floats
from metabalance_solvers.results import Estimate
from metabalance_solvers.teams import TeamSpace


def solve_chart(win_rates: Floats, temperature: float) -> Estimate:
    """`win_rates[i, j]` is the chance that pick i beats pick j. Intervals have no width."""
    return summarise(TeamSpace(len(win_rates), 1), win_rates - win_rates.T, Doubt(), temperature, battles=0)
