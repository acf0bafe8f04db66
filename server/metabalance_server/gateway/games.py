"""A manifest as the solvers see it."""

from collections.abc import Sequence
from math import inf

from metabalance.v1.game_pb2 import Decisions, Manifest
from metabalance_solvers.decisions import Choice, DecisionSpec, Feature, Signal, Table
from metabalance_solvers.game import Game, Parameter


def game_of(manifest: Manifest) -> Game:
    index = {item: position for position, item in enumerate(manifest.items)}
    parameters = tuple(
        Parameter(
            name=each.name,
            value=each.value,
            low=each.min,
            high=each.max,
            step=each.step if each.HasField("step") else None,
            items=tuple(dict.fromkeys(index[item] for item in each.items)) or None,
        )
        for each in manifest.parameters
    )
    return Game(
        name=manifest.game,
        build=manifest.build,
        items=tuple(manifest.items),
        team_size=manifest.team_size,
        parameters=parameters,
        stages=tuple(manifest.stages),
        pilots=tuple(manifest.pilots),
        decisions=_spec_of(manifest.decisions) if manifest.HasField("decisions") else None,
    )


def _spec_of(decisions: Decisions) -> DecisionSpec:
    tables = {table.name: position for position, table in enumerate(decisions.tables)}
    choices = {choice.name: position for position, choice in enumerate(decisions.choices)}
    return DecisionSpec(
        globals=_features_of(decisions.globals),
        tables=tuple(
            Table(each.name, _features_of(each.features), each.max_rows) for each in decisions.tables
        ),
        choices=tuple(
            Choice(each.name, tables[each.table], choices.get(each.after)) for each in decisions.choices
        ),
        signals=tuple(Signal(each.name, each.weight) for each in decisions.signals),
    )


def _features_of(features: Sequence[Decisions.Feature]) -> tuple[Feature, ...]:
    return tuple(
        Feature(
            each.name, each.min if each.HasField("min") else -inf, each.max if each.HasField("max") else inf
        )
        for each in features
    )
