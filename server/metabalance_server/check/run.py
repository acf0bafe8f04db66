"""Runs every rule on a build."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from metabalance.v1.check_pb2 import RULE_STATUS_BROKEN, CheckResult, Finding
from metabalance.v1.failure_pb2 import FailureReport
from metabalance_server.check.bench import Bench, Stretch
from metabalance_server.check.findings import undecided
from metabalance_server.check.rules import effects, extremes, health, manifest, overrides, payoffs, seeds
from metabalance_server.gateway.errors import InconclusiveError
from metabalance_solvers.game import Progress, Simulator

Rule = Callable[[Bench], Finding]

# In the order they run. No override is sent before "extreme-values", in case overrides leak.
_PLAYED_RULES: dict[str, Rule] = {
    "payoffs": payoffs.payoffs,
    "determinism": seeds.determinism,
    "seed-use": seeds.seed_use,
    "state-leak": seeds.state_leak,
    "side-advantage": payoffs.side_advantage,
    "extreme-values": extremes.extreme_values,
    "override-leak": overrides.override_leak,
    "parameter-items": overrides.parameter_items,
    "parameter-effects": effects.parameter_effects,
}
_RECORDED_FAILURES = 40


class WatchedSimulator(Simulator, Protocol):
    battles_played: int

    def failure_report(self) -> FailureReport: ...


class Check:
    def __init__(
        self,
        open_simulator: Callable[[], AbstractContextManager[WatchedSimulator]],
        battles: int,
        seed: int,
    ) -> None:
        with open_simulator() as simulator:
            self._bench = Bench(simulator.game, battles, seed)
        self.failures = FailureReport()
        self._open_simulator = open_simulator
        self._simulators: list[WatchedSimulator] = []
        self._result = CheckResult()

    @property
    def battles_played(self) -> int:
        return sum(simulator.battles_played for simulator in self._simulators)

    def run(self, progress: Progress) -> CheckResult:
        """Raises EngineFailedError if the build cannot play at all, or its engines are gone."""
        self._add("manifest", manifest.manifest(self._bench))
        for name, rule in _PLAYED_RULES.items():
            progress(name)
            self._add(name, self._play(rule))
        self._add("crash-rate", health.crash_rate(self._bench))
        self._add("speed", health.speed(self._bench))
        self._result.battles = self.battles_played
        return self._result

    def _add(self, rule: str, finding: Finding) -> None:
        finding.rule = rule
        self._result.findings.append(finding)

    def _play(self, rule: Rule) -> Finding:
        bench = self._bench
        if bench.spent and not len(bench.learnt.baseline):
            return undecided("Not tried, since the engine fails too often on its own values.")
        with self._open_simulator() as simulator:
            bench.simulator = simulator
            self._simulators.append(simulator)
            try:
                bench.warm_up()
                finding = rule(bench)
            except InconclusiveError:
                finding = undecided("Engine failures cut this test short.")
            finally:
                self._record(failures := simulator.failure_report())
        # Failures that a rule has explained are not held against the build twice.
        if not (rule is extremes.extreme_values and finding.status == RULE_STATUS_BROKEN):
            bench.learnt.stretches.append(
                Stretch(simulator.battles_played + failures.dropped_battles, failures)
            )
        return finding

    def _record(self, failures: FailureReport) -> None:
        record = self.failures
        record.crashes += failures.crashes
        record.dropped_battles += failures.dropped_battles
        record.suspects.extend(name for name in failures.suspects if name not in record.suspects)
        record.failed_battles.extend(failures.failed_battles)
        record.failed_battles.sort(key=lambda battle: not battle.dropped)
        del record.failed_battles[_RECORDED_FAILURES:]
