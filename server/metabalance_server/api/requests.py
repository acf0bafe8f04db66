"""Checks requests and turns them into tasks. A refusal is an InvalidSettingError that names the field."""

import secrets
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cached_property
from math import isclose
from typing import Any

import numpy as np

from metabalance import limits
from metabalance.v1 import game_pb2, simulate_pb2
from metabalance.v1.check_pb2 import CheckBuildRequest
from metabalance.v1.estimate_pb2 import EstimateEquilibriumRequest
from metabalance.v1.optimize_pb2 import OptimizeMetaRequest, OptimizeMethod
from metabalance.v1.simulate_pb2 import SimulateBattleRequest
from metabalance_server.api.sources import FoundGame
from metabalance_server.workers.tasks import (
    ChartTask,
    CheckSettings,
    CheckTask,
    EstimateTask,
    Matchup,
    OptimizeTask,
    SimulateTask,
)
from metabalance_solvers import settings
from metabalance_solvers.game import MAX_SEED, Game, InvalidSettingError, Parameter, Team
from metabalance_solvers.grid import Grid

_DEFAULT_MATCHUP_BATTLES = 1_000


def estimate_task(request: EstimateEquilibriumRequest, found: FoundGame) -> EstimateTask:
    chosen = settings.EstimateSettings(seed=_seed(request), **_given(request, "battles", "temperature"))
    chosen.check(found.game)
    return EstimateTask(found.source, chosen)


def optimize_task(request: OptimizeMetaRequest, found: FoundGame) -> OptimizeTask:
    if request.method not in OptimizeMethod.values():
        raise InvalidSettingError("method", f"this server knows no method {request.method}")
    _check_range("locks", len(request.locks), 0, limits.MAX_LOCKS, " patterns")
    given = _given(request, "battles", "temperature", "max_changes")
    chosen = settings.OptimizeSettings(seed=_seed(request), locks=tuple(request.locks), **given)
    chosen.check(found.game)
    return OptimizeTask(found.source, chosen)


def check_task(request: CheckBuildRequest, found: FoundGame) -> CheckTask:
    battles = request.battles if request.HasField("battles") else limits.DEFAULT_CHECK_BATTLES
    _check_range("battles", battles, 10, limits.MAX_CHECK_BATTLES)
    return CheckTask(found.source, CheckSettings(battles, _seed(request)))


def chart_task(request: EstimateEquilibriumRequest) -> ChartTask:
    temperature = request.temperature if request.HasField("temperature") else settings.DEFAULT_TEMPERATURE
    settings.check_temperature(temperature)
    rows = request.chart.rows
    _check_range("chart.rows", len(rows), 2, settings.MAX_CHART_PICKS, " picks")
    names = tuple(row.name for row in rows)
    _check_distinct("chart.rows", names)
    for index, row in enumerate(rows):
        if not row.name:
            raise InvalidSettingError(f"chart.rows[{index}].name", "is empty")
        if len(row.win_rates) != len(rows):
            problem = f"{row.name!r} has {len(row.win_rates):,} win rates for {len(rows):,} picks"
            raise InvalidSettingError(f"chart.rows[{index}].win_rates", problem)
    win_rates = np.stack([np.array(row.win_rates) for row in rows])
    settings.check_chart(win_rates, names)
    return ChartTask(names, win_rates, temperature)


def simulate_task(request: SimulateBattleRequest, found: FoundGame) -> SimulateTask:
    _check_range("matchups", len(request.matchups), 1, limits.MAX_MATCHUPS, " matchups")
    reader = _MatchupReader(found.game)
    matchups = tuple(
        reader.read(matchup, f"matchups[{index}]") for index, matchup in enumerate(request.matchups)
    )
    battles = sum(matchup.battles for matchup in matchups)
    _check_range("matchups", battles, 1, limits.MAX_SUMMARIZED_BATTLES, " battles in all")
    if battles > limits.MAX_LISTED_BATTLES and not request.summary_only:
        raise InvalidSettingError("summary_only", f"is needed for over {limits.MAX_LISTED_BATTLES:,} battles")
    return SimulateTask(found.source, matchups, _seed(request), request.summary_only)


class _MatchupReader:
    def __init__(self, game: Game) -> None:
        self._game = game
        self._items = {name: index for index, name in enumerate(game.items)}
        self._parameters = {parameter.name: index for index, parameter in enumerate(game.parameters)}

    def read(self, matchup: simulate_pb2.Matchup, field: str) -> Matchup:
        if len(matchup.teams) != 2:
            raise InvalidSettingError(f"{field}.teams", f"a matchup has 2 teams, not {len(matchup.teams)}")
        first, second = (
            self._team(team, f"{field}.teams[{side}]") for side, team in enumerate(matchup.teams)
        )
        overrides = self._overrides(matchup.parameters, f"{field}.parameters") if matchup.parameters else {}
        if matchup.HasField("replay_seed"):
            _check_range(f"{field}.replay_seed", matchup.replay_seed, 1, MAX_SEED)
            return Matchup((first, second), 1, matchup.replay_seed, overrides)
        battles = matchup.battles if matchup.HasField("battles") else _DEFAULT_MATCHUP_BATTLES
        _check_range(f"{field}.battles", battles, 1, limits.MAX_SUMMARIZED_BATTLES)
        return Matchup((first, second), battles, None, overrides)

    @cached_property
    def _grid(self) -> Grid:
        return Grid(self._game.parameters)

    def _overrides(self, given: Mapping[str, float], field: str) -> dict[int, float]:
        overrides = {_index_of(name, self._parameters, "parameter", field): given[name] for name in given}
        values = self._grid.low.copy()
        values[list(overrides)] = list(overrides.values())
        nearest = self._grid.snap(np.clip(values, self._grid.low, self._grid.high)).tolist()
        return {
            index: _allowed_value(self._game.parameters[index], value, nearest[index], field)
            for index, value in overrides.items()
        }

    def _team(self, team: game_pb2.Team, field: str) -> Team:
        if len(team.items) != self._game.team_size:
            raise InvalidSettingError(
                field, f"the game's team size is {self._game.team_size}, not {len(team.items)}"
            )
        _check_distinct(field, team.items)
        return tuple(_index_of(name, self._items, "item", field) for name in team.items)


def _index_of(name: str, indices: Mapping[str, int], noun: str, field: str) -> int:
    if name not in indices:
        nearest = ", ".join(map(repr, get_close_matches(name[:200], indices, n=12, cutoff=0))) or "none"
        raise InvalidSettingError(field, f"the game has no {noun} {name!r}; the closest it has: {nearest}")
    return indices[name]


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


def _seed(
    request: SimulateBattleRequest | EstimateEquilibriumRequest | OptimizeMetaRequest | CheckBuildRequest,
) -> int:
    return request.seed if request.HasField("seed") else secrets.randbelow(MAX_SEED)


def _given(request: EstimateEquilibriumRequest | OptimizeMetaRequest, *names: str) -> dict[str, Any]:
    """The fields that are set, so that the others keep the solver's defaults."""
    return {field.name: value for field, value in request.ListFields() if field.name in names}


def _check_range(field: str, count: int, low: int, high: int, unit: str = "") -> None:
    if not low <= count <= high:
        raise InvalidSettingError(field, f"must be from {low:,} to {high:,}{unit}, not {count:,}")


def _check_distinct(field: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise InvalidSettingError(field, f"{name!r} appears {count} times")
