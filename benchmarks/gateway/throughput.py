"""Battles a second through host and gateway, beside one unary call per battle.

python -m benchmarks.gateway.throughput
"""

import json
import multiprocessing
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.queues import Queue
from pathlib import Path

import grpc
import numpy as np

from benchmarks.gateway.rig import Rig, Stopwatch, describe_cpu, jittered_battles, running
from metabalance.v1.game_pb2 import Team
from metabalance.v1.simulate_pb2 import BattleOutcome, Matchup, SimulateBattleRequest
from metabalance.v1.source_pb2 import Source
from metabalance_server.gateway.games import game_of

_BATCHES, _BATCH = 20, 10_000


def streamed(rig: Rig) -> float:
    with rig.simulator() as simulator:
        random = np.random.default_rng(0)
        batches = [jittered_battles(simulator.game, _BATCH, random) for _ in range(_BATCHES)]
        stopwatch = Stopwatch(rig)
        under_way = []
        for batch in batches:
            under_way.append(simulator.submit(batch))
            if len(under_way) == 2:
                assert np.isfinite(under_way.pop(0).result().payoffs).all()
        under_way.pop().result()
        wall, cpu = stopwatch.stop()
    battles = _BATCHES * _BATCH
    print(
        f"streamed: {battles / wall:,.0f} battles a second; {battles:,} in {wall:.1f} s, {describe_cpu(cpu)}"
    )
    return battles / wall


def unary_through_the_api(rig: Rig) -> float:
    source = Source(build="trivial")
    return _call_rate(
        rig, 500, lambda one: rig.client.simulate(SimulateBattleRequest(source=source, matchups=[one]))
    )


def unary_at_its_best(rig: Rig) -> float:
    """A bare server that holds the engine's pipes itself: no gateway, no host and no checks."""
    context = multiprocessing.get_context("spawn")
    ports = context.Queue()
    server = context.Process(target=_serve_bare, args=(rig.engine, ports), daemon=True)
    server.start()
    try:
        with grpc.insecure_channel(f"127.0.0.1:{ports.get(timeout=60)}") as channel:
            play = channel.unary_unary("/Bare/Play", Matchup.SerializeToString, BattleOutcome.FromString)
            return _call_rate(rig, 5_000, play)
    finally:
        server.terminate()


def _call_rate(rig: Rig, count: int, call: Callable[[Matchup], object]) -> float:
    game = game_of(rig.manifest)
    battles = jittered_battles(game, count, np.random.default_rng(1))
    names = [parameter.name for parameter in game.parameters]
    matchups = [
        Matchup(
            teams=[Team(items=[game.items[item] for item in team]) for team in teams],
            replay_seed=int(seed),
            parameters=dict(zip(names, values, strict=True)),
        )
        for teams, seed, values in zip(battles.teams, battles.seeds, battles.values, strict=True)
    ]
    call(matchups[0])
    start = time.perf_counter()
    for matchup in matchups:
        call(matchup)
    return count / (time.perf_counter() - start)


def _serve_bare(engine_path: Path, ports: "Queue[int]") -> None:
    engine = subprocess.Popen(
        [engine_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    )
    next(line for line in engine.stdout if line.startswith("{"))

    def play(matchup: Matchup, _: object) -> BattleOutcome:
        teams = [{"items": list(team.items)} for team in matchup.teams]
        battle = {
            "id": 1,
            "seed": matchup.replay_seed,
            "teams": teams,
            "parameters": dict(matchup.parameters),
        }
        engine.stdin.write(json.dumps({"play": {"battles": [battle]}}) + "\n")
        answer = json.loads(next(line for line in engine.stdout if line.startswith("{")))
        return BattleOutcome(payoffs=answer["results"]["battles"][0]["payoffs"])

    handler = grpc.unary_unary_rpc_method_handler(play, Matchup.FromString, BattleOutcome.SerializeToString)
    server = grpc.server(
        ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("Bare", {"Play": handler})]
    )
    ports.put(server.add_insecure_port("127.0.0.1:0"))
    server.start()
    server.wait_for_termination()


def main() -> None:
    with running(copies=1) as rig:
        rate = streamed(rig)
        for name, baseline in (
            ("a bare server", unary_at_its_best),
            ("SimulateBattle", unary_through_the_api),
        ):
            calls = baseline(rig)
            print(f"a call per battle to {name}: {calls:,.0f} a second, {rate / calls:.1f} times fewer")


if __name__ == "__main__":
    main()
