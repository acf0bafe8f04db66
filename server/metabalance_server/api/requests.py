"""Checks requests and turns them into tasks. A refusal is an InvalidSettingError that names the field."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import isclose

import numpy as np

from metabalance import limits
from metabalance.v1 import game_pb2, simulate_pb2
from metabalance.v1.check_pb2 import CheckBuildRequest
from metabalance.v1.estimate_pb2 import EstimateEquilibriumRequest
from metabalance.v1.optimize_pb2 import OptimizeMetaRequest, OptimizeMethod
from metabalance.v1.simulate_pb2 import SimulateBattleRequest
from metabalance_server.api.fields import check_distinct, check_range, given, index_of, seed_of
from metabalance_server.api.sources import FoundGame
from metabalance_server.workers.tasks import (
    ChartTask,
    CheckSettings,
    CheckTask,
    EstimateTask,
    Matchup,
    OptimizeTask,
    Pilot,
    SimulateTask,
)
from metabalance_solvers import settings
from metabalance_solvers.game import MAX_SEED, Game, InvalidSettingError, Parameter, Team
from metabalance_solvers.grid import Grid

_DEFAULT_MATCHUP_BATTLES = 1_000


def estimate_task(request: EstimateEquilibriumRequest, found: FoundGame, pilot: Pilot) -> EstimateTask:
    _check_has_teams(found.game, "source")
    chosen = settings.EstimateSettings(seed=seed_of(request), **given(request, "battles", "temperature"))
    chosen.check(found.game)
    return EstimateTask(found.source, chosen, pilot)


def optimize_task(request: OptimizeMetaRequest, found: FoundGame, pilot: Pilot) -> OptimizeTask:
    _check_has_teams(found.game, "source")
    if request.method not in OptimizeMethod.values():
        raise InvalidSettingError("method", f"this server knows no method {request.method}")
    check_range("locks", len(request.locks), 0, limits.MAX_LOCKS, " patterns")
    others = given(request, "battles", "temperature", "max_changes")
    chosen = settings.OptimizeSettings(seed=seed_of(request), locks=tuple(request.locks), **others)
    chosen.check(found.game)
    return OptimizeTask(found.source, chosen, pilot)


def check_task(request: CheckBuildRequest, found: FoundGame, others: Sequence[FoundGame]) -> CheckTask:
    battles = request.battles if request.HasField("battles") else limits.DEFAULT_CHECK_BATTLES
    check_range("battles", battles, 10, limits.MAX_CHECK_BATTLES)
    builds = [found, *others]
    check_distinct("others", [each.source.identity.id for each in builds])
    for each in builds:
        if others and not each.game.decisions:
            raise InvalidSettingError("others", f"{each.source.identity.id} has no decisions to compare")
    sources = tuple(other.source for other in others)
    return CheckTask(found.source, CheckSettings(battles, seed_of(request)), sources)


def chart_task(request: EstimateEquilibriumRequest) -> ChartTask:
    if request.pilot:
        raise InvalidSettingError("pilot", "a chart is solved as given, so it has no battles to pilot")
    temperature = request.temperature if request.HasField("temperature") else settings.DEFAULT_TEMPERATURE
    settings.check_temperature(temperature)
    rows = request.chart.rows
    check_range("chart.rows", len(rows), 2, settings.MAX_CHART_PICKS, " picks")
    names = tuple(row.name for row in rows)
    check_distinct("chart.rows", names)
    for index, row in enumerate(rows):
        if not row.name:
            raise InvalidSettingError(f"chart.rows[{index}].name", "is empty")
        if len(row.win_rates) != len(rows):
            problem = f"{row.name!r} has {len(row.win_rates):,} win rates for {len(rows):,} picks"
            raise InvalidSettingError(f"chart.rows[{index}].win_rates", problem)
    win_rates = np.stack([np.array(row.win_rates) for row in rows])
    settings.check_chart(win_rates, names)
    return ChartTask(names, win_rates, temperature)


def simulate_task(request: SimulateBattleRequest, found: FoundGame, pilot: Pilot) -> SimulateTask:
    check_range("matchups", len(request.matchups), 1, limits.MAX_MATCHUPS, " matchups")
    reader = _MatchupReader(found.game)
    matchups = tuple(
        reader.read(matchup, f"matchups[{index}]") for index, matchup in enumerate(request.matchups)
    )
    battles = sum(matchup.battles for matchup in matchups)
    check_range("matchups", battles, 1, limits.MAX_SUMMARIZED_BATTLES, " battles in all")
    if battles > limits.MAX_LISTED_BATTLES and not request.summary_only:
        raise InvalidSettingError("summary_only", f"is needed for over {limits.MAX_LISTED_BATTLES:,} battles")
    return SimulateTask(found.source, matchups, seed_of(request), request.summary_only, pilot)


class _MatchupReader:
    def __init__(self, game: Game) -> None:
        self._game = game
        self._items = {name: index for index, name in enumerate(game.items)}
        self._parameters = {parameter.name: index for index, parameter in enumerate(game.parameters)}
        self._stages = {name: index for index, name in enumerate(game.stages)}

    def read(self, matchup: simulate_pb2.Matchup, field: str) -> Matchup:
        stage = self._stage(matchup, f"{field}.stage") if matchup.stage else None
        teams = () if matchup.stage else self._teams(matchup, f"{field}.teams")
        overrides = self._overrides(matchup.parameters, f"{field}.parameters") if matchup.parameters else {}
        if matchup.HasField("replay_seed"):
            check_range(f"{field}.replay_seed", matchup.replay_seed, 1, MAX_SEED)
            return Matchup(teams, stage, 1, matchup.replay_seed, overrides)
        battles = matchup.battles if matchup.HasField("battles") else _DEFAULT_MATCHUP_BATTLES
        check_range(f"{field}.battles", battles, 1, limits.MAX_SUMMARIZED_BATTLES)
        return Matchup(teams, stage, battles, None, overrides)

    @cached_property
    def _grid(self) -> Grid:
        return Grid(self._game.parameters)

    def _overrides(self, asked: Mapping[str, float], field: str) -> dict[int, float]:
        overrides = {index_of(name, self._parameters, "parameter", field): asked[name] for name in asked}
        values = self._grid.low.copy()
        values[list(overrides)] = list(overrides.values())
        nearest = self._grid.snap(np.clip(values, self._grid.low, self._grid.high)).tolist()
        return {
            index: _allowed_value(self._game.parameters[index], value, nearest[index], field)
            for index, value in overrides.items()
        }

    def _stage(self, matchup: simulate_pb2.Matchup, field: str) -> int:
        if matchup.teams:
            raise InvalidSettingError(field, "a stage sets its own party, so it takes no teams")
        if not self._stages:
            raise InvalidSettingError(field, f"{self._game.name} has no stages")
        return index_of(matchup.stage, self._stages, "stage", field)

    def _teams(self, matchup: simulate_pb2.Matchup, field: str) -> tuple[Team, ...]:
        _check_has_teams(self._game, field)
        if len(matchup.teams) != 2:
            raise InvalidSettingError(field, f"a matchup has 2 teams, not {len(matchup.teams)}")
        return tuple(self._team(team, f"{field}[{side}]") for side, team in enumerate(matchup.teams))

    def _team(self, team: game_pb2.Team, field: str) -> Team:
        if len(team.items) != self._game.team_size:
            raise InvalidSettingError(
                field, f"the game's team size is {self._game.team_size}, not {len(team.items)}"
            )
        check_distinct(field, team.items)
        return tuple(index_of(name, self._items, "item", field) for name in team.items)


def _check_has_teams(game: Game, field: str) -> None:
    if not game.team_size:
        raise InvalidSettingError(field, f"{game.name} has only stages, and no teams to play each other")


def _allowed_value(parameter: Parameter, value: float, nearest: float, field: str) -> float:
    if value == parameter.value:
        return value
    if not parameter.low <= value <= parameter.high:
        problem = f"{parameter.name!r} must be from {parameter.low:g} to {parameter.high:g}, not {value:g}"
        raise InvalidSettingError(field, problem)
    if not parameter.step:
        return value
    if not isclose(value, nearest, rel_tol=1e-15, abs_tol=1e-9 * parameter.step):
        problem = (
            f"{parameter.name!r} moves in steps of {parameter.step:g}; the nearest to {value} is {nearest}"
        )
        raise InvalidSettingError(field, problem)
    return nearest
