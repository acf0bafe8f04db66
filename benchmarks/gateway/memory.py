"""The resident memory of the server and the host over a million battles.

python -m benchmarks.gateway.memory
"""

import numpy as np

from benchmarks.gateway.rig import Rig, jittered_battles, running
from metabalance.v1.estimate_pb2 import EstimateEquilibriumRequest
from metabalance.v1.job_pb2 import Job
from metabalance.v1.source_pb2 import Source

_BATTLES, _STEP = 1_000_000, 100_000


def show(rig: Rig, battles: int) -> None:
    groups = {"server": [rig.server], "workers": rig.server.children(), "host": [rig.host]}
    sizes = (
        f"{name} {sum(each.memory_info().rss for each in group) / 1e6:.0f} MB"
        for name, group in groups.items()
    )
    print(f"{battles:>11,} battles: {', '.join(sizes)}")


def with_overrides(rig: Rig) -> None:
    print("One stream, with 50 overrides in each battle")
    random = np.random.default_rng(0)
    with rig.simulator() as simulator:
        show(rig, 0)
        while simulator.battles_played < _BATTLES:
            simulator.submit(jittered_battles(simulator.game, _STEP, random)).result()
            show(rig, simulator.battles_played)


def in_one_estimate(rig: Rig) -> None:
    print("Then one estimate")
    shown = 0

    def on_update(job: Job) -> None:
        nonlocal shown
        if job.progress.battles // _STEP > shown // _STEP:
            shown = job.progress.battles
            show(rig, shown)

    request = EstimateEquilibriumRequest(source=Source(build="trivial"), battles=_BATTLES, seed=1)
    rig.client.wait(rig.client.estimate(request).id, on_update)


def main() -> None:
    with running(copies=2) as rig:
        with_overrides(rig)
        in_one_estimate(rig)


if __name__ == "__main__":
    main()
