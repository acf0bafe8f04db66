"""A sound game with only stages, and faults to order. Usage: hunt.py BUILD [FAULT]..."""

import math
import os
import random
import sys

from metabalance_engine import sdk
from metabalance_engine.sdk import Choice, Feature, Parameter, Result, Signal, Table

STAGES = {"meadow": 2, "forest": 3}


def manifest(build, faults):
    features = [Feature("health", 0, 1), Feature("speed", 0)]
    return sdk.Manifest(
        "hunt",
        build,
        parameters=[Parameter("bow.power", 0.5, 0.1, 1), Parameter("trap.power", 0.5, 0.1, 1)],
        stages=[*STAGES, *(["swamp"] if "new stage" in faults else [])],
        pilots=["archer", "trapper"],
        decisions=sdk.Decisions(
            globals=[Feature("turn", 0, 1)],
            tables=[Table("prey", 5, features[::-1] if "reordered" in faults else features)],
            choices=[Choice("first", "prey"), Choice("second", "prey", after="first")],
            signals=[Signal("damage", 0.1)],
            concurrent_battles=16,
        ),
    )


class Hunt(sdk.Fight):
    def __init__(self, battle, faults):
        self.battle, self.faults, self.rng, self.turn = battle, faults, random.Random(battle.seed), 0
        self.prey = [[1, self.rng.random()] for _ in range(STAGES.get(battle.stage, 5))]
        self.unlucky = battle.seed % 25 == 0

    def strikes(self, fault):
        return fault in self.faults and self.unlucky and self.turn == 1

    def outcome(self):
        if not any(health for health, _ in self.prey):
            return Result.win(0, self.turn)
        return Result.time_out(self.turn, sum(health for health, _ in self.prey)) if self.turn >= 5 else None

    def observe(self):
        if self.strikes("crashes"):
            os._exit(1)
        rows = [list(row) for row in self.prey]
        if self.strikes("nan"):
            rows[-1][1] = math.nan
        if self.strikes("out of range"):
            rows[-1][0] = -0.5
        for row in rows:
            row[1] *= 0 if "constant" in self.faults else 2 if "rescaled" in self.faults else 1
        firsts = [] if self.strikes("masked") else range(len(rows))
        seconds = [[other for other in firsts if other != first] for first in firsts]
        return sdk.Decision(
            globals=[min(1, self.turn / 5)],
            tables={"prey": [row[::-1] for row in rows] if "reordered" in self.faults else rows},
            allowed={"first": firsts, "second": [] if "no second" in self.faults else seconds},
        )

    def choose(self):
        return self.turn % len(self.prey), None

    def act(self, picks):
        if picks[0] is not None and picks[0] == picks[1]:
            sys.exit("a pick was not allowed")
        self.turn += 1
        power = self.battle.parameters["trap.power" if self.battle.pilot == "trapper" else "bow.power"]
        for row in {*picks} - {None}:
            self.prey[row][0] = max(0, self.prey[row][0] - 2 * power * self.rng.random())
        self.signal("damage", math.nan if self.strikes("nan signal") else power)


if __name__ == "__main__":
    build, *faults = sys.argv[1:]
    sdk.serve(manifest(build, faults), lambda battle: Hunt(battle, faults))
