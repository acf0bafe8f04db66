"""The game's parameters, and its fighters packed into records."""

import numpy as np

from metabalance_games.party.fighters import HEROES, SKILL_SLOTS, Fighter
from metabalance_games.party.records import NONE, UNIT, Record
from metabalance_games.party.skills import ELEMENTS, STATUSES
from metabalance_games.party.stages import MAX_SIDE, Content
from metabalance_solvers.game import Battles, Floats, Ints, Parameter


def _parameters() -> tuple[Parameter, ...]:
    parameters = [
        Parameter(f"enemies.{stat}", 1, 0.25, 4, 0.01, ()) for stat in ("health", "attack", "speed")
    ]
    for item, (name, hero) in enumerate(HEROES.items()):
        parameters += [
            Parameter(f"{name}.health", hero.fighter.health, 40, 240, 1, (item,)),
            Parameter(f"{name}.attack", hero.fighter.attack, 5, 25, 0.1, (item,)),
            Parameter(f"{name}.speed", hero.fighter.speed, 10, 100, 1, (item,)),
        ]
        for slot, skill in enumerate(hero.fighter.skills):
            if skill.power:
                # Only stages hand out the later skills, so these do not bear on any team.
                items = (item,) if slot < SKILL_SLOTS else ()
                low, high = round(skill.power / 2, 2), round(skill.power * 2, 2)
                parameters.append(
                    Parameter(f"{name}.{skill.name}.power", skill.power, low, high, 0.01, items)
                )
    return tuple(parameters)


PARAMETERS = _parameters()
_PLACES = {parameter.name: place for place, parameter in enumerate(PARAMETERS)}
_OWN_VALUES = np.array([[parameter.value for parameter in PARAMETERS]], dtype=np.float64)
_STATUS_NUMBERS = {name: number for number, name in enumerate(STATUSES)}


def _pack(fighter: Fighter, unit: Record) -> None:
    is_hero = fighter.name in HEROES
    unit["full_health"], unit["attack"], unit["speed"] = fighter.health, fighter.attack, fighter.speed
    unit["heat"], unit["light"] = ELEMENTS[fighter.element]
    unit["temper"], unit["skill_count"] = fighter.temper, len(fighter.skills)
    unit["parameter"] = _PLACES[f"{fighter.name if is_hero else 'enemies'}.health"]
    for slot, skill in enumerate(fighter.skills):
        unit["skills"][slot] = (
            skill.power,
            skill.spread,
            *ELEMENTS[skill.element],
            _PLACES.get(f"{fighter.name}.{skill.name}.power", NONE),
            skill.cost if is_hero else 0,
            skill.combo,
            _STATUS_NUMBERS[skill.status] if skill.status else NONE,
            skill.friendly,
        )


class Roster:
    """Every unit that can take the field: the heroes in item order, then those of each stage."""

    def __init__(self, content: Content) -> None:
        fighters = list(content.heroes)
        self._stage_lineups = np.full((len(content.stages), 2, MAX_SIDE), NONE)
        for lineup, stage in zip(self._stage_lineups, content.stages, strict=True):
            for places, side in zip(lineup, (stage.party, stage.enemies), strict=True):
                places[: len(side)] = range(len(fighters), len(fighters) + len(side))
                fighters += side
        self.units = np.zeros(len(fighters), UNIT)
        for fighter, unit in zip(fighters, self.units, strict=True):
            _pack(fighter, unit)

    def lineups(self, battles: Battles) -> Ints:
        """[battle, side, place]: indices of `units`, then NONE."""
        if battles.stages is not None:
            return self._stage_lineups[battles.stages]
        lineups = np.full((len(battles), 2, MAX_SIDE), NONE)
        lineups[:, :, : battles.teams.shape[2]] = np.arange(len(HEROES))[np.sort(battles.teams, axis=2)]
        return lineups


def scales_of(battles: Battles) -> Floats:
    """[battle or 1, parameter]: each value over the build's own, since levels and weapons multiply it too."""
    return np.ascontiguousarray((_OWN_VALUES if battles.values is None else battles.values) / _OWN_VALUES)
