"""`metabalance host`, run as a studio runs it."""

import itertools
import json
import shlex
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import psutil
import pytest

from metabalance_engine import supervisor
from metabalance_engine.errors import BadManifestError
from metabalance_engine.host import Host
from tests.gateway import engine
from tests.gateway.rig import PATIENCE, RunningGateway, assert_true_outcomes, engine_command, random_battles
from tests.processes import cli_json, is_running, run_cli, wait_until

HELLO = json.dumps({"manifest": engine.manifest()}) + "\n"


@pytest.fixture
def gateway():
    with RunningGateway() as running:
        yield running


def attach_port(host):
    (event,) = wait_until(lambda: [event for event in host.events() if event["event"] == "hosting"])
    return event["attach_port"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_host(gateway, processes, ending):
    # It ignores the end of its input, and one of its two children leaves its process group.
    script = (
        "import signal, subprocess, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); "
        "[subprocess.Popen(['sleep', '600'], start_new_session=leaves) for leaves in (False, True)]; "
        f"print({HELLO!r}, flush=True); time.sleep(600)"
    )
    command = shlex.join([sys.executable, "-S", "-c", script])
    host = processes.start("host", "--server", gateway.address, "--engine", command, "--copies", 2)
    wait_until(lambda: gateway.metric("engines_connected") == 2)
    family = host.children(recursive=True)
    assert len(family) == 6

    host.send_signal(ending)
    assert host.wait(60) == (-ending if ending == signal.SIGKILL else 0)
    wait_until(lambda: not any(map(is_running, family)))
    wait_until(lambda: gateway.metric("engines_connected") == 0)


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("no-such-engine --fast", 4, "'no-such-engine --fast' cannot be run"),
        ("engine 'unclosed", 4, "No closing quotation"),
        (engine_command(needs_file="no-such-file"), 4, "the licence file is missing"),
        (engine_command(manifest={"teamSize": 0}), 2, '"teamSize": 0'),
    ],
    ids=["missing", "bad quotes", "exits", "bad manifest"],
)
def test_an_engine_that_never_works_ends_the_host(gateway, command, status, words):
    assert words in run_cli("host", "--server", gateway.address, "--engine", command, status=status).stderr


def test_a_taken_attach_port_is_an_error(gateway):
    done = run_cli("host", "--server", gateway.address, "--attach-port", gateway.port, status=4)
    assert f"Cannot listen on port {gateway.port}" in done.stderr


def test_a_frozen_hosts_battles_go_to_another(gateway, processes):
    battles = random_battles(500)
    host = processes.start(
        "host", "--server", gateway.address, "--engine", engine_command(), "--battle-timeout", 0.5
    )
    with gateway.simulator() as simulator:
        host.suspend()
        try:
            future = simulator.submit(battles)
            wait_until(lambda: gateway.metric("engines_busy"))
            with gateway.host():
                assert_true_outcomes(future.result(), battles)
        finally:
            host.resume()
        assert "gave no answer" in simulator.failure_report().failed_battles[0].failure.message
    wait_until(lambda: gateway.metric("engines_connected") == 1)


def test_a_game_in_its_editor_attaches_leaves_and_attaches_again(gateway, processes):
    battles = random_battles(300, jitter=True)
    port = attach_port(processes.start("host", "--server", gateway.address, "--attach-port", 0))

    def press_play(**orders):
        with socket.create_connection(("127.0.0.1", port)) as connection:
            command = shlex.split(engine_command(**orders))
            return psutil.Popen(command, stdin=connection, stdout=connection, stderr=subprocess.DEVNULL)

    with press_play(crash_when="played == 100") as first:
        simulator = gateway.simulator()
        future = simulator.submit(battles)
        first.wait(60)
    with simulator, press_play() as second:
        try:
            assert_true_outcomes(future.result(), battles)
        finally:
            second.kill()
        wait_until(lambda: gateway.metric("engines_connected") == 0)
        assert gateway.metric("engine_crashes_total", kind="disconnect") == 1


def test_a_web_request_to_the_attach_port_attaches_nothing(gateway, processes):
    port = attach_port(processes.start("host", "--server", gateway.address, "--attach-port", 0))
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        connection.sendall(f"POST / HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n{HELLO}".encode())
        with suppress(ConnectionResetError):
            assert connection.recv(1) == b""
    assert not gateway.builds()


def test_the_host_needs_none_of_the_heavy_packages():
    script = "import sys, metabalance_cli.main, metabalance_cli.commands.host; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    heavy = {"metabalance_server", "metabalance_solvers", "numba", "numpy", "scipy", "sqlalchemy"}
    assert not heavy & set(modules)


def test_a_dropped_battles_command_replays_it():
    crashing = engine_command(crash_when="seed % 100 == 0 and overrides['luck'] == 1.15")
    matchup = ("--team", "knight,mage", "--team", "bard,monk", "--set", "luck=1.15")
    result = cli_json("simulate", "--engine", crashing, *matchup, "--battles", 200, "--seed", 1)
    failed = result["failures"]["failedBattles"][0]
    done = run_cli(*shlex.split(failed["replayCommand"])[1:], status=4)
    assert f"assertion failed in battle {failed['seed']}" in done.stderr


def test_a_commands_own_engine_plays_its_battles_and_no_other_does(processes):
    server = processes.serve()
    processes.start("host", "--server", server.address, "--engine", engine_command(crash_when="True"))
    wait_until(lambda: server.metric("metabalance_engines_connected") == 1)
    arguments = (
        "--server",
        server.address,
        "--engine",
        engine_command(),
        "--battles",
        500,
        "--request-id",
        "r",
    )
    result = cli_json("estimate", *arguments)
    assert result["crashes"] == 0
    assert cli_json("estimate", *arguments) == result


def test_copies_that_differ_in_their_manifests_are_refused(gateway, monkeypatch):
    monkeypatch.setattr(supervisor, "_ROLL_CALL_SECONDS", 60)
    with (
        Host(gateway.address, engine_command(new_build_each_start=True), copies=2) as host,
        pytest.raises(BadManifestError, match=r"different manifests.*build is"),
    ):
        host.wait_for_build()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows starts engines through a subclass")
def test_a_start_that_hangs_in_the_system_stalls_no_other_copy(gateway, monkeypatch):
    starts, released, popen = itertools.count(), threading.Event(), subprocess.Popen.__init__

    def slow_second_start(self, arguments, **options):
        if engine.__file__ in arguments and next(starts) == 1:
            released.wait(PATIENCE)
        popen(self, arguments, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", slow_second_start)
    battles = random_battles(100)
    with gateway.host(copies=2), gateway.simulator() as simulator:
        assert_true_outcomes(simulator.submit(battles).result(), battles)
        assert gateway.metric("engines_connected") == 1
        released.set()
        wait_until(lambda: gateway.metric("engines_connected") == 2)
