"""The rules' verdicts over many seeds and budgets, with the game played in this process."""

import random
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import asdict

import numpy as np
import pytest

from metabalance.v1 import check_pb2, game_pb2
from metabalance.v1.source_pb2 import BuildIdentity
from metabalance_engine.sdk import Battle
from metabalance_server.check.run import Build, Check
from metabalance_server.gateway.games import game_of
from metabalance_server.workers.meter import CountingSimulator
from metabalance_solvers.game import Outcomes
from tests.check import faulty


class FaultySimulator:
    def __init__(self, faults, seed):
        self._engine = faulty.Game(faults, noise=random.Random(seed))
        self.game = game_of(game_pb2.Manifest(**asdict(self._engine.manifest())))

    def submit(self, battles):
        names = [parameter.name for parameter in self.game.parameters]
        values = self.game.values if battles.values is None else battles.values
        rows = np.broadcast_to(values, (len(battles), len(names))).tolist()
        teams = np.array(self.game.items)[battles.teams].tolist()
        payoffs = [
            self._engine.play(Battle(seed, pair, dict(zip(names, row, strict=True)))).payoffs
            for seed, pair, row in zip(battles.seeds.tolist(), teams, rows, strict=True)
        ]
        future = Future()
        future.set_result(Outcomes(np.array(payoffs, dtype=float), *np.full((2, len(battles)), np.nan)))
        return future


def rules(status, faults, seed, battles=10_000):
    simulator = FaultySimulator(faults, seed)
    build = Build(BuildIdentity(), lambda: nullcontext(CountingSimulator(simulator)))
    result = Check(build, battles, seed).run(lambda phase: None)
    assert result.battles <= battles
    return [finding.rule for finding in result.findings if finding.status == status]


@pytest.mark.parametrize("faults", [[], ["noisy"], ["rarely varies"], ["rare parameter"]], ids=str)
def test_a_sound_build_is_never_accused(faults):
    for seed, battles in enumerate(np.geomspace(10, 10_000, 25).astype(int).tolist()):
        assert rules(check_pb2.RULE_STATUS_BROKEN, faults, seed, battles) == []


@pytest.mark.parametrize(
    ("faults", "rule"),
    [
        (["all draws"], "payoffs"),
        (["late overrides"], "override-leak"),
        (["sticky overrides", "noisy"], "override-leak"),
        (["first side", "noisy"], "side-advantage"),
        (["dead parameter"], "parameter-effects"),
    ],
    ids=str,
)
def test_a_fault_is_found_whatever_the_seed(faults, rule):
    for seed in range(4):
        assert rule in rules(check_pb2.RULE_STATUS_BROKEN, faults, seed)


@pytest.mark.parametrize(
    ("fault", "rule"),
    [("off the grid", "manifest"), ("losses score 0", "payoffs"), ("ignores seed", "seed-use")],
)
def test_a_likely_mistake_gets_a_warning(fault, rule):
    assert rules(check_pb2.RULE_STATUS_WARNING, [fault], seed=1) == [rule]


def test_noise_never_lets_a_dead_parameter_pass():
    assert "parameter-effects" in rules(check_pb2.RULE_STATUS_UNDECIDED, ["dead parameter", "noisy"], seed=1)
