"""Finds the game and the agent that a request names, and has the request checked against them."""

from asyncio import to_thread

from metabalance.limits import MAX_OTHER_BUILDS
from metabalance.v1.check_pb2 import CheckBuildRequest
from metabalance.v1.estimate_pb2 import EstimateEquilibriumRequest
from metabalance.v1.optimize_pb2 import OptimizeMetaRequest
from metabalance.v1.simulate_pb2 import SimulateBattleRequest
from metabalance.v1.train_pb2 import EvaluateAgentRequest, TrainAgentRequest
from metabalance_server.agents.store import AgentStore
from metabalance_server.api import agent_requests, requests
from metabalance_server.api.fields import check_range
from metabalance_server.api.sources import FoundGame, GameFinder
from metabalance_server.workers.tasks import JobTask, Pilot, SimulateTask, TrainTask

JobRequest = (
    EstimateEquilibriumRequest
    | OptimizeMetaRequest
    | CheckBuildRequest
    | TrainAgentRequest
    | EvaluateAgentRequest
)


class Planner:
    def __init__(self, games: GameFinder, agents: AgentStore) -> None:
        self._games = games
        self._agents = agents

    async def simulate_task(self, request: SimulateBattleRequest) -> SimulateTask:
        return await to_thread(requests.simulate_task, request, *await self._game_and_pilot(request))

    async def job_task(self, request: JobRequest) -> JobTask:
        match request:
            case CheckBuildRequest():
                check_range("others", len(request.others), 0, MAX_OTHER_BUILDS, " builds")
                found, *others = [await self._games.find(each) for each in (request.source, *request.others)]
                return requests.check_task(request, found, others)
            case EstimateEquilibriumRequest() if request.HasField("chart"):
                return await to_thread(requests.chart_task, request)
            case EstimateEquilibriumRequest():
                return await to_thread(requests.estimate_task, request, *await self._game_and_pilot(request))
            case OptimizeMetaRequest():
                return await to_thread(requests.optimize_task, request, *await self._game_and_pilot(request))
            case TrainAgentRequest():
                return await self._train_task(request)
            case EvaluateAgentRequest():
                stored = await to_thread(agent_requests.load_agent, self._agents, request.agent_id)
                found = await self._games.find(stored.source_unless_named(request.source))
                return await to_thread(agent_requests.evaluate_task, request, found, stored)

    async def _train_task(self, request: TrainAgentRequest) -> TrainTask:
        parent, source = None, request.source
        if request.parent_id:
            parent = await to_thread(agent_requests.load_agent, self._agents, request.parent_id)
            source = parent.source_unless_named(source)
        found = await self._games.find(source)
        return await to_thread(agent_requests.train_task, request, found, parent, self._agents)

    async def _game_and_pilot(
        self, request: SimulateBattleRequest | EstimateEquilibriumRequest | OptimizeMetaRequest
    ) -> tuple[FoundGame, Pilot]:
        found = await self._games.find(request.source)
        return found, await to_thread(agent_requests.find_pilot, self._agents, request.pilot, found.game)
