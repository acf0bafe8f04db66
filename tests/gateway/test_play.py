"""Battles reach engines and their outcomes come back, when nothing fails."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from metabalance_server.gateway.errors import EngineFailedError
from tests.gateway import engine
from tests.gateway.rig import assert_true_outcomes, random_battles
from tests.processes import wait_until


def battles_in(transcript):
    return [
        battle
        for line in transcript.read_text().splitlines()
        for battle in json.loads(line)["play"]["battles"]
    ]


@pytest.mark.parametrize(
    "orders", [{"copies": 1}, {"copies": 4}, {"copies": 2, "at_end": True}, {"repeats": 2}]
)
def test_outcomes_are_the_engines_own_however_it_answers(gateway, orders):
    batches = [
        random_battles(3000, jitter=True),
        random_battles(1, seed=1, jitter=True),
        random_battles(700, seed=2),
    ]
    batches.append(replace(batches[2], values=batches[1].values))
    with gateway.host(**orders), gateway.simulator() as simulator:
        futures = [simulator.submit(batch) for batch in batches]
        for batch, future in zip(batches, futures, strict=True):
            assert_true_outcomes(future.result(), batch)
        assert simulator.battles_played == gateway.metric("engine_battles_total") == 4401
        assert simulator.failure_report().crashes == 0


def test_an_empty_batch_has_no_outcomes(gateway):
    with gateway.host(), gateway.simulator() as simulator:
        assert simulator.submit(random_battles(0)).result().payoffs.shape == (0, 2)


def test_a_batch_larger_than_the_gateways_window_gets_through(gateway):
    battles = random_battles(120_000)
    with gateway.host(at_end=True), gateway.simulator() as simulator:
        future = simulator.submit(battles)
        depths = []
        wait_until(lambda: depths.append(gateway.metric("battles_queued")) or future.done())
        assert_true_outcomes(future.result(), battles)
    assert 0 < max(depths) < 70_000


def test_each_battle_is_sent_once_on_lines_that_fit_a_small_buffer(gateway, tmp_path):
    battles, transcript = random_battles(5000, jitter=True), tmp_path / "transcript"
    with gateway.host(transcript=str(transcript), at_end=True), gateway.simulator() as simulator:
        simulator.submit(battles).result()
    assert sorted(battle["seed"] for battle in battles_in(transcript)) == sorted(battles.seeds)
    assert max(map(len, transcript.read_bytes().splitlines())) < 2**16


def test_battles_can_be_kept_in_order(gateway, tmp_path):
    battles, transcript = random_battles(500), tmp_path / "transcript"
    with gateway.host(transcript=str(transcript)), gateway.simulator(shuffle=False) as simulator:
        simulator.submit(battles).result()
    assert [battle["seed"] for battle in battles_in(transcript)] == battles.seeds.tolist()


def test_only_changed_values_are_sent_and_without_float_noise(gateway, tmp_path):
    transcript = tmp_path / "transcript"
    values = np.array([list((engine.OWN_VALUES | {"knight.hp": 104, "luck": 1.15}).values())])
    with gateway.host(transcript=str(transcript)), gateway.simulator() as simulator:
        simulator.submit(replace(random_battles(1), values=values)).result()
        simulator.submit(replace(random_battles(1), values=simulator.game.values[np.newaxis])).result()
    changed, unchanged = transcript.read_text().splitlines()
    assert re.fullmatch(
        r'\{"play":\{"battles":\[\{"id":1,"seed":\d+,"teams":\[(\{"items":\["\w+","\w+"\]\},?){2}\],'
        r'"parameters":\{"knight.hp":104,"luck":1.15\}\}\]\}\}',
        changed,
    )
    assert "parameters" not in unchanged


def test_batches_fit_the_timeout_of_an_engine_that_answers_at_their_end(gateway, tmp_path):
    transcript = tmp_path / "transcript"
    orders = {"seconds": 0.02, "at_end": True, "transcript": str(transcript)}
    with gateway.host(battle_timeout=3, **orders), gateway.simulator() as simulator:
        simulator.submit(random_battles(200)).result()
    sizes = [len(json.loads(line)["play"]["battles"]) for line in transcript.read_text().splitlines()]
    assert 1 < max(sizes) <= 0.1 * 3 / 0.02


def test_a_fast_engine_gets_more_battles_than_a_slow_one(gateway):
    with gateway.host(seconds=0.1), gateway.host(), gateway.simulator() as simulator:
        simulator.submit(random_battles(3000)).result()
        slow, fast = gateway.builds()[0].engines
    assert 0 < slow.battles < fast.battles / 5
    assert slow.battles_per_second < 11


def test_a_small_job_does_not_wait_for_a_large_one_that_came_first(gateway):
    with (
        gateway.host(battle_timeout=3, seconds=0.002),
        gateway.simulator() as large,
        gateway.simulator() as small,
    ):
        large.submit(random_battles(40_000))
        wait_until(lambda: large.battles_played > 100)
        battles = random_battles(500, seed=1)
        before = large.battles_played
        assert_true_outcomes(small.submit(battles).result(), battles)
        assert 100 < large.battles_played - before < 3000


def test_a_cancelled_jobs_battles_leave_the_queue(gateway):
    with gateway.host(seconds=0.01):
        with gateway.simulator() as simulator:
            future = simulator.submit(random_battles(20_000))
            wait_until(lambda: gateway.metric("battles_queued") > 10_000 and gateway.metric("engines_busy"))
        with pytest.raises(EngineFailedError, match="stopped"):
            future.result()
        wait_until(lambda: gateway.metric("battles_queued") == gateway.metric("engines_busy") == 0)
        assert gateway.metric("engine_battles_total") < 2000


def test_battles_that_do_not_fit_the_manifest_are_refused(gateway):
    with gateway.host(), gateway.simulator() as simulator:
        future = simulator.submit(replace(random_battles(3), seeds=np.array([1, 0, 2])))
        with pytest.raises(EngineFailedError, match="seeds"):
            future.result()
