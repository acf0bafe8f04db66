"""Keeps count of a task's battles, for its progress and the server's metrics."""

from collections.abc import Callable
from concurrent.futures import Future

from metabalance.v1.failure_pb2 import FailureReport
from metabalance_server.workers.process import Progress
from metabalance_solvers.game import Battles, Outcomes, Simulator


class Meter:
    """Written by the solver's thread, and read by the one that reports to the server."""

    def __init__(self) -> None:
        self._phase = "starting"
        self.count_battles: Callable[[], int] = lambda: 0

    def start_phase(self, phase: str) -> None:
        self._phase = phase

    @property
    def progress(self) -> Progress:
        return Progress(self._phase, self.count_battles())


class CountingSimulator:
    """For built-in games, which play a batch as it is submitted."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self.game = simulator.game
        self.battles_played = 0

    def submit(self, battles: Battles) -> Future[Outcomes]:
        outcomes = self._simulator.submit(battles)
        self.battles_played += len(battles)
        return outcomes

    def failure_report(self) -> FailureReport:
        return FailureReport()
