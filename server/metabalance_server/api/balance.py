"""BalanceService: plays batches of battles, and starts jobs."""

import asyncio
import hashlib

from metabalance.limits import MAX_REQUEST_ID_LENGTH
from metabalance.v1.balance_pb2 import CheckBuildResponse, EstimateEquilibriumResponse, OptimizeMetaResponse
from metabalance.v1.balance_pb2_grpc import BalanceServiceServicer
from metabalance.v1.check_pb2 import CheckBuildRequest
from metabalance.v1.estimate_pb2 import EstimateEquilibriumRequest
from metabalance.v1.job_pb2 import Job
from metabalance.v1.optimize_pb2 import OptimizeMetaRequest
from metabalance.v1.simulate_pb2 import SimulateBattleRequest, SimulateBattleResponse
from metabalance_server.api import requests
from metabalance_server.api.sources import GameFinder
from metabalance_server.api.statuses import Context, errors_as_statuses
from metabalance_server.jobs.runner import JobRunner
from metabalance_server.jobs.store import JobStore
from metabalance_server.workers.pool import WorkerPool
from metabalance_server.workers.tasks import JobTask
from metabalance_solvers.game import InvalidSettingError

_JobRequest = EstimateEquilibriumRequest | OptimizeMetaRequest | CheckBuildRequest


class BalanceService(BalanceServiceServicer):
    def __init__(
        self, games: GameFinder, store: JobStore, runner: JobRunner, pool: WorkerPool, slots: int
    ) -> None:
        self._games = games
        self._store = store
        self._runner = runner
        self._pool = pool
        # Apart from the jobs' slots, so that a batch never waits for a long job.
        self._slots = asyncio.Semaphore(slots)

    async def SimulateBattle(
        self, request: SimulateBattleRequest, context: Context
    ) -> SimulateBattleResponse:
        async with errors_as_statuses(context):
            found = await self._games.find(request.source)
            task = await asyncio.to_thread(requests.simulate_task, request, found)
            async with self._slots:
                response = await self._pool.run(task)
            assert isinstance(response, SimulateBattleResponse)
            return response

    async def EstimateEquilibrium(
        self, request: EstimateEquilibriumRequest, context: Context
    ) -> EstimateEquilibriumResponse:
        async with errors_as_statuses(context):
            return EstimateEquilibriumResponse(job=await self._job_for(request))

    async def OptimizeMeta(self, request: OptimizeMetaRequest, context: Context) -> OptimizeMetaResponse:
        async with errors_as_statuses(context):
            return OptimizeMetaResponse(job=await self._job_for(request))

    async def CheckBuild(self, request: CheckBuildRequest, context: Context) -> CheckBuildResponse:
        async with errors_as_statuses(context):
            return CheckBuildResponse(job=await self._job_for(request))

    async def _job_for(self, request: _JobRequest) -> Job:
        if len(request.request_id) > MAX_REQUEST_ID_LENGTH:
            raise InvalidSettingError("request_id", f"is longer than {MAX_REQUEST_ID_LENGTH} characters")
        digest = ""
        if request.request_id:
            digest = await asyncio.to_thread(_digest, request)
            # Asked first, since the earlier job's build may have gone by now.
            if earlier := await asyncio.to_thread(self._store.find_request, request.request_id, digest):
                return earlier
        return await self._runner.submit(await self._task_for(request), request.request_id, digest)

    async def _task_for(self, request: _JobRequest) -> JobTask:
        if isinstance(request, CheckBuildRequest):
            return requests.check_task(request, await self._games.find(request.source))
        if isinstance(request, OptimizeMetaRequest):
            return await asyncio.to_thread(
                requests.optimize_task, request, await self._games.find(request.source)
            )
        if request.HasField("chart"):
            return await asyncio.to_thread(requests.chart_task, request)
        return await asyncio.to_thread(
            requests.estimate_task, request, await self._games.find(request.source)
        )


def _digest(request: _JobRequest) -> str:
    return hashlib.sha256(
        request.DESCRIPTOR.name.encode() + request.SerializeToString(deterministic=True)
    ).hexdigest()
