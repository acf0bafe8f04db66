"""Puts an engine's failure into words, and tells where it came from."""

from metabalance.v1.failure_pb2 import FAILURE_KIND_DISCONNECT, EngineFailure

_KILLED, _TERMINATED = -9, -15


def describe(failure: EngineFailure) -> str:
    """What happened, followed by the engine's last words."""
    if not failure.log_lines:
        return failure.message
    return "\n  ".join([f"{failure.message}\nIts last words:", *failure.log_lines])


def looks_external(failure: EngineFailure) -> bool:
    """Whether something outside the engine seems to have ended it."""
    return failure.kind == FAILURE_KIND_DISCONNECT or failure.exit_status in (_KILLED, _TERMINATED)
