"""Masked, autoregressive pointer heads: each choice scores its table's rows, knowing the earlier picks.

Acting must take the choices one by one. Learning knows the picks, and scores all choices at once.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from metabalance_solvers.agents.settings import NetworkShape
from metabalance_solvers.decisions import NO_PICK, DecisionSpec

# Finite, so that a choice with nothing allowed gives no NaN.
_FORBIDDEN = -1e9


class Action(NamedTuple):
    picks: Tensor
    """[battle, choice]"""
    allowed: Tensor
    """[battle, choice, row]: the masks that applied, given the earlier picks."""
    log_probabilities: Tensor
    """[battle]: of all its picks together."""


class Pointers(nn.Module):
    columns: Tensor
    follows: Tensor

    def __init__(self, spec: DecisionSpec, shape: NetworkShape) -> None:
        super().__init__()
        self._spec = spec
        choices = len(spec.choices)
        self.from_state = nn.Linear(shape.width, shape.width)
        self.from_picks = nn.Linear(2 * shape.row_width, shape.width, bias=False)
        self.identities = nn.Parameter(0.5 * torch.randn(choices, shape.width))
        self.pick_gains = nn.Parameter(torch.randn(choices, shape.row_width) / choices**0.5)
        self.to_query = nn.Linear(shape.width, shape.row_width, bias=False)

        self._tables = sorted({choice.table for choice in spec.choices})
        sizes = [spec.tables[table].max_rows for table in self._tables]
        starts = dict(zip(self._tables, accumulate(sizes, initial=0), strict=False))
        self._most_rows = max(sizes)
        columns = torch.tensor([[starts[choice.table]] for choice in spec.choices]) + torch.arange(max(sizes))
        # [choice, row]: where that row lies once the tables are joined. Padding is always masked.
        self.register_buffer("columns", columns.clamp(max=sum(sizes) - 1), persistent=False)
        follows = [[float(choice.after == other) for other in range(choices)] for choice in spec.choices]
        self.register_buffer("follows", torch.tensor(follows), persistent=False)

    def choose(self, state: Tensor, tables: Sequence[Tensor], masks: Tensor, draws: Tensor | None) -> Action:
        """Samples by `draws`, [battle, choice] in (0, 1]. With none, takes each choice's likeliest row."""
        context = self.from_state(state)
        battles = torch.arange(state.shape[0], device=state.device)
        earlier = nothing = torch.zeros_like(tables[0][:, 0])
        log_probabilities = torch.zeros_like(state[:, 0])
        picks: list[Tensor] = []
        picked_rows: list[Tensor] = []
        applied = []
        for index, choice in enumerate(self._spec.choices):
            rows = tables[choice.table]
            options = torch.unflatten(masks[:, self._spec.mask_slices[index]], 1, self._spec.mask_shapes[index])
            if choice.after is None:
                allowed, followed = options[:, 0], nothing
            else:
                leading = picks[choice.after]
                allowed = options[battles, leading.clamp(min=0)] & (leading != NO_PICK)[:, None]
                followed = picked_rows[choice.after]
            query = self._query(context + self.identities[index], earlier, followed)
            scores = _log_softmax((query[:, None] @ rows.mT)[:, 0], allowed)
            pick = scores.argmax(1) if draws is None else _sample(scores, draws[:, index])
            possible = allowed.any(1)
            log_probabilities = log_probabilities + scores[battles, pick] * possible
            picks.append(torch.where(possible, pick, NO_PICK))
            picked_rows.append(rows[battles, pick] * possible[:, None])
            earlier = earlier + picked_rows[-1] * self.pick_gains[index]
            applied.append(pad(allowed, (0, self._most_rows - allowed.shape[1])))
        return Action(torch.stack(picks, 1), torch.stack(applied, 1), log_probabilities)

    def score(
        self, state: Tensor, tables: Sequence[Tensor], allowed: Tensor, picks: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each action's log-probability, and the summed entropy of its choices."""
        rows = torch.cat([tables[table] for table in self._tables], 1)
        possible, picks = picks != NO_PICK, picks.clamp(min=0)
        places = (self.columns[:, 0] + picks)[..., None].expand(-1, -1, rows.shape[2])
        picked_rows = rows.gather(1, places) * possible[..., None]
        traces = picked_rows * self.pick_gains
        context = self.from_state(state)[:, None] + self.identities
        queries = self._query(context, traces.cumsum(1) - traces, self.follows @ picked_rows)
        scores = _log_softmax((queries @ rows.mT).gather(2, self.columns.expand_as(allowed)), allowed)
        log_probabilities = scores.gather(2, picks[..., None])[..., 0]
        entropies = -(scores.softmax(2) * scores).sum(2)
        return (log_probabilities * possible).sum(1), (entropies * possible).sum(1)

    def _query(self, context: Tensor, earlier: Tensor, followed: Tensor) -> Tensor:
        hidden = context + self.from_picks(torch.cat([earlier, followed], -1))
        query: Tensor = self.to_query(hidden.relu())
        return query


def _log_softmax(logits: Tensor, allowed: Tensor) -> Tensor:
    return torch.where(allowed, logits, _FORBIDDEN).log_softmax(-1)


def _sample(scores: Tensor, draws: Tensor) -> Tensor:
    reached = scores.softmax(1).cumsum(1)
    return (reached < draws[:, None] * reached[:, -1:]).sum(1)
