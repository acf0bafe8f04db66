"""Keeps engines attached to a gateway, across lost connections and restarts of the server."""

import asyncio
import itertools
from collections.abc import Callable
from contextlib import closing, suppress

import grpc
import structlog

from metabalance.manifest import build_key
from metabalance.v1.failure_pb2 import FAILURE_KIND_START, EngineFailure
from metabalance.v1.game_pb2 import Manifest
from metabalance.v1.gateway_pb2 import EngineCommand, EngineEvent, ReportFailedStartRequest
from metabalance.v1.gateway_pb2_grpc import GatewayServiceStub
from metabalance_engine.engine import Engine
from metabalance_engine.errors import BadManifestError, EngineError
from metabalance_engine.link import LinkLostError, Trunk
from metabalance_engine.relay import Relay

_ANSWER_SECONDS = 15.0
_FIRST_RETRY_SECONDS = 0.05
_LONGEST_RETRY_SECONDS = 2.0

log = structlog.get_logger()


class Uplink:
    def __init__(
        self, server: str, channel: grpc.Channel, owner: str, on_accepted: Callable[[Manifest], None]
    ) -> None:
        self.problem = ""
        """Why the gateway cannot be reached. Empty: it can, or has not been tried."""
        self.was_accepted = False
        self._server = server
        self._owner = owner
        self._stub = GatewayServiceStub(channel)
        self._on_accepted = on_accepted
        self._trunk: Trunk | None = None

    async def serve(self, engine: Engine, name: str, command: EngineCommand, restarted: bool) -> None:
        """Ends only by raising EngineError: the engine failed, or the gateway refused its manifest."""
        hello = EngineEvent.Hello(
            manifest=engine.manifest,
            name=name,
            command=command,
            battle_timeout_seconds=engine.battle_timeout,
            restarted=restarted,
            owner=self._owner,
        )
        counter = itertools.count()
        pause = _FIRST_RETRY_SECONDS
        while True:
            if self._trunk is None or self._trunk.is_closed:
                self._trunk = Trunk(self._stub)
            trunk = self._trunk
            with closing(trunk.link(hello)) as link:
                try:
                    async with asyncio.timeout(_ANSWER_SECONDS):
                        await link.receive()
                    self.problem, self.was_accepted = "", True
                    self._on_accepted(engine.manifest)
                    hello.restarted, pause = False, _FIRST_RETRY_SECONDS
                    await _relay(Relay(engine, link, counter))
                except TimeoutError:
                    reason = f"it gave no answer in {_ANSWER_SECONDS:g} s"
                    self._cannot_reach(reason)
                    # Otherwise hellos would pile up for as long as the server is away.
                    if not trunk.was_answered:
                        trunk.close(reason)
                except LinkLostError as lost:
                    if lost.refused:
                        refusal = EngineFailure(kind=FAILURE_KIND_START, message=str(lost))
                        raise BadManifestError(refusal) from None
                    self._cannot_reach(str(lost))
            # The gateway has already given a lost link's battles to others.
            await engine.discard_battles()
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_RETRY_SECONDS)

    def close(self) -> None:
        if self._trunk:
            self._trunk.close("the host is stopping")

    async def report_failed_start(self, manifest: Manifest, failure: EngineFailure) -> None:
        request = ReportFailedStartRequest(build_key=build_key(manifest, self._owner), failure=failure)
        with suppress(grpc.RpcError):
            await asyncio.to_thread(self._stub.ReportFailedStart, request, timeout=2)

    def _cannot_reach(self, reason: str) -> None:
        if not self.problem:
            log.warning("no connection to the server; trying again", server=self._server, reason=reason)
        self.problem = f"The engine could not attach to the server at {self._server}: {reason}"


async def _relay(relay: Relay) -> None:
    try:
        await relay.run()
    except EngineError as error:
        await relay.say_goodbye(error.failure)
        raise
    except asyncio.CancelledError:
        await relay.say_goodbye(None)
        raise
