"""Puts an engine's failure into words."""

from metabalance.v1.failure_pb2 import EngineFailure


def describe(failure: EngineFailure) -> str:
    """What happened, followed by the engine's last words."""
    if not failure.log_lines:
        return failure.message
    return "\n  ".join([f"{failure.message}\nIts last words:", *failure.log_lines])
