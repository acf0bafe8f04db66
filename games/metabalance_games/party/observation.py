"""Battles opened, advanced and observed one decision at a time, compiled."""

import numpy as np
from numpy.typing import NDArray

from metabalance_games.party.compiling import compiled, entry_point
from metabalance_games.party.fighters import SKILL_SLOTS
from metabalance_games.party.records import (
    NONE,
    REGEN,
    STATUS_ROUNDS,
    STATUS_TRAITS,
    TRAIT_COUNT,
    Record,
    Records,
)
from metabalance_games.party.rules import (
    MARK_ROUNDS,
    MAX_ENERGY,
    ROUND_LIMIT,
    can_use,
    exposure,
    force,
    health_share,
    is_decided,
    is_over,
    pace,
    payoff,
    play_round,
    set_up,
)
from metabalance_games.party.spec import SPEC
from metabalance_solvers.decisions import Status
from metabalance_solvers.game import Bools, Floats, Ints

Singles = NDArray[np.float32]

_UNITS_AT, _SKILLS_AT = (block.start for block in SPEC.value_slices[1:])
_UNIT_WIDTH, _SKILL_WIDTH = (len(table.features) for table in SPEC.tables)
_UNIT_ROWS, _SKILL_ROWS = (table.max_rows for table in SPEC.tables)
_LONGEST_STATUS = int(STATUS_ROUNDS.max())
_TRAIT_SCALES = np.where(np.arange(TRAIT_COUNT) == REGEN, 8.0, 1.0)
_MIDDLE_PACE = 60.0
_MIDDLE_BLOW = 0.25


@compiled
def _squash(amount: float, middle: float) -> float:
    """From any size into [0, 1), with `middle` at a half."""
    return amount / (amount + middle)


@compiled
def _intended_damage(user: Record, target: Record, place: int) -> float:
    skill = user.skills[user.slot]
    if user.health == 0 or skill.friendly:
        return 0.0
    return float(
        force(user, skill) * exposure(target, skill) * (1.0 if user.target == place else skill.spread)
    )


@compiled
def _describe_unit(row: Singles, battle: Record, number: int, place: int, yardstick: float) -> None:
    unit, others = battle.sides[number].units[place], battle.sides[1 - number]
    row[0] = number != battle.deciding
    if unit.health == 0:
        return
    healing = danger = damage = 0.0
    for slot in range(unit.skill_count):
        if unit.skills[slot].friendly:
            healing = max(healing, force(unit, unit.skills[slot]))
    is_enemy = battle.staged and number == 1
    for other in range(others.size if battle.staged else 0):
        if not is_enemy:
            danger += _intended_damage(others.units[other], unit, place)
        elif others.units[other].health > 0:
            damage += _intended_damage(unit, others.units[other], other)
    row[1] = unit.health / unit.full_health
    row[2] = _squash(unit.health, yardstick)
    row[3] = _squash(unit.attack, _MIDDLE_BLOW * yardstick / 2)
    row[4] = _squash(healing, _MIDDLE_BLOW * yardstick)
    row[5] = _squash(pace(unit, is_enemy and unit.skills[unit.slot].friendly), _MIDDLE_PACE)
    row[6] = 0 if is_enemy else unit.energy / MAX_ENERGY
    row[7] = unit.marked / (MARK_ROUNDS - 1)
    row[8] = unit.longest_status / (_LONGEST_STATUS - 1)
    row[9] = _squash(danger, unit.health)
    row[10] = _squash(damage, _MIDDLE_BLOW * yardstick)
    row[11] = is_enemy and unit.skills[unit.slot].friendly
    row[12], row[13] = unit.heat, unit.light
    for trait in range(TRAIT_COUNT):
        row[14 + trait] = min(max(unit.traits[trait] * _TRAIT_SCALES[trait], -1), 1)


@compiled
def _describe_skill(row: Singles, user: Record, skill: Record, yardstick: float) -> None:
    row[0] = skill.spread
    row[1] = skill.cost / MAX_ENERGY
    row[2] = _squash(pace(user, skill.friendly), _MIDDLE_PACE)
    row[3] = _squash(force(user, skill), _MIDDLE_BLOW * yardstick) * (1 if skill.friendly else -1)
    row[4], row[5], row[6] = skill.combo, skill.heat, skill.light
    if skill.status != NONE:
        for trait in range(TRAIT_COUNT):
            row[7 + trait] = STATUS_TRAITS[skill.status, trait] * _TRAIT_SCALES[trait]


