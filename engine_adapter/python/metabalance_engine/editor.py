"""Lets a game that is already running, in its editor for one, attach over a loopback port."""

import asyncio
import re
import socket
from contextlib import closing, suppress

import structlog

from metabalance.v1.gateway_pb2 import EngineCommand
from metabalance_engine.engine import Engine, start_timeout
from metabalance_engine.errors import EngineError
from metabalance_engine.uplink import Uplink

# Any web page can make a browser send a request to a loopback port, with a manifest line in its body.
_HTTP_REQUEST = re.compile(rb"(GET|HEAD|POST|OPTIONS) /")

log = structlog.get_logger()


async def accept_editors(listener: socket.socket, battle_timeout: float, uplink: Uplink) -> None:
    loop = asyncio.get_running_loop()
    listener.setblocking(False)
    async with asyncio.TaskGroup() as editors:
        while True:
            with suppress(ConnectionError):
                connection, (_, port) = await loop.sock_accept(listener)
                # An order must not wait behind one that gets no answer.
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                name = f"{socket.gethostname()}/editor-{port}"
                editors.create_task(_serve(connection, name, battle_timeout, uplink))


async def _serve(connection: socket.socket, name: str, battle_timeout: float, uplink: Uplink) -> None:
    editor = _Connection(battle_timeout)
    transport, _ = await asyncio.get_running_loop().connect_accepted_socket(lambda: editor, connection)
    with closing(transport):
        try:
            await editor.engine.wait_for_manifest(start_timeout(battle_timeout))
            await uplink.serve(editor.engine, name, EngineCommand(), restarted=False)
        except EngineError as error:
            log.warning("editor detached", engine=name, failure=str(error))
            # Closing alone would wait for a frozen game to read what it was sent.
            transport.abort()


class _Connection(asyncio.Protocol):
    def __init__(self, battle_timeout: float) -> None:
        self.engine = Engine(self._write, battle_timeout)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        if not self.engine.manifest.game and _HTTP_REQUEST.match(data):
            self._transport.abort()
        else:
            self.engine.output_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.engine.ended(None)

    def _write(self, line: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(line)
