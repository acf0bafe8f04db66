"""Battles played one decision at a time, on engines that they share with other jobs."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from metabalance_server.gateway import batch
from metabalance_server.gateway.errors import EngineFailedError
from metabalance_solvers.game import Battles, DecisionSimulator
from tests.gateway import dungeon
from tests.gateway.player import Player, fight_of, hosted, stage_battles, team_battles
from tests.gateway.rig import RunningGateway
from tests.processes import wait_until


@pytest.mark.parametrize(("copies", "concurrent", "packed"), [(1, 1, False), (3, 1, True), (2, 16, True)])
def test_every_step_is_true_on_stages_and_between_teams(gateway, copies, concurrent, packed):
    with hosted(gateway, copies=copies, concurrent=concurrent, packed=packed) as simulator:
        assert isinstance(simulator, DecisionSimulator)
        ended = []
        for battles in (stage_battles(100), team_battles(50)):
            with simulator.playthrough() as playthrough:
                ended += Player(playthrough, battles).finish().ended
        assert simulator.failure_report().crashes == 0
    assert len(ended) == simulator.battles_played == gateway.metric("engine_battles_total") == 150
    assert gateway.metric("engine_steps_total") == sum(fight.length + 1 for fight in ended)


def test_the_game_has_the_manifests_stages_pilots_and_decisions(gateway):
    with hosted(gateway) as simulator:
        game, spec = simulator.game, simulator.game.decisions
    assert (game.stages, game.pilots) == (tuple(dungeon.STAGES), ("scripted", "random"))
    assert [(each.low, each.high) for each in spec.globals] == [(0, np.inf), (-np.inf, np.inf)]
    assert [(each.table, each.after) for each in spec.choices] == [(0, None), (1, 0)]
    assert [(each.name, each.weight) for each in spec.signals] == [("damage", 0.1), ("wounds", 0)]


@pytest.mark.parametrize(("pilot", "mark"), [("", 0), ("random", 1000)])
def test_whole_battles_reach_the_engine_with_their_stage_and_pilot(gateway, pilot, mark):
    battles = stage_battles(500, pilot=pilot)
    with hosted(gateway, copies=2) as simulator:
        margins = simulator.submit(battles).result().margins
    assert margins.tolist() == [fight_of(battles, row).tally + mark for row in range(500)]


def test_battles_spread_over_the_engines(gateway):
    with hosted(gateway, copies=3, concurrent=16) as simulator, simulator.playthrough() as playthrough:
        wait_until(lambda: gateway.metric("engines_connected") == 3)
        Player(playthrough, stage_battles(3)).receive()
        assert gateway.metric("engines_busy") == 3


def test_an_engine_that_waits_for_an_action_is_not_frozen():
    with (
        RunningGateway(engine_wait_seconds=0.5) as gateway,
        hosted(gateway, battle_timeout=2) as simulator,
        simulator.playthrough() as playthrough,
    ):
        player = Player(playthrough, stage_battles(3))
        waiting = player.receive()
        time.sleep(7.5)  # Past the host's deadline, and the gateway's 5 s later.
        player.act(waiting)
        assert len(player.finish().ended) == 3


def test_abandoning_a_battle_makes_room(gateway):
    with hosted(gateway) as simulator, simulator.playthrough() as playthrough:
        player = Player(playthrough, stage_battles(3))
        (first,) = waiting = player.receive()
        playthrough.abandon(waiting)
        del player.fights[first]
        assert len(player.finish().ended) == 2


@pytest.mark.parametrize("mid_step", [False, True])
def test_a_cancelled_job_frees_its_battles(gateway, mid_step):
    with hosted(gateway, concurrent=2, seconds=0.05) as simulator:
        with gateway.simulator("dungeon") as cancelled, cancelled.playthrough() as playthrough:
            player = Player(playthrough, stage_battles(100, ["long"]))
            waiting = player.receive()
            if mid_step:
                player.act(waiting)
                wait_until(lambda: gateway.metric("engines_busy"))
        wait_until(lambda: gateway.metric("engines_busy") == gateway.metric("battles_queued") == 0)
        with simulator.playthrough() as playthrough:
            assert len(Player(playthrough, stage_battles(2)).finish().ended) == 2
    assert gateway.metric("engine_restarts_total") == 0


@pytest.mark.parametrize("concurrent", [1, 8])
def test_whole_battles_and_a_playthrough_both_advance_while_the_other_has_work(gateway, concurrent):
    with hosted(gateway, concurrent=concurrent, seconds=0.001, battle_timeout=5) as whole:
        endless = whole.submit(stage_battles(1_000_000))
        with gateway.simulator("dungeon") as learner, learner.playthrough() as playthrough:
            player = Player(playthrough, stage_battles(20_000))
            for _ in range(2):
                played, ended = whole.battles_played, len(player.ended)
                player.play_until(lambda: whole.battles_played > played + 100)  # noqa: B023
                player.play_until(lambda: len(player.ended) > ended + 50)  # noqa: B023
        assert not endless.done()
        assert len(player.ended) < 10_000
    assert not player.failed


def test_two_playthroughs_take_turns_on_one_engine(gateway):
    with hosted(gateway) as first, first.playthrough() as endless, ThreadPoolExecutor(1) as pool:
        player = Player(endless, stage_battles(20_000))
        player.act(player.receive())

        def play_briefly():
            with gateway.simulator("dungeon") as second, second.playthrough() as playthrough:
                return Player(playthrough, stage_battles(20)).finish()

        brief = pool.submit(play_briefly)
        player.play_until(brief.done)
    assert len(brief.result().ended) == 20
    assert player.fights


def test_a_job_that_stops_acting_cannot_hold_the_engines_against_others():
    with (
        RunningGateway(engine_wait_seconds=0.5) as gateway,
        hosted(gateway) as simulator,
        simulator.playthrough() as playthrough,
    ):
        player = Player(playthrough, stage_battles(1))
        waiting = player.receive()
        assert np.isfinite(simulator.submit(stage_battles(10)).result().payoffs).all()
        player.act(waiting)
        assert len(player.finish().failed) == 1
        assert simulator.failure_report().crashes == 0


def test_battles_beyond_the_gateways_window_wait_with_their_job(gateway, monkeypatch):
    monkeypatch.setattr(batch, "_LARGEST_WINDOW", 10)
    with hosted(gateway, concurrent=2) as simulator, simulator.playthrough() as playthrough:
        player = Player(playthrough, stage_battles(100))
        player.act(player.receive())
        assert gateway.metric("battles_queued") <= 10
        assert len(player.finish().ended) == 100


def test_misuse_is_refused_and_never_waits(gateway):
    with hosted(gateway) as simulator, simulator.playthrough() as playthrough:
        player = Player(playthrough, stage_battles(1))
        with pytest.raises(ValueError, match="waiting for an action"):
            playthrough.act(np.array([1000]), np.array([[0, 0]]))
        with pytest.raises(ValueError, match="number of its own"):
            playthrough.start(np.array([1000]), stage_battles(1))
        waiting = player.receive()
        with pytest.raises(ValueError, match="each of the 2 choices"):
            playthrough.act(waiting, np.array([[0]]))
        with pytest.raises(RuntimeError, match="No step can come"):
            playthrough.receive()
        playthrough.start(np.array([1]), Battles.on_stages(np.array([9]), np.array([1])))
        with pytest.raises(EngineFailedError, match="index of a stage"):
            playthrough.receive()


def test_a_game_without_decisions_has_no_playthrough(gateway):
    with gateway.host(), gateway.simulator() as simulator, pytest.raises(ValueError, match="only whole"):
        simulator.playthrough()
