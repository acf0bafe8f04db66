"""Each SDK's example game, balanced through the gateway by the real CLI."""

import subprocess

import pytest

from tests.processes import Processes, cli_json, wait_until
from tests.sdks.builds import command_line


@pytest.fixture(params=["python", "cpp", "csharp"])
def arena(request, builds):
    return builds.example("arena", request.param)


def test_the_example_is_balanced_over_its_standard_streams(arena):
    result = cli_json("optimize", "--engine", command_line(arena), "--battles", 12_000, "--seed", 1)

    assert result["before"]["high"] < 0.75
    assert result["after"]["value"] > 0.9
    assert result["crashes"] == 0


def test_the_example_attaches_to_a_host_and_passes_the_check(arena, tmp_path):
    with Processes(tmp_path) as processes:
        address = processes.serve().address
        host = processes.start("host", "--server", address, "--attach-port", 0)
        [hosting] = wait_until(lambda: [event for event in host.events() if event["event"] == "hosting"])
        game = subprocess.Popen([*arena, str(hosting["attach_port"])])
        result = cli_json("check", "--server", address, "--build", "arena", "--wait", 60, "--seed", 1)

    assert {finding["status"] for finding in result["findings"]} == {"RULE_STATUS_PASSED"}
    assert game.wait(60) == 0
