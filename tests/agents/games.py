"""Small games whose best play is known. Each battle is a generator: it yields a View and is sent picks."""

from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from metabalance_solvers.decisions import NO_PICK, Choice, DecisionSpec, Feature, Signal, Status, Steps, Table
from metabalance_solvers.game import Game


@dataclass
class View:
    globals: list = field(default_factory=list)
    tables: list = field(default_factory=list)
    masks: list = field(default_factory=list)
    signals: list = field(default_factory=list)
    status: Status = Status.DECIDING
    payoff: float = 0.0
    side: int = 0


def ending(won, signals=()):
    return View(signals=list(signals), status=Status.ENDED, payoff=1.0 if won else -1.0)


class Toy:
    """`room` battles are open at once; `timing` seeds which answer first; `crashes(seed, turn)` fails one."""

    def __init__(self, spec, battle, room=10**6, timing=None, crashes=lambda seed, turn: False):
        self.game = Game("toy", "1", ("weak", "strong"), 1, stages=("cave", "keep"), decisions=spec)
        self.battle, self.room, self.crashes = battle, room, crashes
        self.timing = None if timing is None else np.random.default_rng(timing)
        self.seeds, self.abandoned, self.actions = [], 0, 0

    @contextmanager
    def playthrough(self):
        yield ToyPlaythrough(self)


class ToyPlaythrough:
    def __init__(self, toy):
        self.toy, self.spec = toy, toy.game.decisions
        self.queue, self.open, self.ready, self.asked, self.used = deque(), {}, {}, {}, set()

    def start(self, numbers, battles):
        assert len(numbers)
        assert self.used.isdisjoint(numbers.tolist())
        self.used.update(numbers.tolist())
        self.toy.seeds += battles.seeds.tolist()
        setups = battles.teams if battles.stages is None else battles.stages
        self.queue.extend(zip(numbers.tolist(), battles.seeds.tolist(), setups, strict=True))

    def act(self, numbers, picks):
        for number, action in zip(numbers.tolist(), picks.tolist(), strict=True):
            self.check_legal(self.asked.pop(number), action)
            self.toy.actions += 1
            self.step(number, action)

    def abandon(self, numbers):
        for number in numbers.tolist():
            del self.open[number], self.asked[number]
            self.toy.abandoned += 1

    def receive(self):
        while self.queue and len(self.open) < self.toy.room:
            number, seed, setup = self.queue.popleft()
            self.open[number] = [self.toy.battle(np.random.default_rng(seed), setup), seed, 0]
            self.step(number, None)
        numbers = list(self.ready)
        assert numbers, "a real playthrough would wait for ever"
        if timing := self.toy.timing:
            numbers = timing.permutation(numbers)[: timing.integers(1, len(numbers) + 1)].tolist()
        views = [self.ready.pop(number) for number in numbers]
        for number, view in zip(numbers, views, strict=True):
            if view.status == Status.DECIDING:
                self.asked[number] = view
            else:
                del self.open[number]
        return steps_of(self.spec, numbers, views)

    def step(self, number, action):
        battle, seed, turn = self.open[number]
        self.open[number][2] += 1
        self.ready[number] = (
            View(status=Status.FAILED) if self.toy.crashes(seed, turn) else battle.send(action)
        )

    def check_legal(self, view, action):
        for choice, mask, pick in zip(self.spec.choices, view.masks, action, strict=True):
            if choice.after is not None:
                mask = [] if action[choice.after] == NO_PICK else mask[action[choice.after]]
            assert pick in ([row for row, allowed in enumerate(mask) if allowed] or [NO_PICK])


