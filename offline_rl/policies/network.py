"""A learned network as a NumPy policy, with its scaling and action bounds."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy import special

from offline_rl.arrays import Array
from offline_rl.data.observed import Observed
from offline_rl.data.spaces import Labels, Space, Vectors, space_to_json
from offline_rl.digests import digest
from offline_rl.policies.base import SpacePolicy
from offline_rl.policies.onnx_runner import open_session


@dataclass(frozen=True, eq=False)
class ReluLayers:
    """The default perceptron, as each layer's weight and bias."""

    layers: list[tuple[Array, Array]]

    def __call__(self, activity: Array) -> Array:
        for weight, bias in self.layers[:-1]:
            activity = np.maximum(activity @ weight + bias, 0)
        weight, bias = self.layers[-1]
        return np.asarray(activity @ weight + bias)

    def contents(self) -> list[Array]:
        return [array for layer in self.layers for array in layer]


class OnnxGraph:
    """Any other network once it is stored: standard operators and weights, and no Python."""

    def __init__(self, graph: bytes) -> None:
        self.graph, self._session = graph, open_session(graph)

    def __call__(self, inputs: Array) -> Array:
        return np.asarray(self._session.run(None, {self._session.get_inputs()[0].name: inputs})[0])

    def __reduce__(self) -> tuple[type["OnnxGraph"], tuple[bytes]]:
        return OnnxGraph, (self.graph,)  # A session cannot be pickled.

    def contents(self) -> list[Array]:
        return [np.frombuffer(self.graph, np.uint8)]


class Graph(Protocol):
    @property
    def graph(self) -> bytes: ...

    def __call__(self, inputs: Array) -> Array: ...

    def contents(self) -> list[Array]: ...


Forward = ReluLayers | Graph


@dataclass(eq=False)
class NetworkPolicy(SpacePolicy):
    """A network on scaled observations.

    The outputs are logits, or the mean and log-deviation of a normal that tanh squashes into
    the action bounds. ``greedy`` takes the most likely action, or the squashed mean.
    """

    name: str
    observation_space: Space
    action_space: Space
    center: Array
    spread: Array
    network: Forward
    log_std_range: tuple[float, float]
    greedy: bool = False

    def __post_init__(self) -> None:
        self.actions = self.action_space.labels if isinstance(self.action_space, Labels) else None

    @property
    def columns(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return getattr(self.observation_space, "names", ()), getattr(self.action_space, "names", ())

    @property
    def digest(self) -> str:  # type: ignore[override]
        spaces = [space_to_json(self.observation_space), space_to_json(self.action_space)]
        return digest(spaces, self.greedy, self.center, self.spread, *self.network.contents())

    def as_greedy(self) -> "NetworkPolicy":
        return self._passed_on(replace(self, greedy=True))

    def act(self, seen: Observed, rng: np.random.Generator | None = None) -> Array:
        outputs = self.outputs(seen)
        if isinstance(self.action_space, Labels):
            if seen.allowed:
                outputs = np.where(seen.mask(self.action_space.labels), outputs, -1e300)
            if self.greedy:
                return np.asarray(np.eye(outputs.shape[1])[outputs.argmax(axis=1)])
            return np.asarray(special.softmax(outputs, axis=1))
        mean, log_std = self._normal(outputs)
        if not self.greedy:
            mean = mean + np.exp(log_std) * np.random.default_rng(rng).standard_normal(mean.shape)
        low, high = self.action_space.low, self.action_space.high
        return np.asarray(np.clip(low + (np.tanh(mean) + 1) * (high - low) / 2, low, high))

    def log_prob(self, observations: Array, actions: Array) -> Array | None:
        return self.density(self._seen(observations, None), actions)

    def density(self, seen: Observed, actions: Array) -> Array | None:
        if self.greedy or not isinstance(self.action_space, Vectors):
            return None
        mean, log_std = self._normal(self.outputs(seen))
        radius = np.maximum((self.action_space.high - self.action_space.low) / 2, 1e-12)
        squashed = np.clip((actions - self.action_space.low) / radius - 1, -1 + 1e-7, 1 - 1e-7)
        noise = (np.arctanh(squashed) - mean) / np.exp(log_std)
        stretch = np.log(np.sqrt(2 * np.pi) * radius * (1 - squashed**2))
        return np.asarray((-(noise**2) / 2 - log_std - stretch).sum(axis=1))

    def _normal(self, outputs: Array) -> tuple[Array, Array]:
        mean, log_std = np.split(outputs, 2, axis=1)
        return mean, np.clip(log_std, *self.log_std_range)

    def outputs(self, seen: Observed) -> Array:
        observations, space = self._stored(seen), self.observation_space
        if isinstance(space, Labels):
            observations = observations[:, None] == np.arange(space.size)
        scaled = ((observations - self.center) / self.spread).astype(np.float32)
        scaled[np.isnan(observations)] = 0  # A blank stands for the log's mean.
        if isinstance(space, Vectors):
            scaled = space.with_indicators(scaled, observations)
        return np.asarray(self.network(scaled), dtype=float)
