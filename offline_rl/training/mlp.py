"""``model=mlp``: the log on the device, sampled by index, and networks to train on it."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from offline_rl.arrays import Array
from offline_rl.data.transitions import Transitions
from offline_rl.objectives.kernels import KernelBasis
from offline_rl.objectives.values import Values
from offline_rl.policies.target import Choice, EncodedLog
from offline_rl.training.batches import Batch, Candidates, Choices, EvaluationModel, TrainableModel
from offline_rl.training.networks.ensemble import Builder, Ensemble
from offline_rl.training.networks.layers import Perceptrons

PROBE_ROWS, PROBE_PICTURES = 4096, 512
DISCRIMINATOR_KERNELS = 128
SAMPLED_ACTIONS = 2


@dataclass(frozen=True)
class NetworkSettings:
    hidden: Sequence[int]
    batch_size: int
    device: torch.device
    build: Builder | None = None
    """None stands for the batched perceptron."""
    actor: "NetworkSettings | None" = None
    """Where the actor's differ from the critics'."""
    scale_states: bool = True
    scale_values: bool = True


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
        self._states, self._next_states, self._starts = map(self._kept, states)
        self._actions = self.tensor(actions[:, None])
        self._rewards, self._stopping = map(self.tensor, (data.rewards, 1.0 * data.terminated))
        self._outcomes = {name: self.tensor(1.0 * values) for name, values in (data.outcomes or {}).items()}
        self._rows = _Sampler(data.mass, settings.device)
        self._start_rows = _Sampler(data.start_mass, settings.device)
        self._uniform: dict[int, Tensor] = {}

    def tensor(self, values: Array) -> Tensor:
        dtype = np.int64 if values.dtype.kind == "i" else np.float32
        return torch.from_numpy(np.require(values, dtype, ("C", "W"))).to(self.settings.device)

    def _kept(self, states: Array) -> Tensor:
        return self.tensor(states)

    def _drawn(self, states: Tensor, rows: Tensor) -> Tensor:
        return states.index_select(0, rows)

    def draw(self) -> Batch:
        size = self.settings.batch_size
        # The start term has weight 1 − γ, so fewer samples serve it.
        return self.batch(self._rows(size), self._start_rows(max(size // 8, 2)))

    def probe(self) -> Batch:
        return self._probe

    @cached_property
    def _probe(self) -> Batch:
        count = PROBE_PICTURES if self.data.picture else PROBE_ROWS
        points = (np.arange(count) + np.random.default_rng(0).random(count)) / count
        masses = (self.data.mass, self.data.start_mass)
        rows, starts = (np.cumsum(mass).searchsorted(points).clip(max=len(mass) - 1) for mass in masses)
        return self.batch(self.tensor(rows), self.tensor(starts))

    def batch(self, rows: Tensor, starts: Tensor) -> Batch:
        stopping = self._stopping.index_select(0, rows)
        return Batch(
            states=self._drawn(self._states, rows),
            actions=self._actions.index_select(0, rows),
            reward=self._rewards.index_select(0, rows),
            weight=self._equal_weights(len(rows)),
            stopping=stopping,
            next_states=self._drawn(self._next_states, rows),
            expect=partial(torch.mul, 1 - stopping),
            starts=self._drawn(self._starts, starts),
            start_weight=self._equal_weights(len(starts)),
            target=self._target(rows, starts),
            rows=rows,
            logged_outcomes=self._outcomes,
        )

    def _equal_weights(self, count: int) -> Tensor:
        if count not in self._uniform:
            self._uniform[count] = self.tensor(np.full(count, 1 / count))
        return self._uniform[count]

    @abstractmethod
    def _target(self, rows: Tensor, starts: Tensor) -> Choices | None: ...

    def network(self, members: int, of_actions: bool) -> Perceptrons | Ensemble:
        size, discrete = self.data.action_space.size, self.data.discrete_actions
        extra, outputs = (0, 1) if not of_actions else (0, size) if discrete else (size, 1)
        return self._network(self._states.shape[1] + extra, outputs, members)

    def _network(
        self, inputs: int, outputs: int, members: int, settings: NetworkSettings | None = None
    ) -> Perceptrons | Ensemble:
        settings = settings or self.settings
        if settings.build:
            return Ensemble(settings.build, inputs, outputs, members).to(settings.device)
        return Perceptrons(inputs, settings.hidden, outputs, members, self.smooth).to(settings.device)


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

    def kernel_basis(self) -> KernelBasis:
        return copy.copy(self._kernel[0]).to(torch.device("cpu"))

    @cached_property
    def _kernel(self) -> tuple[KernelBasis, Tensor]:
        rng = np.random.default_rng(0)
        rows = rng.choice(len(self.data), PROBE_ROWS, p=self.data.mass)
        basis = KernelBasis(self.log.pairs(rows[:DISCRIMINATOR_KERNELS]), rng)
        features = self.log.logged(basis, rows)
        spectrum, directions = np.linalg.eigh(features.T @ features / len(rows))
        whitening = directions / np.sqrt(spectrum.clip(0) + 1e-4)
        return basis.to(self.settings.device), self.tensor(whitening)
