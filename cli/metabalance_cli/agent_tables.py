"""Agents and their win rates as a designer reads them."""

from collections.abc import Iterable, Sequence

from metabalance.v1.agent_pb2 import Agent, AgentState
from metabalance.v1.train_pb2 import Algorithm, EvaluateResult, StageResult, TrainResult
from metabalance_cli.output import local_time, percent, print_table, say

_STAGES_IN_A_LIST = 3


def print_win_rates(result: TrainResult | EvaluateResult) -> None:
    battles = sum(stage.battles for stage in result.stages)
    say(f"Agent {result.agent_id} wins {percent(result.win_rate)} of {battles:,} fresh battles.")
    if isinstance(result, TrainResult):
        repeats = "repeats" if result.reproducible else "does not repeat"
        say(f"It learnt on the {result.device} device, and its seed {repeats} this result.")
    say()
    _print_stages(result.stages)


def print_agents(agents: Iterable[Agent]) -> None:
    print_table(
        ["Agent", "State", "Created", "Algorithm", ">Battles", ">Win rate", "Stages", "Parent", "Build"],
        (
            [
                agent.id,
                _state(agent),
                local_time(agent.create_time),
                _algorithm(agent),
                f"{agent.total_battles:,}",
                _win_rate(agent),
                _some_stages(agent.stages),
                agent.parent_id,
                agent.build.id,
            ]
            for agent in agents
        ),
    )


def print_agent(agent: Agent) -> None:
    print_table(
        ["Agent", agent.id],
        [
            ["State", _state(agent)],
            ["Created", local_time(agent.create_time)],
            ["Job", agent.job_id],
            ["Parent", agent.parent_id or "none"],
            ["Build", agent.build.id],
            ["Stages", ", ".join(agent.stages)],
            ["Algorithm", _algorithm(agent)],
            ["Rewards", _pairs(sorted(agent.rewards.items()))],
            ["Settings", _pairs((field.name, value) for field, value in agent.tuning.ListFields())],
            ["Seed", str(agent.seed)],
            ["Learnt from", f"{agent.battles:,} battles; {agent.total_battles:,} with its ancestors'"],
            ["Win rate", _win_rate(agent)],
        ],
    )
    if agent.stage_results:
        say()
        _print_stages(agent.stage_results)


def _print_stages(stages: Iterable[StageResult]) -> None:
    print_table(
        ["Stage", ">Win rate", ">Battles", ">Timed out", ">Failed the engine"],
        (
            [
                stage.stage,
                percent(stage.win_rate),
                *(f"{n:,}" for n in (stage.battles, stage.cut_short, stage.doubtful)),
            ]
            for stage in stages
        ),
    )


def _state(agent: Agent) -> str:
    return AgentState.Name(agent.state).removeprefix("AGENT_STATE_").lower()


def _algorithm(agent: Agent) -> str:
    return Algorithm.Name(agent.algorithm).removeprefix("ALGORITHM_").lower()


def _win_rate(agent: Agent) -> str:
    return percent(agent.win_rate) if agent.HasField("win_rate") else "not measured"


def _some_stages(stages: Sequence[str]) -> str:
    more = len(stages) - _STAGES_IN_A_LIST
    return ", ".join(stages[:_STAGES_IN_A_LIST]) + (f" and {more:,} more" if more > 0 else "")


def _pairs(pairs: Iterable[tuple[str, float]]) -> str:
    return ", ".join(f"{name}={value:g}" for name, value in pairs)
