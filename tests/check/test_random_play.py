"""Random play, drift and ranking over many seeds, with the game played in this process."""

from collections import Counter

import numpy as np

from metabalance.v1 import check_pb2
from metabalance.v1.source_pb2 import BuildIdentity
from metabalance_server.check.battles import draw
from metabalance_server.check.random_play import play_at_random
from metabalance_server.check.ranking import rank
from metabalance_server.check.rules import observations
from metabalance_server.check.rules.drift import drift
from metabalance_server.check.survey import Survey
from tests.agents.games import DOORS, Toy, doors, ending, hunt


def survey_of(toy, battles, seed):
    survey = Survey(toy.game, draw(toy.game, battles, np.random.default_rng(seed)))
    with toy.playthrough() as playthrough:
        play_at_random(playthrough, survey)
    return survey


def one_door(nan_rate=0.0, shift=0.0, picked=None):
    def battle(random, stage):
        (door,) = yield doors(np.nan if random.random() < nan_rate else random.normal(shift))
        if picked is not None:
            picked[door] += 1
        yield ending(door == 0)

    return Toy(DOORS, battle)


def test_picks_are_even_and_do_not_depend_on_which_engine_answers_first():
    picked = Counter()
    survey_of(one_door(picked=picked), 2000, seed=1)
    assert 900 < picked[0] < 1100

    first, second = (survey_of(hunt(timing=timing, room=7), 200, seed=1) for timing in (1, 2))
    np.testing.assert_array_equal(first.means, second.means)


def test_a_battle_without_an_end_is_given_up():
    def battle(random, stage):
        while True:
            yield doors()

    toy = Toy(DOORS, battle)
    finding = observations.random_play(survey_of(toy, 1, seed=1))

    assert finding.status == check_pb2.RULE_STATUS_WARNING
    assert "had not ended after 5,000 decisions" in finding.message
    assert toy.abandoned == 1


def test_drift_is_found_when_it_is_there_and_only_then():
    base = survey_of(one_door(), 600, seed=0)
    for seed in range(1, 11):
        same, shifted = (survey_of(one_door(shift=shift), 600, seed) for shift in (0, 0.6))

        assert drift(same, {"base": base}).status == check_pb2.RULE_STATUS_PASSED
        assert drift(shifted, {"base": base}).subjects == ["globals.cue"]


def test_equally_faulty_builds_seldom_get_a_winner():
    surveys = [(BuildIdentity(id=str(seed)), survey_of(one_door(0.1), 100, seed)) for seed in range(120)]
    winners = sum(rank(surveys[first : first + 3]).HasField("steadiest") for first in range(0, 120, 3))

    assert winners <= 2


def test_a_build_that_is_mostly_faulty_is_not_advised_even_as_the_best():
    ranking = rank([(BuildIdentity(id=str(rate)), survey_of(one_door(rate), 200, 1)) for rate in (1, 0.6)])

    assert [(each.build.id, each.behind) for each in ranking.builds] == [("0.6", False), ("1", True)]
    assert not ranking.HasField("steadiest")
