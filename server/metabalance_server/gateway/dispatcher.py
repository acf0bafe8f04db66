"""Shares one build's engines among its jobs."""

import time
from collections.abc import Sequence
from math import ceil

from metabalance_server.gateway import stepping
from metabalance_server.gateway.attached import AttachedEngine
from metabalance_server.gateway.backlog import Backlog
from metabalance_server.gateway.batch import Batch
from metabalance_server.gateway.session import Session
from metabalance_server.gateway.waitlist import Waitlist

# An idle engine may have frozen unnoticed, and its failure would count against the battle. So for this
# long a replay waits for an engine that has just spoken.
_REPLAY_WAIT_SECONDS = 2.0


class Dispatcher:
    def __init__(self) -> None:
        self.engines: list[AttachedEngine] = []
        self.backlogs: list[Backlog] = []
        self.sessions: list[Session] = []
        self._turn = 0

    @property
    def jobs(self) -> list[Waitlist]:
        return [*self.backlogs, *self.sessions]

    @property
    def waiting(self) -> int:
        return sum(job.waiting for job in self.jobs)

    def enqueue(self, backlog: Backlog, batch: Batch) -> None:
        if backlog.closed:
            return
        # A job earns no credit for the time in which it asked for nothing.
        backlog.served = max(backlog.served, self._turn)
        backlog.add(batch)
        self.feed_all()

    def feed_all(self) -> None:
        """Idle engines come first, the fastest of them first."""
        if self._whole_battles_wait():
            hungry = sorted((each for each in self.engines if each.has_room), key=lambda each: -each.speed)
            for engine in hungry:
                if not engine.assignments:
                    self._give_batch(engine, just_spoke=False)
            for engine in hungry:
                self._give_batch(engine, just_spoke=False)
        self.start_battles(self.engines)
        self._keep_time(self.engines)

    def feed(self, engine: AttachedEngine) -> None:
        """For an engine that has just attached or answered."""
        while self._give_batch(engine, just_spoke=True):
            pass
        self.start_battles([engine])
        self._keep_time([engine])

    def start_battles(self, engines: Sequence[AttachedEngine]) -> None:
        """The playthrough that holds the fewest places goes first, to the engine that holds the fewest."""
        if not any(session.queued for session in self.sessions):
            return
        free = [engine for engine in engines if engine.free_places and not engine.assignments]
        if self._whole_battles_wait():
            free = [engine for engine in free if engine.turns.favour_playthroughs]
        while free and any(session.queued for session in self.sessions):
            engine = min(free, key=lambda each: len(each.open))
            sessions = [
                session for session in self.sessions if session.queued and session.room_on(engine) > 0
            ]
            if not sessions:
                free.remove(engine)
                continue
            session = min(sessions, key=lambda each: (each.held_on.total(), each.served_at))
            share = min(session.queued / len(free), session.room_on(engine) / len(sessions))
            stepping.start(session, engine, ceil(share))

    def _whole_battles_wait(self) -> bool:
        return any(backlog.waiting for backlog in self.backlogs)

    def _playthroughs_want(self, engine: AttachedEngine) -> bool:
        return bool(engine.open) or any(session.queued for session in self.sessions)

    def _keep_time(self, engines: Sequence[AttachedEngine]) -> None:
        whole_battles_wait = self._whole_battles_wait()
        for engine in engines:
            engine.turns.note(
                playthroughs_wait=bool(engine.assignments) and self._playthroughs_want(engine),
                whole_battles_wait=whole_battles_wait and bool(engine.open),
            )

    def _give_batch(self, engine: AttachedEngine, just_spoke: bool) -> bool:
        if not engine.has_room or (self._playthroughs_want(engine) and engine.turns.favour_playthroughs):
            return False
        if replays := [backlog for backlog in self.backlogs if backlog.has_replay]:
            # A replay needs an engine that owes nothing, so pipelines are left to drain.
            if engine.assignments:
                return False
            backlog = min(replays, key=lambda each: each.suspects[0].since)
            if just_spoke or time.monotonic() - backlog.suspects[0].since > _REPLAY_WAIT_SECONDS:
                suspect = backlog.suspects.popleft()
                engine.assign(backlog, suspect.battle, one_per_line=True, replayed=suspect)
                return True
        backlogs = [backlog for backlog in self.backlogs if backlog.queued]
        queued = sum(backlog.queued for backlog in backlogs)
        # The last few battles go to whichever engines come free, not behind a batch that may be slow.
        if not queued or (engine.assignments and queued < len(self.engines)):
            return False
        backlog = min(backlogs, key=lambda each: each.served)
        self._turn = backlog.served
        careful = backlog.careful
        engine.assign(
            backlog, backlog.take(engine.batch_size(self._seconds_to_play(queued, engine))), careful
        )
        return True

    def _seconds_to_play(self, battles: int, engine: AttachedEngine) -> float:
        """With all engines at work. Those not yet measured are taken to be like `engine`."""
        return battles / (sum(each.speed or engine.speed for each in self.engines) or 1)
