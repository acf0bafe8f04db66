import sqlite3
from contextlib import closing

import grpc
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from metabalance.v1.estimate_pb2 import EstimateEquilibriumRequest
from metabalance.v1.simulate_pb2 import SimulateBattleRequest
from metabalance_server.addresses import LoopbackAddress
from metabalance_server.errors import AddressError
from metabalance_server.jobs import schema
from tests.api.requests import CREATURES, chart_request, hosted_ladder, matchup, refused
from tests.processes import run_cli, wait_until

SERVICES = [f"metabalance.v1.{name}Service" for name in ("Balance", "Job", "Gateway")]


@pytest.mark.parametrize("service", SERVICES)
def test_a_service_is_healthy_and_found_by_reflection(api, service):
    for name in ("", service):
        answer = health_pb2_grpc.HealthStub(api.channel).Check(health_pb2.HealthCheckRequest(service=name))
        assert answer.status == health_pb2.HealthCheckResponse.SERVING
    reflected = ProtoReflectionDescriptorDatabase(api.channel)
    assert service in reflected.get_services()
    assert reflected.FindFileContainingSymbol(service).service


def test_metrics_count_every_battle_once(api, processes, shared_server):
    before = shared_server.metric("metabalance_battles_total")
    api.simulate(SimulateBattleRequest(source=CREATURES, matchups=[matchup(battles=123)]))
    source = hosted_ladder(processes, shared_server, "counted")
    job = api.wait(api.estimate(EstimateEquilibriumRequest(source=source, battles=500)).id)
    assert shared_server.metric("metabalance_battles_total") == before + 123 + job.estimate.battles
    assert wait_until(
        lambda: shared_server.metric("metabalance_job_duration_seconds_count", state="succeeded")
    )


def test_latency_is_labelled_only_by_real_methods_and_their_codes(api, shared_server):
    labels = {"method": "/metabalance.v1.JobService/GetJob", "code": "NOT_FOUND"}
    before = shared_server.metric("metabalance_rpc_duration_seconds_count", **labels)
    with refused("NOT_FOUND", "absent"):
        api.get_job("absent")
    with pytest.raises(grpc.RpcError):
        api.channel.unary_unary("/metabalance.v1.JobService/Invented")(b"")
    wait_until(lambda: shared_server.metric("metabalance_rpc_duration_seconds_count", **labels) == before + 1)
    assert "Invented" not in str(shared_server.samples())


def test_logs_carry_the_job_id(api, shared_server):
    job = api.wait(api.estimate(chart_request()).id)

    def logged():
        return [event["event"] for event in shared_server.events() if event.get("job_id") == job.id]

    wait_until(lambda: logged() == ["job accepted", "job started", "job ended"])


def test_the_api_process_loads_neither_numba_nor_scipy(api, shared_server):
    api.wait(api.estimate(EstimateEquilibriumRequest(source=CREATURES, battles=100)).id)

    def libraries(process):
        paths = " ".join(mapped.path for mapped in process.memory_maps())
        return {name for name in ("numba", "scipy") if f"/{name}/" in paths}

    assert libraries(shared_server) == set()
    assert {"numba", "scipy"} in map(libraries, shared_server.workers())


@pytest.mark.parametrize("option", ["--listen", "--metrics-listen"])
def test_a_taken_port_is_an_error(shared_server, option):
    port = shared_server.address.split(":")[1]
    done = run_cli("serve", "--listen", "127.0.0.1:0", option, f"localhost:{port}", status=4)
    assert port in done.stderr
    assert "in use" in done.stderr


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", "studio:50051"])
def test_only_loopback_addresses_are_accepted(address):
    with pytest.raises(AddressError, match="not a loopback address"):
        LoopbackAddress.parse(address)


@pytest.mark.parametrize("option", ["--listen", "--metrics-listen"])
def test_a_malformed_address_is_bad_input(option):
    assert "not HOST:PORT" in run_cli("serve", option, "127.0.0.1:70000", status=2).stderr


def test_the_migrations_build_the_schema_that_the_code_uses(tmp_path):
    engine = schema.open_database(tmp_path / "jobs.sqlite")
    with engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []
    engine.dispose()


def test_a_store_from_a_newer_release_is_refused(home):
    run_cli("jobs", "list")
    with closing(sqlite3.connect(home / "jobs.sqlite")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "newer metabalance" in run_cli("jobs", "list", status=4).stderr


def test_a_damaged_store_is_named_and_left_alone(home):
    home.mkdir()
    (home / "jobs.sqlite").write_text("not a database " * 100)
    assert "jobs.sqlite" in run_cli("jobs", "list", status=4).stderr
    assert (home / "jobs.sqlite").read_text() == "not a database " * 100
