"""The engine should finish a battle with any value that its manifest allows."""

import numpy as np

from metabalance.v1.check_pb2 import Finding
from metabalance_server.check.bench import Bench, finished, select
from metabalance_server.check.findings import broken, listed, passed, too_few_battles, undecided
from metabalance_solvers.game import Battles, Bools

_SHARE = 0.15
_CORNERS_SHARE = 0.01
_MOST_TRIES = 10
# The gateway stops a stream with many more failures than this among its last few battles.
_BATCH = 16


def extreme_values(bench: Bench) -> Finding:
    if not bench.tunable:
        return passed("There is no parameter to change.")
    healthy = finished(bench.learnt.baseline_figures)
    if not healthy.any():
        return too_few_battles()
    # A stream whose first battles all fail is taken for a build that cannot play at all.
    bench.play(select(bench.learnt.baseline, np.flatnonzero(healthy)[:1]))

    tunable = bench.tunable
    tries = min(bench.share(_SHARE) // (2 * len(tunable)), _MOST_TRIES)
    plan = [(index, end) for _ in range(max(1, tries)) for index in tunable for end in range(2)]
    failing = _failing_ends(bench, plan[: bench.share(_SHARE)])
    corners = bench.sample_size(_CORNERS_SHARE, battles_each=1)
    if failing:
        names = bench.names(list(failing))
        values = [f"{name} = {value:.15g}" for name, value in zip(names, failing.values(), strict=True)]
        problem = f"The engine fails every time in a battle with {listed(values)}."
    elif not _corners_finish(bench, corners).all():
        names, problem = [], "The engine fails in a battle with many parameters at the ends of their ranges."
    elif tries < 1:
        return too_few_battles(bench.names(tunable[bench.share(_SHARE) // 2 :]))
    else:
        return passed(
            f"Each parameter's min and max played in {tries:,} battles, and mixes of them in {corners:,}."
        )

    if not healthy.all():
        return undecided(f"{problem} But some battles fail on the build's own values too.", names)
    return broken(f"{problem} Fix the engine, or narrow the range.", names)


def _failing_ends(bench: Bench, plan: list[tuple[int, int]]) -> dict[int, float]:
    """Tries each (parameter, end) in a battle of its own, until one of that parameter's fails."""
    failing: dict[int, float] = {}
    while plan:
        # No parameter's end comes twice in a batch, so that each fault costs one failed battle.
        size = min(_BATCH, 2 * len(bench.tunable))
        parameters, ends = np.array(plan[:size]).T
        values = bench.own_values(len(parameters))
        values[np.arange(len(parameters)), parameters] = bench.ends[ends, parameters]
        drawn = bench.draw_for(parameters.tolist())
        failed = ~finished(bench.play(Battles(drawn.teams, drawn.seeds, values)))
        for index, end in zip(parameters[failed].tolist(), ends[failed], strict=True):
            failing[index] = float(bench.ends[end, index])
        bench.learnt.unsafe.update(failing)
        plan = [step for step in plan[size:] if step[0] not in failing]
    return failing


def _corners_finish(bench: Bench, count: int) -> Bools:
    drawn, (values, _) = bench.draw(count), bench.corners(count)
    return finished(bench.play(Battles(drawn.teams, drawn.seeds, values)))
