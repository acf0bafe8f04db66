"""The engine in docs/decision-protocol.md does what that page says."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np

from metabalance_engine.host import Host
from metabalance_solvers.decisions import Status
from metabalance_solvers.game import Battles
from tests.gateway.rig import RunningGateway

PAGE = (Path(__file__).parents[2] / "docs" / "decision-protocol.md").read_text(encoding="utf-8")
COMMAND = [sys.executable, "-S", "-c", re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]]


def test_it_holds_the_conversation_that_is_shown():
    orders, answers = (re.findall(rf"^{mark} (.*\n)", PAGE, re.MULTILINE) for mark in "><")
    output = subprocess.check_output(COMMAND, input="".join(orders), text=True)
    assert output.splitlines(keepends=True)[1:] == answers != []


def test_it_plays_through_the_gateway_and_good_picks_beat_its_own_pilot():
    numbers = np.arange(200)
    battles, wins = Battles.on_stages(np.zeros_like(numbers), numbers + 1), 0
    with (
        RunningGateway() as gateway,
        Host(gateway.address, shlex.join(COMMAND)),
        gateway.simulator("cave") as simulator,
    ):
        with simulator.playthrough() as playthrough:
            playthrough.start(numbers, battles)
            while simulator.battles_played < len(battles):
                steps = playthrough.receive()
                wins += np.count_nonzero(steps.payoffs[:, 0] > 0)
                waiting = steps.statuses == Status.DECIDING
                first_foe_lives = steps.masks[waiting, 1:2]
                playthrough.act(steps.battles[waiting], np.where(first_foe_lives, [1, 0], [0, 1]))
        own_wins = np.count_nonzero(simulator.submit(battles).result().payoffs[:, 0] > 0)
    assert 0 < own_wins < wins == len(battles)
