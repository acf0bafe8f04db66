from typing import Any

import click

from metabalance_cli.training import run_training, training_options


@click.command("train")
@training_options
def command(**options: Any) -> None:
    """Train an agent to win stages, store it, and measure it on fresh battles.

    `metabalance agents` lists, evaluates, resumes and exports what is stored.
    """
    run_training(**options)
