"""Decides what becomes of the battles that a failed engine still owed."""

from collections.abc import Sequence

import numpy as np

from metabalance.v1.failure_pb2 import EngineFailure
from metabalance.v1.gateway_pb2 import PlayBattlesResponse
from metabalance_server.gateway.attached import AttachedEngine
from metabalance_server.gateway.backlog import Suspect
from metabalance_server.gateway.metrics import EngineMetrics


def put_back(engine: AttachedEngine) -> int:
    """Returns the engine's unanswered battles to the front of their queues, and counts them."""
    battles = 0
    for assignment in reversed(engine.assignments):
        unanswered = assignment.batch[assignment.unanswered]
        battles += len(unanswered)
        if assignment.replayed and len(unanswered):
            assignment.backlog.suspects.appendleft(assignment.replayed)
        else:
            assignment.backlog.put_back(unanswered)
    engine.assignments = []
    return battles


def recover(
    engine: AttachedEngine, failure: EngineFailure, suspects: Sequence[int], metrics: EngineMetrics
) -> None:
    """Blames the battle that a busy engine was playing, if that is known, and puts back the others.

    Among several suspects none is blamed. They are sent again one to a line, so a second failure finds it.
    """
    oldest = engine.assignments[0]
    backlog = oldest.backlog
    incident = PlayBattlesResponse.Incident(failure=failure, command=engine.command)
    blamed = oldest.unanswered & np.isin(np.arange(len(oldest.batch)) + oldest.first_number, suspects)
    if np.count_nonzero(blamed) == 1:
        oldest.unanswered[blamed] = False
        suspect = Suspect(oldest.batch[blamed], oldest.replayed.attempts + 1 if oldest.replayed else 1)
        incident.battle = int(suspect.battle.numbers[0])
        incident.attempts = suspect.attempts
        incident.dropped = suspect.attempts >= backlog.attempts_allowed
        metrics.discarded.labels("dropped" if incident.dropped else "replayed").inc()
        if not incident.dropped:
            backlog.suspects.append(suspect)
    others = put_back(engine)
    metrics.discarded.labels("replayed").inc(others)
    backlog.report(incident, others)


def oldest_unanswered(engine: AttachedEngine) -> list[int]:
    """The suspects when the host is not there to name them."""
    if not engine.assignments:
        return []
    oldest = engine.assignments[0]
    return [oldest.first_number + int(row) for row in np.flatnonzero(oldest.unanswered)]
