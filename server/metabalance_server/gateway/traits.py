"""The traits that failures may be tied to: a battle's items or stage, or a parameter's value in a region."""

import numpy as np

from metabalance_solvers.game import Battles, Floats, Game, Ints

_BINS = 32
_REGIONS = ("above", "below", "near")
_VALUES_AT_ONCE = 2**18


class Traits:
    """Numbers them: the items, the stages, then one for each parameter, region and bin of the range."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._names = game.items + game.stages
        self.item_count = len(self._names)
        """Stages count as items."""
        self.count = self.item_count + len(game.parameters) * len(_REGIONS) * _BINS
        self._own_values = game.values[np.newaxis]
        self._lows = np.array([parameter.low for parameter in game.parameters])
        self._widths = (
            np.array([parameter.high - parameter.low or 1.0 for parameter in game.parameters]) / _BINS
        )

    def shares(self, battles: Battles) -> Floats:
        """For each trait, the share of these battles that have it."""
        if battles.stages is None:
            present = np.sort(battles.teams.reshape(len(battles), -1), axis=1)
            present = present[np.diff(present, axis=1, prepend=-1) > 0]
        else:
            present = len(self._game.items) + battles.stages
        items = np.bincount(present, minlength=self.item_count) / len(battles)
        rows = self._own_values if battles.values is None else battles.values
        near = self._histogram(rows)
        # Each runs from its narrowest region, so that a tie in evidence goes to that one.
        above, below = near[:, ::-1].cumsum(axis=1), near.cumsum(axis=1)
        regions = np.stack([above, below, near], axis=1) / len(rows)
        return np.concatenate([items, regions.ravel()])

    def name(self, trait: int) -> str:
        """That of its item or parameter."""
        if trait < self.item_count:
            return self._names[trait]
        return self._game.parameters[self._locate(trait)[0]].name

    def describe(self, trait: int) -> str:
        if trait < self.item_count:
            return f"{'' if trait < len(self._game.items) else 'stage '}{self.name(trait)!r}"
        parameter, region, rank = self._locate(trait)
        bins = (_BINS - 1 - rank, rank + 1, rank + 0.5)[region]
        edge = self._lows[parameter] + self._widths[parameter] * bins
        return f"{self.name(trait)!r} {_REGIONS[region]} {edge:.4g}"

    def _locate(self, trait: int) -> tuple[int, int, int]:
        parameter, rest = divmod(trait - self.item_count, len(_REGIONS) * _BINS)
        return parameter, *divmod(rest, _BINS)

    def _histogram(self, rows: Floats) -> Ints:
        """[parameter, bin]"""
        parameters = len(self._lows)
        counts = np.zeros(parameters * _BINS, dtype=np.int64)
        step = max(1, _VALUES_AT_ONCE // max(1, parameters))
        for start in range(0, len(rows), step):
            bins = (
                ((rows[start : start + step] - self._lows) / self._widths).clip(0, _BINS - 1).astype(np.int64)
            )
            counts += np.bincount((bins + _BINS * np.arange(parameters)).ravel(), minlength=len(counts))
        return counts.reshape(parameters, _BINS)
