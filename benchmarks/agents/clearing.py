"""Both learners on a stage of party, by default settings: `python -m benchmarks.agents.clearing [STAGE]`."""

import sys
import time

from metabalance_games.registry import open_game
from metabalance_solvers.agents.settings import ALGORITHMS, TrainSettings
from metabalance_solvers.agents.training import Update, train

GOAL = 0.9
SEEDS = range(3)


def clears(stage: str, algorithm: str, seed: int) -> bool:
    updates: list[Update] = []
    started = time.process_time()
    training = train(
        open_game("party", {}), TrainSettings((stage,), algorithm, seed=seed), None, updates.append
    )
    rate = training.win_rate
    reached = next((f"{one.battles:,}" for one in updates if one.figures["win_rate"] >= GOAL), "none")
    print(
        f"{algorithm}, seed {seed}: {rate.value:.1%} ({rate.low:.1%} to {rate.high:.1%}) "
        f"in {training.battles:,} battles and {time.process_time() - started:.0f} CPU-seconds; "
        f"first batch to win {GOAL:.0%} while exploring: after {reached}",
        flush=True,
    )
    return rate.low >= GOAL


if __name__ == "__main__":
    stage = sys.argv[1] if sys.argv[1:] else "c"
    cleared = [clears(stage, algorithm, seed) for algorithm in ALGORITHMS for seed in SEEDS]
    raise SystemExit(0 if all(cleared) else 1)
