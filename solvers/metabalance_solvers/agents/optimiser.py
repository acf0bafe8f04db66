"""Adam over all weights as one vector: for a small network, visiting each costs more than the arithmetic."""

import torch
from torch import Tensor, nn

from metabalance_solvers.agents.agent import Arrays

_MAX_GRADIENT_NORM = 1.0


class Optimiser:
    def __init__(self, network: nn.Module, state: Arrays) -> None:
        self.learning_rate = 0.0
        self._parameters = list(network.parameters())
        self._vector = nn.utils.parameters_to_vector(self._parameters).detach()
        # From here on, the parameters are views of the vector.
        nn.utils.vector_to_parameters(self._vector, self._parameters)
        self._adam = torch.optim.Adam([self._vector], eps=1e-5, fused=True)
        self.state: dict[str, Tensor] = self._adam.state[self._vector]
        self.state.update({name: self._vector.new_tensor(array) for name, array in state.items()})

    def descend(self, loss: Tensor) -> None:
        gradient = torch.cat([part.flatten() for part in torch.autograd.grad(loss, self._parameters)])
        self._vector.grad = gradient / (torch.linalg.vector_norm(gradient) / _MAX_GRADIENT_NORM).clamp(min=1)
        self._adam.param_groups[0]["lr"] = self.learning_rate
        self._adam.step()
