"""The rules of a battle and the paper's heuristic pilot, compiled."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from metabalance_games.creatures.content import MOVES_EACH, Effect
from metabalance_games.dice import roll
from metabalance_solvers.game import Floats, Ints

POWER, ACCURACY, USES = range(3)
TURNS_PER_CREATURE = 20
SWITCH_CHANCE = 0.1
PILOT_CONSTANT = 10.0
BOOST = 1.25
DRAIN_SHARE = 0.25
SWITCH, WAIT = -1, -2


@njit(inline="always")
def _pick_move(appeal: Floats, side: int, member: int, luck: float) -> int:
    """A slot drawn in proportion to its appeal, or WAIT when every move is used up."""
    total = 0.0
    for slot in range(MOVES_EACH):
        total += appeal[side, member, slot]
    if total == 0:
        return WAIT
    chosen, passed = 0, 0.0
    for slot in range(MOVES_EACH - 1):
        passed += appeal[side, member, slot]
        chosen += passed <= luck * total
    return chosen


@njit(inline="always")
def _pick_reserve(health: Floats, side: int, active: int, reserves: int, luck: float) -> int:
    skip = int(luck * reserves)
    for member in range(health.shape[1]):
        if member != active and health[side, member] > 0:
            if skip == 0:
                return member
            skip -= 1
    return active


@njit(cache=True, nogil=True, error_model="numpy")
def play_battles(
    teams: Ints,
    seeds: NDArray[np.uint64],
    stats: Floats,
    full_health: Floats,
    known_moves: Ints,
    effects: Ints,
    multipliers: Floats,
) -> tuple[Floats, Floats, Floats]:
    """The first side's payoffs, the turns taken, and its lead in remaining health.

    `stats` is [battle or 1, move, stat]; `multipliers` is [attacker, slot, defender].
    """
    count, _, size = teams.shape
    payoffs, turns, margins = np.zeros(count), np.zeros(count), np.zeros(count)
    health = np.empty((2, size))
    uses, appeal = np.empty((2, size, MOVES_EACH)), np.empty((2, size, MOVES_EACH))
    active, standing, choice = np.empty(2, np.int64), np.empty(2, np.int64), np.empty(2, np.int64)
    attack, defence = np.empty(2), np.empty(2)

    for battle in range(count):
        row = battle if len(stats) > 1 else 0
        state = seeds[battle]
        for side in range(2):
            for member in range(size):
                creature = teams[battle, side, member]
                health[side, member] = full_health[creature]
                for slot in range(MOVES_EACH):
                    move = known_moves[creature, slot]
                    uses[side, member, slot] = stats[row, move, USES]
                    expected_damage = stats[row, move, POWER] * stats[row, move, ACCURACY]
                    appeal[side, member, slot] = expected_damage + PILOT_CONSTANT
            state, luck = roll(state)
            active[side], standing[side] = int(luck * size), size
            attack[side] = defence[side] = 1.0

        while standing[0] and standing[1] and turns[battle] < TURNS_PER_CREATURE * size:
            turns[battle] += 1
            lead = 0
            for side in range(2):
                state, luck = roll(state)
                if standing[side] > 1 and luck < SWITCH_CHANCE:
                    reserves = standing[side] - 1
                    active[side] = _pick_reserve(health, side, active[side], reserves, luck / SWITCH_CHANCE)
                    attack[side] = defence[side] = 1.0
                    choice[side] = SWITCH
                    continue
                state, luck = roll(state)
                choice[side] = _pick_move(appeal, side, active[side], luck)
                if choice[side] != WAIT:
                    move = known_moves[teams[battle, side, active[side]], choice[side]]
                    lead += (1 - 2 * side) * (effects[move] == Effect.QUICK.value)

            state, luck = roll(state)
            first = int(luck >= 0.5 + lead)
            for order in range(2):
                side = first ^ order
                foe, member, slot = 1 - side, active[side], choice[side]
                if slot < 0:
                    continue
                creature = teams[battle, side, member]
                move = known_moves[creature, slot]
                uses[side, member, slot] -= 1
                if uses[side, member, slot] <= 0:
                    appeal[side, member, slot] = 0
                state, luck = roll(state)
                if luck >= stats[row, move, ACCURACY]:
                    continue
                damage = (
                    stats[row, move, POWER] * multipliers[creature, slot, teams[battle, foe, active[foe]]]
                )
                damage = min(damage * attack[side] / defence[foe], health[foe, active[foe]])
                health[foe, active[foe]] -= damage
                if effects[move] == Effect.RALLY.value:
                    attack[side] = BOOST
                elif effects[move] == Effect.GUARD.value:
                    defence[side] = BOOST
                elif effects[move] == Effect.DRAIN.value:
                    health[side, member] = min(
                        health[side, member] + DRAIN_SHARE * damage, full_health[creature]
                    )
                if health[foe, active[foe]] == 0:
                    standing[foe] -= 1
                    state, luck = roll(state)
                    active[foe] = _pick_reserve(health, foe, active[foe], standing[foe], luck)
                    attack[foe] = defence[foe] = 1.0
                    break

        payoffs[battle] = int(standing[1] == 0) - int(standing[0] == 0)
        for member in range(size):
            margins[battle] += health[0, member] - health[1, member]
    return payoffs, turns, margins
