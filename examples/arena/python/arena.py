"""A small, unbalanced game on the Python SDK. Usage: arena.py [ATTACH_PORT]"""

import random
import sys
from dataclasses import dataclass

from metabalance_engine.sdk import Battle, Manifest, Parameter, Result, serve

MAX_ROUNDS = 50
ROSTER = {  # Health, attack, accuracy.
    "knight": (130, 22, 0.85),
    "archer": (90, 24, 0.9),
    "mage": (80, 34, 0.75),
    "rogue": (85, 21, 0.95),
    "cleric": (110, 16, 0.9),
    "ogre": (160, 27, 0.6),
}


def manifest() -> Manifest:
    parameters = []
    for name, (health, attack, accuracy) in ROSTER.items():
        parameters += [
            Parameter(f"{name}.health", health, min=50, max=200, step=1, items=[name]),
            Parameter(f"{name}.attack", attack, min=10, max=40, step=1, items=[name]),
            Parameter(f"{name}.accuracy", accuracy, min=0.5, max=1, step=0.01, items=[name]),
        ]
    return Manifest("arena", "python", items=list(ROSTER), team_size=2, parameters=parameters)


@dataclass
class Fighter:
    health: float
    attack: float
    accuracy: float


def strike(attackers: list[Fighter], targets: list[Fighter], rng: random.Random) -> None:
    for attacker in attackers:
        if rng.random() < attacker.accuracy:
            rng.choice(targets).health -= attacker.attack * rng.uniform(0.5, 1.5)


def play(battle: Battle) -> Result:
    rng = random.Random(battle.seed)
    stats = ("health", "attack", "accuracy")
    first, second = (
        [Fighter(*(battle.parameters[f"{name}.{stat}"] for stat in stats)) for name in sorted(team)]
        for team in battle.teams
    )
    rounds = 0
    while first and second and rounds < MAX_ROUNDS:
        rounds += 1
        # Both sides strike before anyone falls, so neither gains by going first.
        strike(first, second, rng)
        strike(second, first, rng)
        first, second = ([fighter for fighter in side if fighter.health > 0] for side in (first, second))

    margin = sum(fighter.health for fighter in first) - sum(fighter.health for fighter in second)
    if bool(first) == bool(second):
        return Result.draw(rounds, margin)
    return Result.win(0 if first else 1, rounds, margin)


if __name__ == "__main__":
    serve(manifest(), play, attach_port=int(sys.argv[1]) if len(sys.argv) > 1 else None)
