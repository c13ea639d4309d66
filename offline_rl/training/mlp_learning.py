"""``model=mlp`` for learners: actors, and their export as policies."""

import copy
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from offline_rl.arrays import Array
from offline_rl.data.encoding import Scaling
from offline_rl.data.observed import Observed
from offline_rl.data.returns import returns_to_go
from offline_rl.data.spaces import Labels, Vectors, positions
from offline_rl.data.transitions import Transitions
from offline_rl.errors import InvalidCombination
from offline_rl.objectives.chain import lookahead
from offline_rl.objectives.divergences import Divergence
from offline_rl.policies.network import Forward, NetworkPolicy, ReluLayers
from offline_rl.policies.torch_module import TorchModule
from offline_rl.training.batches import LearningModel, Scale
from offline_rl.training.mlp import NetworkModel, NetworkSettings
from offline_rl.training.networks.actors import (
    LOG_STD_RANGE,
    Actor,
    Barred,
    Categorical,
    SquashedGaussian,
    SquashedMixture,
)
from offline_rl.training.networks.ensemble import Ensemble
from offline_rl.training.networks.exported import AsNormal, network_of, outputs_of
from offline_rl.training.networks.layers import Perceptrons
from offline_rl.training.networks.stock import LayerNormPerceptron

CRITIC_UNIT = 3.0
"""In the reward's spread, times the root of the steps that a value sums."""


class LearningNetworks(NetworkModel, LearningModel):
    """By default standardised states, and continuous actions scaled to [−1, 1]."""

    smooth = False

    def __init__(self, data: Transitions, gamma: float, settings: NetworkSettings) -> None:
        self._scaling = Scaling.standard(data.observation_space, data.obs)
        if not settings.scale_states:
            self._scaling = self._scaling.raw()
        actions, space = data.actions, data.action_space
        if isinstance(space, Vectors):
            actions = space.scaled(actions)
        super().__init__(data, gamma, settings, (data.obs, data.next_obs, data.starts), actions)
        if data.observation_space.context.restricted:
            self.barred = self._barred()

    def _kept(self, states: Array) -> Tensor:
        return self.tensor(self._scaling(states))

    def _barred(self) -> Barred:
        space, actions = self.data.observation_space, self.data.action_space
        assert isinstance(actions, Labels)
        if isinstance(space, Labels):
            allowed = Observed.of(space, np.arange(space.size)).mask(actions.labels)
            return Barred(self.tensor(allowed - 0.5), self.tensor(np.zeros(actions.size)))
        weight, bias = np.zeros((self._states.shape[1], actions.size)), np.ones(actions.size)
        columns = space.observed + np.arange(len(space.context.restricted))
        restricted = positions(space.context.restricted, actions.labels)
        weight[columns, restricted] = self._scaling.spread[columns]
        bias[restricted] = self._scaling.center[columns] - 0.5
        return Barred(self.tensor(weight), self.tensor(bias))

    def _target(self, rows: Tensor, starts: Tensor) -> None:
        return None

    def value_scale(self) -> Scale:
        return super().value_scale() if self.settings.scale_values else Scale(1.0, 0.0, 0.0)

    def penalised_scale(self, divergence: Divergence, alpha: float) -> Scale:
        """Unscaled, the level still plays the multiplier λ of E_D[η] = 1, which is worth λ/(1 − γ)."""
        if self.settings.scale_values:
            return super().penalised_scale(divergence, alpha)
        return Scale(1.0, 0.0, self.horizon)

    def control_scale(self) -> Scale:
        """With too small a unit the weights must grow, and Q's slope in a continuous action is then noise."""
        data, plain = self.data, self.value_scale()
        if data.discrete_actions or not self.settings.scale_values:
            return plain
        # A better policy may last as long as the log's longest episode.
        steps = max(lookahead(self.gamma, data.longest), self.horizon)
        unit = CRITIC_UNIT * data.reward_scale * steps**0.5
        return Scale(unit, plain.level, max(plain.level_unit, unit))

    def logged_values(self) -> Tensor:
        if self.data.pooled:
            raise InvalidCombination(
                "The log's own returns need its episodes whole. Set dataset.stationary=false."
            )
        return self.tensor(returns_to_go(self.data, self.gamma))

    def normalized(self, after_relu: bool = False) -> "LearningNetworks":
        """The same log, whose networks have LayerNorm unless the user named their own."""
        twin = copy.copy(self)
        build = partial(LayerNormPerceptron, hidden=self.settings.hidden, after_relu=after_relu)
        twin.settings = replace(self.settings, build=self.settings.build or build)
        return twin

    def actor(self) -> Actor:
        inputs, size = self._states.shape[1], self.data.action_space.size
        if self.data.discrete_actions:
            return Categorical(self._network(inputs, size, 1, self.settings.actor), self.barred)
        return SquashedGaussian(self._network(inputs, 2 * size, 1, self.settings.actor))

    def mixture(self, components: int) -> SquashedMixture:
        """A density over continuous actions, for a log that has several modes."""
        outputs = components * (1 + 2 * self.data.action_space.size)
        return SquashedMixture(self._network(self._states.shape[1], outputs, 1), components)

    def export(self, network: nn.Module, greedy: bool = False) -> NetworkPolicy:
        forward: Forward
        network, size = network_of(network, greedy), self.data.action_space.size
        inner = network.members[0] if isinstance(network, Ensemble) else network
        example = self._drawn(self._states, torch.zeros(3, dtype=torch.int64, device=self.settings.device))
        widths = (size,) if self.data.discrete_actions else (2 * size, size)
        gives_actions = outputs_of(inner, example, widths).shape[1] != widths[0]
        if isinstance(network, Perceptrons) and not gives_actions:
            pairs = ((weight[0], bias[0, 0]) for weight, bias in network.layers)
            forward = ReluLayers([(_copied(weight), _copied(bias)) for weight, bias in pairs])
        else:
            forward = TorchModule(AsNormal(inner) if gives_actions else inner, example.shape[1])
        greedy |= gives_actions
        spaces = (self.data.observation_space, self.data.action_space)
        center, spread = self._scaling.center, self._scaling.spread
        return NetworkPolicy("learned", *spaces, center, spread, forward, LOG_STD_RANGE, greedy)


class PictureNetworks(LearningNetworks):
    """The pictures stay bytes until a batch is drawn."""

    def _kept(self, states: Array) -> Tensor:
        return torch.from_numpy(np.require(states, requirements=("C", "W"))).to(self.settings.device)

    def _drawn(self, states: Tensor, rows: Tensor) -> Tensor:
        center, spread = float(self._scaling.center[0]), float(self._scaling.spread[0])
        return states.index_select(0, rows).float().sub_(center).div_(spread)


def _copied(weights: Tensor) -> Array:
    return weights.detach().cpu().numpy().copy()
