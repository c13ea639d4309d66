"""Plain torch modules. Several members share one batched pass, along the first axis."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

LOG_STD_RANGE = (-5.0, 1.0)
CACHED_PAIRS = 1024
EDGE = 0.995
"""Logged actions on a bound are moved this far inside, where the squashed density is finite."""


class Perceptrons(nn.Module):
    """``members`` independent MLPs on one input. Smooth activations make better linear features."""

    def __init__(
        self, inputs: int, hidden: Sequence[int], outputs: int, members: int, smooth: bool
    ) -> None:
        super().__init__()
        self.smooth = smooth
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for layer, (fan_in, fan_out) in enumerate(pairwise([inputs, *hidden, outputs])):
            gain = 0.1 if layer == len(hidden) else 2.0 if smooth else 1.0
            bound = gain / math.sqrt(fan_in)
            self.weights.append(torch.empty(members, fan_in, fan_out).uniform_(-bound, bound))
            self.biases.append(torch.empty(members, 1, fan_out).uniform_(-bound, bound))
        # A plain list is several times quicker to walk than a ParameterList.
        self.layers: list[tuple[Tensor, Tensor]] = list(zip(self.weights, self.biases, strict=True))

    def hidden(self, inputs: Tensor, frozen: bool = False) -> Tensor:
        activity = inputs.expand(len(self.layers[0][0]), -1, -1)
        for layer in self.layers[:-1]:
            activity = _affine(activity, layer, frozen)
            activity = functional.silu(activity) if self.smooth else activity.relu_()
        return activity

    def forward(self, inputs: Tensor, frozen: bool = False) -> Tensor:
        """``frozen`` lets gradients reach the inputs but not the weights."""
        return _affine(self.hidden(inputs, frozen), self.layers[-1], frozen)


def _affine(inputs: Tensor, layer: tuple[Tensor, Tensor], frozen: bool) -> Tensor:
    weight, bias = (layer[0].detach(), layer[1].detach()) if frozen else layer
    return torch.baddbmm(bias, inputs, weight)


class Lookup(nn.Module):
    """A table per member, indexed by state."""

    def __init__(self, states: int, outputs: int, members: int) -> None:
        super().__init__()
        self.entries = nn.Parameter(torch.zeros(members, states, outputs, dtype=torch.float64))

    def forward(self, states: Tensor, frozen: bool = False) -> Tensor:
        return (self.entries.detach() if frozen else self.entries).index_select(1, states)


class Critic(nn.Module):
    """Functions of (s, a), as ``level + unit · network``.

    The level has a parameter and a unit of its own because it is the slowest mode of every
    Bellman equation: it moves a residual by only 1 − γ.
    """

    units: Tensor
    level_units: Tensor

    def __init__(
        self,
        network: Perceptrons | Lookup,
        discrete: bool,
        units: Sequence[float],
        levels: Sequence[float],
        level_units: Sequence[float],
    ) -> None:
        super().__init__()
        self.network, self.discrete = network, discrete
        dtype = next(network.parameters()).dtype
        self.register_buffer("units", torch.tensor(units, dtype=dtype).view(-1, 1, 1))
        self.register_buffer("level_units", torch.tensor(level_units, dtype=dtype).view(-1, 1, 1))
        self.level = nn.Parameter(torch.tensor(levels, dtype=dtype).view(-1, 1, 1) / self.level_units)

    def outputs(self, inputs: Tensor, frozen: bool = False) -> Tensor:
        """``[members, batch, outputs]``: every action's value where actions are discrete."""
        level = (self.level.detach() if frozen else self.level) * self.level_units
        return torch.addcmul(level, self.units, self.network(inputs, frozen))

    def forward(self, *queries: tuple[Tensor, Tensor | None], frozen: bool = False) -> list[Tensor]:
        """For each (states, K actions a state), values ``[members, batch, K]``, in one pass.

        None stands for every discrete action.
        """
        if self.discrete:
            inputs = [states for states, _ in queries]
        else:
            inputs = [join(states, actions) for states, actions in queries if actions is not None]
        if len(inputs) == 1:
            parts: Sequence[Tensor] = [self.outputs(inputs[0], frozen)]
        else:
            parts = self.outputs(torch.cat(inputs), frozen).split([len(x) for x in inputs], dim=1)
        return [self._at(part, actions) for part, (_, actions) in zip(parts, queries, strict=True)]

    def score(self, states: Tensor, actions: Tensor) -> Tensor:
        """``forward`` for many candidates. On a CPU, slices that fit the cache are much quicker."""
        rows = len(states) if states.is_cuda else max(1, CACHED_PAIRS // actions.shape[1])
        parts = zip(states.split(rows), actions.split(rows), strict=True)
        return torch.cat([self(part)[0] for part in parts], dim=1)

    def _at(self, outputs: Tensor, actions: Tensor | None) -> Tensor:
        if actions is None:
            return outputs
        if self.discrete:
            return outputs.gather(2, actions.expand(len(outputs), -1, -1))
        return outputs.view(len(outputs), *actions.shape[:2])


def join(states: Tensor, actions: Tensor) -> Tensor:
    """Each state beside each of its K actions, one pair a row."""
    return torch.cat([states[:, None].expand(-1, actions.shape[1], -1), actions], 2).flatten(0, 1)


class Categorical(nn.Module):
    """A softmax policy. ``barred`` is added to a table's logits: −∞ for pairs never logged."""

    def __init__(self, network: Perceptrons | Lookup, barred: Tensor | None) -> None:
        super().__init__()
        self.network = network
        self.barred = None if barred is None else nn.Buffer(barred)

    def logits(self, states: Tensor) -> Tensor:
        logits: Tensor = self.network(states)[0]
        return logits if self.barred is None else logits + self.barred[states]

    def choose(self, states: Tensor, samples: int) -> tuple[None, Tensor]:
        return None, self.logits(states).softmax(1)

    def log_prob(self, states: Tensor, actions: Tensor) -> Tensor:
        return self.logits(states).log_softmax(1).gather(1, actions)[:, 0]


class SquashedGaussian(nn.Module):
    """tanh of a normal: actions in [−1, 1]."""

    def __init__(self, network: Perceptrons) -> None:
        super().__init__()
        self.network = network

    def shape(self, states: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_std = self.network(states)[0, :, None].chunk(2, dim=2)
        return mean, log_std.clamp(*LOG_STD_RANGE)

    def sample(self, shape: tuple[Tensor, Tensor], samples: int) -> tuple[Tensor, Tensor]:
        """Reparameterised actions ``[batch, samples, dim]`` and their log-densities."""
        mean, log_std = shape
        noise = torch.randn_like(mean.expand(-1, samples, -1))
        unsquashed = torch.addcmul(mean, noise, log_std.exp())
        return unsquashed.tanh(), _log_density(unsquashed, noise, log_std)

    def choose(self, states: Tensor, samples: int) -> tuple[Tensor, Tensor]:
        actions, _ = self.sample(self.shape(states), samples)
        return actions, torch.full_like(actions[..., 0], 1 / samples)

    def log_prob(self, states: Tensor, actions: Tensor) -> Tensor:
        mean, log_std = self.shape(states)
        unsquashed = actions.clamp(-EDGE, EDGE).atanh()
        return _log_density(unsquashed, (unsquashed - mean) / log_std.exp(), log_std)[:, 0]


def _log_density(unsquashed: Tensor, noise: Tensor, log_std: Tensor) -> Tensor:
    log_slope = 2 * (math.log(2) - unsquashed - functional.softplus(-2 * unsquashed))
    return (-noise.square() / 2 - log_std - math.log(2 * math.pi) / 2 - log_slope).sum(2)


Actor = Categorical | SquashedGaussian
