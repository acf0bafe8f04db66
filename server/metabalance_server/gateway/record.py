"""A job's record of engine failures, with the commands that replay them."""

import csv
import io
import shlex
import subprocess

from metabalance.v1.failure_pb2 import EngineFailure, FailedBattle, FailureReport
from metabalance.v1.game_pb2 import Team
from metabalance.v1.gateway_pb2 import EngineCommand, PlayBattlesResponse
from metabalance_engine.lines import plain_number
from metabalance_server.gateway.bias import Verdict
from metabalance_solvers.game import Battles, Game

_RECORDED = 20


class FailureRecord:
    def __init__(self, game: Game, server: str) -> None:
        self.last_failure = EngineFailure()
        self._game = game
        self._server = server
        self._crashes = 0
        self._drops = 0
        self._dropped: list[FailedBattle] = []
        self._replayed: dict[int, FailedBattle] = {}

    def add(self, incident: PlayBattlesResponse.Incident, battle: Battles | None) -> None:
        self.last_failure = incident.failure
        self._crashes += 1
        if battle is None:
            return
        if incident.dropped:
            self._drops += 1
            self._replayed.pop(incident.battle, None)
            if len(self._dropped) < _RECORDED:
                self._dropped.append(self._describe(incident, battle))
        elif incident.battle in self._replayed or len(self._replayed) < _RECORDED:
            self._replayed[incident.battle] = self._describe(incident, battle)

    def report(self, verdict: Verdict | None) -> FailureReport:
        return FailureReport(
            crashes=self._crashes,
            dropped_battles=self._drops,
            failed_battles=[*self._dropped, *self._replayed.values()],
            inconclusive=verdict.reason if verdict else "",
            suspects=verdict.suspects if verdict else (),
        )

    def _describe(self, incident: PlayBattlesResponse.Incident, battle: Battles) -> FailedBattle:
        values = [] if battle.values is None else battle.values[0].tolist()
        failed = FailedBattle(
            seed=int(battle.seeds[0]),
            teams=[Team(items=[self._game.items[item] for item in team]) for team in battle.teams[0]],
            parameters={
                parameter.name: value
                for parameter, value in zip(self._game.parameters, values, strict=False)
                if value != parameter.value
            },
            failure=incident.failure,
            attempts=incident.attempts,
            dropped=incident.dropped,
        )
        failed.replay_command = self._replay_command(failed, incident.command)
        return failed

    def _replay_command(self, failed: FailedBattle, engine: EngineCommand) -> str:
        words = ["metabalance", "simulate"]
        if engine.line:
            words += ["--engine", engine.line]
        else:
            words += ["--server", self._server, "--build", f"{self._game.name}@{self._game.build}"]
        for team in failed.teams:
            row = io.StringIO()
            csv.writer(row, lineterminator="").writerow(team.items)
            words += ["--team", row.getvalue()]
        words += ["--replay", str(failed.seed)]
        for name, value in sorted(failed.parameters.items()):
            words += ["--set", f"{name}={plain_number(value)}"]
        return " ".join(map(_quote_for_windows, words)) if engine.windows else shlex.join(words)


def _quote_for_windows(word: str) -> str:
    # list2cmdline quotes a word only if it holds a space, but cmd.exe also acts on & | < > and ^.
    if shlex.quote(word) == word:
        return word
    return '"' + subprocess.list2cmdline([f" {word}"]).removeprefix('" ')
