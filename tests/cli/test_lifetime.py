"""Commands that are interrupted, killed, or run side by side."""

import json
import os
import signal

import pytest

from metabalance.v1.job_pb2 import JOB_STATE_CANCELLED
from tests.processes import cli_json, is_running, ladder_engine, run_cli, wait_until

SLOW_ENGINE = ["--engine", ladder_engine("--seconds-a-battle", "0.2"), "--copies", 2]


def start_slow_estimate(processes, *options):
    command = processes.start("estimate", *SLOW_ENGINE, *options)
    wait_until(lambda: " battles" in command.errors())
    return command, command.children(recursive=True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_cancels_the_job_and_leaves_no_process(processes, number):
    command, children = start_slow_estimate(processes)
    os.killpg(command.pid, number)
    assert command.wait(60) == 130
    assert children
    assert not any(map(is_running, children))
    assert command.errors().endswith(f"job {command.job_id()} is cancelled\n")
    assert [job["state"] for job in cli_json("jobs", "list")["jobs"]] == ["JOB_STATE_CANCELLED"]


def test_an_interruption_cancels_the_job_on_a_remote_server(processes, shared_server, api):
    arguments = ["--game", "creatures", "--battles", 100_000_000, "--server", shared_server.address]
    command = processes.start("estimate", *arguments)
    job_id = command.job_id()
    command.send_signal(signal.SIGINT)
    assert command.wait(60) == 130
    assert api.get_job(job_id).state == JOB_STATE_CANCELLED


def test_a_killed_command_leaves_no_process_and_a_failed_job(processes):
    command, children = start_slow_estimate(processes)
    command.kill()
    wait_until(lambda: not any(map(is_running, [command, *children])))
    assert "stopped before it was done" in run_cli("jobs", "watch", command.job_id(), status=4).stderr


def test_a_job_is_cancelled_from_another_terminal(processes):
    command, _ = start_slow_estimate(processes)
    assert "cancelled" in run_cli("jobs", "cancel", command.job_id()).stdout
    assert command.wait(60) == 130


def test_commands_that_start_at_once_share_a_fresh_home(processes):
    arguments = ["estimate", "--game", "creatures", "--battles", 500, "--json", "--seed"]
    commands = [processes.start(*arguments, seed) for seed in range(4)]
    for seed, command in enumerate(commands):
        assert command.wait(200) == 0, command.errors()
        assert json.loads(command.output())["seed"] == seed
    assert len(cli_json("jobs", "list", "--state", "succeeded")["jobs"]) == 4
