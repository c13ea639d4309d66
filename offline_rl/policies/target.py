"""A policy's choices at a log's states, in the log's own action codes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from offline_rl.arrays import Array, chunks, divide
from offline_rl.data.encoding import Encoder
from offline_rl.data.observed import Observed
from offline_rl.data.spaces import Labels
from offline_rl.data.transitions import Transitions
from offline_rl.objectives.kernels import Basis
from offline_rl.policies.base import Policy
from offline_rl.policies.query import query, unrestricted

BATCH = 65_536
MOST_SAMPLED_ACTIONS = 800_000
CHUNK = 512


@dataclass(frozen=True, eq=False)
class Choice:
    """K candidate actions at each state, with weights: all discrete ones, or K samples.

    Discrete weights sum to less than 1 where the policy uses actions that the log never names.
    """

    actions: Array
    weights: Array

    @classmethod
    def of(cls, actions: Array) -> "Choice":
        """One certain action at each state."""
        return cls(actions[:, None], np.broadcast_to(np.float32(1), (len(actions), 1)))

    def __getitem__(self, rows: Array | slice) -> "Choice":
        return Choice(self.actions[rows], self.weights[rows])


class Target:
    """Asks a policy once for each state of a log, and keeps the answers.

    Reweighted copies of the log share one ``Target``, so they see the same sampled actions.
    """

    def __init__(self, policy: Policy, data: Transitions, seed: int) -> None:
        self.policy = policy
        self._data = data
        self._seed = seed

    @cached_property
    def by_state(self) -> Array:
        """States × actions on a finite log. Rows of states in which nothing was logged are 0."""
        data = self._data
        logged = np.flatnonzero(np.bincount(data.obs))
        table = np.zeros((data.observation_space.size, data.action_space.size))
        table[logged] = self.ask(logged, self._rng(0))
        return table

    @cached_property
    def at_next(self) -> Choice:
        # A terminal state need not be valid input for the policy, and its choice is never used.
        data = self._data
        ended = data.terminated.reshape(-1, *[1] * (data.obs.ndim - 1))
        states = np.where(ended, data.obs, data.next_obs) if ended.any() else data.next_obs
        return self.choose(states, 8, self._rng(1))

    @cached_property
    def at_starts(self) -> Choice:
        return self.choose(self._data.starts, 32, self._rng(2))

    @cached_property
    def at_obs(self) -> Choice:
        return self.choose(self._data.obs, 8, self._rng(3))

    @cached_property
    def likelihood(self) -> Array | None:
        """π(a|s) of each logged action: a probability, a density, or None if there is none."""
        data = self._data
        if data.finite:
            return np.asarray(self.by_state[data.obs, data.actions])
        if data.discrete_actions:
            return np.asarray(self.at_obs.weights[np.arange(len(data)), data.actions])
        densities = self.policy.density(Observed.of(data.observation_space, data.obs), data.actions)
        return None if densities is None else np.exp(densities)

    @cached_property
    def _deterministic(self) -> bool:
        states, rng = self._data.obs[:: max(1, len(self._data) // 2000)], self._rng(4)
        return np.array_equal(self.ask(states, rng), self.ask(states, rng))

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, purpose])

    def ask(self, stored: Array, rng: np.random.Generator) -> Array:
        """Probabilities over the log's actions, or one action, at each state."""
        states, actions = self._data.observation_space, self._data.action_space
        parts = (Observed.of(states, stored[part]) for part in chunks(len(stored), BATCH))
        return np.concatenate([query(self.policy, seen, actions, rng) for seen in parts])

    @cached_property
    def forbidden(self) -> Array:
        """The chance, over the log's rows, that the policy takes each action where it is not allowed."""
        data, rng = self._data, self._rng(5)
        total, actions = np.zeros(data.action_space.size), data.action_space
        if data.observation_space.context.restricted and isinstance(actions, Labels):
            for part in chunks(len(data), BATCH):
                seen = Observed.of(data.observation_space, data.obs[part])
                total += data.mass[part] @ (
                    unrestricted(self.policy, seen, actions, rng) * ~seen.mask(actions.labels)
                )
        return total

    def choose(self, stored: Array, most: int, rng: np.random.Generator) -> Choice:
        if self._data.discrete_actions:
            weights = self.by_state[stored] if self._data.finite else self.ask(stored, rng)
            return Choice(np.broadcast_to(np.arange(weights.shape[1]), weights.shape), weights)
        affordable = max(2, min(most, MOST_SAMPLED_ACTIONS // len(stored)))
        count = 1 if self._deterministic else affordable
        actions = self._data.actions[:1000]
        # Single precision halves the memory, but would round away actions that vary little for their size.
        coarse = np.abs(actions).max(axis=0) > 1e3 * actions.std(axis=0)
        samples = [self.ask(stored, rng).astype(float if coarse.any() else np.float32) for _ in range(count)]
        return Choice(np.stack(samples, axis=1), np.broadcast_to(1 / count, (len(stored), count)))


def on_logged_actions(choice: Choice, data: Transitions, states: Array) -> tuple[Choice, Array]:
    """Move the weight of actions that were never logged onto the logged ones, by frequency.

    Also returns the weight that was moved at each state.
    """
    if not data.discrete_actions:
        return choice, np.zeros(len(choice.weights))
    weights, moved = moved_to_logged(choice.weights, data, states)
    return Choice(choice.actions, divide(weights, weights.sum(axis=1, keepdims=True))), moved


def moved_to_logged(weights: Array, data: Transitions, states: Array) -> tuple[Array, Array]:
    assert isinstance(data.action_space, Labels)
    frequency = data.action_shares
    weights = weights * (frequency > 0)
    moved = np.clip(1 - weights.sum(axis=1), 0, 1)
    if data.observation_space.context.restricted:
        frequency = Observed.of(data.observation_space, states).restrict(frequency, data.action_space.labels)
    return weights + moved[:, None] * frequency, moved


class EncodedLog:
    """A log and a target in the encoder's coordinates, ready for any basis."""

    def __init__(self, data: Transitions, target: Target, encoder: Encoder | None = None) -> None:
        self.data, self.target = data, target
        self.encoder = encoder or Encoder(data)
        self.states = self.encoder.states(data.obs)
        self.next_states = self.encoder.states(data.next_obs)
        self.start_states = self.encoder.states(data.starts)
        self.next_choice, self.next_unlogged = on_logged_actions(target.at_next, data, data.next_obs)
        self.start_choice, self.start_unlogged = on_logged_actions(target.at_starts, data, data.starts)
        self.logged_choice = Choice(data.actions[:, None], np.broadcast_to(1.0, (len(data), 1)))

    def pairs(self, rows: Array | slice) -> Array:
        return np.hstack([self.states[rows], self.encoder.actions(self.data.actions[rows])])

    def features(self, basis: Basis, states: Array, choice: Choice) -> Array:
        actions = torch.from_numpy(self.encoder.actions(choice.actions))
        weights = torch.tensor(choice.weights, dtype=torch.float32)
        with torch.no_grad():
            result: Tensor = basis(torch.from_numpy(states), actions, weights)
        return result.numpy().astype(float)

    def logged(self, basis: Basis, rows: Array | slice) -> Array:
        return self.features(basis, self.states[rows], self.logged_choice[rows])

    def shifted(self, basis: Basis, rows: Array | slice, gamma: float, logged: Array) -> Array:
        """φ − γPφ."""
        if self.data.terminated[rows].all():
            return logged.copy()
        choice = self.next_choice[rows]
        going_on = choice.weights * (gamma * ~self.data.terminated[rows])[:, None]
        following = self.features(basis, self.next_states[rows], Choice(choice.actions, going_on))
        return np.asarray(np.subtract(logged, following, out=following))

    def evaluate(self, basis: Basis, weights: Array, states: Array, choice: Choice) -> Array:
        """The function φ·weights, averaged over each state's choice."""
        parts = chunks(len(states), CHUNK)
        return np.concatenate([self.features(basis, states[p], choice[p]) @ weights for p in parts])
