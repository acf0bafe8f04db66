"""A job gives the undisturbed result however its engines are treated."""

import random
import select
import socket
import socketserver
import sys
import threading
import time
from contextlib import suppress

import psutil
import pytest

from metabalance import Client
from metabalance.v1.estimate_pb2 import EstimateEquilibriumRequest
from metabalance.v1.job_pb2 import JOB_STATE_RUNNING
from metabalance.v1.source_pb2 import Source
from tests.gateway.rig import engine_command
from tests.processes import wait_until

FAULTS = 200


class Cable(socketserver.ThreadingTCPServer):
    """Carries a host's connection to its server, and can be cut."""

    daemon_threads = True

    def __init__(self, server_address):
        super().__init__(("127.0.0.1", 0), None)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self._server_port = int(server_address.rpartition(":")[2])
        self._connections = set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, near, _):
        self._connections.add(near)
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._server_port)) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (source := select.select([near, far], [], [])[0][0]).recv(2**16):
                (far if source is near else near).sendall(data)

    def cut(self):
        while self._connections:
            with suppress(OSError):
                self._connections.pop().shutdown(socket.SHUT_RDWR)


def estimate(client, build):
    source = Source(build=build, wait_seconds=60)
    return client.estimate(EstimateEquilibriumRequest(source=source, battles=30_000, seed=5))


def figures(result):
    for name in ("crashes", "failures", "build"):
        result.ClearField(name)
    return result


def enough_faults_landed(server):
    """Some hit an engine that is still starting, and a cut can hide a freeze from the server."""
    samples = [sample for sample in server.samples() if sample.name == "metabalance_engine_crashes_total"]
    counts = {sample.labels["kind"]: sample.value for sample in samples}
    landed = [counts[kind] for kind in ("crash", "freeze", "disconnect")]
    return sum(landed) >= FAULTS and min(landed) >= 10


def has_engine_at_work(client):
    return any(engine.busy and engine.battles for build in client.list_builds() for engine in build.engines)


def strike(host, rng, fault):
    with suppress(psutil.NoSuchProcess):
        engines = [child for child in host.children() if "-S" in child.cmdline()]
        if awake := [engine for engine in engines if engine.status() != psutil.STATUS_STOPPED]:
            getattr(rng.choice(awake), fault)()
            return True
    return False


@pytest.mark.skipif(sys.platform == "win32", reason="the engine's command line is quoted for POSIX")
def test_engines_killed_frozen_and_disconnected_200_times_give_the_undisturbed_result(processes, tmp_path):
    server, rng, hurry = processes.serve(), random.Random(1), tmp_path / "hurry"
    with Client(server.address) as client, Cable(server.address) as cable:
        calm = engine_command(manifest={"build": "calm"})
        processes.start("host", "--server", server.address, "--engine", calm)
        undisturbed = client.wait(estimate(client, "duel@calm").id).estimate

        # The engines are slow until the last fault, so that all faults fall inside the job.
        slow = engine_command(seconds=0.01, hurry_file=str(hurry))
        host = processes.start(
            "host", "--server", cable.address, "--engine", slow, "--copies", 4, "--battle-timeout", 0.5
        )
        job = estimate(client, "duel@1")
        faults = 0
        while faults < FAULTS or not enough_faults_landed(server):
            faults += 1
            fault = rng.choice(["kill", "kill", "kill", "suspend", "suspend", "cut"])
            time.sleep(rng.uniform(0, 0.08))
            wait_until(lambda: has_engine_at_work(client))
            if fault == "cut":
                cable.cut()
            else:
                wait_until(lambda fault=fault: strike(host, rng, fault))
        assert client.get_job(job.id).state == JOB_STATE_RUNNING
        hurry.touch()
        disturbed = client.wait(job.id).estimate
        cable.shutdown()

    assert disturbed.crashes >= FAULTS
    assert (disturbed.failures.dropped_battles, disturbed.failures.inconclusive) == (0, "")
    assert figures(disturbed) == figures(undisturbed)
    assert server.metric("metabalance_engine_battles_total") == 2 * 30_000
