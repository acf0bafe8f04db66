"""Decisions a second through host and gateway, 200 floats each, beside one unary call per decision.

python -m benchmarks.gateway.decisions
"""

import base64
import json
import time
from collections.abc import Callable

import numpy as np

from benchmarks.gateway.bare import bare_server
from benchmarks.gateway.rig import Rig, Stopwatch, describe_cpu, running
from metabalance_solvers.decisions import Status
from metabalance_solvers.game import Battles

# Copies of the engine, the battles that each holds at once, and the battles to play.
_SETUPS = ((2, 256, 15_000), (2, 64, 5_000), (32, 1, 1_500), (1, 1, 200))
_UNARY_BATTLES = 200


def streamed(rig: Rig, battles: int) -> float:
    with rig.simulator() as simulator, simulator.playthrough() as playthrough:
        stopwatch = Stopwatch(rig)
        numbers = np.arange(battles)
        playthrough.start(numbers, Battles.on_stages(np.zeros_like(numbers), numbers + 1))
        decisions = 0
        while simulator.battles_played < battles:
            steps = playthrough.receive()
            assert steps.values.shape[1] == 200
            assert Status.FAILED not in steps.statuses
            waiting = steps.battles[steps.statuses == Status.DECIDING]
            playthrough.act(waiting, np.zeros((len(waiting), 2), dtype=np.int64))
            decisions += len(waiting)
        wall, cpu = stopwatch.stop()
    print(
        f"  streamed: {decisions / wall:,.0f} decisions a second, {decisions / sum(cpu.values()):,.0f} "
        f"a CPU-second; {decisions:,} in {wall:.1f} s, {describe_cpu(cpu)}"
    )
    return decisions / wall


def unary(rig: Rig) -> float:
    with bare_server(rig.engine, _pass_on) as call:
        start, decisions = time.perf_counter(), 0
        for seed in range(1, _UNARY_BATTLES + 1):
            order = {"start": {"battles": [{"id": seed, "seed": seed, "stage": "noise"}]}}
            while len(np.frombuffer(call(json.dumps(order).encode()), "<f4")):
                order = {"act": {"battles": [{"id": seed, "picks": [0, 0]}]}}
                decisions += 1
        return decisions / (time.perf_counter() - start)


def _pass_on(request: bytes, ask: Callable[[str], dict]) -> bytes:
    return base64.b64decode(ask(request.decode())["steps"]["battles"][0].get("packed", ""))


def main() -> None:
    for copies, concurrent, battles in _SETUPS:
        print(f"{copies} engines, each holding {concurrent} at once:")
        with running(copies, concurrent, "stepping_engine") as rig:
            rate, calls = streamed(rig, battles), unary(rig)
        print(f"  a call per decision to a bare server: {calls:,.0f} a second; ratio {rate / calls:.1f}")


if __name__ == "__main__":
    main()
