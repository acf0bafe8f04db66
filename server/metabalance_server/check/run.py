"""Runs every rule on a build."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from metabalance.v1.check_pb2 import RULE_STATUS_BROKEN, CheckResult, Finding
from metabalance.v1.failure_pb2 import FailureReport
from metabalance.v1.source_pb2 import BuildIdentity
from metabalance_server.check.battles import draw
from metabalance_server.check.bench import Bench, Stretch
from metabalance_server.check.findings import undecided
from metabalance_server.check.random_play import play_at_random
from metabalance_server.check.ranking import rank
from metabalance_server.check.rules import (
    effects,
    extremes,
    health,
    manifest,
    observations,
    overrides,
    payoffs,
    seeds,
)
from metabalance_server.check.rules.drift import drift
from metabalance_server.check.survey import Survey
from metabalance_server.gateway.errors import EngineFailedError, InconclusiveError
from metabalance_solvers.game import DecisionSimulator, Progress

Rule = Callable[[Bench], Finding]

# In the order they run. No override is sent before the last group, in case overrides leak.
_PLAIN_RULES: dict[str, Rule] = {
    "payoffs": payoffs.payoffs,
    "determinism": seeds.determinism,
    "seed-use": seeds.seed_use,
    "state-leak": seeds.state_leak,
    "side-advantage": payoffs.side_advantage,
}
_OBSERVATION_RULES: dict[str, Callable[[Survey], Finding]] = {
    "random-play": observations.random_play,
    "observation-nan": observations.observation_nan,
    "observation-range": observations.observation_range,
    "constant-features": observations.constant_features,
    "choice-masks": observations.choice_masks,
}
_OVERRIDE_RULES: dict[str, Rule] = {
    "extreme-values": extremes.extreme_values,
    "override-leak": overrides.override_leak,
    "parameter-items": overrides.parameter_items,
    "parameter-effects": effects.parameter_effects,
}
_RANDOM_PLAY_SHARE = 0.1
_RANKING_SHARE = 0.5
_RECORDED_FAILURES = 40


class WatchedSimulator(DecisionSimulator, Protocol):
    @property
    def battles_played(self) -> int: ...

    def failure_report(self) -> FailureReport: ...


@dataclass(frozen=True)
class Build:
    identity: BuildIdentity
    open: Callable[[], AbstractContextManager[WatchedSimulator]]


class Check:
    def __init__(self, build: Build, battles: int, seed: int, others: Sequence[Build] = ()) -> None:
        with build.open() as simulator:
            game = simulator.game
        share = _RANKING_SHARE if others else _RANDOM_PLAY_SHARE if game.decisions else 0
        self._survey_battles = int(share * battles) // (1 + len(others))
        self._bench = Bench(game, battles - int(share * battles), seed)
        self.failures = FailureReport()
        self._build, self._others, self._seed = build, others, seed
        self._simulators: list[WatchedSimulator] = []
        self._result = CheckResult()

    @property
    def battles_played(self) -> int:
        return sum(simulator.battles_played for simulator in self._simulators)

    def run(self, progress: Progress) -> CheckResult:
        """Raises EngineFailedError if the build cannot play at all, or its engines are gone."""
        self._add("manifest", manifest.manifest(self._bench))
        self._try_each(_PLAIN_RULES, progress)
        if self._bench.game.decisions:
            self._try_decisions(progress)
        self._try_each(_OVERRIDE_RULES, progress)
        self._add("crash-rate", health.crash_rate(self._bench))
        self._add("speed", health.speed(self._bench))
        self._result.battles = self.battles_played
        return self._result

    def _try_each(self, rules: dict[str, Rule], progress: Progress) -> None:
        for name, rule in rules.items():
            progress(name)
            self._add(name, self._play(rule))

    def _try_decisions(self, progress: Progress) -> None:
        progress("random-play")
        survey, failures = self._survey(self._build)
        self._record(failures)
        self._bench.learnt.stretches.append(Stretch(survey.exposure + failures.crashes, failures))
        for name, rule in _OBSERVATION_RULES.items():
            self._add(name, rule(survey))
        if self._others:
            progress("other builds")
            others = [(build.identity, self._survey(build)[0]) for build in self._others]
            self._add("drift", drift(survey, {identity.id: other for identity, other in others}))
            self._result.ranking.CopyFrom(rank([(self._build.identity, survey), *others]))

    def _survey(self, build: Build) -> tuple[Survey, FailureReport]:
        with build.open() as simulator:
            self._simulators.append(simulator)
            random = np.random.default_rng([self._seed, 1])  # A stream apart from the bench's.
            survey = Survey(simulator.game, draw(simulator.game, self._survey_battles, random))
            try:
                with simulator.playthrough() as playthrough:
                    play_at_random(playthrough, survey)
            except (EngineFailedError, InconclusiveError) as error:
                if not simulator.failure_report().crashes:  # Then the engines are gone, not faulty.
                    raise
                survey.stopped_by = str(error)
            failures = simulator.failure_report()
        survey.crashes = failures.crashes
        return survey, failures

    def _add(self, rule: str, finding: Finding) -> None:
        finding.rule = rule
        self._result.findings.append(finding)

    def _play(self, rule: Rule) -> Finding:
        bench = self._bench
        if bench.spent and not len(bench.learnt.baseline):
            return undecided("Not tried, since the engine fails too often on its own values.")
        with self._build.open() as simulator:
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
