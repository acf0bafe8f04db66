"""JobService: gets, lists, watches, cancels and deletes jobs."""

import asyncio
from collections.abc import AsyncIterator

from metabalance.v1 import job_pb2
from metabalance.v1.job_pb2_grpc import JobServiceServicer
from metabalance_server.api.paging import requested_page
from metabalance_server.api.statuses import Context, errors_as_statuses
from metabalance_server.jobs.runner import JobRunner
from metabalance_server.jobs.store import JobStore
from metabalance_solvers.game import InvalidSettingError


class JobService(JobServiceServicer):
    def __init__(self, store: JobStore, runner: JobRunner) -> None:
        self._store = store
        self._runner = runner

    async def GetJob(self, request: job_pb2.GetJobRequest, context: Context) -> job_pb2.GetJobResponse:
        async with errors_as_statuses(context):
            return job_pb2.GetJobResponse(job=await asyncio.to_thread(self._store.get, request.id))

    async def ListJobs(self, request: job_pb2.ListJobsRequest, context: Context) -> job_pb2.ListJobsResponse:
        async with errors_as_statuses(context):
            size, below = requested_page(request)
            if request.state not in job_pb2.JobState.values():
                raise InvalidSettingError("state", f"this server knows no state {request.state}")
            jobs, next_below = await asyncio.to_thread(self._store.page, size, below, request.state)
            return job_pb2.ListJobsResponse(jobs=jobs, next_page_token=str(next_below or ""))

    async def WatchJob(
        self, request: job_pb2.WatchJobRequest, context: Context
    ) -> AsyncIterator[job_pb2.WatchJobResponse]:
        async with errors_as_statuses(context):
            async for job in self._runner.watch(request.id):
                yield job_pb2.WatchJobResponse(job=job)

    async def CancelJob(
        self, request: job_pb2.CancelJobRequest, context: Context
    ) -> job_pb2.CancelJobResponse:
        async with errors_as_statuses(context):
            return job_pb2.CancelJobResponse(job=await self._runner.cancel(request.id))

    async def DeleteJob(
        self, request: job_pb2.DeleteJobRequest, context: Context
    ) -> job_pb2.DeleteJobResponse:
        async with errors_as_statuses(context):
            await asyncio.to_thread(self._store.delete, request.id)
            return job_pb2.DeleteJobResponse()
