"""Judges any method's candidate on battles that its search never saw."""

from math import hypot

import numpy as np

from metabalance_solvers.arena import Arena
from metabalance_solvers.equilibrium.estimate import measure
from metabalance_solvers.game import Floats, Progress
from metabalance_solvers.results import Change, Estimate, Interval, Proposal
from metabalance_solvers.settings import OptimizeSettings

_ONE_SIDED = 1.645 / 1.96  # from the reach of a two-sided 95% interval to that of a one-sided one
_SMALLEST_GAIN = 0.002


def leave_unchanged(arena: Arena, settings: OptimizeSettings, progress: Progress, reason: str) -> Proposal:
    """Spends what is left of the budget on measuring the game as it is."""
    progress("measuring the current numbers")
    before = measure(arena, None, settings.battles - arena.battles, settings.temperature)
    return Proposal(before, before, (), 0.0, reason, arena.battles)


def verify(arena: Arena, values: Floats, settings: OptimizeSettings, progress: Progress) -> Proposal:
    """Spends what is left of the budget, and proposes `values` only if they are shown to be better."""
    progress("measuring the current numbers")
    before = measure(arena, None, (settings.battles - arena.battles) // 2, settings.temperature)
    progress("measuring the proposal")
    after = measure(arena, values, settings.battles - arena.battles, settings.temperature)

    if reason := _objection(before, after):
        return Proposal(before, before, (), 0.0, reason, arena.battles)

    parameters = arena.game.parameters
    changed = np.flatnonzero(values != arena.game.values).tolist()
    changes = tuple(Change(index, parameters[index].value, float(values[index])) for index in changed)
    size = hypot(
        *((values[i] - parameters[i].value) / (parameters[i].high - parameters[i].low) for i in changed)
    )
    return Proposal(before, after, changes, size, "", arena.battles)


def _objection(before: Estimate, after: Estimate) -> str:
    old, new = before.score, after.score
    comparison = f"on fresh battles the best change found scored {_figure(new)}, against {_figure(old)} now"
    doubt = _ONE_SIDED * hypot(new.value - new.low, old.high - old.value)
    if new.value - old.value <= max(doubt, _SMALLEST_GAIN):
        return f"No gain could be shown: {comparison}. More battles may settle it."
    flawed_before, flawed_after = (
        sum(item.dead or item.must_pick for item in e.items) for e in (before, after)
    )
    if flawed_after > flawed_before:
        return (
            f"The gain is not worth its price: {comparison}, "
            f"but it left {flawed_after} items dead or must-pick, against {flawed_before}."
        )
    return ""


def _figure(score: Interval) -> str:
    return f"{score.value:.3f} ({score.low:.3f} to {score.high:.3f})"
