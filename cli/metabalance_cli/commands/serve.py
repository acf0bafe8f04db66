import time
from contextlib import suppress
from dataclasses import replace

import click

from metabalance_cli.connection import home
from metabalance_cli.errors import FailureError
from metabalance_server.addresses import LoopbackAddress
from metabalance_server.errors import StartupError
from metabalance_server.workers.process import WorkerProcess


@click.command("serve")
@click.option(
    "--listen",
    type=LoopbackAddress.parse,
    default="127.0.0.1:50051",
    show_default=True,
    metavar="HOST:PORT",
    help="A loopback address for gRPC. Port 0 takes a free one.",
)
@click.option(
    "--metrics-listen",
    type=LoopbackAddress.parse,
    default="127.0.0.1:0",
    metavar="HOST:PORT",
    help="A loopback address for Prometheus' /metrics. Default: a free port, which is logged.",
)
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    metavar="N",
    help="How many jobs run at once. Default: one for each core, and at least 2.",
)
@click.option("--log-level", type=click.Choice(["debug", "info", "warning", "error"]), default="info")
def command(
    listen: LoopbackAddress, metrics_listen: LoopbackAddress, workers: int | None, log_level: str
) -> None:
    """Run the gRPC server until it is interrupted. Jobs are kept under $METABALANCE_HOME."""
    import structlog

    from metabalance.logs import configure_logging
    from metabalance_server.embedded import embedded_server
    from metabalance_server.server import ServerSettings

    configure_logging(log_level)
    settings = ServerSettings(home(), listen, metrics_listen)
    settings = replace(settings, workers=workers or settings.workers)
    try:
        with suppress(KeyboardInterrupt), embedded_server(settings, WorkerProcess()) as endpoints:
            structlog.get_logger().info(
                "serving",
                address=endpoints.address,
                metrics=endpoints.metrics_address,
                home=str(settings.home),
            )
            while True:
                time.sleep(1)
    except StartupError as error:
        raise FailureError(str(error)) from error
