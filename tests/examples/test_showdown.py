import json
import shutil
import subprocess

import pytest

from tests.sdks.toolchains import ROOT, require

EXAMPLE = ROOT / "examples" / "showdown"
SEEDS = range(1, 31)


@pytest.fixture(scope="module")
def play():
    node = require(shutil.which("node"), "Node.js")
    require((EXAMPLE / "node_modules").is_dir(), "@pkmn/sim")

    def play(battles):
        """Plays the battles in a new process, and returns the manifest and the results by id."""
        request = json.dumps({"play": {"battles": battles}}) + "\n"
        output = subprocess.check_output([node, EXAMPLE / "engine.js"], input=request, encoding="utf-8")
        first, second = map(json.loads, output.splitlines())
        return first["manifest"], {result.pop("id"): result for result in second["results"]["battles"]}

    return play


def duels(first, second, first_id=1, **fields):
    teams = [{"items": [first]}, {"items": [second]}]
    return [
        {"id": first_id + index, "seed": seed, "teams": teams, **fields} for index, seed in enumerate(SEEDS)
    ]


def test_every_species_plays_and_has_its_six_base_stats_as_parameters(play):
    manifest, _ = play([])
    items = manifest["items"]
    teams = [[{"items": [item]}, {"items": [items[0]]}] for item in items]
    _, results = play([{"id": id, "seed": id, "teams": pair} for id, pair in enumerate(teams, 1)])

    assert len(results) == len(items) == 10
    assert len(manifest["parameters"]) == 60
    speed = {"name": "raichu.spe", "value": 110, "min": 55, "max": 165, "step": 1, "items": ["raichu"]}
    assert speed in manifest["parameters"]


def test_a_seed_gives_the_same_battle_in_any_process_and_order(play):
    battles = duels("charizard", "typhlosion")
    _, forwards = play(battles)
    _, backwards = play(battles[::-1])

    assert forwards == backwards
    assert {result["payoffs"][0] for result in forwards.values()} >= {1, -1}


def test_overrides_change_their_own_battle_and_no_other(play):
    boost = {"typhlosion.hp": 117, "typhlosion.spa": 163, "typhlosion.spd": 127, "charizard.spa": 55}
    _, results = play(
        duels("typhlosion", "charizard", first_id=100)
        + duels("typhlosion", "charizard", first_id=200, parameters=boost)
        + duels("typhlosion", "charizard", first_id=300)
    )
    before, boosted, after = ([results[start + i] for i in range(len(SEEDS))] for start in (100, 200, 300))

    def wins(batch):
        return sum(result["payoffs"][0] == 1 for result in batch)

    assert wins(boosted) >= wins(before) + 10
    assert after == before
