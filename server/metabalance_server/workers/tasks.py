"""What the server asks of a worker. Everything here has passed the API's checks."""

from dataclasses import dataclass

from metabalance.v1.estimate_pb2 import EstimateResult
from metabalance.v1.failure_pb2 import FailureReport
from metabalance.v1.game_pb2 import Manifest
from metabalance.v1.optimize_pb2 import OptimizeResult
from metabalance.v1.simulate_pb2 import SimulateBattleResponse
from metabalance.v1.source_pb2 import BuildIdentity
from metabalance_solvers.game import Floats, Team
from metabalance_solvers.settings import EstimateSettings, OptimizeSettings


@dataclass(frozen=True)
class BuiltinGame:
    identity: BuildIdentity
    options: dict[str, int]


@dataclass(frozen=True)
class EngineBuild:
    identity: BuildIdentity
    manifest: Manifest
    gateway_address: str


GameSource = BuiltinGame | EngineBuild


@dataclass(frozen=True)
class Matchup:
    teams: tuple[Team, Team]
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


@dataclass(frozen=True)
class EstimateTask:
    source: GameSource
    settings: EstimateSettings


@dataclass(frozen=True)
class ChartTask:
    names: tuple[str, ...]
    win_rates: Floats
    temperature: float


@dataclass(frozen=True)
class OptimizeTask:
    source: GameSource
    settings: OptimizeSettings


JobTask = EstimateTask | ChartTask | OptimizeTask
Task = SimulateTask | JobTask
Result = SimulateBattleResponse | EstimateResult | OptimizeResult


class TaskError(Exception):
    """A task that ended without a result. Its attributes survive pickling."""

    def __init__(
        self, message: str, failures: FailureReport | None = None, inconclusive: bool = False
    ) -> None:
        super().__init__(message)
        self.failures = failures
        self.inconclusive = inconclusive
