"""One engine's stream to the gateway."""

import asyncio
import threading
from contextlib import suppress
from queue import SimpleQueue

import grpc

from metabalance.v1.gateway_pb2 import AttachEngineRequest, AttachEngineResponse
from metabalance.v1.gateway_pb2_grpc import GatewayServiceStub

_GOODBYE_SECONDS = 2.0


class LinkLostError(Exception):
    def __init__(self, code: grpc.StatusCode, details: str) -> None:
        super().__init__(details)
        self.code = code


class Link:
    """A blocking gRPC stream as asyncio sees it.

    grpc.aio would do this directly, but it shares one poller among a process's event loops, and the CLI
    runs a server on another loop beside the host.
    """

    def __init__(self, stub: GatewayServiceStub, hello: AttachEngineRequest.Hello) -> None:
        self._outbox: SimpleQueue[AttachEngineRequest | None] = SimpleQueue()
        self._inbox: asyncio.Queue[AttachEngineResponse | LinkLostError] = asyncio.Queue()
        self._ended = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self.send(AttachEngineRequest(hello=hello))
        self._call = stub.AttachEngine(iter(self._outbox.get, None), wait_for_ready=True)
        threading.Thread(target=self._read, name="gateway-link", daemon=True).start()

    def send(self, request: AttachEngineRequest) -> None:
        self._outbox.put(request)

    async def receive(self) -> AttachEngineResponse:
        response = await self._inbox.get()
        if isinstance(response, LinkLostError):
            raise response
        return response

    async def say_goodbye(self, goodbye: AttachEngineRequest.Goodbye) -> None:
        self.send(AttachEngineRequest(goodbye=goodbye))
        with suppress(TimeoutError):
            async with asyncio.timeout(_GOODBYE_SECONDS):
                await self._ended.wait()

    def close(self) -> None:
        self._outbox.put(None)
        self._call.cancel()

    def _read(self) -> None:
        # The loop may have closed by the time that a cancelled call returns.
        with suppress(RuntimeError):
            with suppress(grpc.RpcError):
                for response in self._call:
                    self._loop.call_soon_threadsafe(self._inbox.put_nowait, response)
            lost = LinkLostError(self._call.code(), self._call.details() or "the server ended the stream")
            self._loop.call_soon_threadsafe(self._inbox.put_nowait, lost)
            self._loop.call_soon_threadsafe(self._ended.set)
