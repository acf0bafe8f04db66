"""Elements, statuses, skills and weapons."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from numpy.random import RandomState

Option = TypeVar("Option")

# As (heat, light). An element is weak against itself and strong against its opposite.
ELEMENTS = {"plain": (0, 0), "fire": (1, 0), "frost": (-1, 0), "holy": (0, 1), "shadow": (0, -1)}
OPENER, FINISHER = 1, -1


class Traits(NamedTuple):
    """What a status does to its bearer. Those of different statuses add up."""

    attack: float = 0
    guard: float = 0
    speed: float = 0
    focus: float = 0
    """Below zero, the chance of losing a turn. Above, a further chance of a critical hit."""
    regen: float = 0
    """Share of full health gained each round."""


class Status(NamedTuple):
    rounds: int
    """Counting the one in which it lands."""
    traits: Traits


BUFFS = {
    "might": Status(4, Traits(attack=0.5)),
    "fury": Status(3, Traits(attack=0.9, guard=-0.3)),
    "ward": Status(3, Traits(guard=0.35)),
    "aegis": Status(1, Traits(guard=0.8)),
    "haste": Status(4, Traits(speed=0.6, focus=0.3)),
    "insight": Status(4, Traits(focus=0.7)),
    "regrowth": Status(4, Traits(regen=0.08)),
    "blessing": Status(4, Traits(attack=0.2, guard=0.15, regen=0.02)),
    "bulwark": Status(3, Traits(guard=0.5, speed=-0.4)),
    "trance": Status(3, Traits(attack=0.6, speed=0.4, regen=-0.03)),
}
DEBUFFS = {
    "weakness": Status(3, Traits(attack=-0.4)),
    "fracture": Status(3, Traits(guard=-0.45)),
    "slowness": Status(4, Traits(speed=-0.5, focus=-0.1)),
    "blindness": Status(3, Traits(focus=-0.4)),
    "poison": Status(4, Traits(regen=-0.04)),
    "burn": Status(3, Traits(attack=-0.15, regen=-0.04)),
    "curse": Status(4, Traits(attack=-0.2, guard=-0.2)),
    "chill": Status(3, Traits(speed=-0.3, guard=-0.25)),
    "wound": Status(2, Traits(guard=-0.15, regen=-0.06)),
    "stun": Status(1, Traits(focus=-1)),
}
STATUSES = BUFFS | DEBUFFS


@dataclass(frozen=True)
class Skill:
    art: str
    power: float
    """Damage, or healing if it is friendly, for each point of its user's attack."""
    cost: int
    spread: float = 0
    """The share of its power, and the chance of its status, that reaches the target's teammates."""
    combo: int = 0
    friendly: bool = False
    element: str = "plain"
    status: str | None = None
    name: str = ""


ARTS = {
    skill.art: skill
    for skill in (
        Skill("strike", 1.0, cost=0),
        Skill("smash", 1.9, cost=4),
        Skill("sweep", 1.1, cost=5, spread=0.4),
        Skill("opener", 0.9, cost=2, combo=OPENER),
        Skill("finisher", 1.4, cost=3, combo=FINISHER),
        Skill("hex", 0.6, cost=4),
        Skill("plague", 0.3, cost=5, spread=0.5),
        Skill("mend", 2.6, cost=3, friendly=True),
        Skill("prayer", 1.6, cost=5, spread=0.6, friendly=True),
        Skill("boon", 0, cost=2, friendly=True),
        Skill("anthem", 0, cost=5, spread=0.7, friendly=True),
    )
}
_STATUSES_OF_ART = {"hex": DEBUFFS, "plague": DEBUFFS, "boon": BUFFS, "anthem": BUFFS}


@dataclass(frozen=True)
class Weapon:
    art: str
    """The kind of skill that gains its power and discount."""
    power: float
    discount: int
    element: str
    """With `ailment`, what it lends to the basic strike."""
    ailment: str | None = None

    def alter(self, skill: Skill) -> Skill:
        if skill.art == "strike":
            return replace(skill, element=self.element, status=self.ailment)
        if skill.art == self.art:
            return replace(skill, power=skill.power * self.power, cost=skill.cost - self.discount)
        return skill


def pick(random: RandomState, options: Sequence[Option]) -> Option:
    return options[random.randint(len(options))]


def written_skill(recipe: str) -> Skill:
    """From an art, then any element or status: "smash fire", "hex stun"."""
    art, *details = recipe.split()
    skill = replace(ARTS[art], name="-".join([*details, art]))
    for detail in details:
        skill = replace(skill, element=detail) if detail in ELEMENTS else replace(skill, status=detail)
    return skill


def _draw_skill(random: RandomState) -> Skill:
    """Any but a basic strike."""
    recipe = [art := pick(random, list(ARTS)[1:])]
    if not ARTS[art].friendly:
        recipe.append(pick(random, list(ELEMENTS)))
    if art in _STATUSES_OF_ART:
        recipe.append(pick(random, list(_STATUSES_OF_ART[art])))
    skill = written_skill(" ".join(recipe))
    return replace(
        skill,
        power=round(skill.power * random.uniform(0.8, 1.2), 2),
        spread=round(skill.spread * random.uniform(0.8, 1.2), 2),
    )


def new_skills(random: RandomState) -> Iterator[Skill]:
    """An endless supply, no two alike."""
    drawn: set[Skill] = set()
    while True:
        if (skill := _draw_skill(random)) not in drawn:
            drawn.add(skill)
            yield skill


def draw_weapon(random: RandomState, arts: Sequence[str]) -> Weapon:
    ailments = [debuff for debuff in DEBUFFS if debuff != "stun"]
    return Weapon(
        art=pick(random, arts),
        power=round(random.uniform(1.05, 1.3), 2),
        discount=random.randint(2),
        element=pick(random, list(ELEMENTS)),
        ailment=pick(random, ailments) if random.rand() < 0.2 else None,
    )
