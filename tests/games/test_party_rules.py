"""`party`'s rules, each on a small stage made for it and averaged over many seeds."""

from dataclasses import replace

import numpy as np
import pytest

from metabalance_games.party.fighters import Fighter, Temper, written_skills
from metabalance_games.party.records import SIGNALS, VALUES
from metabalance_games.party.simulator import Party
from metabalance_games.party.skills import Weapon
from metabalance_games.party.spec import SPEC
from metabalance_games.party.stages import Stage
from metabalance_solvers.decisions import NO_PICK, Status
from metabalance_solvers.game import Battles

SEEDS = np.arange(1, 1_001)
HEALTH = 1_000
BLOW = 10 * 1.025  # an attack of 10, with its critical hits


def hero(skills="strike", speed=50, health=HEALTH, attack=10):
    return Fighter("rogue", health, attack, speed, "plain", written_skills(skills))


def enemy(skills="strike", speed=20, health=HEALTH, attack=0, element="plain", temper=Temper.WILD):
    return Fighter("dummy", health, attack, speed, element, written_skills(skills), temper)


class Fight:
    def __init__(self, heroes, enemies):
        self.game = Party()
        self.game.content = replace(self.game.content, stages=(Stage("test", heroes, enemies),))
        self.battles = Battles.on_stages(np.zeros_like(SEEDS), SEEDS)
        with self.game.playthrough() as self.playthrough:
            self.playthrough.start(SEEDS, self.battles)
        self.steps = self.playthrough.receive()

    @property
    def units(self):
        return self.steps.values.view(VALUES)[:, 0]["units"]

    def signal(self, name):
        return self.steps.signals.view(SIGNALS)[name].mean()

    def play(self, *orders):
        """Each order is (slot, row of the target). Returns the health that each unit lost."""
        before, picks = self.units["health_share"], np.full(len(SPEC.choices), NO_PICK)
        picks[: 2 * len(orders)] = np.ravel([(6 * n + slot, aim) for n, (slot, aim) in enumerate(orders)])
        self.playthrough.act(SEEDS, np.tile(picks, (len(SEEDS), 1)))
        self.steps = self.playthrough.receive()
        return HEALTH * (before - self.units["health_share"]).mean(axis=0)


def about(expected):
    return pytest.approx(expected, rel=0.03, abs=1e-3)


def test_elements_hurt_their_opposites_more_and_their_like_less():
    for element, multiplier in {"frost": 1.4, "fire": 0.6, "holy": 1, "plain": 1}.items():
        fight = Fight([hero("strike fire")], [enemy(element=element)])
        assert fight.play((0, 1))[1] == about(BLOW * multiplier)


def test_a_sweep_splashes_the_targets_teammates():
    fight = Fight([hero("sweep")], [enemy()] * 3)
    assert fight.play((0, 2))[:4] == about(1.1 * BLOW * np.array([0, 0.4, 1, 0.4]))


@pytest.mark.parametrize(("opener_speed", "combos"), [(80, 1), (30, 0)])
def test_a_combo_needs_the_opener_to_land_first(opener_speed, combos):
    fight = Fight([hero("opener", opener_speed), hero("finisher")], [enemy()])
    assert fight.play((0, 2), (0, 2))[2] == about(BLOW * (0.9 + 1.4 * 2.2**combos))
    assert fight.signal("combos") == combos
    assert (fight.units["marked"][:, 2] == 1 - combos).all()


def test_a_mark_lasts_through_the_next_round_only():
    for waits, multiplier in ((0, 2.2), (1, 1)):
        fight = Fight([hero("opener, strike, finisher")], [enemy()])
        for slot in [0] + [1] * waits:
            fight.play((slot, 1))
        assert fight.play((2, 1))[1] == about(1.4 * BLOW * multiplier)


def test_a_buff_works_until_it_runs_out():
    fight = Fight([hero("boon might, strike")], [enemy()])
    fight.play((0, 0))
    assert fight.units["traits"][0, 0].tolist() == [0.5, 0, 0, 0, 0]
    assert [fight.play((1, 1))[1] / BLOW for _ in range(4)] == about([1.5, 1.5, 1.5, 1])


def test_a_buff_and_a_debuff_multiply():
    fight = Fight([hero("boon might"), hero("hex fracture", speed=80), hero()], [enemy()])
    assert fight.play((0, 2), (0, 3), (0, 3))[3] == about(BLOW * (0.6 + 1.5 * 1.45))


