"""A sound game that can be given one fault. It reports only payoffs, the least that a check needs."""

import math
import os
import random
import sys
import time

from metabalance_engine.sdk import Manifest, Parameter, Result, serve

ITEMS = ["ant", "bee", "cat", "dog", "eel"]
POWERS = {f"{item}.power": 0.25 * rank for rank, item in enumerate(ITEMS)}


class Game:
    def __init__(self, fault, noise=None):
        self.fault = fault
        self.noise = noise or random.Random()
        self.never_reseeded = random.Random(1)
        self.values = dict(POWERS)
        self.last_teams = []

    def manifest(self):
        parameters = [Parameter(name, value, -1, 2, 0.25, [name[:3]]) for name, value in POWERS.items()]
        if "dead parameter" in self.fault:
            parameters.append(Parameter("cat.charm", 1, 0, 2, items=["cat"]))
        if "rare parameter" in self.fault:
            parameters.append(Parameter("cat.luck", 0, 0, 1, items=["cat"]))
        if "wrong items" in self.fault:
            parameters[0] = Parameter("ant.power", 0, -1, 2, 0.25, ["bee"])
        if "off the grid" in self.fault:
            parameters[1] = Parameter("bee.power", 0.25, -1, 2, 0.5, ["bee"])
        if "bad manifest" in self.fault:
            parameters[0] = Parameter("ant.power", 5, -1, 2)
        return Manifest("faulty", "1", ITEMS, 2, parameters)

    def play(self, battle):
        self.fail_if_due(battle)
        rng = self.generator(battle)
        roll = rng.random()
        if "cat" in battle.teams[0] and rng.random() < 0.1 * battle.parameters.get("cat.luck", 0):
            return Result.draw()
        if "all draws" in self.fault:
            return Result.draw()
        side = 0 if roll < 1 / (1 + math.exp(-self.edge(battle))) else 1
        return Result((1 - side, side)) if "losses score 0" in self.fault else Result.win(side)

    def generator(self, battle):
        if "noisy" in self.fault or ("rarely varies" in self.fault and self.noise.random() < 0.01):
            return self.noise
        if "never reseeded" in self.fault:
            return self.never_reseeded
        return random.Random(4 if "ignores seed" in self.fault else battle.seed)

    def edge(self, battle):
        values = battle.parameters
        if "sticky overrides" in self.fault:
            self.values |= {name: values[name] for name in POWERS if values[name] != POWERS[name]}
            values = self.values
        if "late overrides" in self.fault:
            values, self.values = self.values, values
        first, second = (sum(values[f"{item}.power"] for item in team) for team in battle.teams)
        if "fatigue" in self.fault:
            first -= 2 * (battle.teams == self.last_teams)
            self.last_teams = battle.teams
        return first - second + 0.5 * ("first side" in self.fault)

    def fail_if_due(self, battle):
        fielded = {*battle.teams[0], *battle.teams[1]}
        if "crashes at min" in self.fault and "dog" in fielded and battle.parameters["dog.power"] == -1:
            sys.exit("the dog has no power")
        if "crashes at any end" in self.fault and {-1, 2} & {*battle.parameters.values()}:
            os._exit(1)
        if "freezes at max" in self.fault and battle.parameters["bee.power"] == 2:
            time.sleep(600)
        if "eel crashes" in self.fault and "eel" in fielded:
            os._exit(1)
        if "crashes at times" in self.fault and self.noise.random() < 0.02:
            os._exit(1)
        if "cannot play" in self.fault:
            sys.exit("no licence")


if __name__ == "__main__":
    game = Game(sys.argv[1:])
    serve(game.manifest(), game.play)
