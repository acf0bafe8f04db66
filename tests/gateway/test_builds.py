"""Many games, builds and hosts share a gateway."""

import pytest

from metabalance_engine.errors import BadManifestError
from metabalance_engine.host import Host
from metabalance_server.gateway import BuildNotFoundError
from tests.gateway import engine
from tests.gateway.rig import RunningGateway, assert_true_outcomes, engine_command, random_battles
from tests.processes import wait_until

CHANGED = engine.manifest()["parameters"]
CHANGED[0]["value"] = 95


def test_builds_and_their_engines_are_listed(gateway):
    with gateway.host(copies=3), gateway.host(manifest={"game": "race", "build": "7"}):
        wait_until(lambda: gateway.metric("engines_connected") == 4)
        listed = {(build.game, build.build): len(build.engines) for build in gateway.builds()}
    assert listed == {("duel", "1"): 3, ("race", "7"): 1}
    assert list(gateway.builds()) == []


def test_a_game_alone_means_the_build_that_connected_last_whatever_restarts(gateway):
    with gateway.host(crash_when="played == 5"), gateway.host(manifest={"build": "2"}):
        with gateway.simulator("duel@1") as simulator:
            simulator.submit(random_battles(20)).result()
            assert simulator.failure_report().crashes > 0
        assert gateway.find_build("duel").manifest.build == "2"
        assert {build.build: build.engines[0].battles for build in gateway.builds()}["2"] == 0


def test_a_missing_build_is_reported_with_those_that_there_are(gateway):
    with gateway.host(), pytest.raises(BuildNotFoundError, match=r"'duel@9'.*duel@1"):
        gateway.find_build("duel@9", wait_seconds=0.1)


def test_another_manifest_under_a_connected_name_is_refused_with_the_difference(gateway):
    with gateway.host(), Host(gateway.address, engine_command(manifest={"parameters": CHANGED})) as second:
        with pytest.raises(BadManifestError, match=r"'knight\.hp' has value 95, not 90"):
            second.wait_for_build()
        assert len(gateway.builds()) == 1


def test_a_changed_manifest_is_a_new_build_that_never_serves_the_old_ones_job(gateway):
    battles = random_battles(10)
    with gateway.host():
        old_id, simulator = gateway.find_build().id, gateway.simulator()
    with simulator:
        future = simulator.submit(battles)
        with gateway.host(manifest={"parameters": CHANGED}):
            assert gateway.find_build("duel@1").id != old_id
            wait_until(lambda: gateway.metric("battles_queued") == 10)
        with gateway.host():
            assert_true_outcomes(future.result(), battles)


@pytest.mark.parametrize("changes", [{}, {"parameters": CHANGED}], ids=["same manifest", "other numbers"])
def test_an_owners_engines_are_kept_apart_from_the_shared_ones(gateway, changes, tmp_path):
    transcript, battles = tmp_path / "transcript", random_battles(200)
    command = engine_command(manifest=changes, transcript=str(transcript))
    with gateway.host(), Host(gateway.address, command, owner="me") as mine:
        key = mine.wait_for_build()
        with gateway.simulator("duel") as shared:
            shared.submit(battles).result()
        assert not transcript.exists()
        with gateway.simulator(key) as own:
            own.submit(battles).result()
        assert transcript.read_text().count('"seed"') == 200
        assert [engine.battles for build in gateway.builds() for engine in build.engines] == [200]


def test_a_host_reconnects_when_the_server_restarts(gateway):
    battles = random_battles(200, seed=1)
    with gateway.host(copies=2, seconds=0.002):
        with gateway.simulator() as interrupted:
            interrupted.submit(random_battles(10_000))
            wait_until(lambda: interrupted.battles_played > 50)
            gateway.stop()
        with RunningGateway(gateway.port) as restarted, restarted.simulator() as simulator:
            assert_true_outcomes(simulator.submit(battles).result(), battles)
            assert simulator.failure_report().crashes == 0
