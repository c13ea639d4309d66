"""A trained dynamics ensemble, as something to step through."""

from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from offline_rl.arrays import Array, chunks
from offline_rl.errors import InputError
from offline_rl.models.dynamics.rollouts import Step
from offline_rl.models.dynamics.steps import DynamicsNetwork, Prediction, StepExamples, Steps
from offline_rl.thresholds import (
    EXACT_MODEL,
    MAX_UNEXPLAINED_VARIANCE,
    NEGLIGIBLE,
    RANDOM_CHANGE,
    RANDOM_CHOICE,
    SHARED_RESIDUAL,
)

LARGEST_SHOCK = 10.0


class _Forecast(NamedTuple):
    """By row, with the members averaged or chosen."""

    change: Array
    spread: Array
    levels: list[Array]
    reward: Array
    ending: Array


class Dynamics:
    """Its states and actions are in the log's own units, as ``Transitions`` store them."""

    def __init__(self, examples: StepExamples, network: DynamicsNetwork) -> None:
        self._examples, self._network = examples, network.cpu().eval()
        self.outcomes, self.members, self.folds = examples.outcomes, examples.members, examples.folds
        held = examples.probe()
        inputs = held.inputs.cpu()
        changes = held.change.cpu().numpy()
        going_on = held.ended.cpu().numpy() == 0
        weights = held.weight.cpu().numpy() * going_on
        own = self._predict(inputs)
        residuals = changes - own.change.numpy()
        disagreement = self._predict(inputs.flatten(0, 1)).change.diff(dim=0).abs().mean(0).numpy()
        chances = (weights.ravel() + 1e-30).astype(float)
        rows = np.random.default_rng(0).choice(len(chances), len(chances), p=chances / chances.sum())

        def sample(values: Array) -> Array:
            return np.asarray(values.reshape(len(chances), values.shape[-1])[rows])

        residual, changes = np.abs(sample(residuals)).mean(axis=0), sample(changes)
        unexplained = residual / (np.abs(changes - np.median(changes, axis=0)).mean(axis=0) + 1e-12)
        shared = residual / (sample(disagreement).mean(axis=0) + 1e-12)
        # Otherwise the residual is the model's own error, which sampling would only add to.
        self.random = (unexplained > RANDOM_CHANGE) | (shared > SHARED_RESIDUAL)
        # Whole rows of held-out residuals keep the noise's shape, and its correlation between columns.
        shocks = sample(residuals / own.log_spread.exp().numpy()).clip(-LARGEST_SHOCK, LARGEST_SHOCK)
        self._shocks = (shocks - shocks.mean(axis=0)) * self.random
        reward, *choices = _mean_errors(own, held)
        noisy = self.random & (unexplained > NEGLIGIBLE)  # Less is a kink that all members miss alike.
        self.deterministic = (
            not noisy.any() and reward < MAX_UNEXPLAINED_VARIANCE and max(choices) < RANDOM_CHOICE
        )
        """Whether held-out steps follow from their states and actions, as far as the members can tell."""
        squares = (
            np.average(residuals.reshape(len(chances), -1) ** 2, axis=0, weights=chances)
            if residuals.size
            else 0.0
        )
        self.exact = float(np.mean(squares)) < EXACT_MODEL
        """Four members can agree by chance, so actions that the log lacks need next to no error."""
        self.roughness = float(unexplained @ ~self.random / max(len(self.random), 1))
        """The share of a step that the model gets wrong, apart from its noise."""

    def step(self, obs: Array, actions: Array, rng: np.random.Generator | None = None) -> Step:
        """By the members' consensus."""
        predicted = self._at(obs, actions)
        return self._drawn(np.asarray(obs), _forecast(predicted, _consensus), np.random.default_rng(rng))

    def disagreement(self, obs: Array, actions: Array) -> Array:
        """The members' standard deviation, in shares of the spread of a step's change and of the reward."""
        return _disagreement(self._at(obs, actions))

    def step_by_any(self, obs: Array, actions: Array, rng: np.random.Generator) -> tuple[Step, Array]:
        """Each row by a member drawn at random, and the ``disagreement``."""
        predicted = self._at(obs, actions)
        own = torch.from_numpy(rng.integers(self.members, size=len(obs))), torch.arange(len(obs))
        return self._drawn(obs, _forecast(predicted, itemgetter(own)), rng), _disagreement(predicted)

    def _at(self, obs: Array, actions: Array) -> Prediction:
        data, obs, actions = self._examples.data, np.asarray(obs), np.asarray(actions)
        shapes = (len(obs), *data.obs.shape[1:]), (len(obs), *data.actions.shape[1:])
        if (obs.shape, actions.shape) != shapes:
            raise InputError(
                f"States and actions must have the shapes {shapes}, not {obs.shape, actions.shape}."
            )
        return self._predict(torch.from_numpy(self.outcomes.inputs(obs, actions)))

    def step_apart(self, obs: Array, actions: Array, rng: np.random.Generator) -> Step:
        """The rows are split evenly among the members, in order."""
        inputs = torch.from_numpy(self.outcomes.inputs(obs, actions)).unflatten(0, (self.members, -1))
        forecast = _forecast(self._predict(inputs), lambda values: values.flatten(0, 1))
        return self._drawn(obs, forecast, rng)

    def step_held_out(self, rows: Array, rng: np.random.Generator) -> Step:
        """Logged rows, each by the member that never saw it."""
        data, steps = self._examples.data, []
        for part in chunks(len(rows), 10_000):
            obs, actions = data.obs[rows[part]], data.actions[rows[part]]
            own = torch.from_numpy(self.folds.rows[rows[part]]), torch.arange(len(obs))
            predicted = self._predict(torch.from_numpy(self.outcomes.inputs(obs, actions)))
            forecast = _forecast(predicted, itemgetter(own))
            steps.append(self._drawn(obs, forecast, rng))
        return Step(*map(np.concatenate, zip(*steps, strict=True)))

    @torch.no_grad()
    def _predict(self, inputs: Tensor) -> Prediction:
        return self._examples.predict(self._network, inputs)

    def _drawn(self, obs: Array, forecast: _Forecast, rng: np.random.Generator) -> Step:
        outcomes, change = self.outcomes, forecast.change
        if self.random.any():
            change = change + forecast.spread * self._shocks[rng.integers(len(self._shocks), size=len(obs))]
        following = outcomes.following(obs, change, forecast.levels, rng)
        reward = outcomes.reward_center + outcomes.reward_unit * forecast.reward.astype(float)
        return Step(following, reward.clip(*outcomes.reward_range), forecast.ending.astype(float))


