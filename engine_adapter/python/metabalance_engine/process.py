"""Runs an engine as a child process."""

import asyncio
import shlex
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import cast

from metabalance.v1.failure_pb2 import FAILURE_KIND_START, EngineFailure
from metabalance_engine.engine import Engine, start_timeout
from metabalance_engine.errors import EngineError

if sys.platform == "win32":
    from metabalance_engine.process_tree_windows import CREATION_FLAGS, ProcessTree
else:
    from metabalance_engine.process_tree_posix import ProcessTree

_STDIN, _STDOUT = 0, 1
_EXIT_SECONDS = 1.0


@asynccontextmanager
async def run_engine(
    command: str, battle_timeout: float, start_seconds: float | None = None
) -> AsyncIterator[Engine]:
    """Starts the command and reads its manifest. On leaving, ends it and every process that it started."""
    pipes = _Pipes(battle_timeout)
    spawning = asyncio.create_task(_spawn(command, pipes))
    try:
        # A cancelled spawn would end the engine but not what it had started.
        await asyncio.shield(spawning)
        await pipes.engine.wait_for_manifest(start_seconds or start_timeout(battle_timeout))
        yield pipes.engine
    finally:
        with suppress(EngineError):
            await spawning
        await pipes.stop()


async def _spawn(command: str, pipes: "_Pipes") -> None:
    loop = asyncio.get_running_loop()
    try:
        if sys.platform == "win32":
            # Windows programs split their own command lines, and only the shell runs .bat and .cmd files.
            await loop.subprocess_shell(lambda: pipes, command, creationflags=CREATION_FLAGS)
        elif arguments := shlex.split(command):
            await loop.subprocess_exec(lambda: pipes, *arguments, start_new_session=True)
        else:
            raise ValueError("it is empty")
    except (OSError, ValueError) as problem:
        message = f"The engine command {command!r} cannot be run: {problem}"
        raise EngineError(EngineFailure(kind=FAILURE_KIND_START, message=message)) from None


class _Pipes(asyncio.SubprocessProtocol):
    def __init__(self, battle_timeout: float) -> None:
        self.engine = Engine(self._write, battle_timeout)
        self._tree: ProcessTree | None = None
        self._exited = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast(asyncio.SubprocessTransport, transport)
        self._stdin = cast(asyncio.WriteTransport, self._process.get_pipe_transport(_STDIN))
        self._tree = ProcessTree(self._process.get_pid())

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == _STDOUT:
            self.engine.output_received(data)
        else:
            self.engine.log_received(data)

    def process_exited(self) -> None:
        self._exited.set()
        # Its last words are complete once the pipes close, but a process that it started may hold them open.
        asyncio.get_running_loop().call_later(_EXIT_SECONDS / 4, self.connection_lost, None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.engine.ended(self._process.get_returncode())

    async def stop(self) -> None:
        if self._tree is None:
            return
        try:
            if self.engine.manifest.game and not self.engine.owed:
                self._tree.remember_descendants()
                self._stdin.close()
                await self._wait_for_exit()
        finally:
            self._tree.kill()
            try:
                await self._wait_for_exit()
            finally:
                self._process.close()

    async def _wait_for_exit(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_EXIT_SECONDS):
                await self._exited.wait()

    def _write(self, line: bytes) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(line)
