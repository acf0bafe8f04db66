import click

from metabalance.v1.optimize_pb2 import OPTIMIZE_METHOD_SURROGATE, OptimizeMetaRequest
from metabalance_cli.options import (
    INT32,
    chosen_temperature,
    job_options,
    pilot_option,
    seed_option,
    temperature_options,
)
from metabalance_cli.running import check_detach, run_job
from metabalance_cli.source import SourceOptions, connect, source_options

_METHODS = {"surrogate": OPTIMIZE_METHOD_SURROGATE}


@click.command("optimize")
@source_options
@click.option("--method", type=click.Choice(_METHODS), default="surrogate", help="How to search.")
@click.option("--lock", "locks", multiple=True, metavar="GLOB", help="Parameters to leave alone. Repeatable.")
@click.option("--max-changes", type=INT32, metavar="N", help="The most parameters to change.")
@click.option(
    "--battles",
    type=INT32,
    metavar="N",
    help="The most battles to play, verification included. Default: 30,000.",
)
@pilot_option
@seed_option
@temperature_options
@job_options
def command(
    source: SourceOptions,
    method: str,
    locks: tuple[str, ...],
    max_changes: int | None,
    battles: int | None,
    pilot: str,
    seed: int | None,
    temperature: float | None,
    nash: bool,
    request_id: str,
    detach: bool,
    as_json: bool,
) -> None:
    """Propose the smallest change that balances a game. The game itself is never edited."""
    check_detach(source, detach)
    request = OptimizeMetaRequest(
        request_id=request_id,
        pilot=pilot,
        battles=battles,
        seed=seed,
        temperature=chosen_temperature(temperature, nash),
        method=_METHODS[method],
        locks=locks,
        max_changes=max_changes,
    )
    with connect(source, [f"metabalance_solvers.meta.{method}"]) as (client, source_message):
        request.source.CopyFrom(source_message)
        run_job(client, client.optimize(request), detach, as_json)
