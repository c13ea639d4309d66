"""``model=mlp``: the log on the device, sampled by index, and networks to train on it."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from offline_rl.core.arrays import Array
from offline_rl.data.spaces import Vectors
from offline_rl.data.transitions import Transitions
from offline_rl.models.batches import (
    Batch,
    Candidates,
    Choices,
    EvaluationModel,
    LearningModel,
    TrainableModel,
)
from offline_rl.models.encoding import Scaling
from offline_rl.models.kernels import KernelBasis
from offline_rl.models.moments import EncodedLog
from offline_rl.networks.actors import LOG_STD_RANGE, Actor, Categorical, SquashedGaussian
from offline_rl.networks.critic import join
from offline_rl.networks.layers import Lookup, Perceptrons
from offline_rl.objectives.values import Values
from offline_rl.policies.network import NetworkPolicy
from offline_rl.policies.target import Choice

PROBE_ROWS = 4096
DISCRIMINATOR_KERNELS = 128
SAMPLED_ACTIONS = 2


@dataclass(frozen=True)
class NetworkSettings:
    hidden: Sequence[int]
    batch_size: int
    device: torch.device


class _Sampler:
    """Draws indices in proportion to weights, without leaving the device."""

    def __init__(self, mass: Array, device: torch.device) -> None:
        self._size, self._device = len(mass), device
        uneven = mass.min() != mass.max()
        self._cumulative = torch.tensor(np.cumsum(mass), device=device) if uneven else None

    def __call__(self, count: int) -> Tensor:
        if self._cumulative is None:
            return torch.randint(self._size, (count,), device=self._device)
        points = torch.rand(count, dtype=torch.float64, device=self._device)
        return torch.searchsorted(self._cumulative, points).clamp_(max=self._size - 1)


class NetworkModel(TrainableModel):
    whole_log = False
    smooth: bool

    def __init__(
        self,
        data: Transitions,
        gamma: float,
        settings: NetworkSettings,
        states: tuple[Array, Array, Array],
        actions: Array,
    ) -> None:
        self.data, self.gamma, self.settings = data, gamma, settings
        self._states, self._next_states, self._starts = map(self.tensor, states)
        self._actions = self.tensor(actions[:, None])
        self._rewards, self._stopping = map(self.tensor, (data.rewards, 1.0 * data.terminated))
        self._rows = _Sampler(data.mass, settings.device)
        self._start_rows = _Sampler(data.start_mass, settings.device)
        self._uniform: dict[int, Tensor] = {}

    def tensor(self, values: Array) -> Tensor:
        dtype = np.int64 if values.dtype.kind == "i" else np.float32
        return torch.from_numpy(np.require(values, dtype, ("C", "W"))).to(self.settings.device)

    def draw(self) -> Batch:
        size = self.settings.batch_size
        # The start term has weight 1 − γ, so fewer samples serve it.
        return self.batch(self._rows(size), self._start_rows(max(size // 8, 2)))

    def probe(self) -> Batch:
        return self._probe

    @cached_property
    def _probe(self) -> Batch:
        points = (np.arange(PROBE_ROWS) + np.random.default_rng(0).random(PROBE_ROWS)) / PROBE_ROWS
        masses = (self.data.mass, self.data.start_mass)
        rows, starts = (np.cumsum(mass).searchsorted(points).clip(max=len(mass) - 1) for mass in masses)
        return self.batch(self.tensor(rows), self.tensor(starts))

    def batch(self, rows: Tensor, starts: Tensor) -> Batch:
        stopping = self._stopping.index_select(0, rows)
        return Batch(
            states=self._states.index_select(0, rows),
            actions=self._actions.index_select(0, rows),
            reward=self._rewards.index_select(0, rows),
            weight=self._equal_weights(len(rows)),
            stopping=stopping,
            next_states=self._next_states.index_select(0, rows),
            expect=(1 - stopping).mul,
            starts=self._starts.index_select(0, starts),
            start_weight=self._equal_weights(len(starts)),
            target=self._target(rows, starts),
            rows=rows,
        )

    def _equal_weights(self, count: int) -> Tensor:
        if count not in self._uniform:
            self._uniform[count] = self.tensor(np.full(count, 1 / count))
        return self._uniform[count]

    @abstractmethod
    def _target(self, rows: Tensor, starts: Tensor) -> Choices | None: ...

    def network(self, members: int, of_actions: bool) -> Perceptrons:
        size, discrete = self.data.action_space.size, self.data.discrete_actions
        extra, outputs = (0, 1) if not of_actions else (0, size) if discrete else (size, 1)
        inputs = self._states.shape[1] + extra
        return Perceptrons(inputs, self.settings.hidden, outputs, members, self.smooth)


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


class EvaluationNetworks(NetworkModel, EvaluationModel):
    """The target's choices were made once for each row, so updates never call the policy."""

    smooth = True

    def __init__(self, log: EncodedLog, gamma: float, settings: NetworkSettings) -> None:
        self.log = log
        states = (log.states, log.next_states, log.start_states)
        discrete = log.data.discrete_actions
        actions = log.data.actions if discrete else log.encoder.actions(log.data.actions)
        super().__init__(log.data, gamma, settings, states, actions)
        self._following, self._starting = map(self.chooser, (log.next_choice, log.start_choice))

    def chooser(self, choice: Choice) -> Callable[[Tensor], Candidates]:
        """Candidates by row. Continuous ones are drawn afresh from the row's samples."""
        if self.data.discrete_actions:
            weights = self.tensor(choice.weights)
            return lambda rows: (None, weights.index_select(0, rows))
        samples = self.tensor(self.log.encoder.actions(choice.actions))
        count = min(SAMPLED_ACTIONS, samples.shape[1])
        share = self.tensor(np.full((1, count), 1 / count))

        def choose(rows: Tensor) -> Candidates:
            picks = torch.randint(samples.shape[1], (len(rows), count), device=rows.device)
            return samples[rows[:, None], picks], share

        return choose

    def _target(self, rows: Tensor, starts: Tensor) -> Choices:
        return Choices(self._following(rows), self._starting(starts))

    def kernel(self, batch: Batch) -> tuple[int, Callable[[Tensor], Values]]:
        basis, whitening = self._kernel
        assert batch.target is not None

        def features(states: Tensor, candidates: Candidates) -> Tensor:
            actions, weights = candidates
            if self.data.discrete_actions:
                codes = torch.eye(self.data.action_space.size, device=states.device)
                actions = codes.expand(len(states), -1, -1) if actions is None else codes[actions]
            assert actions is not None
            return basis(states, actions, weights.expand(len(states), -1))

        logged = features(batch.states, (batch.actions, torch.ones_like(batch.weight[:, None])))
        following = features(batch.next_states, batch.target.following)
        start = batch.start_weight @ features(batch.starts, batch.target.starting)

        def function(weights: Tensor) -> Values:
            raw = whitening @ weights
            return self.pack(batch, logged @ raw, batch.expect(following @ raw), start @ raw)

        return whitening.shape[1], function

    @cached_property
    def _kernel(self) -> tuple[KernelBasis, Tensor]:
        rng = np.random.default_rng(0)
        rows = rng.choice(len(self.data), PROBE_ROWS, p=self.data.mass)
        basis = KernelBasis(self.log.pairs(rows[:DISCRIMINATOR_KERNELS]), rng)
        features = self.log.logged(basis, rows)
        spectrum, directions = np.linalg.eigh(features.T @ features / len(rows))
        whitening = directions / np.sqrt(spectrum.clip(0) + 1e-4)
        return basis.to(self.settings.device), self.tensor(whitening)


class HiddenBasis:
    """Trained networks' last hidden layers as features, with a block for each discrete action."""

    def __init__(self, network: Perceptrons, members: Sequence[int], actions: int | None) -> None:
        self._network, self._members, self._discrete = network.cpu(), list(members), bool(actions)
        self.size = (len(members) * network.layers[-1][0].shape[1] + 1) * (actions or 1)

    def __call__(self, states: Tensor, actions: Tensor, weights: Tensor) -> Tensor:
        inputs = states if self._discrete else join(states, actions)
        hidden = [*self._network.hidden(inputs)[self._members], torch.ones(len(inputs), 1)]
        features = torch.cat(hidden, dim=1)
        if self._discrete:
            chosen = (actions * weights[..., None]).sum(1)
            return (chosen[..., None] * features[:, None]).flatten(1)
        return (features.view(*weights.shape, -1) * weights[..., None]).sum(1)
