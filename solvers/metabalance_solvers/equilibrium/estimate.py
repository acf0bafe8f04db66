"""Estimates what players will pick, spending battles on the teams that might be picked."""

import numpy as np

from metabalance_solvers.arena import Arena
from metabalance_solvers.equilibrium.logit import solve_logit
from metabalance_solvers.equilibrium.summary import summarise
from metabalance_solvers.game import Floats, Progress, Simulator
from metabalance_solvers.models.payoff_model import PayoffModel
from metabalance_solvers.results import Estimate
from metabalance_solvers.settings import EstimateSettings

# The last round is short: a lucky streak in it is the only kind that gets no second look.
_ROUND_ENDS = np.array([0.08, 0.18, 0.32, 0.52, 0.74, 0.9, 1.0])
_LARGEST_BATCH = 50_000
_CONTENDER_POWER = 0.65
_EXPLORATION = 0.06
_COLDEST_PLANNING = 0.015


def estimate(simulator: Simulator, settings: EstimateSettings, progress: Progress) -> Estimate:
    settings.check(simulator.game)
    progress("estimating")
    return measure(Arena(simulator, settings.seed), None, settings.battles, settings.temperature)


def measure(arena: Arena, values: Floats | None, battles: int, temperature: float) -> Estimate:
    """Estimates the game with these parameter values, from new battles alone."""
    space, model = arena.space, PayoffModel(arena.space)
    # Draws cost the square of the number of teams; fewer of them only make the interval's ends rougher.
    draws = int(np.clip(4e7 / len(space) ** 2, 60, 400))
    weights = np.ones((len(space), len(space)))
    for number, size in enumerate(np.diff(np.rint(_ROUND_ENDS * battles).astype(int), prepend=0)):
        if number:
            model.fit(most_passes=3)
            weights = _worth_playing(arena, model, max(temperature, _COLDEST_PLANNING), draws // 10)
        for start in range(0, size, _LARGEST_BATCH):
            pairings = arena.draw_pairings(min(size - start, _LARGEST_BATCH), weights)
            for played in arena.play(pairings, None if values is None else values[None]):
                model.add(played)
    for played in arena.finish():
        model.add(played)
    model.fit(most_passes=15)
    return summarise(
        space, model.best_table(), model.plausible_tables(arena.random, draws), temperature, battles
    )


def _worth_playing(arena: Arena, model: PayoffModel, temperature: float, draws: int) -> Floats:
    """[team, opponent]: favours likely picks, and among those the pairings that pin down the score."""
    space = arena.space
    mixes: list[Floats] = []
    lessons = np.zeros((len(space), len(space)))
    for table in model.plausible_tables(arena.random, draws):
        mix = solve_logit(table, temperature, near=mixes[-1] if mixes else None)
        mixes.append(mix)
        # The score rises with the strength of teams that hold rarely picked items.
        rarity = -space.holds @ np.log(space.pick_rates(mix) + 1e-12)
        lessons += model.covariances(mix * (rarity - mix @ rarity), mix) ** 2 * (1 - table**2)

    mix = np.mean(mixes, axis=0)
    contention = mix**_CONTENDER_POWER
    focused = np.outer(contention, contention) * (lessons + 0.05 * (mix @ lessons @ mix))
    # Every team keeps meeting the mix, in case the model has written it off too soon.
    exploring = mix / len(space)
    return np.asarray((1 - _EXPLORATION) * focused / (focused.sum() or 1.0) + _EXPLORATION * exploring)
