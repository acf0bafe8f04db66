from math import exp

from metabalance.v1.simulate_pb2 import SimulateBattleRequest
from tests.api.requests import BLUE, CREATURES, RED, hosted_ladder, matchup, refused


def simulate(api, *matchups, source=CREATURES, seed=1, **fields):
    return api.simulate(SimulateBattleRequest(source=source, matchups=matchups, seed=seed, **fields))


def test_each_matchup_gets_its_battles_with_their_own_seeds_and_even_sides(api):
    response = simulate(api, matchup(battles=20_002), matchup(BLUE, RED, battles=4), matchup())
    assert [len(result.outcomes) for result in response.matchups] == [20_002, 4, 1_000]
    assert response.battles == 21_006
    assert len({outcome.seed for result in response.matchups for outcome in result.outcomes}) == 21_006
    for result in response.matchups:
        payoffs = [outcome.payoffs[0] for outcome in result.outcomes]
        assert 2 * sum(outcome.swapped for outcome in result.outcomes) == len(payoffs)
        assert (result.wins, result.draws, result.losses) == tuple(map(payoffs.count, (1, 0, -1)))
        assert result.win_rate.value == (result.wins + result.draws / 2) / len(payoffs)
        assert 0 <= result.win_rate.low <= result.win_rate.value <= result.win_rate.high <= 1


def test_the_reported_seed_repeats_the_result(api):
    drawn = simulate(api, matchup(battles=50), seed=None)
    assert simulate(api, matchup(battles=50), seed=drawn.seed) == drawn
    assert simulate(api, matchup(battles=50), seed=drawn.seed + 1).matchups != drawn.matchups


def test_a_battle_replays_from_its_seed(api):
    outcomes = simulate(api, matchup(battles=20)).matchups[0].outcomes
    replays = [
        matchup(*((BLUE, RED) if each.swapped else (RED, BLUE)), replay_seed=each.seed) for each in outcomes
    ]
    for outcome, result in zip(outcomes, simulate(api, *replays, seed=2).matchups, strict=True):
        (again,) = result.outcomes
        sign = -1 if outcome.swapped else 1
        assert (again.seed, again.turns) == (outcome.seed, outcome.turns)
        assert (sign * again.payoffs[0], sign * again.margin) == (outcome.payoffs[0], outcome.margin)


def test_a_summary_has_the_same_figures_without_the_battles(api):
    full, summary = (simulate(api, matchup(), summary_only=only) for only in (False, True))
    full.matchups[0].ClearField("outcomes")
    assert summary == full


def test_intervals_hold_the_true_win_rate_under_each_override(api, processes, shared_server):
    source = hosted_ladder(processes, shared_server, "odds")
    powers = [step / 20 for step in range(-40, 41)] * 2
    matchups = [matchup(["ant"], ["bee"], battles=60, parameters={"ant.power": power}) for power in powers]
    response = simulate(api, *matchups, source=source)
    held = [
        result.win_rate.low <= 1 / (1 + exp(0.25 - power)) <= result.win_rate.high
        for power, result in zip(powers, response.matchups, strict=True)
    ]
    assert 0.9 <= sum(held) / len(held) < 1
    assert (response.build.game, response.build.build, response.crashes) == ("odds", "1", 0)


def test_an_advantage_of_the_first_side_cancels_out(api, processes, shared_server):
    source = hosted_ladder(processes, shared_server, "tilted", "--first-side-wins")
    (result,) = simulate(api, matchup(["ant"], ["cat"], battles=10), source=source).matchups
    assert (result.wins, result.losses) == (5, 5)
    assert {(each.swapped, each.margin) for each in result.outcomes} == {(False, 2.5), (True, -2.5)}


def test_an_unfinished_battle_is_not_scored_and_widens_the_interval(api, processes, shared_server):
    duel = matchup(["ant"], ["cat"], battles=400)
    (whole,) = simulate(api, duel, source=hosted_ladder(processes, shared_server, "whole")).matchups
    fatal_seed = whole.outcomes[-1].seed
    source = hosted_ladder(processes, shared_server, "holed", "--crash-on-seed", str(fatal_seed))
    response = simulate(api, duel, source=source)
    (holed,) = response.matchups
    assert (holed.unfinished, holed.wins + holed.losses, holed.outcomes[-1].payoffs) == (1, 399, [])
    assert holed.win_rate.low <= whole.win_rate.low < whole.win_rate.high <= holed.win_rate.high
    assert response.crashes == response.failures.crashes > 0
    assert response.failures.failed_battles[0].seed == fatal_seed


def test_an_engine_that_cannot_play_is_an_error_in_its_own_words(api, processes, shared_server):
    source = hosted_ladder(processes, shared_server, "broken", "--crash-on-seed", "7")
    with refused("INTERNAL", "the ladder broke"):
        simulate(api, matchup(["ant"], ["cat"], replay_seed=7), source=source)