def steps_of(spec, numbers, views):
    count = len(views)
    steps = Steps(
        battles=np.array(numbers),
        statuses=np.array([view.status for view in views]),
        sides=np.array([view.side for view in views]),
        values=np.zeros((count, spec.value_slices[-1].stop), np.float32),
        row_counts=np.zeros((count, len(spec.tables)), np.int64),
        masks=np.zeros((count, spec.mask_slices[-1].stop), bool),
        signals=np.zeros((count, len(spec.signals)), np.float32),
        payoffs=np.array([[view.payoff, -view.payoff] for view in views]),
        suspects=frozenset(n for n, view in zip(numbers, views, strict=True) if view.status == Status.FAILED),
    )
    for row, view in enumerate(views):
        for part, block in zip(spec.value_slices, [view.globals, *view.tables], strict=False):
            steps.values[row, part][: np.size(block)] = np.ravel(block)
        steps.row_counts[row, : len(view.tables)] = [len(table) for table in view.tables]
        for part, shape, mask in zip(spec.mask_slices, spec.mask_shapes, view.masks, strict=False):
            mask = np.atleast_2d(mask)
            steps.masks[row, part].reshape(shape)[: mask.shape[0], : mask.shape[1]] = mask
        steps.signals[row, : len(view.signals)] = view.signals
    return steps


def hunt(unit=1.0, weight=0.0, max_foes=4, **engine):
    """Three turns: the strongest skill must hit the weakest foe that it can reach. Random play wins 1%."""
    spec = DecisionSpec(
        globals=(Feature("turn", 0, 3),),
        tables=(Table("skills", (Feature("power"),), 3), Table("foes", (Feature("hp"),), max_foes)),
        choices=(Choice("skill", 0), Choice("target", 1, after=0)),
        signals=(Signal("hit", weight),),
    )

    def battle(random, stage):
        hits, hit = 0, False
        for turn in range(3):
            foes = random.integers(2, max_foes + 1)
            powers, hp = random.permutation(3) * 100 + 300, random.permutation(foes) * 500 + 4500
            reach = random.random((3, foes)) < 0.7
            reach[:, 0] = True
            tables = [powers[:, None] * unit, hp[:, None] * unit]
            skill, target = yield View([turn], tables, [[True] * 3, reach], [hit * unit])
            hit = skill == powers.argmax() and hp[target] == hp[reach[skill]].min()
            hits += hit
        yield ending(hits == 3, [hit * unit])

    return Toy(spec, battle, **engine)


DOORS = DecisionSpec((Feature("cue"),), (Table("doors", (), 2),), (Choice("door", 0),), (Signal("gold", 1),))


def doors(cue=0.0, **rest):
    return View([cue], [[[], []]], [[True, True]], **rest)


def recall(wait=3, **engine):
    """The first turn shows which door to open `wait` turns later. The doors have no features."""

    def battle(random, stage):
        right = random.integers(2)
        yield doors(2 * right - 1)
        for _ in range(wait):
            (door,) = yield doors()
        yield ending(door == right)

    return Toy(DOORS, battle, **engine)


def mine(time_limit=None):
    """Door 0 pays 1.5 and ends the battle as a loss. Door 1 pays 1 and goes on, for ever but for a limit."""

    def battle(random, stage):
        turn = 0
        while turn != time_limit:
            (door,) = yield doors(signals=[turn > 0])
            if door == 0:
                yield ending(False, [1.5])
            turn += 1
        yield doors(signals=[1], status=Status.CUT_SHORT)

    return Toy(DOORS, battle)


def bare():
    """No globals, no signals, a table that is always empty, and choices that often allow nothing."""
    spec = DecisionSpec(
        globals=(),
        tables=(Table("traps", (Feature("size"),), 2), Table("levers", (), 3)),
        choices=(Choice("trap", 0), Choice("how", 1, after=0), Choice("lever", 1)),
    )

    def battle(random, stage):
        nothing = [[False] * 2, [[True] * 3] * 2]
        yield View([], [[], []], [*nothing, [False] * 3])
        _, _, lever = yield View([], [[], [[]] * 3], [*nothing, [True] * 3])
        yield ending(lever == 2)

    return Toy(spec, battle)
