"""Turns a payoff table, and the others that the evidence allows, into figures with intervals."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from metabalance_solvers.equilibrium.solve import Solution, solve
from metabalance_solvers.game import Floats, Ints
from metabalance_solvers.results import Counter, Estimate, Interval, ItemStanding, TeamStanding
from metabalance_solvers.teams import TeamSpace

TOP_TEAMS = 10
COUNTERS_EACH = 3
HOPELESS_WIN_RATE = 0.45


@dataclass(frozen=True)
class Doubt:
    """The other tables that the evidence allows. An exact table has none."""

    tables: Iterable[Floats] = ()
    upsets: Iterable[Floats] = ()
    """Those in which a barely played team is broken."""
    hidden_team_chance: float = 0.0


@dataclass(frozen=True)
class _Figures:
    score: Floats
    edge: Floats
    item_pick_rates: Floats
    item_win_rates: Floats
    best_with: Floats
    best_without: Floats
    team_pick_rates: Floats
    team_win_rates: Floats
    counter_win_rates: Floats


def summarise(space: TeamSpace, table: Floats, doubt: Doubt, temperature: float, battles: int) -> Estimate:
    solution = solve(table, temperature)
    top = np.lexsort((-solution.win_rates, -solution.mix))[:TOP_TEAMS]
    counters = np.argsort(table[top], axis=1, kind="stable")[:, :COUNTERS_EACH]
    value = _read_figures(space, table, solution, top, counters)
    draws, upsets = (
        [
            _read_figures(space, other, solve(other, temperature, solution.mix), top, counters)
            for other in tables
        ]
        for tables in (doubt.tables, doubt.upsets)
    )
    usual_low, usual_high = _bounds(value, draws or [value])
    low, high = _bounds(value, draws + upsets or [value])

    def interval(figure: str, *place: int) -> Interval:
        return Interval(*(float(getattr(figures, figure)[place]) for figures in (value, low, high)))

    # Noise pulls a score down near perfect balance, and up when one team rules. Reflecting the interval about
    # the estimate undoes either bias; the hull of both holds whether or not the prior had allowed for it.
    reach = max(value.score - usual_low.score, usual_high.score - value.score)
    ends = np.clip([min(value.score - reach, low.score), max(value.score + reach, high.score)], 0, 1)
    score = Interval(float(value.score), *ends.tolist())
    return Estimate(
        score=score,
        items_in_play=Interval(*(space.item_count**end for end in (score.value, score.low, score.high))),
        items=tuple(
            ItemStanding(
                pick_rate=interval("item_pick_rates", item),
                win_rate=interval("item_win_rates", item),
                best_with=interval("best_with", item),
                best_without=interval("best_without", item),
                dead=bool(high.best_with[item] < HOPELESS_WIN_RATE),
                must_pick=bool(high.best_without[item] < HOPELESS_WIN_RATE),
            )
            for item in range(space.item_count)
        ),
        top_teams=tuple(
            TeamStanding(
                team=space.team(team),
                pick_rate=interval("team_pick_rates", rank),
                win_rate=interval("team_win_rates", rank),
                counters=tuple(
                    Counter(space.team(counter), interval("counter_win_rates", rank, place))
                    for place, counter in enumerate(counters[rank])
                    if table[counter, team] > 1e-9
                ),
            )
            for rank, team in enumerate(top)
        ),
        best_team=space.team(int(solution.win_rates.argmax())),
        best_team_edge=interval("edge"),
        hidden_team_chance=doubt.hidden_team_chance,
        residual=solution.residual,
        battles=battles,
    )


def _read_figures(space: TeamSpace, table: Floats, solution: Solution, top: Ints, counters: Ints) -> _Figures:
    win_rates = solution.win_rates[:, None]
    # The floor gives an item that nobody picks the plain mean of its teams.
    weights = space.holds * np.maximum(solution.mix, 1e-300)[:, None]
    return _Figures(
        score=space.score(solution.mix),
        edge=np.maximum(win_rates.max() - 0.5, 0),
        item_pick_rates=space.pick_rates(solution.mix),
        item_win_rates=(weights * win_rates).sum(axis=0) / weights.sum(axis=0),
        best_with=(space.holds * win_rates).max(axis=0),
        best_without=((1 - space.holds) * win_rates).max(axis=0),
        team_pick_rates=solution.mix[top],
        team_win_rates=solution.win_rates[top],
        counter_win_rates=(1 - table[top[:, None], counters]) / 2,
    )


def _bounds(value: _Figures, draws: list[_Figures]) -> tuple[_Figures, _Figures]:
    lows, highs = {}, {}
    for field in fields(_Figures):
        best = getattr(value, field.name)
        low, high = np.quantile(
            [getattr(draw, field.name) for draw in draws], (0.025, 0.975), axis=0, method="weibull"
        )
        lows[field.name], highs[field.name] = np.minimum(low, best), np.maximum(high, best)
    return _Figures(**lows), _Figures(**highs)
