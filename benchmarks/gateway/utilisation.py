"""How busy 256 engines of 100 ms a battle are during a 200,000-battle estimate.

python -m benchmarks.gateway.utilisation
"""

from benchmarks.gateway.rig import Stopwatch, describe_cpu, running
from metabalance.v1.estimate_pb2 import EstimateEquilibriumRequest
from metabalance.v1.source_pb2 import Source

_ENGINES, _BATTLE_MILLISECONDS, _BATTLES = 256, 100, 200_000


def main() -> None:
    with running(_ENGINES, _BATTLE_MILLISECONDS) as rig:
        stopwatch = Stopwatch(rig)
        request = EstimateEquilibriumRequest(source=Source(build="trivial"), battles=_BATTLES, seed=1)
        result = rig.client.wait(rig.client.estimate(request).id).estimate
        wall, cpu = stopwatch.stop()
    # Only the battles' nominal time counts as busy, over the whole job as its client sees it.
    busy = result.battles * _BATTLE_MILLISECONDS / 1000 / (_ENGINES * wall)
    print(f"{_ENGINES} engines were busy {busy:.1%} of {wall:.1f} s; {describe_cpu(cpu)}")
    print(f"{result.battles:,} battles, {result.crashes} crashes")


if __name__ == "__main__":
    main()
