"""Runs a task inside a worker. The solvers are imported on first use, and never by the API's process."""

import traceback
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from metabalance.v1.estimate_pb2 import EstimateResult
from metabalance.v1.failure_pb2 import FailureReport
from metabalance.v1.optimize_pb2 import OptimizeResult
from metabalance.v1.simulate_pb2 import SimulateBattleResponse
from metabalance_server.gateway.errors import EngineFailedError, InconclusiveError
from metabalance_server.gateway.simulator import GatewaySimulator
from metabalance_server.workers import messages
from metabalance_server.workers.meter import CountingSimulator, Meter
from metabalance_server.workers.pilots import piloted
from metabalance_server.workers.simulate import simulate
from metabalance_server.workers.tasks import (
    BuiltinGame,
    ChartTask,
    CheckTask,
    EngineBuild,
    EstimateTask,
    EvaluateTask,
    ExportTask,
    GameSource,
    OptimizeTask,
    Result,
    SimulateTask,
    Task,
    TaskError,
    TrainTask,
    open_builtin,
)
from metabalance_solvers.game import DecisionSimulator, InvalidSettingError, Simulator

_PilotedTask = SimulateTask | EstimateTask | OptimizeTask
_GameTask = _PilotedTask | TrainTask | EvaluateTask


def execute(task: Task, meter: Meter) -> Result | bytes | TaskError:
    try:
        if isinstance(task, ExportTask):
            from metabalance_server.workers.agents import export

            return export(task)
        if isinstance(task, ChartTask):
            return _solve_chart(task, meter)
        if isinstance(task, CheckTask):
            return _check(task, meter)
        if isinstance(task.source, BuiltinGame):
            return _play_builtin(task, task.source, meter)
        return _play_engine(task, task.source, meter)
    except InvalidSettingError as error:
        return TaskError(error.problem)
    except Exception as error:
        failure = TaskError(f"the job failed with {type(error).__name__}: {error}")
        failure.add_note(traceback.format_exc())
        return failure


def _solve_chart(task: ChartTask, meter: Meter) -> Result:
    from metabalance_solvers.equilibrium.chart import solve_chart

    meter.start_phase("solving")
    return messages.estimate_result(
        solve_chart(task.win_rates, task.temperature), task.names, task.temperature
    )


def _check(task: CheckTask, meter: Meter) -> Result | TaskError:
    from metabalance_server.check.run import Build, Check, WatchedSimulator

    def open_simulator(source: GameSource) -> AbstractContextManager[WatchedSimulator]:
        if isinstance(source, BuiltinGame):
            return nullcontext(CountingSimulator(open_builtin(source.identity.game, source.options)))
        return GatewaySimulator(source.gateway_address, source.key, source.manifest, shuffle=False)

    build, *others = (
        Build(each.identity, partial(open_simulator, each)) for each in (task.source, *task.others)
    )
    check = Check(build, task.settings.battles, task.settings.seed, others)
    meter.count_battles = lambda: check.battles_played
    try:
        return _stamped(check.run(meter.start_phase), task, check.failures)
    except EngineFailedError as error:
        return TaskError(str(error), check.failures)


def _play_builtin(task: _GameTask, source: BuiltinGame, meter: Meter) -> Result:
    simulator = CountingSimulator(open_builtin(source.identity.game, source.options))
    meter.count_battles = lambda: simulator.battles_played
    return _stamped(_play(task, simulator, meter), task, FailureReport())


def _play_engine(task: _GameTask, source: EngineBuild, meter: Meter) -> Result | TaskError:
    training = isinstance(task, TrainTask)
    with GatewaySimulator(
        source.gateway_address, source.key, source.manifest, training=training
    ) as simulator:
        meter.count_battles = lambda: simulator.battles_played
        try:
            return _stamped(_play(task, simulator, meter), task, simulator.failure_report())
        except (EngineFailedError, InconclusiveError) as error:
            return TaskError(str(error), simulator.failure_report(), isinstance(error, InconclusiveError))


def _play(task: _GameTask, simulator: DecisionSimulator, meter: Meter) -> Result:
    if isinstance(task, TrainTask | EvaluateTask):
        from metabalance_server.workers import agents

        if isinstance(task, TrainTask):
            return agents.train(task, simulator, meter)
        return agents.evaluate(task, simulator, meter)
    flown = piloted(simulator, task.pilot)
    result = _solve(task, flown, meter)
    result.failures.inconclusive = flown.misgiving()
    result.pilot = task.pilot.name
    return result


def _solve(
    task: _PilotedTask, simulator: Simulator, meter: Meter
) -> SimulateBattleResponse | EstimateResult | OptimizeResult:
    match task:
        case SimulateTask():
            return simulate(simulator, task)
        case EstimateTask():
            from metabalance_solvers.equilibrium.estimate import estimate

            found = estimate(simulator, task.settings, meter.start_phase)
            return messages.estimate_result(found, simulator.game.items, task.settings.temperature)
        case OptimizeTask():
            from metabalance_solvers.meta.surrogate import optimize

            proposal = optimize(simulator, task.settings, meter.start_phase)
            return messages.optimize_result(proposal, simulator.game, task.settings.temperature)


def _stamped(result: Result, task: _GameTask | CheckTask, failures: FailureReport) -> Result:
    result.seed = task.seed if isinstance(task, SimulateTask) else task.settings.seed
    result.build.CopyFrom(task.source.identity)
    result.crashes = failures.crashes
    result.failures.MergeFrom(failures)
    return result
