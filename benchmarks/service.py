"""What the API and the CLI add to the work itself: `python -m benchmarks.service`."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

from metabalance import Client
from metabalance.v1.estimate_pb2 import EstimateEquilibriumRequest
from metabalance.v1.simulate_pb2 import SimulateBattleRequest
from metabalance.v1.train_pb2 import EvaluateAgentRequest, TrainAgentRequest
from metabalance_games.registry import open_game
from metabalance_solvers.agents.evaluation import evaluate
from metabalance_solvers.agents.settings import TrainSettings
from metabalance_solvers.agents.training import train
from metabalance_solvers.game import Battles
from tests.api.requests import CREATURES, PARTY, chart_request, matchup
from tests.processes import Processes

BARE_ESTIMATE = """
from metabalance_games.registry import open_game
from metabalance_solvers.equilibrium.estimate import estimate
from metabalance_solvers.settings import EstimateSettings
estimate(open_game("creatures", {}), EstimateSettings(), lambda phase: None)
"""


def compare(
    title: str,
    ours: Callable[[], object],
    peer: Callable[[], object],
    repeats: int = 7,
) -> None:
    """The two take turns, so that other load on the machine falls on both."""
    pairs = [(timed(ours), timed(peer)) for _ in range(repeats + 1)][1:]
    report(title, *map(median, zip(*pairs, strict=True)))


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def report(title: str, ours: float, peer: float) -> None:
    print(f"{title}: {ours * 1e3:,.1f} ms against {peer * 1e3:,.1f} ms, ratio {ours / peer:.2f}")


def command_against_script(processes: Processes) -> None:
    compare(
        "`metabalance estimate`, against a script that calls the solver",
        lambda: processes.start("estimate", "--game", "creatures", "--seed", 0).wait(),
        lambda: subprocess.run([sys.executable, "-c", BARE_ESTIMATE], check=True),
    )


def simulate_against_game(client: Client, battles: int, summary_only: bool) -> None:
    request = SimulateBattleRequest(
        source=CREATURES, matchups=[matchup(battles=battles)], summary_only=summary_only
    )
    game = open_game("creatures", {})
    batch = Battles(np.tile([[0, 1], [2, 3]], (battles, 1, 1)), np.arange(1, battles + 1))
    compare(
        f"SimulateBattle of {battles:,} ({summary_only=}), against the game in process",
        lambda: client.simulate(request),
        lambda: game.submit(batch).result(),
    )


def agents_against_learner(client: Client) -> None:
    game, agents = open_game("party", {}), {}

    def train_by_job() -> None:
        request = TrainAgentRequest(source=PARTY, stages=["c"], battles=2_000, seed=0)
        agents["stored"] = client.wait(client.train(request).id).agent_id

    def train_in_process() -> None:
        agents["in process"] = train(game, TrainSettings(("c",), battles=2_000)).agent

    compare("TrainAgent of 2,000, against the learner in process", train_by_job, train_in_process, 3)
    request = EvaluateAgentRequest(agent_id=agents["stored"], battles=5_000, seed=0)
    compare(
        "EvaluateAgent of 5,000, against the agent in process",
        lambda: client.wait(client.evaluate(request).id),
        lambda: evaluate(game, agents["in process"], ["c"], 5_000),
        3,
    )


def busy_against_idle(client: Client) -> None:
    job_id = client.wait(client.estimate(chart_request()).id).id

    def slowest_percent() -> float:
        return float(np.percentile([timed(lambda: client.get_job(job_id)) for _ in range(3_000)], 99))

    idle = slowest_percent()
    for _ in range(2):
        client.estimate(EstimateEquilibriumRequest(source=CREATURES, battles=100_000_000))
    report("GetJob's 99th percentile beside two jobs, against idle", slowest_percent(), idle)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Processes(Path(folder)) as processes:
        command_against_script(processes)
        with Client(processes.serve().address) as client:
            simulate_against_game(client, 1_000, summary_only=False)
            simulate_against_game(client, 200_000, summary_only=False)
            simulate_against_game(client, 1_000_000, summary_only=True)
            agents_against_learner(client)
            busy_against_idle(client)


if __name__ == "__main__":
    main()
