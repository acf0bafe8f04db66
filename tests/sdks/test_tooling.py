"""The C++ and C# tooling clients against a real server."""

import socket
import subprocess

import pytest

from metabalance import Client
from tests.processes import Processes
from tests.sdks.builds import command_line

TEAMS = ["knight,mage", "cleric,rogue"]


@pytest.fixture(params=["cpp", "csharp"])
def tool(request, builds):
    command = builds.tool(request.param)
    return lambda *arguments: subprocess.run([*command, *arguments], capture_output=True, encoding="utf-8")


def shown(interval):
    return f"{interval.value:.3f} ({interval.low:.3f} to {interval.high:.3f})"


def test_a_tool_calls_each_rpc_and_reads_what_the_server_found(tool, builds, tmp_path):
    with Processes(tmp_path) as processes:
        address = processes.serve().address
        processes.start(
            "host", "--server", address, "--engine", command_line(builds.example("arena", "python"))
        )
        done = tool(address, "arena", *TEAMS)
        assert done.returncode == 0, done.stderr
        refused = tool(address, "arena", "knight,騎士 100%", TEAMS[1])
        with Client(address) as client:
            optimize, estimate, check = (client.get_job(job.id) for job in client.list_jobs())

    lines = done.stdout.splitlines()
    assert lines[0].startswith("win rate 0.")
    assert lines[1] == f"build {check.build.id}"
    assert "passed determinism" in lines
    assert f"score {shown(estimate.estimate.score)}" in lines
    assert {f"pick {item.name} {shown(item.pick_rate_interval)}" for item in estimate.estimate.items} < {
        *lines
    }
    assert f"after {shown(optimize.optimize.after)}" in lines
    change = optimize.optimize.changes[0]
    assert f"change {change.name} {change.old_value:.3f} to {change.new_value:.3f}" in lines
    assert lines[-2:] == ["cancelled a job", "jobs 3"]
    assert f"{optimize.progress.battles} of 3000 battles" in done.stderr

    assert refused.returncode == 1
    assert "matchups[0].teams[0]: the game has no item '騎士 100%'" in refused.stderr


def test_a_tool_trains_evaluates_exports_and_deletes_an_agent(tool, builds, tmp_path):
    onnx = pytest.importorskip("onnx")
    with Processes(tmp_path) as processes:
        address = processes.serve().address
        processes.start(
            "host", "--server", address, "--engine", command_line(builds.example("crypt", "python"))
        )
        done = tool(address, "crypt", "--train", "tomb", tmp_path / "agent.onnx")
        assert done.returncode == 0, done.stderr
        with Client(address) as client:
            evaluate, train = (client.get_job(job.id) for job in client.list_jobs())

    assert done.stdout.splitlines() == [
        f"trained to {shown(train.train.win_rate)}",
        f"evaluated at {shown(evaluate.evaluate.win_rate)}",
        "agents 0",
    ]
    assert evaluate.evaluate.win_rate.low > 0.5
    onnx.checker.check_model(tmp_path / "agent.onnx")


def test_a_tool_reports_a_server_that_is_not_there(tool):
    with socket.socket() as unlistened:
        unlistened.bind(("127.0.0.1", 0))
        done = tool(f"127.0.0.1:{unlistened.getsockname()[1]}", "arena", *TEAMS)

    assert done.returncode == 1
    assert done.stderr.startswith("error: ")
