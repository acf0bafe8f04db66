"""What the server asks of a worker. Everything here has passed the API's checks."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from metabalance.v1 import agent_pb2
from metabalance.v1.check_pb2 import CheckResult
from metabalance.v1.estimate_pb2 import EstimateResult
from metabalance.v1.failure_pb2 import FailureReport
from metabalance.v1.game_pb2 import Manifest
from metabalance.v1.optimize_pb2 import OptimizeResult
from metabalance.v1.simulate_pb2 import SimulateBattleResponse
from metabalance.v1.source_pb2 import BuildIdentity
from metabalance.v1.train_pb2 import EvaluateResult, TrainResult
from metabalance_games.registry import open_game
from metabalance_solvers.agents.settings import DEFAULT_MAX_DECISIONS, TrainSettings
from metabalance_solvers.game import Floats, Simulator, Team
from metabalance_solvers.settings import EstimateSettings, OptimizeSettings

if TYPE_CHECKING:
    from metabalance_solvers.agents.agent import Agent

GameOptions = tuple[tuple[str, int], ...]


@lru_cache(maxsize=32)
def open_builtin(name: str, options: GameOptions) -> Simulator:
    return open_game(name, dict(options))


@dataclass(frozen=True)
class BuiltinGame:
    identity: BuildIdentity
    options: GameOptions


@dataclass(frozen=True)
class EngineBuild:
    identity: BuildIdentity
    manifest: Manifest
    gateway_address: str
    key: str
    """Which of the build's engines to ask the gateway for."""


GameSource = BuiltinGame | EngineBuild


@dataclass(frozen=True)
class Pilot:
    name: str
    """One of the game's own, or the agent's id. Empty: the game's default."""
    agent: "Agent | None" = None
    max_decisions: int = DEFAULT_MAX_DECISIONS


@dataclass(frozen=True)
class Matchup:
    teams: tuple[Team, ...]
    """Two, or none on a stage."""
    stage: int | None
    battles: int
    replay_seed: int | None
    overrides: dict[int, float]
    """By the parameter's index."""


@dataclass(frozen=True)
class SimulateTask:
    source: GameSource
    matchups: tuple[Matchup, ...]
    seed: int
    summary_only: bool
    pilot: Pilot


@dataclass(frozen=True)
class EstimateTask:
    source: GameSource
    settings: EstimateSettings
    pilot: Pilot


@dataclass(frozen=True)
class ChartTask:
    names: tuple[str, ...]
    win_rates: Floats
    temperature: float


@dataclass(frozen=True)
class OptimizeTask:
    source: GameSource
    settings: OptimizeSettings
    pilot: Pilot


@dataclass(frozen=True)
class CheckSettings:
    battles: int
    seed: int


@dataclass(frozen=True)
class CheckTask:
    source: GameSource
    settings: CheckSettings
    others: tuple[GameSource, ...]


@dataclass(frozen=True)
class TrainTask:
    source: GameSource
    settings: TrainSettings
    parent: "Agent | None"
    lineage: agent_pb2.Agent
    """What is known of the new agent before it learns."""
    curve_folder: Path


@dataclass(frozen=True)
class EvaluateSettings:
    stages: tuple[str, ...]
    battles: int
    seed: int


@dataclass(frozen=True)
class EvaluateTask:
    source: GameSource
    settings: EvaluateSettings
    pilot: Pilot


@dataclass(frozen=True)
class ExportTask:
    """Answered with the model's bytes."""

    agent: "Agent"


JobTask = EstimateTask | ChartTask | OptimizeTask | CheckTask | TrainTask | EvaluateTask
Task = SimulateTask | ExportTask | JobTask
Result = SimulateBattleResponse | EstimateResult | OptimizeResult | CheckResult | TrainResult | EvaluateResult


class TaskError(Exception):
    """A task that ended without a result. Its attributes survive pickling."""

    def __init__(
        self, message: str, failures: FailureReport | None = None, inconclusive: bool = False
    ) -> None:
        super().__init__(message)
        self.failures = failures
        self.inconclusive = inconclusive
