"""``model=mlp`` for learners: actors, and their export as policies."""

import numpy as np
from torch import Tensor

from offline_rl.core.arrays import Array
from offline_rl.data.spaces import Vectors
from offline_rl.data.transitions import Transitions
from offline_rl.models.batches import (
    LearningModel,
)
from offline_rl.models.encoding import Scaling
from offline_rl.models.mlp import NetworkModel, NetworkSettings
from offline_rl.networks.actors import LOG_STD_RANGE, Actor, Categorical, SquashedGaussian
from offline_rl.networks.ensemble import Ensemble
from offline_rl.networks.layers import Network, Perceptrons
from offline_rl.policies.forward import Forward, ReluLayers, TorchModule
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
        return SquashedGaussian(self._network(inputs, outputs, 1))

    def export(self, network: Network, greedy: bool = False) -> NetworkPolicy:
        forward: Forward
        if isinstance(network, Perceptrons):
            pairs = ((weight[0], bias[0, 0]) for weight, bias in network.layers)
            forward = ReluLayers([(_copied(weight), _copied(bias)) for weight, bias in pairs])
        else:
            assert isinstance(network, Ensemble)
            forward = TorchModule(network.members[0], network.inputs)
        spaces = (self.data.observation_space, self.data.action_space)
        center, spread = self._scaling.center, self._scaling.spread
        return NetworkPolicy("learned", *spaces, center, spread, forward, LOG_STD_RANGE, greedy)


def _copied(weights: Tensor) -> Array:
    return weights.detach().cpu().numpy().copy()
