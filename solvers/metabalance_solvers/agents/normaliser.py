"""Brings a studio's raw numbers, whether 0.003 or 4,500, to the scale that a network learns from."""

import torch
from torch import Tensor, nn

from metabalance_solvers.decisions import DecisionSpec

_CLIP = 5.0


class Normaliser(nn.Module):
    """Standardises each feature's signed logarithm. All rows of a table share their statistics."""

    count: Tensor
    mean: Tensor
    spread: Tensor
    feature_of_value: Tensor
    table_of_value: Tensor
    row_of_value: Tensor

    def __init__(self, spec: DecisionSpec) -> None:
        super().__init__()
        features = len(spec.globals)
        # Globals pass for row -1 of the first table, which every row count includes.
        places = [(feature, 0, -1) for feature in range(features)]
        for index, table in enumerate(spec.tables):
            columns = range(features, features + len(table.features))
            places += [(feature, index, row) for row in range(table.max_rows) for feature in columns]
            features = columns.stop
        names = ("feature_of_value", "table_of_value", "row_of_value")
        for name, column in zip(names, torch.tensor(places, dtype=torch.int64).view(-1, 3).T, strict=True):
            self.register_buffer(name, column.contiguous(), persistent=False)
        self.register_buffer("count", torch.zeros(features, dtype=torch.int64))
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))

    def forward(self, values: Tensor) -> Tensor:
        # The floor keeps rounding error in a constant feature from passing for a signal.
        scale = self.spread + 1e-4 * self.mean.abs() + 1e-20
        centred = _signed_log(values) - self.mean[self.feature_of_value]
        return (centred / scale[self.feature_of_value]).clamp(-_CLIP, _CLIP)

    def observe(self, values: Tensor, row_counts: Tensor) -> None:
        """Adds a batch to the running statistics. Absent rows do not count."""
        present = self.row_of_value < row_counts[:, self.table_of_value]
        offsets = (_signed_log(values) - self.mean[self.feature_of_value]).double() * present
        earlier_squares = self.count * self.spread.double() ** 2
        self.count += self._by_feature(present.sum(0))
        count = self.count.clamp(min=1)
        shift = self._by_feature(offsets.sum(0)) / count
        variance = (earlier_squares + self._by_feature(offsets.square().sum(0))) / count - shift**2
        self.mean += shift
        self.spread.copy_(variance.clamp(min=0).sqrt())

    def _by_feature(self, by_value: Tensor) -> Tensor:
        return by_value.new_zeros(len(self.mean)).index_add_(0, self.feature_of_value, by_value)


def _signed_log(values: Tensor) -> Tensor:
    """One boss with a million hit points must not make all other enemies look alike."""
    return values.sign() * values.abs().log1p()
