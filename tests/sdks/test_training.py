"""Each SDK's example game, checked and learnt through the gateway by the real CLI."""

import sys
from pathlib import Path

import pytest

from tests.processes import cli_json
from tests.sdks.builds import LANGUAGES, command_line

BATTLES, BATTLES_BETWEEN_KILLS = 2000, 300


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_example_passes_the_check(builds, language):
    engine = command_line(builds.example("crypt", language))
    result = cli_json("check", "--engine", engine, "--copies", 1, "--battles", 3000, "--seed", 1)

    assert {finding["status"] for finding in result["findings"]} == {"RULE_STATUS_PASSED"}


@pytest.mark.parametrize(("language", "algorithm"), [("cpp", "ppo"), ("csharp", "vtrace")])
def test_an_agent_learns_while_its_engines_are_being_killed(builds, language, algorithm):
    pytest.importorskip("torch")
    killer = [sys.executable, Path(__file__).with_name("killer.py"), BATTLES_BETWEEN_KILLS]
    engine = command_line([*killer, *builds.example("crypt", language)])
    options = ["--stage", "tomb", "--algorithm", algorithm, "--battles", BATTLES, "--seed", 1]
    result = cli_json("train", "--engine", engine, "--copies", 2, *options)

    assert result["crashes"] >= 4
    assert result["battles"] <= BATTLES
    assert result["winRate"]["low"] > 0.7, "random play wins about 1 in 10"
