"""Results as a designer reads them."""

from collections.abc import Iterable

from metabalance.failures import describe
from metabalance.v1.check_pb2 import CheckResult
from metabalance.v1.estimate_pb2 import EstimateResult, ItemStanding, TeamStanding
from metabalance.v1.failure_pb2 import FailureReport
from metabalance.v1.optimize_pb2 import Change, OptimizeResult
from metabalance.v1.simulate_pb2 import BattleOutcome, SimulateBattleResponse
from metabalance.v1.train_pb2 import EvaluateResult, TrainResult
from metabalance_cli.agent_tables import print_win_rates
from metabalance_cli.findings import print_findings
from metabalance_cli.output import figure, note, percent, points, print_json, print_table, say, team_name

Result = SimulateBattleResponse | EstimateResult | OptimizeResult | CheckResult | TrainResult | EvaluateResult

_FAILED_BATTLES_SHOWN = 3
_NOTABLE_HIDDEN_TEAM_CHANCE = 0.02


def print_result(result: Result, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        _print_origin(result)
        match result:
            case SimulateBattleResponse():
                _print_matchups(result)
            case EstimateResult():
                _print_estimate(result)
            case OptimizeResult():
                _print_proposal(result)
            case CheckResult():
                print_findings(result)
            case TrainResult() | EvaluateResult():
                print_win_rates(result)
    note_failures(result.failures)


def note_failures(report: FailureReport) -> None:
    if not report.crashes:
        return
    note(f"Engine failures: {report.crashes:,}. Battles that never finished: {report.dropped_battles:,}.")
    if report.suspects:
        note(f"The failures are tied to: {', '.join(report.suspects)}")
    for battle in report.failed_battles[:_FAILED_BATTLES_SHOWN]:
        fight = f"Stage {battle.stage}" if battle.stage else " against ".join(map(team_name, battle.teams))
        note(f"{fight}, seed {battle.seed}:")
        for line in describe(battle.failure).splitlines():
            note(f"  {line}")
        note(f"  Replay: {battle.replay_command}")
        if battle.replay_input:
            note("  That leaves the decisions to the game. --json has those that were made, as replayInput.")


def _print_origin(result: Result) -> None:
    if result.HasField("build"):
        battles = f"{result.battles:,} battle{'s' * (result.battles != 1)}"
        pilot = f", pilot {name}" if (name := getattr(result, "pilot", "")) else ""
        say(f"{result.build.id}: {battles}{pilot}, seed {result.seed}. Brackets hold 95% intervals.")
    elif isinstance(result, EstimateResult):
        say("The chart is solved as given, so its figures have no intervals.")
    if result.failures.inconclusive:
        say("INCONCLUSIVE: engine failures may have biased these figures.")
    say()


def _print_matchups(response: SimulateBattleResponse) -> None:
    print_table(
        ["Team", "Opponent", ">Win rate", ">Wins", ">Draws", ">Losses"],
        (
            [
                *(
                    ["its party", f"stage {matchup.stage}"]
                    if matchup.stage
                    else map(team_name, matchup.teams)
                ),
                percent(matchup.win_rate),
                *(f"{count:,}" for count in (matchup.wins, matchup.draws, matchup.losses)),
            ]
            for matchup in response.matchups
        ),
    )
    for matchup in response.matchups:
        if matchup.outcomes:
            say()
            print_table(
                [">Battle seed", ">Side", ">Payoffs", ">Turns", ">Margin"], map(_battle_row, matchup.outcomes)
            )


def _battle_row(outcome: BattleOutcome) -> list[str]:
    return [
        str(outcome.seed),
        "second" if outcome.swapped else "first",
        ", ".join(f"{payoff:g}" for payoff in outcome.payoffs) or "unfinished",
        f"{outcome.turns:g}" if outcome.HasField("turns") else "",
        f"{outcome.margin:g}" if outcome.HasField("margin") else "",
    ]


def _print_estimate(estimate: EstimateResult) -> None:
    mix = f"temperature {estimate.temperature:g}" if estimate.temperature else "exact Nash"
    say(f"Balance score  {figure(estimate.score, 3)}, at {mix}; 1 is an even roster")
    say(f"Items in play  {figure(estimate.items_in_play, 1)} of {len(estimate.items)}")
    say(f"Best team      {team_name(estimate.best_team)}, {points(estimate.best_team_edge)} above even")
    _print_doubt(estimate.hidden_team_chance)
    say()
    print_table(
        ["Item", ">Pick rate", ">Win rate", ">Its best team", ""],
        (
            [
                item.name,
                *map(percent, (item.pick_rate_interval, item.win_rate, item.best_with)),
                _verdict(item),
            ]
            for item in sorted(estimate.items, key=lambda item: -item.pick_rate)
        ),
    )
    say()
    print_table(["Top team", ">Pick rate", ">Win rate", "Countered by"], _team_rows(estimate.top_teams))


def _print_doubt(hidden_team_chance: float) -> None:
    if hidden_team_chance > _NOTABLE_HIDDEN_TEAM_CHANCE:
        say("Too few battles to rule out a broken team; more --battles would.")


def _team_rows(teams: Iterable[TeamStanding]) -> Iterable[list[str]]:
    for standing in teams:
        counters = [
            f"{team_name(counter.team)}, {percent(counter.win_rate)}" for counter in standing.counters
        ]
        figures = map(percent, (standing.pick_rate, standing.win_rate))
        yield [team_name(standing.team), *figures, counters[0] if counters else ""]


def _verdict(item: ItemStanding) -> str:
    return "dead" if item.dead else "must-pick" if item.must_pick else ""


def _print_proposal(proposal: OptimizeResult) -> None:
    before, after = proposal.estimate_before, proposal.estimate_after
    if not proposal.changes:
        say(f"No change is proposed: {proposal.reason}")
        say()
        _print_estimate(before)
        return
    print_table(
        ["", "Before", "After"],
        [
            ["Balance score", figure(proposal.before, 3), figure(proposal.after, 3)],
            [
                f"Items in play, of {len(before.items)}",
                *(figure(e.items_in_play, 1) for e in (before, after)),
            ],
            ["Best team's edge", points(before.best_team_edge), points(after.best_team_edge)],
        ],
    )
    _print_doubt(max(before.hidden_team_chance, after.hidden_team_chance))
    say()
    print_table(["Parameter", ">Old", ">New", ">Change"], map(_change_row, proposal.changes))
    say(f"Changes: {len(proposal.changes)}, of size {proposal.change_size:.3f}, where 1 is one whole range.")
    say()
    pairs = sorted(zip(before.items, after.items, strict=True), key=lambda pair: -pair[0].pick_rate)
    print_table(
        ["Item", ">Pick rate before", "", ">Pick rate after", ""],
        (
            [
                old.name,
                percent(old.pick_rate_interval),
                _verdict(old),
                percent(new.pick_rate_interval),
                _verdict(new),
            ]
            for old, new in pairs
        ),
    )


def _change_row(change: Change) -> list[str]:
    old, new = change.old_value, change.new_value
    return [change.name, f"{old:.15g}", f"{new:.15g}", f"{(new - old) / abs(old):+.1%}" if old else ""]
