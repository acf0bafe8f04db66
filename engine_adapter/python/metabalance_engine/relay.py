"""Translates between the gateway's packed batches and one engine's lines."""

import asyncio
import math
import time
from array import array
from collections import deque
from collections.abc import Iterator
from itertools import repeat

from metabalance.v1.failure_pb2 import EngineFailure
from metabalance.v1.game_pb2 import Manifest
from metabalance.v1.gateway_pb2 import AttachEngineRequest, PackedBattles, PackedOutcomes
from metabalance_engine.engine import Engine
from metabalance_engine.lines import MAX_ID, Battle, Team
from metabalance_engine.link import Link

_HOLD_SECONDS = 1.0


class Relay:
    """Serves one engine over one link. An engine may outlive its link, so it is given the ids to use."""

    def __init__(self, engine: Engine, link: Link, counter: Iterator[int]) -> None:
        self._engine = engine
        self._link = link
        self._counter = counter
        self._unpacker = _Unpacker(engine.manifest)
        self._received = 0
        self._number_of_id: dict[float, int] = {}
        self._unanswered_per_batch: deque[int] = deque()
        self._numbers = array("q")
        self._figures = array("d")
        self._flushed_at = time.monotonic()

    async def run(self) -> None:
        """Ends only by raising EngineError or LinkLostError."""
        tasks = [asyncio.create_task(self._pass_battles()), asyncio.create_task(self._pass_results())]
        try:
            # Not gather, which loses a cancellation that comes just as a task fails.
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in tasks:
                if not task.cancel():
                    task.exception()  # Marks it as seen, or asyncio would log it.

    async def say_goodbye(self, failure: EngineFailure | None) -> None:
        self._flush()
        suspects = [self._number_of_id[battle] for battle in self._engine.suspects()]
        await self._link.say_goodbye(AttachEngineRequest.Goodbye(failure=failure, suspects=suspects))

    async def _pass_battles(self) -> None:
        while True:
            batch = await self._link.receive()
            battles = self._unpacker.unpack(batch.battles, self._counter)
            for number, battle in enumerate(battles, self._received):
                self._number_of_id[battle.id] = number
            self._received += len(battles)
            self._unanswered_per_batch.append(len(battles))
            for line in [[battle] for battle in battles] if batch.one_per_line else [battles]:
                self._engine.send(line)

    async def _pass_results(self) -> None:
        while True:
            for result in await self._engine.receive():
                self._numbers.append(self._number_of_id.pop(result.id))
                self._figures.extend(result.payoffs)
                self._figures.append(math.nan if result.turns is None else result.turns)
                self._figures.append(math.nan if result.margin is None else result.margin)
            # Results travel a batch at a time, or the messages would cost more than fast battles do.
            a_batch_is_done = len(self._numbers) >= self._unanswered_per_batch[0]
            if a_batch_is_done or time.monotonic() - self._flushed_at >= _HOLD_SECONDS:
                self._flush()

    def _flush(self) -> None:
        answered = len(self._numbers)
        if not answered:
            return
        outcomes = PackedOutcomes(numbers=self._numbers.tobytes(), figures=self._figures.tobytes())
        answers = AttachEngineRequest.Answers(
            outcomes=outcomes, busy_seconds=self._engine.take_busy_seconds()
        )
        self._link.send(AttachEngineRequest(answers=answers))
        del self._numbers[:], self._figures[:]
        self._flushed_at = time.monotonic()
        while answered > 0:
            answered -= self._unanswered_per_batch.popleft()
        if answered < 0:
            self._unanswered_per_batch.appendleft(-answered)


class _Unpacker:
    def __init__(self, manifest: Manifest) -> None:
        self._items = list(manifest.items)
        self._team_size = manifest.team_size
        self._names = [parameter.name for parameter in manifest.parameters]
        self._own_values = [parameter.value for parameter in manifest.parameters]

    def unpack(self, packed: PackedBattles, counter: Iterator[int]) -> list[Battle]:
        seeds = array("i", packed.seeds)
        items = [self._items[index] for index in array("i", packed.teams)]
        teams = [Team(items[at : at + self._team_size]) for at in range(0, len(items), self._team_size)]
        values, width = array("d", packed.values), len(self._names)
        overrides: Iterator[dict[str, float]]
        if len(values) <= width:
            overrides = repeat(self._overrides(values))
        else:
            overrides = (self._overrides(values[at : at + width]) for at in range(0, len(values), width))
        return [
            Battle(next(counter) % MAX_ID + 1, seed, sides, next(overrides))
            for seed, sides in zip(seeds, zip(teams[::2], teams[1::2], strict=True), strict=True)
        ]

    def _overrides(self, values: "array[float]") -> dict[str, float]:
        # plain_number, spelt out: this is the host's hottest line.
        return {
            name: int(value) if value.is_integer() else value
            for name, value, own in zip(self._names, values, self._own_values, strict=False)
            if value != own
        }