def _consensus(values: Tensor) -> Tensor:
    """The mean without the highest and the lowest: one member's false ending would end every rollout."""
    if len(values) < 3:
        return values.mean(0)
    return (values.sum(0) - values.amax(0) - values.amin(0)) / (len(values) - 2)


def _disagreement(predicted: Prediction) -> Array:
    chances = (logits.softmax(-1) for logits in predicted.levels)
    columns = torch.cat([predicted.change, predicted.reward[..., None], *chances], dim=-1)
    return np.asarray((columns - columns.mean(0)).square().mean((0, 2)).sqrt().numpy(), dtype=float)


def _forecast(predicted: Prediction, combine: Callable[[Tensor], Tensor]) -> _Forecast:
    return _Forecast(
        combine(predicted.change).numpy(),
        combine(predicted.log_spread).exp().numpy(),
        [combine(logits.log_softmax(-1)).softmax(-1).numpy() for logits in predicted.levels],
        combine(predicted.reward).numpy(),
        combine(predicted.ending).sigmoid().numpy(),
    )


def _mean_errors(predicted: Prediction, held: Steps) -> list[float]:
    """Of the reward, the ending and each group's level, over those of knowing only their averages."""
    weights, ended = held.weight.cpu() / held.weight.sum().cpu(), held.ended.cpu()
    pairs = [(predicted.reward, held.reward.cpu(), weights), (predicted.ending.sigmoid(), ended, weights)]
    for logits, codes in zip(predicted.levels, held.levels.cpu().unbind(-1), strict=True):
        chosen = torch.nn.functional.one_hot(codes, logits.shape[-1]).float()
        pairs.append((logits.softmax(-1), chosen, (weights * (1 - ended))[..., None]))
    return [
        float((w * (guess - real) ** 2).sum() / ((w * (real - (w * real).sum((0, 1))) ** 2).sum() + 1e-3))
        for guess, real, w in pairs
    ]
