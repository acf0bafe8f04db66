"""Battles a second through host and gateway, beside one unary call per battle.

python -m benchmarks.gateway.throughput
"""

import json
import time
from collections.abc import Callable

import numpy as np

from benchmarks.gateway.bare import bare_server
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
    with bare_server(rig.engine, _play_bare) as call:
        return _call_rate(rig, 5_000, lambda one: BattleOutcome.FromString(call(one.SerializeToString())))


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


def _play_bare(request: bytes, ask: Callable[[str], dict]) -> bytes:
    matchup = Matchup.FromString(request)
    teams = [{"items": list(team.items)} for team in matchup.teams]
    battle = {"id": 1, "seed": matchup.replay_seed, "teams": teams, "parameters": dict(matchup.parameters)}
    answer = ask(json.dumps({"play": {"battles": [battle]}}))
    return BattleOutcome(payoffs=answer["results"]["battles"][0]["payoffs"]).SerializeToString()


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
