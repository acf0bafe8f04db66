"""An engine that plays decision by decision, and misbehaves to order like `engine.py`.

Its `_when` expressions see `seed`, `stage`, `items`, `turn`, `steps` (by this process) and `chance()`.
"""

import base64
import json
import os
import random
import struct
import sys
import time

STAGES = ["cave", "lava", "keep", "long"]
ITEMS = ["knight", "archer", "mage", "rogue"]


def manifest(concurrent=1):
    decisions = {
        "concurrentBattles": concurrent,
        "globals": [{"name": "turn", "min": 0}, {"name": "tally"}],
        "tables": [
            {"name": "skills", "maxRows": 3, "features": [{"name": "power"}]},
            {"name": "foes", "maxRows": 4, "features": [{"name": "hp"}, {"name": "row"}]},
        ],
        "choices": [
            {"name": "skill", "table": "skills"},
            {"name": "target", "table": "foes", "after": "skill"},
        ],
        "signals": [{"name": "damage", "weight": 0.1}, {"name": "wounds"}],
    }
    return {
        "game": "dungeon",
        "build": "1",
        "items": ITEMS,
        "teamSize": 1,
        "stages": STAGES,
        "pilots": ["scripted", "random"],
        "parameters": [{"name": "hp", "value": 10, "min": 1, "max": 99, "step": 1}],
        "decisions": decisions,
    }


class Fight:
    """Its tally sums up the setup and every pick, so a step or an action that goes astray shows."""

    def __init__(self, battle):
        self.seed, self.stage = battle["seed"], battle.get("stage")
        self.items = [team["items"][0] for team in battle.get("teams", [])]
        self.hp = battle.get("parameters", {}).get("hp", 10)
        self.tally = (self.seed + sum(map(ord, self.stage or "".join(self.items)))) % 1000
        self.length = 40 if self.stage == "long" else 2 + self.seed % 4
        self.turn = self.damage = 0

    def act(self, picks):
        self.turn += 1
        self.damage = picks[0] + 1
        self.tally = (7 * self.tally + 5 * picks[0] + picks[1]) % 1000

    def step(self):
        step = {"side": 0 if self.stage else self.turn % 2, "signals": {"damage": self.damage}}
        if self.turn == self.length:
            step["payoffs"] = [self.tally / 1000, -1]
            if self.seed % 5:
                return step
            step["cutShort"] = True
        foes = 1 + self.tally % 4
        return step | {
            "globals": [self.turn, self.tally],
            "tables": {"skills": [[1], [2]], "foes": [[self.hp, row] for row in range(foes)]},
            "allowed": {"skill": [0, 1], "target": [[foes - 1], list(range(foes))]},
        }


def packed(step):
    if "globals" in step:
        tables = step.pop("tables").values()
        values = step.pop("globals") + [value for rows in tables for row in rows for value in row]
        step["packed"] = base64.b64encode(struct.pack(f"<{len(values)}f", *values)).decode()
        step["rows"] = [len(rows) for rows in tables]
    return step


class Dungeon:
    def __init__(self, orders):
        self.orders = orders
        self.fights = {}
        self.steps = 0

    def play(self, battle):
        self.check_room()
        fight = Fight(battle)
        self.misbehave(fight)
        margin = fight.tally + 1000 * (battle.get("pilot") == "random")
        return {"id": battle["id"], "payoffs": [1, -1], "margin": margin}

    def start(self, battle):
        self.check_room()
        self.fights[battle["id"]] = Fight(battle)
        return self.step(battle["id"])

    def act(self, battle):
        self.fights[battle["id"]].act(battle["picks"])
        return self.step(battle["id"])

    def abandon(self, battle):
        del self.fights[battle["id"]]

    def check_room(self):
        assert len(self.fights) < self.orders.get("concurrent", 1), "there is no room for another battle"

    def step(self, battle_id):
        fight = self.fights[battle_id]
        self.misbehave(fight)
        step = {"id": battle_id} | fight.step()
        if self.ordered("garble_when", fight):
            step["allowed"] = {"skill": [2]}
        self.steps += 1
        if "payoffs" in step:
            del self.fights[battle_id]
        return packed(step) if self.orders.get("packed") else step

    def misbehave(self, fight):
        time.sleep(self.orders.get("seconds", 0))
        if self.ordered("crash_when", fight):
            print(f"assertion failed in battle {fight.seed}", file=sys.stderr, flush=True)
            os._exit(7)
        if self.ordered("killed_when", fight):
            os.kill(os.getpid(), 9)
        if self.ordered("freeze_when", fight):
            time.sleep(600)

    def ordered(self, name, fight):
        return name in self.orders and eval(
            self.orders[name], vars(fight) | {"steps": self.steps, "chance": random.random}
        )


def main(orders):
    print(json.dumps({"manifest": manifest(orders.get("concurrent", 1))}), flush=True)
    dungeon = Dungeon(orders)
    for line in sys.stdin:
        ((order, body),) = json.loads(line).items()
        answers = [getattr(dungeon, order)(battle) for battle in body["battles"]]
        if order != "abandon":
            print(json.dumps({"results" if order == "play" else "steps": {"battles": answers}}), flush=True)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
