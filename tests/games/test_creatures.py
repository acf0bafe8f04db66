import numpy as np
import pytest

from benchmarks.formula_games import all_teams
from metabalance_games.registry import open_game
from metabalance_solvers.game import Battles, InvalidSettingError

POWER, ACCURACY, USES = (slice(stat, None, 3) for stat in range(3))


@pytest.fixture
def creatures():
    return open_game("creatures", {"roster_seed": 7})


def random_battles(simulator, count):
    teams = np.random.default_rng(0).choice(all_teams(simulator.game), (count, 2))
    return teams, np.arange(1, count + 1)


def play(simulator, teams, seeds, values=None):
    return simulator.submit(Battles(teams, seeds, values)).result()


def test_there_are_three_parameters_for_each_of_69_moves_and_four_moves_for_each_creature(creatures):
    parameters = creatures.game.parameters
    assert len({parameter.name for parameter in parameters}) == 207
    assert all(parameter.low <= parameter.value <= parameter.high for parameter in parameters)
    assert np.bincount([item for move in parameters[POWER] for item in move.items]).tolist() == [4] * 10


def test_the_roster_follows_its_options():
    game = open_game("creatures", {"roster_size": 30, "team_size": 3, "roster_seed": 1}).game
    assert (len(set(game.items)), game.team_size) == (30, 3)
    assert game == open_game("creatures", {"roster_size": 30, "team_size": 3, "roster_seed": 1}).game
    assert game.items != open_game("creatures", {"roster_size": 30, "roster_seed": 2}).game.items


@pytest.mark.parametrize(
    ("name", "options", "setting"),
    [
        ("chess", {}, "game"),
        ("creatures", {"colour": 1}, "options.colour"),
        ("creatures", {"roster_size": 3, "team_size": 3}, "options.team_size"),
    ],
)
def test_bad_options_are_named(name, options, setting):
    with pytest.raises(InvalidSettingError) as refusal:
        open_game(name, options)
    assert refusal.value.setting == setting


def test_a_battle_depends_on_its_seed_and_not_on_its_batch_or_its_teams_order(creatures):
    teams, seeds = random_battles(creatures, 500)
    forward, backward = play(creatures, teams, seeds), play(creatures, teams[::-1, :, ::-1], seeds[::-1])
    assert (forward.margins == backward.margins[::-1]).all()
    assert (forward.margins != play(creatures, teams, seeds + 500).margins).mean() > 0.9
    assert (np.sign(forward.margins) == forward.payoffs[:, 0]).all()


def test_neither_side_has_an_edge(creatures):
    teams, seeds = random_battles(creatures, 200_000)
    assert play(creatures, teams[:, [0, 0]], seeds).payoffs[:, 0].mean() == pytest.approx(0, abs=0.008)


def test_a_move_affects_just_the_creatures_that_know_it(creatures):
    teams, seeds = random_battles(creatures, 20_000)
    index, move = next((i, p) for i, p in enumerate(creatures.game.parameters) if len(p.items) == 1)
    values = creatures.game.values
    values[index] = move.high
    usual, boosted = (play(creatures, teams, seeds, v).payoffs[:, 0] for v in (None, values[None]))
    first, second = (teams == move.items[0]).any(axis=2).T
    assert (usual == boosted)[~first & ~second].all()
    assert (boosted - usual)[first & ~second].mean() > 0.05


def test_a_battle_that_runs_out_of_moves_times_out_as_a_draw(creatures):
    teams, seeds = random_battles(creatures, 200)
    values = np.tile(creatures.game.values, (200, 1))
    values[100:, POWER], values[100:, USES] = 10, 1
    outcomes = play(creatures, teams, seeds, values)
    assert (outcomes.payoffs[:100] != 0).all()
    assert (outcomes.payoffs[100:] == 0).all()
    assert (outcomes.turns[100:] == 40).all()


def test_lower_accuracy_makes_battles_longer(creatures):
    teams, seeds = random_battles(creatures, 5_000)
    values = np.tile(creatures.game.values, (5_000, 1))
    values[:2_500, ACCURACY], values[2_500:, ACCURACY] = 1, 0.5
    sure, unsure = play(creatures, teams, seeds, values).turns.reshape(2, -1).mean(axis=1)
    assert unsure / sure == pytest.approx(2, rel=0.15)
