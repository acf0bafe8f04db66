import click

from metabalance.v1.gateway_pb2 import ConnectedBuild, ListBuildsResponse
from metabalance_cli.connection import open_client
from metabalance_cli.options import json_option, server_options
from metabalance_cli.output import print_json, print_table, say


@click.command("builds")
@server_options
@json_option
def command(server: str | None, wait: float, as_json: bool) -> None:
    """List the builds that are connected to --server, with their engines."""
    if server is None:
        raise click.UsageError("builds connect to a running server; give --server HOST:PORT")
    with open_client(server, wait) as client:
        builds = client.list_builds()
    if as_json:
        print_json(ListBuildsResponse(builds=builds))
    elif builds:
        print_table(
            ["Build", ">Engines", ">Busy", ">Battles/s", ">Queued", "Last failure"], map(_row, builds)
        )
    else:
        say("No build is connected.")


def _row(build: ConnectedBuild) -> list[str]:
    return [
        build.id,
        str(len(build.engines)),
        str(sum(engine.busy for engine in build.engines)),
        f"{sum(engine.battles_per_second for engine in build.engines):,.1f}",
        f"{build.queued_battles:,}",
        build.last_failure.message,
    ]
