"""Checks the requests that involve an agent, and turns them into tasks."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from metabalance import limits
from metabalance.v1 import agent_pb2, train_pb2
from metabalance.v1.source_pb2 import Source
from metabalance.v1.train_pb2 import EvaluateAgentRequest, TrainAgentRequest, Tuning
from metabalance_server.agents.errors import AgentDamagedError, AgentNotFoundError
from metabalance_server.agents.store import AgentStore
from metabalance_server.api.fields import check_range, given, seed_of
from metabalance_server.api.sources import FoundGame
from metabalance_server.workers.tasks import BuiltinGame, EvaluateSettings, EvaluateTask, Pilot, TrainTask
from metabalance_solvers.agents.extra import require_training_extra
from metabalance_solvers.agents.settings import (
    PAYOFF,
    NetworkShape,
    TrainSettings,
    decisions_of,
    stage_indices,
)
from metabalance_solvers.game import Game, InvalidSettingError

if TYPE_CHECKING:
    from metabalance_solvers.agents.agent import Agent

_ALGORITHMS = {train_pb2.ALGORITHM_PPO: "ppo", train_pb2.ALGORITHM_VTRACE: "vtrace"}
_TUNED = [field.name for field in Tuning.DESCRIPTOR.fields if field.name != "width"]
_DEFAULT_STAGE_BATTLES = 1_000


class StoredAgent(NamedTuple):
    record: agent_pb2.Agent
    agent: "Agent"

    def pilot_for(self, game: Game, field: str) -> Pilot:
        with _naming({"agent": field, "source": field}):
            self.agent.check(game)
        return Pilot(self.record.id, self.agent, self.record.tuning.max_decisions)

    def source_unless_named(self, requested: Source) -> Source:
        """A request that names no game means the one that the agent learnt on."""
        source = Source()
        if not requested.WhichOneof("kind"):
            source.CopyFrom(self.record.source)
        source.MergeFrom(requested)
        return source


def load_agent(store: AgentStore, agent_id: str) -> StoredAgent:
    record, weights = store.load(agent_id)
    require_training_extra()
    from metabalance_solvers.agents.agent import Agent

    try:
        return StoredAgent(record, Agent.from_bytes(weights))
    except InvalidSettingError as error:
        raise AgentDamagedError(agent_id, error.problem) from error


def find_pilot(store: AgentStore, name: str, game: Game) -> Pilot:
    if not name or name in game.pilots:
        return Pilot(name)
    try:
        return load_agent(store, name).pilot_for(game, "pilot")
    except AgentNotFoundError:
        own = ", ".join(map(repr, game.pilots)) or "it names none"
        problem = f"{name!r} is neither a stored agent nor one of {game.name}'s own pilots ({own})"
        raise InvalidSettingError("pilot", problem) from None


def evaluate_task(request: EvaluateAgentRequest, found: FoundGame, stored: StoredAgent) -> EvaluateTask:
    pilot = stored.pilot_for(found.game, "agent_id")
    stages = tuple(request.stages or stored.record.stages)
    stage_indices(found.game, stages)
    usual = min(_DEFAULT_STAGE_BATTLES * len(stages), limits.MAX_EVALUATION_BATTLES)
    battles = request.battles if request.HasField("battles") else usual
    check_range("battles", battles, len(stages), limits.MAX_EVALUATION_BATTLES)
    # Stages that weighed unequally would skew the overall win rate.
    settings = EvaluateSettings(stages, battles - battles % len(stages), seed_of(request))
    return EvaluateTask(found.source, settings, pilot)


def train_task(
    request: TrainAgentRequest, found: FoundGame, parent: StoredAgent | None, store: AgentStore
) -> TrainTask:
    inherited = parent.record if parent else agent_pb2.Agent(algorithm=train_pb2.ALGORITHM_PPO)
    start = parent.pilot_for(found.game, "parent_id").agent if parent else None
    algorithm = request.algorithm or inherited.algorithm
    if algorithm not in _ALGORITHMS:
        raise InvalidSettingError("algorithm", f"this server knows no algorithm {algorithm}")
    tuning = _tuning(request.tuning, inherited.tuning)
    settings = TrainSettings(
        stages=tuple(request.stages or inherited.stages),
        algorithm=_ALGORITHMS[algorithm],
        seed=seed_of(request),
        rewards=_rewards(found.game, inherited.rewards, request.rewards),
        shape=NetworkShape(**given(tuning, "width")),
        **given(request, "battles"),
        **given(tuning, *_TUNED),
    )
    with _naming({"shape.width": "tuning.width"} | {name: f"tuning.{name}" for name in _TUNED}):
        settings.check(found.game)
    require_training_extra()
    lineage = agent_pb2.Agent(
        id=uuid.uuid4().hex[:12],
        parent_id=inherited.id,
        build=found.source.identity,
        source=_source_message(found),
        stages=settings.stages,
        algorithm=algorithm,
        rewards=settings.rewards,
        tuning=Tuning(width=settings.shape.width, **{name: getattr(settings, name) for name in _TUNED}),
        seed=settings.seed,
        budget=settings.battles,
        total_battles=inherited.total_battles,
    )
    return TrainTask(found.source, settings, start, lineage, store.folder_of(lineage))


def _tuning(requested: Tuning, inherited: Tuning) -> Tuning:
    tuning = Tuning()
    tuning.CopyFrom(inherited)
    tuning.MergeFrom(requested)
    if inherited.width and tuning.width != inherited.width:
        raise InvalidSettingError("tuning.width", f"must stay the parent's, which is {inherited.width}")
    return tuning


def _rewards(game: Game, inherited: Mapping[str, float], requested: Mapping[str, float]) -> dict[str, float]:
    """Every weight, so that the lineage is complete. A signal that a patch removed loses its parent's."""
    spec = decisions_of(game)
    _, payoff_weight = TrainSettings(stages=()).reward_weights(spec)
    defaults = {PAYOFF: payoff_weight} | {signal.name: signal.weight for signal in spec.signals}
    return {name: inherited.get(name, weight) for name, weight in defaults.items()} | dict(requested)


def _source_message(found: FoundGame) -> Source:
    identity = found.source.identity
    if isinstance(found.source, BuiltinGame):
        return Source(game=identity.game, options=dict(found.source.options))
    return Source(build=f"{identity.game}@{identity.build}")


@contextmanager
def _naming(fields: Mapping[str, str]) -> Iterator[None]:
    """The solvers name their own settings, where a refusal must name the request's fields."""
    try:
        yield
    except InvalidSettingError as error:
        raise InvalidSettingError(fields.get(error.setting, error.setting), error.problem) from error
