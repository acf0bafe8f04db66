"""Turns the gateway's packed battles into those of the line protocol."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import repeat

from metabalance.v1.game_pb2 import Manifest
from metabalance.v1.gateway_pb2 import PackedBattles
from metabalance_engine.lines import MAX_ID, Battle, Team


class Unpacker:
    def __init__(self, manifest: Manifest, counter: Iterator[int]) -> None:
        self._counter = counter
        self._items = list(manifest.items)
        self._stages = list(manifest.stages)
        self._team_size = manifest.team_size
        self._names = [parameter.name for parameter in manifest.parameters]
        self._own_values = [parameter.value for parameter in manifest.parameters]

    def unpack(self, packed: PackedBattles) -> list[Battle]:
        values, width = array("d", packed.values), len(self._names)
        overrides: Iterator[dict[str, float]]
        if len(values) <= width:
            overrides = repeat(self._overrides(values))
        else:
            overrides = map(self._overrides, zip(*[iter(values)] * width, strict=True))
        teams = repeat(()) if packed.stages else self._teams(packed.teams)
        stages = map(self._stages.__getitem__, array("i", packed.stages)) if packed.stages else repeat(None)
        pilot = packed.pilot or None
        return [
            Battle(count % MAX_ID + 1, seed, sides, parameters, stage, pilot)
            for seed, count, sides, parameters, stage in zip(
                array("i", packed.seeds), self._counter, teams, overrides, stages, strict=False
            )
        ]

    def _teams(self, packed: bytes) -> Iterator[tuple[Team, ...]]:
        items = [self._items[index] for index in array("i", packed)]
        teams = [Team(items[at : at + self._team_size]) for at in range(0, len(items), self._team_size)]
        return zip(teams[::2], teams[1::2], strict=True)

    def _overrides(self, values: Iterable[float]) -> dict[str, float]:
        # plain_number, spelt out: this is the host's hottest line.
        return {
            name: int(value) if value.is_integer() else value
            for name, value, own in zip(self._names, values, self._own_values, strict=False)
            if value != own
        }
