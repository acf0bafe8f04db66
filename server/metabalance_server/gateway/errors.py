"""What can go wrong between a job and a studio's engines."""

from metabalance.failures import describe
from metabalance.v1.failure_pb2 import EngineFailure


class BuildNotFoundError(LookupError):
    """No engine of the requested build connected in time."""


class BuildConflictError(Exception):
    """Another manifest is connected under the same name."""


class EngineFailedError(Exception):
    """The build cannot play, or its engines or the gateway are gone."""


class InconclusiveError(Exception):
    """Engine failures could bias the result, so the job stops."""


def cannot_play(failure: EngineFailure) -> EngineFailedError:
    return EngineFailedError(f"The build did not finish a single battle. {describe(failure)}")
