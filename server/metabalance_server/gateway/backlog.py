"""One job's battles at the gateway: those that wait, those to replay, and news for the job."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, field

from metabalance.v1.failure_pb2 import EngineFailure
from metabalance.v1.gateway_pb2 import PlayBattlesResponse
from metabalance_server.gateway.batch import Batch
from metabalance_server.gateway.errors import cannot_play
from metabalance_solvers.game import Floats, Ints

_FEWEST_ATTEMPTS = 4
_MOST_ATTEMPTS = 24
# Failures further apart than this many battles are too rare to bias a result.
_CAREFUL_BATTLES = 2_000
# Failures times seconds: 30 failures in under 2 s, or 5 in 8 s.
_PATIENCE = 40


@dataclass
class Suspect:
    """A battle that an engine was playing when it failed. It is replayed with nothing else in flight."""

    battle: Batch
    attempts: int
    since: float = field(default_factory=time.monotonic)


class Backlog:
    def __init__(self, window: int) -> None:
        self.queued = 0
        self.suspects: deque[Suspect] = deque()
        self.answered = 0
        self.served = 0
        """Its place in the build's fair order."""
        self.closed = False
        self.waiting_since = time.monotonic()
        self._window = window
        self._queue: deque[Batch] = deque()
        self._unreported = 0
        self._careful_for = 0
        self._answered_at_last_failure = -_CAREFUL_BATTLES
        self._first_sent_at: float | None = None
        self._false_starts = 0
        self._recoveries = 0
        self._longest_bad_luck = 0
        self._reports: list[PlayBattlesResponse] = []
        self._numbers: list[bytes] = []
        self._figures: list[bytes] = []
        self._error: Exception | None = None
        self._news = asyncio.Event()
        self._room = asyncio.Event()

    @property
    def waiting(self) -> int:
        return self.queued + len(self.suspects)

    @property
    def careful(self) -> bool:
        """Whether battles go one to a line, so that the next failure points at one battle."""
        return self._careful_for > 0

    @property
    def has_replay(self) -> bool:
        # Until one battle has been answered, new ones tell more: the build may not play at all.
        return bool(self.suspects) and (self.answered > 0 or not self.queued)

    @property
    def attempts_allowed(self) -> int:
        """Where engines also fail by chance, it takes more failures to show that a battle always does."""
        attempts = max(_FEWEST_ATTEMPTS + self._recoveries.bit_length(), 4 * self._longest_bad_luck)
        return min(attempts, _MOST_ATTEMPTS)

    async def wait_for_room(self) -> None:
        """Holds the job back, so that the gateway's memory does not grow with the job's size."""
        while self._unreported >= self._window:
            self._room.clear()
            await self._room.wait()

    def add(self, batch: Batch) -> None:
        if not self._unreported:
            self.waiting_since = time.monotonic()
        self._queue.append(batch)
        self.queued += len(batch)
        self._unreported += len(batch)

    def put_back(self, batch: Batch) -> None:
        if len(batch) and not self.closed:
            self._queue.appendleft(batch)
            self.queued += len(batch)

    def take(self, most: int) -> Batch:
        batch = self._queue.popleft()
        if len(batch) > most:
            self._queue.appendleft(batch[most:])
            batch = batch[:most]
        self.queued -= len(batch)
        self.served += len(batch)
        self._careful_for -= len(batch)
        self._first_sent_at = self._first_sent_at or time.monotonic()
        return batch

    def answer(self, numbers: Ints, figures: Floats) -> None:
        self.answered += len(numbers)
        self._numbers.append(numbers.tobytes())
        self._figures.append(figures.tobytes())
        self._news.set()

    def note_recovery(self, suspect: Suspect) -> None:
        self._recoveries += 1
        self._longest_bad_luck = max(self._longest_bad_luck, suspect.attempts)

    def report(self, incident: PlayBattlesResponse.Incident, battles_put_back: int) -> None:
        frequent = self.answered - self._answered_at_last_failure < _CAREFUL_BATTLES
        self._careful_for = max(self._careful_for, battles_put_back, 2 * _CAREFUL_BATTLES if frequent else 0)
        self._answered_at_last_failure = self.answered
        self._seal_report().incident.CopyFrom(incident)
        self._news.set()

    def note_false_start(self, failure: EngineFailure) -> None:
        """Ends the job if its battles only ever fail: after many quick failures, or a few slow ones."""
        if self.answered or self._first_sent_at is None:
            return
        self._false_starts += 1
        if (
            self._false_starts >= 3
            and self._false_starts * (time.monotonic() - self._first_sent_at) >= _PATIENCE
        ):
            self.end(cannot_play(failure))

    def end(self, error: Exception) -> None:
        self.closed = True
        self._error = self._error or error
        self._queue.clear()
        self.suspects.clear()
        self.queued = 0
        self._news.set()

    async def next_reports(self) -> list[PlayBattlesResponse]:
        """Waits for news. Raises what ended the job, once all earlier news is out."""
        while not (self._reports or self._numbers):
            if self._error:
                raise self._error
            self._news.clear()
            await self._news.wait()
        if self._numbers:
            self._seal_report()
        reports, self._reports = self._reports, []
        self._unreported -= sum(len(each.outcomes.numbers) // 8 + each.incident.dropped for each in reports)
        self._room.set()
        return reports

    def _seal_report(self) -> PlayBattlesResponse:
        report = PlayBattlesResponse()
        report.outcomes.numbers, report.outcomes.figures = b"".join(self._numbers), b"".join(self._figures)
        self._numbers.clear()
        self._figures.clear()
        self._reports.append(report)
        return report
