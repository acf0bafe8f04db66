"""The one network of every learner: row encoders, an LSTM, pointer heads and a value head.

No weight's shape depends on how many rows a table has, so an agent outlives a patch that adds some.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from metabalance_solvers.agents.agent import Agent
from metabalance_solvers.agents.normaliser import Normaliser
from metabalance_solvers.agents.pointers import Action, Pointers
from metabalance_solvers.agents.settings import NetworkShape
from metabalance_solvers.decisions import DecisionSpec, Table

_PLACE_BASE = 16


class Sequences(NamedTuple):
    """Runs of consecutive decisions, laid end to end."""

    inputs: Tensor
    """[decision, value], normalised."""
    row_counts: Tensor
    allowed: Tensor
    picks: Tensor
    lengths: Tensor
    """[run]"""
    memories: Tensor
    """[run, 2 * width]: the LSTM's state before each run."""


class Assessment(NamedTuple):
    log_probabilities: Tensor
    entropies: Tensor
    values: Tensor


class RowEncoder(nn.Module):
    """Encodes each row from its features and its place, since "defend" may be known only as row 2."""

    digits: Tensor

    def __init__(self, table: Table, width: int) -> None:
        super().__init__()
        self._layout = (table.max_rows, len(table.features))
        self.features = nn.Linear(len(table.features), width, bias=False) if table.features else None
        self.places = nn.Parameter(0.4 * torch.randn(2 * _PLACE_BASE, width))
        self.output = nn.Linear(width, width)
        rows = torch.arange(table.max_rows)
        digits = torch.stack([rows % _PLACE_BASE, _PLACE_BASE + rows // _PLACE_BASE % _PLACE_BASE])
        self.register_buffer("digits", digits, persistent=False)

    def forward(self, inputs: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
        """The rows' encodings, and a summary of those that are present."""
        hidden = self.places[self.digits].sum(0).expand(inputs.shape[0], -1, -1)
        if self.features is not None:
            hidden = hidden + self.features(torch.unflatten(inputs, 1, self._layout).contiguous())
        rows = self.output(hidden.relu()).relu()
        present = torch.arange(self._layout[0], device=counts.device) < counts[:, None]
        size = counts[:, None].to(rows.dtype)
        mean = (rows * present[..., None]).sum(1) / size.clamp(min=1)
        return rows, torch.cat([mean, size.log1p()], 1)


class Network(nn.Module):
    def __init__(self, spec: DecisionSpec, shape: NetworkShape) -> None:
        super().__init__()
        self.spec, self.shape = spec, shape
        self.normaliser = Normaliser(spec)
        self.encoders = nn.ModuleList(RowEncoder(table, shape.row_width) for table in spec.tables)
        self.trunk = nn.Linear(len(spec.globals) + len(spec.tables) * (shape.row_width + 1), shape.width)
        self.lstm = nn.LSTM(shape.width, shape.width, batch_first=True)
        self.pointers = Pointers(spec, shape)
        self.value = nn.Sequential(nn.Linear(shape.width, shape.width), nn.ReLU(), nn.Linear(shape.width, 1))
        self._initialise()

    @torch.no_grad()
    def _initialise(self) -> None:
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
        # A new agent picks almost evenly.
        self.pointers.to_query.weight.mul_(0.02)
        # Until some reward is met every value is 0, so there is no noise for the policy to follow.
        for parameter in self.value[-1].parameters():
            parameter.zero_()
        # Cells start with memories from 2 to 32 decisions long (Tallec and Ollivier, 2018).
        input_gates, forget_gates, _, _ = self.lstm.get_parameter("bias_ih_l0").chunk(4)
        forget_gates.uniform_(1, 31).log_()
        input_gates.copy_(-forget_gates / 2)

    @classmethod
    def of(cls, agent: Agent, spec: DecisionSpec) -> Self:
        network = cls(spec, agent.shape)
        network.load_state_dict({name: torch.tensor(array) for name, array in agent.weights.items()})
        return network

    def act(
        self, values: Tensor, row_counts: Tensor, masks: Tensor, memory: Tensor, draws: Tensor | None = None
    ) -> tuple[Action, Tensor, Tensor]:
        """One decision in each battle: its action, the state's value, and the memory for the next."""
        seen, tables = self._encode(self.normaliser(values), row_counts)
        hidden, cell = torch.lstm_cell(seen, memory.chunk(2, 1), *self.lstm.parameters())
        state = seen + hidden
        action = self.pointers.choose(state, tables, masks, draws)
        return action, self.value(state)[:, 0], torch.cat([hidden, cell], 1)

    def assess(self, runs: Sequences) -> Assessment:
        """What it now makes of decisions that were taken earlier."""
        seen, tables = self._encode(runs.inputs, runs.row_counts)
        # Only the LSTM pays for padding.
        real = torch.arange(int(runs.lengths.max()), device=seen.device) < runs.lengths[:, None]
        places = real.flatten().nonzero()[:, 0]
        padded = seen.new_zeros(real.numel(), seen.shape[1]).index_copy(0, places, seen)
        memory = tuple(half.contiguous() for half in runs.memories[None].chunk(2, 2))
        hidden, _ = self.lstm(torch.unflatten(padded, 0, real.shape), memory)
        state = seen + hidden.flatten(0, 1).index_select(0, places)
        log_probabilities, entropies = self.pointers.score(state, tables, runs.allowed, runs.picks)
        return Assessment(log_probabilities, entropies, self.value(state)[:, 0])

    def _encode(self, inputs: Tensor, row_counts: Tensor) -> tuple[Tensor, list[Tensor]]:
        global_inputs, *table_inputs = (inputs[:, part] for part in self.spec.value_slices)
        tables, summaries = [], [global_inputs] if self.spec.globals else []
        for index, encoder in enumerate(self.encoders):
            rows, summary = encoder(table_inputs[index], row_counts[:, index])
            tables.append(rows)
            summaries.append(summary)
        return self.trunk(torch.cat(summaries, 1)).relu(), tables


@contextmanager
def one_thread() -> Iterator[None]:
    """A network this small gains nothing from more, and sums split over threads do not repeat exactly."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
