"""What an mlp has learned, as features for the linear minimax."""

from collections.abc import Sequence

import torch
from torch import Tensor

from offline_rl.networks.critic import join
from offline_rl.networks.ensemble import Ensemble
from offline_rl.networks.layers import Perceptrons


class HiddenBasis:
    """Trained networks' last hidden layers as features, with a block for each discrete action."""

    def __init__(self, network: Perceptrons | Ensemble, members: Sequence[int], actions: int | None) -> None:
        self._network, self._members, self._discrete = network.cpu(), list(members), bool(actions)
        width = network.hidden(torch.zeros(2, network.inputs)).shape[2]
        self.size = (len(members) * width + 1) * (actions or 1)

    def __call__(self, states: Tensor, actions: Tensor, weights: Tensor) -> Tensor:
        inputs = states if self._discrete else join(states, actions)
        hidden = [*self._network.hidden(inputs)[self._members], torch.ones(len(inputs), 1)]
        features = torch.cat(hidden, dim=1)
        if self._discrete:
            chosen = (actions * weights[..., None]).sum(1)
            return (chosen[..., None] * features[:, None]).flatten(1)
        return (features.view(*weights.shape, -1) * weights[..., None]).sum(1)
