"""The options that `train` and `agents resume` share, and the job that they start."""

from collections import Counter
from typing import Any

import click

from metabalance.v1 import train_pb2
from metabalance.v1.train_pb2 import TrainAgentRequest, Tuning
from metabalance_cli.errors import BadInputError
from metabalance_cli.options import INT32, combined, job_options, named_number, seed_option
from metabalance_cli.running import check_detach, run_job
from metabalance_cli.source import AGENT_MODULES, SourceOptions, connect, source_options

ALGORITHMS = {"ppo": train_pb2.ALGORITHM_PPO, "vtrace": train_pb2.ALGORITHM_VTRACE}


class _Algorithm(click.Choice[str]):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value == "hecl":
            self.fail(f"this release does not have hecl yet; use {' or '.join(ALGORITHMS)}", param, ctx)
        return super().convert(value, param, ctx)


training_options = combined(
    source_options,
    click.option("--stage", "stages", multiple=True, metavar="NAME", help="A stage to learn. Repeatable."),
    click.option("--algorithm", type=_Algorithm(ALGORITHMS), help="How to learn. Default: ppo."),
    click.option(
        "--battles",
        type=INT32,
        metavar="N",
        help="The most battles to play, the final evaluation included. Default: 20,000.",
    ),
    click.option(
        "--reward",
        "rewards",
        type=named_number,
        multiple=True,
        metavar="SIGNAL=WEIGHT",
        help="What a signal is worth, or `payoff` for the battle's outcome. Repeatable.",
    ),
    seed_option,
    click.option("--width", type=INT32, metavar="N", help="The size of the network's layers."),
    click.option("--batch-decisions", type=INT32, metavar="N", help="Decisions in an update."),
    click.option("--minibatch-decisions", type=INT32, metavar="N", help="Decisions in a gradient step."),
    click.option("--epochs", type=INT32, metavar="N", help="Passes over each batch."),
    click.option("--learning-rate", type=float, metavar="X", help="The optimiser's first step size."),
    click.option("--discount", type=float, metavar="X", help="A reward's worth one decision earlier."),
    click.option("--entropy-bonus", type=float, metavar="X", help="The pay for keeping choices open."),
    click.option("--max-decisions", type=INT32, metavar="N", help="Cut a battle short after this many."),
    job_options,
)


def run_training(
    source: SourceOptions,
    stages: tuple[str, ...],
    algorithm: str | None,
    battles: int | None,
    rewards: tuple[tuple[str, float], ...],
    seed: int | None,
    request_id: str,
    detach: bool,
    as_json: bool,
    parent_id: str = "",
    **tuning: Any,
) -> None:
    check_detach(source, detach)
    for name, count in Counter(name for name, _ in rewards).items():
        if count > 1:
            raise BadInputError(f"--reward: {name!r} is given {count} times")
    request = TrainAgentRequest(
        request_id=request_id,
        stages=stages,
        algorithm=ALGORITHMS[algorithm] if algorithm else train_pb2.ALGORITHM_UNSPECIFIED,
        battles=battles,
        seed=seed,
        rewards=dict(rewards),
        parent_id=parent_id,
        tuning=Tuning(**tuning),
    )
    with connect(source, AGENT_MODULES, optional=bool(parent_id)) as (client, source_message):
        request.source.CopyFrom(source_message)
        run_job(client, client.train(request), detach, as_json)
