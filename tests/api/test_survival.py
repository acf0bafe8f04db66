"""No death of a process leaves a job running for ever, or a worker behind."""

import pytest

from metabalance import Client, JobError
from metabalance.v1 import job_pb2
from tests.api.requests import chart_request, refused, start_endless_job
from tests.processes import is_running, wait_until


def test_a_killed_worker_fails_its_job_and_no_other(processes):
    server = processes.serve()
    with Client(server.address) as api:
        job = start_endless_job(api)
        server.workers()[0].kill()
        with pytest.raises(JobError, match="the worker process") as caught:
            api.wait(job.id)
        assert caught.value.job.state == job_pb2.JOB_STATE_FAILED

        api.wait(api.estimate(chart_request()).id)
        (idle,) = server.workers()
        idle.kill()
        wait_until(lambda: idle.num_threads() == 1 and not is_running(idle))
        assert api.wait(api.estimate(chart_request()).id).estimate.items


def test_the_next_server_keeps_a_killed_servers_results_and_fails_its_jobs(processes):
    server = processes.serve()
    with Client(server.address) as api:
        finished = api.wait(api.estimate(chart_request(request_id="kept")).id)
        job = start_endless_job(api)
        workers = server.workers()
        server.kill()
        server.wait()
        with refused("UNAVAILABLE", "stopped answering"):
            api.wait(job.id)
    wait_until(lambda: not any(map(is_running, workers)))
    with Client(processes.serve().address) as api:
        assert api.get_job(job.id).state == job_pb2.JOB_STATE_FAILED
        assert api.estimate(chart_request(request_id="kept")) == finished


def test_servers_that_share_a_home_see_and_cancel_but_never_claim_each_others_jobs(processes):
    owner = processes.serve()
    with Client(owner.address) as owners_api:
        cancelled = start_endless_job(owners_api)
        (worker,) = owner.workers()
        orphaned = start_endless_job(owners_api)
    with Client(processes.serve().address) as api:
        assert len(list(api.list_jobs(job_pb2.JOB_STATE_RUNNING))) == 2
        api.cancel_job(cancelled.id)
        wait_until(lambda: not is_running(worker))
        assert api.get_job(orphaned.id).state == job_pb2.JOB_STATE_RUNNING
        owner.kill()
        with pytest.raises(JobError, match="the server that ran this job stopped"):
            api.wait(orphaned.id)
        assert api.get_job(cancelled.id).state == job_pb2.JOB_STATE_CANCELLED


def test_a_terminated_server_tells_its_watchers_and_takes_its_workers_along(processes):
    server = processes.serve()
    with Client(server.address) as api:
        updates = api.watch_job(start_endless_job(api).id)
        next(updates)
        workers = server.workers()
        server.terminate()
        assert list(updates)[-1].state == job_pb2.JOB_STATE_FAILED
    assert server.wait(60) == 0
    assert [event["state"] for event in server.events() if event["event"] == "job ended"] == ["failed"]
    assert not any(map(is_running, workers))