@compiled
def _allow(masks: Bools, own: Record, foes: Record) -> None:
    """`masks` is [ally, flag]: the skills' flags, then the targets' for each skill."""
    for ally in range(own.size):
        for slot in range(SKILL_SLOTS):
            if can_use(own.units[ally], slot):
                row, friendly = ally * SKILL_SLOTS + slot, own.units[ally].skills[slot].friendly
                masks[ally, row] = True
                first = _SKILL_ROWS + row * _UNIT_ROWS + (0 if friendly else own.size)
                side = own if friendly else foes
                for place in range(side.size):
                    masks[ally, first + place] = side.units[place].health > 0


@entry_point
def observe(
    battles: Records,
    chosen: Ints,
    statuses: Ints,
    values: Singles,
    row_counts: Ints,
    masks: Bools,
    signals: Singles,
    payoffs: Floats,
) -> None:
    """Fills zeroed arrays with what the deciding side of each chosen battle sees."""
    for index in range(len(chosen)):
        battle = battles[chosen[index]]
        number = battle.deciding
        own, foes = battle.sides[number], battle.sides[1 - number]
        if is_over(battle):
            statuses[index] = Status.ENDED.value if is_decided(battle) else Status.CUT_SHORT.value
            payoffs[index, 0], payoffs[index, 1] = payoff(battle), 0.0 - payoff(battle)
        for signal, amount in enumerate(
            (
                max(payoffs[index, number], 0.0),
                foes.hurt / foes.full_health,
                foes.healed / foes.full_health,
                own.hurt / own.full_health,
                own.healed / own.full_health,
                float(foes.fallen),
                float(own.fallen),
                float(own.combos),
            )
        ):
            signals[index, signal] = amount
        if is_decided(battle):
            continue
        values[index, 0] = battle.round / ROUND_LIMIT
        values[index, 1], values[index, 2] = health_share(own), health_share(foes)
        row_counts[index, 0], row_counts[index, 1] = own.size + foes.size, own.size * SKILL_SLOTS
        # Amounts are told against an average ally's health, so that they read alike at every level.
        yardstick = own.full_health / own.size
        for place in range(foes.size):
            _describe_unit(
                values[index, _UNITS_AT + (own.size + place) * _UNIT_WIDTH :],
                battle,
                1 - number,
                place,
                yardstick,
            )
        for place in range(own.size):
            _describe_unit(values[index, _UNITS_AT + place * _UNIT_WIDTH :], battle, number, place, yardstick)
            ally = own.units[place]
            for slot in range(ally.skill_count if ally.health > 0 else 0):
                row = values[index, _SKILLS_AT + (place * SKILL_SLOTS + slot) * _SKILL_WIDTH :]
                _describe_skill(row, ally, ally.skills[slot], yardstick)
        _allow(masks[index], own, foes)


@entry_point
def open_battles(
    battles: Records, chosen: Ints, roster: Records, lineups: Ints, scales: Floats, seeds: Ints, staged: bool
) -> None:
    for index in range(len(chosen)):
        set_up(
            battles[chosen[index]], roster, lineups[index], scales[index % len(scales)], seeds[index], staged
        )


@compiled
def _give_orders(battle: Record, picks: Ints) -> bool:
    """False if the masks forbid any of them."""
    own, foes = battle.sides[battle.deciding], battle.sides[1 - battle.deciding]
    for place in range(own.size):
        unit = own.units[place]
        if unit.health == 0:
            continue
        slot = picks[2 * place] - place * SKILL_SLOTS
        if slot < 0 or not can_use(unit, slot):
            return False
        friendly = unit.skills[slot].friendly
        side, target = own if friendly else foes, picks[2 * place + 1] - (0 if friendly else own.size)
        if not 0 <= target < side.size or side.units[target].health == 0:
            return False
        unit.slot, unit.target = slot, target
    return True


@entry_point
def advance(battles: Records, chosen: Ints, picks: Ints) -> int:
    """Returns NONE, or the index of forbidden picks, in which case no battle has moved."""
    for index in range(len(chosen)):
        if not _give_orders(battles[chosen[index]], picks[index]):
            return index
    for index in chosen:
        battle = battles[index]
        if battle.staged or battle.deciding == 1:
            battle.deciding = 0
            play_round(battle)
        else:
            battle.deciding = 1
    return NONE
