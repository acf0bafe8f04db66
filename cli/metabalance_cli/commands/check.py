import asyncio

import click

from metabalance.limits import DEFAULT_CHECK_BATTLES
from metabalance.v1 import check_pb2, job_pb2
from metabalance.v1.check_pb2 import CheckBuildRequest, CheckResult, Finding
from metabalance.v1.job_pb2 import Job
from metabalance_cli.errors import BadInputError
from metabalance_cli.options import INT32, job_options, seed_option
from metabalance_cli.output import note
from metabalance_cli.running import check_detach, conclude, finish, run_job
from metabalance_cli.source import SourceOptions, connect, source_options

_MOST_RESTART_BATTLES = 400


@click.command("check")
@source_options
@click.option(
    "--battles",
    type=INT32,
    default=DEFAULT_CHECK_BATTLES,
    metavar="N",
    help=f"The most battles to play. Default: {DEFAULT_CHECK_BATTLES:,}.",
)
@seed_option
@job_options
def command(
    source: SourceOptions, battles: int, seed: int | None, request_id: str, detach: bool, as_json: bool
) -> None:
    """Test an engine build against the rules that it must keep. Exits with 1 if it breaks any."""
    check_detach(source, detach)
    # The server never starts an engine, so the test that restarts one runs here, on battles set aside.
    set_aside = min(battles // 12, _MOST_RESTART_BATTLES) if source.engine and battles > 0 else 0
    request = CheckBuildRequest(request_id=request_id, battles=battles - set_aside, seed=seed)
    try:
        with connect(source, ["metabalance_server.check.run"]) as (client, source_message):
            request.source.CopyFrom(source_message)
            if not source.engine:
                return run_job(client, client.check(request), detach, as_json)
            job = finish(client, client.check(request))
    except BadInputError as error:
        return conclude(_refused_manifest(error), as_json)
    _try_restarts(job.check, source, set_aside)
    return conclude(job, as_json)


def _refused_manifest(error: BadInputError) -> Job:
    """To other commands a bad manifest is bad input. Here it is a finding."""
    from metabalance_engine.errors import BadManifestError

    if not isinstance(error.__cause__, BadManifestError):
        raise error
    message = error.__cause__.failure.message
    finding = Finding(rule="manifest", status=check_pb2.RULE_STATUS_BROKEN, message=message)
    return Job(state=job_pb2.JOB_STATE_SUCCEEDED, check=CheckResult(findings=[finding]))


def _try_restarts(result: CheckResult, source: SourceOptions, battles: int) -> None:
    from metabalance_engine.errors import EngineError
    from metabalance_engine.host import DEFAULT_BATTLE_TIMEOUT
    from metabalance_server.check import restarts

    if source.engine and restarts.would_help(result):
        timeout = source.battle_timeout or DEFAULT_BATTLE_TIMEOUT
        try:
            asyncio.run(restarts.settle_state_leak(result, source.engine, timeout, battles))
        except EngineError as error:
            note(
                f"The engine failed while it was restarted to look for leaking state. {error.failure.message}"
            )
