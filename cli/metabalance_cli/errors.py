"""Errors that end a command, by exit status."""

import click

from metabalance_cli.terminal import plain


class _ExitError(click.ClickException):
    label = "Error"

    def show(self, file: object = None) -> None:
        click.echo(f"{self.label}: {plain(self.message, keep_lines=True)}", err=True)


class RuleBrokenError(_ExitError):
    exit_code = 1
    label = "Broken"


class BadInputError(_ExitError):
    exit_code = 2


class InconclusiveError(_ExitError):
    exit_code = 3
    label = "Inconclusive"


class FailureError(_ExitError):
    """The engine or the server failed."""

    exit_code = 4


class InterruptedRunError(_ExitError):
    exit_code = 130
    label = "Stopped"
