"""The lines between a game and its host."""

import io
import json
import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from .protocol import Json

_STDIN, _STDOUT, _STDERR = 0, 1, 2
_SEND_INTERVAL_SECONDS = 0.002  # Answers that come faster than this share a line.


class Connection:
    def __init__(self, reader: BinaryIO, writer: BinaryIO) -> None:
        self.connected = True
        self._reader = reader
        self._writer = writer
        self._answers: dict[str, list[Json]] = {}
        self._last_sent = time.perf_counter()

    def introduce(self, manifest: Json) -> None:
        # The game may have left a line of log text unfinished.
        self._send({"manifest": manifest}, prefix="\n")

    def messages(self) -> Iterator[Json]:
        with suppress(ConnectionError):
            for line in self._reader:
                if line.endswith(b"\n") and line.strip():  # A host that dies can leave half a line.
                    yield json.loads(line)

    def answer(self, kind: str, battle: Json) -> None:
        self._answers.setdefault(kind, []).append(battle)
        if time.perf_counter() - self._last_sent >= _SEND_INTERVAL_SECONDS:
            self.flush()

    def flush(self) -> None:
        answers, self._answers = self._answers, {}
        for kind, battles in answers.items():
            self._send({kind: {"battles": battles}})

    def _send(self, message: Json, prefix: str = "") -> None:
        line = json.dumps(message, default=_plain)
        try:
            self._writer.write(f"{prefix}{line}\n".encode())
            self._writer.flush()
        except OSError:
            self.connected = False
        self._last_sent = time.perf_counter()

    def close(self) -> None:
        self.flush()
        self._reader.close()
        with suppress(OSError):
            self._writer.close()


def _plain(value: Any) -> Any:
    """For numpy's arrays and numbers, and for collections such as a range."""
    return value.tolist() if hasattr(value, "tolist") else list(value)


def connect(attach_port: int | None) -> Connection:
    if attach_port is None:
        # A private copy of standard output keeps the game's own prints out of the protocol's lines.
        host = Connection(os.fdopen(os.dup(_STDIN), "rb"), os.fdopen(os.dup(_STDOUT), "wb"))
        os.dup2(_STDERR, _STDOUT)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(line_buffering=True)  # Or a crash would lose the game's last words.
        return host
    try:
        connection = socket.create_connection(("127.0.0.1", attach_port))
    except OSError as error:
        raise ConnectionError(f"no metabalance host is listening on port {attach_port}") from error
    with connection:  # It stays open until both files are closed.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return Connection(connection.makefile("rb"), connection.makefile("wb"))
