"""Puts a request's pilot between a solver and the game."""

from concurrent.futures import Future
from dataclasses import replace
from typing import TYPE_CHECKING

from metabalance_server.workers.tasks import Pilot
from metabalance_solvers.game import Battles, DecisionSimulator, Outcomes, Simulator

if TYPE_CHECKING:
    from metabalance_solvers.agents.piloted import Piloted


def piloted(simulator: DecisionSimulator, pilot: Pilot) -> "_OwnPilot | Piloted":
    if pilot.agent is None:
        return _OwnPilot(simulator, pilot.name)
    from metabalance_solvers.agents.piloted import Piloted

    return Piloted(simulator, pilot.agent, pilot.max_decisions)


class _OwnPilot:
    def __init__(self, simulator: Simulator, name: str) -> None:
        self.game = simulator.game
        self._simulator = simulator
        self._name = name

    def submit(self, battles: Battles) -> Future[Outcomes]:
        return self._simulator.submit(replace(battles, pilot=self._name))

    def misgiving(self) -> str:
        """None: whole battles are watched by the gateway."""
        return ""
