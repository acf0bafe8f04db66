"""Connects a game written in Python. It needs only the standard library, so it can be copied into a game.

def play(battle: Battle) -> Result:
    return Result.win(side=fight(battle.teams, battle.parameters, random.Random(battle.seed)))

serve(Manifest("duel", "1.4.2", items=["knight", "archer"], team_size=1), play)
"""

import io
import json
import os
import socket
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any, BinaryIO, Self

__all__ = ["Battle", "Manifest", "Parameter", "Result", "serve"]

_STDIN, _STDOUT, _STDERR = 0, 1, 2
_SEND_INTERVAL_SECONDS = 0.002  # Results that come faster than this share a line.


@dataclass(frozen=True)
class Parameter:
    """A number that designers may change."""

    name: str
    value: float
    min: float
    max: float
    step: float | None = None
    """None: continuous."""
    items: Sequence[str] = ()
    """The items that it affects. Empty: it may affect any."""


@dataclass(frozen=True)
class Manifest:
    """What a game says about itself."""

    game: str
    build: str
    items: Sequence[str]
    team_size: int
    parameters: Sequence[Parameter] = ()


@dataclass(frozen=True)
class Battle:
    seed: int
    """The source of all the battle's randomness."""
    teams: Sequence[Sequence[str]]
    """Each side's items."""
    parameters: Mapping[str, float]
    """Every parameter's value for this battle alone: its override, or else the manifest's value."""


@dataclass(frozen=True)
class Result:
    payoffs: tuple[float, float]
    """One for each side, from -1 (a loss) to 1 (a win)."""
    turns: int | None = None
    margin: float | None = None
    """How clearly the first side won, in the game's own unit."""

    @classmethod
    def win(cls, side: int, turns: int | None = None, margin: float | None = None) -> Self:
        """A win for side 0 or side 1."""
        if side not in (0, 1):
            raise ValueError(f"side must be 0 or 1, not {side!r}")
        return cls((1, -1) if side == 0 else (-1, 1), turns, margin)

    @classmethod
    def draw(cls, turns: int | None = None, margin: float | None = None) -> Self:
        return cls((0, 0), turns, margin)


def serve(manifest: Manifest, play: Callable[[Battle], Result], attach_port: int | None = None) -> None:
    """Plays battles on the calling thread until the host hangs up.

    It speaks over the standard streams, and from then on what the game prints goes to standard error.
    Given `attach_port`, it dials the host on that loopback port instead.
    An exception from `play` ends the connection and reaches the caller.
    """
    defaults = {parameter.name: parameter.value for parameter in manifest.parameters}
    with closing(_connect(attach_port)) as host:
        host.introduce(manifest)
        for requests in host.batches():
            for request in requests:
                teams = [team["items"] for team in request["teams"]]
                battle = Battle(request["seed"], teams, defaults | request.get("parameters", {}))
                host.report(request["id"], play(battle))
                if not host.connected:
                    return
            host.send_results()


class _Host:
    """The other end of the line protocol."""

    def __init__(self, reader: BinaryIO, writer: BinaryIO) -> None:
        self.connected = True
        self._reader = reader
        self._writer = writer
        self._results: list[dict[str, Any]] = []
        self._last_sent = time.perf_counter()

    def introduce(self, manifest: Manifest) -> None:
        fields = {
            "game": manifest.game,
            "build": manifest.build,
            "items": list(manifest.items),
            "teamSize": int(manifest.team_size),
            "parameters": [_stated_fields(parameter) for parameter in manifest.parameters],
        }
        # The game may have left a line of log text unfinished.
        self._send({"manifest": fields}, prefix="\n")

    def batches(self) -> Iterator[list[dict[str, Any]]]:
        with suppress(ConnectionError):
            for line in self._reader:
                if line.endswith(b"\n") and line.strip():  # A host that dies can leave half a line.
                    yield json.loads(line).get("play", {}).get("battles", [])

    def report(self, battle_id: int, result: Result) -> None:
        self._results.append({"id": battle_id, **_stated_fields(result)})
        if time.perf_counter() - self._last_sent >= _SEND_INTERVAL_SECONDS:
            self.send_results()

    def send_results(self) -> None:
        results, self._results = self._results, []
        if results:
            self._send({"results": {"battles": results}})

    def _send(self, message: dict[str, Any], prefix: str = "") -> None:
        line = json.dumps(message, default=lambda array: array.tolist())  # Games often compute with numpy.
        try:
            self._writer.write(f"{prefix}{line}\n".encode())
            self._writer.flush()
        except OSError:
            self.connected = False
        self._last_sent = time.perf_counter()

    def close(self) -> None:
        self.send_results()
        self._reader.close()
        with suppress(OSError):
            self._writer.close()


def _stated_fields(record: Parameter | Result) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if value is not None}


def _connect(attach_port: int | None) -> _Host:
    if attach_port is None:
        # A private copy of standard output keeps the game's own prints out of the protocol's lines.
        host = _Host(os.fdopen(os.dup(_STDIN), "rb"), os.fdopen(os.dup(_STDOUT), "wb"))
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
        return _Host(connection.makefile("rb"), connection.makefile("wb"))
