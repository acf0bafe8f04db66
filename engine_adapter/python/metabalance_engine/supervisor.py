"""Keeps the copies of an engine running."""

import asyncio
import socket
import sys
import time

import structlog

from metabalance.manifest import describe_difference
from metabalance.v1.failure_pb2 import FAILURE_KIND_START, EngineFailure
from metabalance.v1.game_pb2 import Manifest
from metabalance.v1.gateway_pb2 import EngineCommand
from metabalance_engine.engine import Engine, start_timeout
from metabalance_engine.errors import BadManifestError, EngineError
from metabalance_engine.process import run_engine
from metabalance_engine.uplink import Uplink

_FIRST_BACK_OFF_SECONDS = 0.05
_LONGEST_BACK_OFF_SECONDS = 10.0
_FIRST_START_ATTEMPTS = 6
_FIRST_START_SECONDS = 10.0
_ROLL_CALL_SECONDS = 2.0

log = structlog.get_logger()


class Supervisor:
    def __init__(self, command: str, copies: int, battle_timeout: float, uplink: Uplink) -> None:
        self._command = EngineCommand(line=command, windows=sys.platform == "win32")
        self._battle_timeout = battle_timeout
        self._uplink = uplink
        self._hopeful_copies = set(range(1, copies + 1))
        self._manifest: Manifest | None = None
        self._unheard_copies = set(self._hopeful_copies)
        self._roll_called = asyncio.Event()
        self._slowest_start = 0.0

    async def keep_running(self, copy: int) -> None:
        """Raises EngineError only if no copy has ever worked: after that, a broken build may be mended.

        Copies are numbered from 1.
        """
        name = f"{socket.gethostname()}/{copy}"
        restarted = False
        setbacks = 0
        while True:
            engine = None
            started_at = time.monotonic()
            try:
                async with run_engine(
                    self._command.line, self._battle_timeout, self._start_seconds(setbacks)
                ) as engine:
                    self._slowest_start = max(self._slowest_start, time.monotonic() - started_at)
                    await self._answer_roll_call(copy, engine.manifest)
                    await self._uplink.serve(engine, name, self._command, restarted)
            except EngineError as error:
                lived = time.monotonic() - started_at
                setbacks = 0 if _did_its_work(engine, error, lived) else setbacks + 1
                if self._is_hopeless(copy, error, setbacks, lived):
                    raise
                await self._report(name, error)
            restarted = True
            if setbacks:
                back_off = _FIRST_BACK_OFF_SECONDS * 2 ** min(setbacks - 1, 10)
                await asyncio.sleep(min(back_off, _LONGEST_BACK_OFF_SECONDS))

    async def _answer_roll_call(self, copy: int, manifest: Manifest) -> None:
        """The first copies wait briefly for the rest, so that a difference shows before any job has begun."""
        if self._manifest is None:
            asyncio.get_running_loop().call_later(_ROLL_CALL_SECONDS, self._roll_called.set)
        elif manifest != self._manifest and not self._roll_called.is_set():
            difference = describe_difference(self._manifest, manifest)
            message = f"Copies of the engine wrote different manifests. In that of copy {copy}, {difference}."
            raise BadManifestError(EngineFailure(kind=FAILURE_KIND_START, message=message))
        self._manifest = manifest
        self._unheard_copies.discard(copy)
        if not self._unheard_copies:
            self._roll_called.set()
        await self._roll_called.wait()

    def _start_seconds(self, setbacks: int) -> float:
        """Once starts have been timed, one that hangs need not use up the whole allowance."""
        allowance = start_timeout(self._battle_timeout)
        if not self._slowest_start:
            return allowance
        return min(allowance, max(self._battle_timeout, (1 + 5 * self._slowest_start) * (1 + setbacks)))

    def _is_hopeless(self, copy: int, error: EngineError, setbacks: int, lived: float) -> bool:
        if isinstance(error, BadManifestError):
            return not self._uplink.was_accepted
        if setbacks >= _FIRST_START_ATTEMPTS or setbacks * lived >= _FIRST_START_SECONDS:
            self._hopeful_copies.discard(copy)
        return not self._hopeful_copies and not self._manifest

    async def _report(self, name: str, error: EngineError) -> None:
        if error.failure.kind != FAILURE_KIND_START:
            log.info("engine failed; restarting it", engine=name, failure=str(error))
        elif self._manifest:
            log.warning("engine did not start; trying again", engine=name, failure=str(error))
            await self._uplink.report_failed_start(self._manifest, error.failure)


def _did_its_work(engine: Engine | None, error: EngineError, lived: float) -> bool:
    """Whether a fresh start is likely to get as far. A crash in a battle says nothing against the next."""
    if engine is None or error.failure.kind == FAILURE_KIND_START:
        return False
    return engine.lines_sent > 0 or lived > _LONGEST_BACK_OFF_SECONDS
