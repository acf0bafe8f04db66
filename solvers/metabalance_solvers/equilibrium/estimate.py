"""Estimates what players will pick, spending battles on the teams that might be picked."""

import numpy as np

from metabalance_solvers.arena import Arena
from metabalance_solvers.equilibrium.solve import solve
from metabalance_solvers.equilibrium.summary import Doubt, summarise
from metabalance_solvers.game import Floats, Progress, Simulator
from metabalance_solvers.models.payoff_model import PayoffModel
from metabalance_solvers.models.screening import Screening, upset_tables
from metabalance_solvers.results import Estimate
from metabalance_solvers.settings import EstimateSettings

# The last round is short: a lucky streak in it is the only kind that gets no second look.
_ROUND_ENDS = np.array([0.08, 0.18, 0.32, 0.48, 0.64, 0.78, 0.9, 1.0])
_LARGEST_BATCH = 50_000
_CONTENDER_POWER = 0.65
_EXPLORATION = 0.03
_COLDEST_PLANNING = 0.015


def estimate(simulator: Simulator, settings: EstimateSettings, progress: Progress) -> Estimate:
    settings.check(simulator.game)
    arena = Arena(simulator, settings.seed)
    progress("estimating")
    model = learn_payoffs(
        arena, None, settings.battles, settings.temperature, Screening.blank(len(arena.space))
    )
    progress("solving")
    return conclude(arena, model, settings.battles, settings.temperature)


def learn_payoffs(
    arena: Arena, values: Floats | None, battles: int, temperature: float, screening: Screening
) -> PayoffModel:
    """Plays new battles with these parameter values. `screening` is what is known of broken teams."""
    space, model = arena.space, PayoffModel(arena.space, screening)
    weights = np.ones((len(space), len(space)))
    for number, size in enumerate(np.diff(np.rint(_ROUND_ENDS * battles).astype(int), prepend=0)):
        if number:
            model.fit(most_passes=3)
            weights = _worth_playing(arena, model, size, max(temperature, _COLDEST_PLANNING))
        for start in range(0, size, _LARGEST_BATCH):
            pairings = arena.draw_pairings(min(size - start, _LARGEST_BATCH), weights)
            for played in arena.play(pairings, None if values is None else values[None]):
                model.add(played)
    for played in arena.finish():
        model.add(played)
    return model


def conclude(arena: Arena, model: PayoffModel, battles: int, temperature: float) -> Estimate:
    model.fit(most_passes=15)
    table, draws = model.best_table(), _draw_count(arena)
    warm = max(temperature, _COLDEST_PLANNING)
    solution = solve(table, warm)
    threats = model.screening.threats(solution.mix, solution.win_rates, warm)
    chance = float(-np.expm1(-threats.sum()))
    doubt = Doubt(
        tables=model.plausible_tables(arena.random, draws),
        upsets=upset_tables(table, threats, round(chance * draws), arena.random),
        hidden_team_chance=chance,
    )
    return summarise(arena.space, table, doubt, temperature, battles)


def _draw_count(arena: Arena) -> int:
    """A table costs the square of the number of teams; fewer only make the intervals' ends rougher."""
    return int(np.clip(4e7 / len(arena.space) ** 2, 40, 400))


def _worth_playing(arena: Arena, model: PayoffModel, battles: int, temperature: float) -> Floats:
    """[team, opponent]: favours likely picks, and among those the pairings that pin down the score."""
    space = arena.space
    mixes: list[Floats] = []
    win_rates = []
    lessons = np.zeros((len(space), len(space)))
    for table in model.plausible_tables(arena.random, _draw_count(arena) // 14):
        solution = solve(table, temperature, near=mixes[-1] if mixes else None)
        mix = solution.mix
        mixes.append(mix)
        win_rates.append(solution.win_rates)
        # The score rises with the strength of teams that hold rarely picked items.
        rarity = -space.holds @ np.log(space.pick_rates(mix) + 1e-12)
        lessons += model.covariances(mix * (rarity - mix @ rarity), mix) ** 2 * (1 - table**2)

    mix = np.mean(mixes, axis=0)
    contention = mix**_CONTENDER_POWER
    focused = np.outer(contention, contention) * (lessons + 0.05 * (mix @ lessons @ mix))
    # Every team keeps meeting the mix, in case the model has written it off too soon.
    weights = (1 - _EXPLORATION) * focused / (focused.sum() or 1.0) + _EXPLORATION * mix / len(space)
    return model.screening.divert(weights, battles, mix, np.mean(win_rates, axis=0), temperature)
