"""The softmax of several choices over one table, with its gradient written out.

Torch's own gradient for the rows comes transposed, which slows every step after it.
"""

from typing import Any

import torch
from torch import Tensor

# Finite, so that a choice with nothing allowed gives no NaN.
FORBIDDEN = -1e9


def score_choices(queries: Tensor, rows: Tensor, allowed: Tensor, picked: Tensor) -> Tensor:
    """The picks' log-probabilities and the choices' entropies, as [2, decision, choice].

    `queries` is [decision, choice, width] and `rows` is [decision, row, width]. The mask `allowed` and the
    one-hot `picked` are [decision, choice, row]. A choice with nothing picked scores 0 in both.
    """
    scores: Tensor = _Softmax.apply(queries, rows, allowed, picked)  # type: ignore[no-untyped-call]
    return scores * picked.sum(2)


class _Softmax(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, queries: Tensor, rows: Tensor, allowed: Tensor, picked: Tensor) -> Tensor:
        # Rows go first, since torch's softmax is several times slower along a short last axis.
        logits = torch.where(allowed, torch.bmm(queries, rows.mT), FORBIDDEN).permute(2, 0, 1).contiguous()
        picked = picked.permute(2, 0, 1).contiguous()
        logarithms, chances = logits.log_softmax(0), logits.softmax(0)
        entropies = -(chances * logarithms).sum(0)
        context.save_for_backward(queries, rows, picked - chances, chances * (logarithms + entropies))
        return torch.stack([(picked * logarithms).sum(0), entropies])

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None, None]:
        queries, rows, pick_slopes, negative_entropy_slopes = context.saved_tensors
        of_picks, of_entropies = gradients[0]
        of_logits = (of_picks * pick_slopes).addcmul_(of_entropies, negative_entropy_slopes, value=-1)
        of_logits = of_logits.permute(1, 2, 0).contiguous()
        return torch.bmm(of_logits, rows), torch.bmm(of_logits.mT, queries), None, None
