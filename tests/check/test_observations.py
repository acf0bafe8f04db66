"""`metabalance check` on games with decisions: what agents are shown, drift, and the ranking of builds."""

import sys
from pathlib import Path

import pytest

from tests.check.test_check import having
from tests.processes import cli_json, run_cli
from tests.sdks.builds import command_line

OBSERVATION_RULES = {
    "random-play",
    "observation-nan",
    "observation-range",
    "constant-features",
    "choice-masks",
}


def engine(build, *faults):
    return command_line([sys.executable, Path(__file__).with_name("hunt.py"), build, *faults])


def arguments(first, *others, battles=2500):
    against = [word for other in others for word in ("--against", other)]
    return ["check", "--engine", first, *against, "--copies", 1, "--battles", battles, "--seed", 1]


def subjects(status, result):
    return {rule: finding["subjects"] for rule, finding in having(status, result).items()}


def test_a_sound_game_with_only_stages_passes_every_rule():
    result = cli_json(*arguments(engine("1"), battles=4000))

    assert len(having("PASSED", result)) == len(result["findings"])
    assert having("PASSED", result).keys() > OBSERVATION_RULES
    assert result["battles"] <= 4000
    assert "ranking" not in result


def test_party_and_its_patch_raise_no_alarm():
    result = cli_json("check", "--game", "party", "--against", 2, "--seed", 1)

    assert having("PASSED", result).keys() > OBSERVATION_RULES | {"drift"}
    assert not having("WARNING", result)
    assert result["battles"] <= 10_000


def test_each_fault_is_named_with_its_table_and_feature():
    result = cli_json(*arguments(engine("1", "nan", "nan signal", "out of range", "masked")), status=1)

    assert subjects("BROKEN", result) == {
        "observation-nan": ["prey.speed", "signals.damage"],
        "observation-range": ["prey.health"],
        "choice-masks": ["first"],
    }
    assert "prey.health (-0.5 to 1, not 0 to 1)" in having("BROKEN", result)["observation-range"]["message"]
    assert "first (table prey)" in having("BROKEN", result)["choice-masks"]["message"]


def test_likely_mistakes_get_warnings():
    result = cli_json(*arguments(engine("1", "constant", "no second")))

    assert subjects("WARNING", result) == {"constant-features": ["prey.speed"], "choice-masks": ["second"]}


def test_crashes_that_only_agents_meet_get_their_own_rate():
    result = cli_json(*arguments(engine("1", "crashes")), status=1)

    rate = having("WARNING", result)["random-play"]["rate"]
    assert 0.01 < rate["low"] < 1 / 25 < rate["high"]
    assert list(having("BROKEN", result)) == ["crash-rate"]


def test_a_small_budget_passes_no_observation_that_it_has_not_seen():
    result = cli_json(*arguments(engine("1", "constant"), battles=100))

    assert having("UNDECIDED", result).keys() > OBSERVATION_RULES - {"random-play"}


def test_drift_names_what_changed_and_is_not_fooled_by_a_new_stage():
    others = engine("slow", "rescaled"), engine("shuffled", "reordered"), engine("wider", "new stage")
    drift = having("WARNING", cli_json(*arguments(engine("1"), *others, battles=3200)))["drift"]

    drifted, reordered = drift["message"].split(" An agent of ")
    assert drifted.startswith("Drifted from hunt@slow")
    assert "prey.speed" in drifted
    assert "prey.health" not in drifted
    assert reordered.startswith("hunt@shuffled")
    assert "reorders prey.health, prey.speed" in reordered
    assert "wider" not in drift["message"]


def test_the_steadiest_of_several_builds_is_chosen():
    builds = engine("garbled", "nan"), engine("steady"), engine("crashing", "crashes")
    ranking = cli_json(*arguments(*builds, battles=3000), status=1)["ranking"]

    first, *rest = ranking["builds"]
    assert first["build"] == ranking["steadiest"]
    assert (first["build"]["build"], first["sound"]) == ("steady", first["battles"])
    faults = {each["build"]["build"]: (each["crashes"] > 0, each["faulty"] > 0) for each in rest}
    assert faults == {"garbled": (False, True), "crashing": (True, False)}
    assert all(each["behind"] and each["soundRate"]["high"] < 0.99 for each in rest)


def test_builds_that_the_evidence_cannot_part_get_no_winner():
    shown = run_cli(*arguments(engine("1"), engine("2"), engine("3", "nan"), battles=3000)).stdout

    assert "The evidence cannot part hunt@1" in shown
    assert [line[:6] for line in shown.splitlines() if line.endswith("less stable")] == ["hunt@3"]
    assert "Pre-train" not in shown


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--engine", engine("1"), "--against", engine("1", "nan")], "appears 2 times"),
        (["--engine", engine("1"), "--against", engine("")], "--against"),
        (["--game", "party", "--against", "latest"], "takes a revision"),
    ],
)
def test_builds_that_cannot_be_compared_are_refused(words, cause):
    assert cause in run_cli("check", *words, status=2).stderr
