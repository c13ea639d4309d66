"""``model=mlp`` for learners: actors, and their export as policies."""

import numpy as np
from torch import Tensor

from offline_rl.data.spaces import Vectors
from offline_rl.data.transitions import Transitions
from offline_rl.models.batches import (
    LearningModel,
)
from offline_rl.models.encoding import Scaling
from offline_rl.models.mlp import NetworkModel, NetworkSettings
from offline_rl.networks.actors import LOG_STD_RANGE, Actor, Categorical, SquashedGaussian
from offline_rl.networks.layers import Lookup, Perceptrons
from offline_rl.policies.network import NetworkPolicy


class LearningNetworks(NetworkModel, LearningModel):
    """Standardised states, and continuous actions scaled to [−1, 1]."""

    smooth = False

    def __init__(self, data: Transitions, gamma: float, settings: NetworkSettings) -> None:
        self._scaling = scale = Scaling.standard(data.observation_space, data.obs)
        actions, space = data.actions, data.action_space
        if isinstance(space, Vectors):
            radius = np.maximum((space.high - space.low) / 2, 1e-12)
            actions = np.clip((actions - space.low) / radius - 1, -1, 1)
        states = (scale(data.obs), scale(data.next_obs), scale(data.starts))
        super().__init__(data, gamma, settings, states, actions)

    def _target(self, rows: Tensor, starts: Tensor) -> None:
        return None

    def actor(self) -> Actor:
        if self.data.discrete_actions:
            return Categorical(self.network(1, of_actions=True), None)
        inputs, outputs = self._states.shape[1], 2 * self.data.action_space.size
        return SquashedGaussian(Perceptrons(inputs, self.settings.hidden, outputs, 1, self.smooth))

    def export(self, network: Perceptrons | Lookup, greedy: bool) -> NetworkPolicy:
        assert isinstance(network, Perceptrons)
        layers = [
            (weight[0].detach().cpu().numpy().copy(), bias[0, 0].detach().cpu().numpy().copy())
            for weight, bias in network.layers
        ]
        spaces = (self.data.observation_space, self.data.action_space)
        center, spread = self._scaling.center, self._scaling.spread
        return NetworkPolicy("learned", *spaces, center, spread, layers, LOG_STD_RANGE, greedy)
