"""One conversation in the line protocol, over pipes or a socket."""

import asyncio
import signal
import time
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import takewhile

from metabalance.v1 import failure_pb2
from metabalance.v1.failure_pb2 import EngineFailure, FailureKind
from metabalance.v1.game_pb2 import Manifest
from metabalance_engine import lines
from metabalance_engine.errors import BadManifestError, EngineError
from metabalance_engine.lines import Battle, Result
from metabalance_engine.manifest_line import read_manifest

_LOG_LINES = 20
_LOG_LINE_BYTES = 2_000
_MIN_START_SECONDS = 15.0


def start_timeout(battle_timeout: float) -> float:
    """How long an engine has for its manifest: loading a game may well take longer than a battle."""
    return max(battle_timeout, _MIN_START_SECONDS)


class Engine:
    """Sends battles and collects results. After its first failure it raises that EngineError for good.

    A transport calls `output_received`, `log_received` and `ended`. Writes never block and output is
    always read, so an engine cannot deadlock on its pipes.
    """

    def __init__(self, write: Callable[[bytes], None], battle_timeout: float) -> None:
        self.manifest = Manifest()
        self.battle_timeout = battle_timeout
        self.owed: dict[float, int] = {}
        """The ids of unanswered battles, oldest first, each with the number of its line."""
        self._write = write
        self.lines_sent = 0
        self._highest_id = 0
        self._results: list[Result] = []
        self._error: EngineError | None = None
        self._news = asyncio.Event()
        self._silent_since = time.monotonic()
        self._busy_seconds = 0.0
        self._partial_output = bytearray()
        self._partial_log = b""
        self._log: deque[bytes] = deque(maxlen=_LOG_LINES)

    async def wait_for_manifest(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self.manifest.game:
            if self._error:
                raise self._error
            if not await self._wait_for_news(deadline):
                self._fail(
                    failure_pb2.FAILURE_KIND_START,
                    f"The engine wrote no manifest line in {seconds:.3g} s. It must speak first, and flush "
                    "its output; a longer --battle-timeout also gives it longer to start.",
                )

    def send(self, battles: Sequence[Battle]) -> None:
        """Writes battles, on as few lines as they fit."""
        if not self.owed:
            self._silent_since = time.monotonic()
            self._news.set()
        for part, line in lines.play_lines(battles):
            ids = [battle.id for battle in part]
            self.lines_sent += 1
            self.owed.update(dict.fromkeys(ids, self.lines_sent))
            self._highest_id = max(self._highest_id, *ids)
            if not self._error:
                self._write(line)

    async def receive(self) -> list[Result]:
        """Waits for more results. Those that came before a failure are returned before it is raised."""
        while not self._results:
            if self._error:
                raise self._error
            if not await self._wait_for_news(self._silent_since + self.battle_timeout if self.owed else None):
                self._fail(
                    failure_pb2.FAILURE_KIND_FREEZE,
                    f"The engine owed a result and gave none for {self.battle_timeout:g} s. "
                    "It froze, did not flush its output, or needs a longer --battle-timeout.",
                )
        results, self._results = self._results, []
        return results

    async def play(self, battles: Sequence[Battle]) -> list[Result]:
        """Sends battles to an idle engine, and returns their results in the same order."""
        self.send(battles)
        results: dict[float, Result] = {}
        while len(results) < len(battles):
            results.update((result.id, result) for result in await self.receive())
        return [results[battle.id] for battle in battles]

    async def discard_results(self) -> None:
        """Waits until the engine owes nothing, and forgets what it answered."""
        while self.owed or self._results:
            await self.receive()

    def suspects(self) -> list[float]:
        """The ids of the unanswered battles on the oldest unfinished line."""
        oldest = next(iter(self.owed.values()), None)
        return list(takewhile(lambda battle: self.owed[battle] == oldest, self.owed))

    def take_busy_seconds(self) -> float:
        """The time spent on the results that came since the last call."""
        seconds, self._busy_seconds = self._busy_seconds, 0.0
        return seconds

    def output_received(self, data: bytes) -> None:
        if self._error:
            return
        *complete, rest = data.split(b"\n")
        if complete:
            complete[0] = bytes(self._partial_output) + complete[0]
            self._partial_output.clear()
        for line in complete:
            self._read_line(line.removeprefix(BOM_UTF8))
            if self._error:
                return
        self._partial_output += rest
        if len(self._partial_output) > lines.MAX_LINE_BYTES:
            start = bytes(self._partial_output[:_LOG_LINE_BYTES]).removeprefix(BOM_UTF8)
            self._partial_output[:] = start
            if start.startswith(b"{"):
                self._reject(start, f"it is longer than {lines.MAX_LINE_BYTES // 2**20} MiB")

    def log_received(self, data: bytes) -> None:
        *complete, rest = (self._partial_log + data).split(b"\n")
        self._partial_log = rest[:_LOG_LINE_BYTES]
        for line in complete[-2 * _LOG_LINES :]:
            self._note(line)

    def ended(self, exit_status: int | None) -> None:
        """The process ended with this status or, with None, the connection closed."""
        if exit_status is None:
            kind, message = failure_pb2.FAILURE_KIND_DISCONNECT, "The engine closed its connection"
        else:
            kind, message = failure_pb2.FAILURE_KIND_CRASH, f"The engine {_describe_exit(exit_status)}"
        if not self.manifest.game:
            kind, message = failure_pb2.FAILURE_KIND_START, f"{message} before it wrote a manifest line"
        self._fail(kind, f"{message}.", exit_status)

    async def _wait_for_news(self, deadline: float | None) -> bool:
        self._news.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(None if deadline is None else deadline - time.monotonic()):
                await self._news.wait()
        return self._news.is_set()

    def _read_line(self, line: bytes) -> None:
        try:
            if not line.startswith(b"{"):
                self._note(line)
            elif self.manifest.game and (results := lines.read_results(line)) is not None:
                self._accept(results)
            elif not self.manifest.game and (manifest := read_manifest(line)) is not None:
                self.manifest = manifest
                self._news.set()
            else:
                self._note(line)
        except (ValueError, RecursionError) as problem:
            self._reject(line, str(problem))

    def _accept(self, results: list[Result]) -> None:
        for result in results:
            if result.id not in self.owed and not (
                result.id.is_integer() and 1 <= result.id <= self._highest_id
            ):
                raise ValueError(f"no battle with id {lines.plain_number(result.id)} was sent")
        # Only a battle's first answer counts.
        fresh = [result for result in results if self.owed.pop(result.id, None)]
        if len(fresh) < len(results):
            self._note(b"(the host ignored a second result for a battle)")
        if fresh:
            now = time.monotonic()
            self._busy_seconds += now - self._silent_since
            self._silent_since = now
            self._results += fresh
            self._news.set()

    def _note(self, line: bytes) -> None:
        if line.strip():
            self._log.append(line[:_LOG_LINE_BYTES])

    def _reject(self, line: bytes, problem: str) -> None:
        self._partial_output.clear()
        details = f"{lines.quote(problem.encode())}. The line: {lines.quote_fault(line, problem)}"
        if self.manifest.game:
            self._fail(failure_pb2.FAILURE_KIND_MALFORMED, f"The engine wrote a bad result line: {details}")
        else:
            message = f"The engine wrote a bad manifest: {details}"
            self._fail(failure_pb2.FAILURE_KIND_START, message, error_type=BadManifestError)

    def _fail(
        self,
        kind: FailureKind.ValueType,
        message: str,
        exit_status: int | None = None,
        error_type: type[EngineError] = EngineError,
    ) -> None:
        if self._error:
            return
        # A line without its end may be cut short, so it is shown and never scored.
        self._note(bytes(self._partial_output[:_LOG_LINE_BYTES]))
        self._note(self._partial_log)
        log = [lines.quote(line) for line in self._log]
        self._error = error_type(
            EngineFailure(kind=kind, message=message, exit_status=exit_status, log_lines=log)
        )
        self._news.set()


def _describe_exit(status: int) -> str:
    if status < 0:
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"
    # Windows reports a crash as a status that is known by its hexadecimal form.
    return f"exited with status {status}" if status < 256 else f"exited with status 0x{status:08X}"
