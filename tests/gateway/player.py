"""Plays the dungeon through a playthrough, and holds every step to the dungeon's own rules."""

from contextlib import contextmanager

import numpy as np

from metabalance_solvers.decisions import Status
from metabalance_solvers.game import MAX_SEED, Battles
from tests.gateway import dungeon


@contextmanager
def hosted(gateway, **orders):
    with gateway.host(script=dungeon, **orders), gateway.simulator("dungeon") as simulator:
        yield simulator


def stage_battles(count, stages=("cave", "lava", "keep"), seed=0, pilot=""):
    rng = np.random.default_rng(seed)
    indices = rng.choice([dungeon.STAGES.index(stage) for stage in stages], count)
    hp = rng.integers(1, 100, (count, 1)).astype(float)
    return Battles.on_stages(indices, rng.choice(MAX_SEED, count, replace=False) + 1, hp, pilot)


def team_battles(count):
    rng = np.random.default_rng(0)
    return Battles(rng.integers(len(dungeon.ITEMS), size=(count, 2, 1)), np.arange(1, count + 1))


def fight_of(battles, row):
    battle = {
        "seed": int(battles.seeds[row]),
        "teams": [{"items": [dungeon.ITEMS[item]]} for (item,) in battles.teams[row]],
        "stage": None if battles.stages is None else dungeon.STAGES[battles.stages[row]],
        "parameters": {} if battles.values is None else {"hp": battles.values[row, 0]},
    }
    return dungeon.Fight(battle)


class Player:
    def __init__(self, playthrough, battles):
        self.playthrough = playthrough
        self.fights = {1000 + row: fight_of(battles, row) for row in range(len(battles))}
        self.ended, self.failed = [], []
        playthrough.start(np.array(list(self.fights)), battles)

    def receive(self):
        """The numbers of the battles that now wait for an action."""
        steps = self.playthrough.receive()
        for row, number in enumerate(steps.battles.tolist()):
            if steps.statuses[row] == Status.FAILED:
                self.failed.append(self.fights.pop(number))
                continue
            assert_true_step(steps, row, self.fights[number].step())
            if steps.statuses[row] != Status.DECIDING:
                self.ended.append(self.fights.pop(number))
        return steps.battles[steps.statuses == Status.DECIDING]

    def act(self, numbers):
        picks = []
        for fight in map(self.fights.get, numbers.tolist()):
            picks.append([fight.tally % 2, fight.tally % 4])
            fight.act(picks[-1])
        self.playthrough.act(numbers, np.array(picks, dtype=np.int64).reshape(-1, 2))

    def play_until(self, done):
        while not done():
            self.act(self.receive())
        return self

    def finish(self):
        return self.play_until(lambda: not self.fights)


def assert_true_step(steps, row, step):
    tables = step.get("tables", {"skills": [], "foes": []})
    values, masks = np.zeros(2 + 3 + 4 * 2), np.zeros(3 + 3 * 4, dtype=bool)
    if "globals" in step:
        values[:4] = [*step["globals"], 1, 2]
        values[5 : 5 + 2 * len(tables["foes"])] = np.ravel(tables["foes"])
        first, second = step["allowed"]["target"]
        masks[[0, 1, *(3 + foe for foe in first), *(7 + foe for foe in second)]] = True
    status = (
        Status.CUT_SHORT if "cutShort" in step else Status.ENDED if "payoffs" in step else Status.DECIDING
    )
    assert (steps.statuses[row], steps.sides[row]) == (status, step["side"])
    assert steps.values[row].tolist() == values.tolist()
    assert steps.masks[row].tolist() == masks.tolist()
    assert steps.row_counts[row].tolist() == [len(rows) for rows in tables.values()]
    assert steps.signals[row].tolist() == [step["signals"]["damage"], 0]
    assert steps.payoffs[row].tolist() == step.get("payoffs", [0, 0])