def test_poison_takes_a_share_of_full_health_for_four_rounds():
    fight = Fight([hero("hex poison, strike", attack=0)], [enemy()])
    assert [fight.play((slot, 1))[1] for slot in (0, 1, 1, 1, 1)] == about([40, 40, 40, 40, 0])


@pytest.mark.parametrize(("speed", "suffered"), [(80, 0), (20, BLOW)])
def test_a_stun_stops_only_an_enemy_that_has_yet_to_move(speed, suffered):
    fight = Fight([hero("hex stun", speed)], [enemy(speed=50, attack=10)])
    assert fight.play((0, 1))[0] == about(suffered)


def test_haste_changes_the_next_rounds_order():
    fight = Fight([hero("boon haste, hex stun", speed=40)], [enemy(speed=50, attack=10)])
    fight.play((0, 0))
    assert fight.play((1, 1))[0] == 0


def test_a_shield_goes_up_before_a_somewhat_faster_blow():
    fight = Fight([hero("boon aegis", speed=40)], [enemy(speed=50, attack=10)])
    assert fight.play((0, 0))[0] == about(0.2 * BLOW)


def test_healing_stops_at_full_health():
    fight = Fight([hero("strike, mend")], [enemy(attack=10)])
    fight.play((0, 1))
    fight.play((1, 0))
    assert HEALTH * fight.signal("healing") == about(BLOW)


def test_healing_fades_after_ten_rounds():
    fight, healed = Fight([hero("strike, mend")], [enemy(attack=40)]), []
    for slot in [0] * 9 + [1] * 3:
        fight.play((slot, 1 - slot))
        healed.append(HEALTH * fight.signal("healing"))
    assert healed[-3:] == about([26, 26 * 0.8, 26 * 0.8**2])


def test_a_skill_waits_for_its_energy_and_a_weapon_can_make_it_cheaper():
    smasher = hero("smash fire, strike")
    armed = replace(smasher, skills=tuple(map(Weapon("smash", 1.2, 1, "frost").alter, smasher.skills)))
    fight = Fight([smasher, armed], [enemy(), enemy(), enemy(element="fire")])
    assert fight.play((0, 2), (0, 3))[2:4] == about([1.9 * BLOW, 1.2 * 1.9 * BLOW])
    assert fight.steps.masks[0, SPEC.mask_slices[0]][:2].tolist() == [False, True]
    assert fight.steps.masks[0, SPEC.mask_slices[2]][6:8].tolist() == [True, True]
    assert fight.play((1, 2), (1, 4))[4] == about(1.4 * BLOW)


def test_the_fallen_lose_their_turn_and_blows_aimed_at_them_go_elsewhere():
    fight = Fight([hero(speed=80), hero()], [enemy(health=1, attack=10), enemy()])
    assert fight.play((0, 2), (0, 2))[[0, 1, 3]] == about([0, 0, BLOW])
    assert np.flatnonzero(fight.steps.masks[0, SPEC.mask_slices[1]]).tolist() == [3]


@pytest.mark.parametrize(("temper", "victim"), [(Temper.CRUEL, 0), (Temper.PROUD, 1)])
def test_enemies_follow_their_temper_and_show_whom_they_will_hit(temper, victim):
    fight = Fight([hero(health=500), hero(attack=20)], [enemy(attack=10, temper=temper)])
    threatened = fight.units["danger"][:, :2] > 0
    fight.play((0, 2), (0, 2))
    assert (threatened == (fight.units["health_share"][:, :2] < 1)).all()
    assert threatened[:, victim].mean() == about(0.875)


def test_the_round_limit_cuts_a_battle_short_with_a_real_observation():
    fight = Fight([hero()], [enemy(attack=10)])
    for _ in range(30):
        assert (fight.steps.statuses == Status.DECIDING).all()
        fight.play((0, 1))
    assert (fight.steps.statuses == Status.CUT_SHORT).all()
    assert (fight.steps.payoffs == [-1, 1]).all()
    assert fight.steps.masks.any(axis=1).all()

    # With one legal order, every pilot must meet the same dice as the playthrough did.
    lead = fight.units["health_share"][:, :2] @ [1, -1]
    for pilot in fight.game.game.pilots:
        outcomes = fight.game.submit(replace(fight.battles, pilot=pilot)).result()
        assert outcomes.margins == pytest.approx(lead, abs=1e-6)
        assert (outcomes.turns == 30).all()
