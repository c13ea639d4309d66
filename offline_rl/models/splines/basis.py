"""Features of a state, and of a state with an action.

Q is a level in the state plus what the action adds. What it adds is small beside the noise, so it has fewer
features, and ridges of its own.
"""

import math
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from offline_rl.arrays import Array, subsample
from offline_rl.data.encoding import Encoder
from offline_rl.data.limits import MAX_LABELS
from offline_rl.data.observed import Observed
from offline_rl.data.returns import returns_to_go
from offline_rl.data.spaces import Vectors
from offline_rl.data.transitions import Transitions
from offline_rl.policies.target import Choice
from offline_rl.problem import Problem

SAMPLE = 12_000
"""Rows from which the columns, the knots and the rules are chosen."""

MOST_BENT, MOST_CROSSED, MOST_SPLIT, MOST_WAVES, MOST_LEAVES, MOST_STAGES = 12, 8, 24, 100, 16, 24
KNOTS = (0.5, 0.16, 0.84, 0.33, 0.67)
MOST_COLUMNS, MOST_CONTRASTS, MOST_CONTRASTED, MOST_EFFECTS, MOST_POWERS = 1000, 320, 8, 200, 35
FREE = 0
"""The group of features that no ridge shrinks."""
Expanded = tuple[Array, tuple[Array, Array]]
"""Some states' features, and two functions of their stages."""


def powers(columns: int, degree: int) -> list[tuple[int, ...]]:
    """The factors of each monomial, up to the highest degree at which they are few."""
    while degree > 1 and math.comb(columns + degree, degree) > MOST_POWERS:
        degree -= 1
    found = [each for n in range(1, degree + 1) for each in combinations_with_replacement(range(columns), n)]
    return found if degree > 1 else found + [(n, n) for n in range(columns)]


def monomials(points: Array, factors: list[tuple[int, ...]]) -> Array:
    made: dict[tuple[int, ...], Array] = {(): np.ones(points.shape[:-1], points.dtype)}
    for each in factors:
        made[each] = made[each[:-1]] * points[..., each[-1]]
    return np.stack([made[each] for each in factors], axis=-1)


def state_basis(problem: Problem) -> "StateBasis":
    return problem.cache.once(("state basis", *problem.key), lambda: StateBasis(problem.data, problem.gamma))


def pair_basis(problem: Problem) -> "PairBasis":
    return problem.cache.once(
        ("pair basis", *problem.key), lambda: PairBasis(problem.data, problem.encoder, state_basis(problem))
    )


class StateBasis:
    """In order: a constant, the columns, splines, rules, products, waves, and the stages.

    The columns that bear most on rewards, returns and actions get the most features.
    """

    def __init__(self, data: Transitions, gamma: float) -> None:
        encoder = _with_rare_categories(data)
        self._data, self._encoder, self._gamma, rng = data, encoder, gamma, np.random.default_rng(0)
        rows = subsample(len(data), SAMPLE, rng)
        points = encoder.states(data.obs[rows])
        outcomes, actions = _responses(data, encoder, rows, gamma)
        spread = points.std(axis=0, dtype=float) * (np.ptp(points, axis=0) > 0)
        relevance = _relevance(points, np.hstack([outcomes, actions / 2]))
        self._columns = np.lexsort((-relevance, spread == 0))[: min(np.count_nonzero(spread), MOST_COLUMNS)]
        self._center, self._spread = points.mean(axis=0)[self._columns], spread[self._columns]
        points, relevance = self._standard(points), relevance[self._columns]
        relevance = (relevance + 1e-9) / (relevance.max(initial=0) + 1e-9)

        bent = [n for n in range(len(relevance)) if len(np.unique(points[:: len(points) // 500 + 1, n])) > 2][
            :MOST_BENT
        ]
        self._bent = np.tile(np.array(bent, int), len(KNOTS))
        self._knots = np.array([np.quantile(points[:, n], knot) for knot in KNOTS for n in bent], np.float32)
        self._crossed = np.triu_indices(min(len(relevance), MOST_CROSSED), 1)
        waves = min(MOST_WAVES, len(data) // 50) if len(relevance) else 0
        directions = rng.normal(size=(len(relevance), waves)) * relevance[:, None] ** 1.5
        lengths = rng.uniform(0.5, 2, waves) / np.linalg.norm(directions, axis=0)
        self._directions = (directions * lengths).astype(np.float32)
        self._phases = rng.uniform(0, 2 * np.pi, waves).astype(np.float32)
        self._trees = _rules(points, [outcomes, actions]) if len(relevance) else []
        self._periods = min(data.stages or 1, MOST_STAGES)

        parts = self._parts(points, data.obs[rows])
        weights = [np.ones(part.shape[1]) for part in parts]
        weights[2] = relevance[self._bent] ** 0.5
        weights[4] = (relevance[self._crossed[0]] * relevance[self._crossed[1]]) ** 0.5
        raw = np.hstack(parts)
        self._mean, spread = raw.mean(axis=0), raw.std(axis=0)
        self._mean[0], spread[0] = 0, 1
        self._scale = (np.concatenate(weights) / np.where(spread > 1e-6, spread, np.inf)).astype(np.float32)
        self.groups = np.repeat([FREE, 1, 2, 3, 4, 5, FREE], [part.shape[1] for part in parts])
        self.size = len(self.groups)
        self.linear = 1 + len(self._columns)
        """The constant and the columns are so many."""

    def __call__(self, obs: Array) -> Array:
        features = np.hstack(self._parts(self._standard(self._encoder.states(obs)), obs))
        features -= self._mean
        features *= self._scale
        return features

    def stage(self, obs: Array) -> Array:
        stage = Observed.of(self._data.observation_space, obs).stage
        return np.zeros(len(obs), int) if stage is None else stage

    def _standard(self, points: Array) -> Array:
        return np.asarray((points[:, self._columns] - self._center) / self._spread, np.float32)

    def _parts(self, points: Array, obs: Array) -> list[Array]:
        leading = np.ascontiguousarray(points[:, :MOST_SPLIT])
        reached = [tree.apply(leading, check_input=False)[:, None] == leaves for tree, leaves in self._trees]
        stage, stages = self.stage(obs)[:, None], self._data.stages or 1
        periods = stage * self._periods // stages == np.arange(1, self._periods)
        if stages > self._periods:  # What a constant reward is still worth.
            periods = np.hstack([periods, np.cumsum(self._gamma ** np.arange(stages))[stages - 1 - stage]])
        bounded = points[:, :MOST_CROSSED].clip(-4, 4)
        parts = [
            np.ones((len(points), 1)),
            points,
            np.abs(points[:, self._bent] - self._knots),
            np.hstack([points[:, :0], *reached]),
            bounded[:, self._crossed[0]] * bounded[:, self._crossed[1]],
            np.cos(points @ self._directions + self._phases),
            periods,
        ]
        return [part.astype(np.float32, copy=False) for part in parts]


def _with_rare_categories(data: Transitions) -> Encoder:
    """Other models pool those, or project them away. But one that confounds would then bias the estimate."""
    space = data.observation_space
    if isinstance(space, Vectors) and space.categories:
        most, wider = MOST_COLUMNS // len(space.categories), []
        for column, first, count in space.categories:
            wider.append((column, first, max(count, min(int(data.obs[:, column].max()) + 1 - first, most))))
        if sum(count for *_, count in wider) <= MAX_LABELS:
            data = replace(data, observation_space=replace(space, categories=tuple(wider)))
    return Encoder(data, MAX_LABELS)


def _responses(data: Transitions, encoder: Encoder, rows: Array, gamma: float) -> tuple[Array, Array]:
    """Outcomes, and the actions, each with unit spread."""
    outcomes = [data.rewards[rows]]
    if not data.terminated.all():
        outcomes.append(returns_to_go(data, min(gamma, 0.8))[rows])
    if data.discrete_actions:
        actions = data.actions[rows, None] == np.argsort(-data.action_shares)[:MOST_CONTRASTED]
    else:
        actions = encoder.actions(data.actions[rows])
    first, second = (
        (each - each.mean(axis=0)) / (each.std(axis=0) + 1e-300) / each.shape[1] ** 0.5
        for each in (np.column_stack(outcomes), actions.astype(float))
    )
    return first, second


def _relevance(points: Array, responses: Array) -> Array:
    """How much of the responses' spread each column explains by itself, in a few bins."""
    explained = np.zeros(points.shape[1])
    for column, values in enumerate(points.T):
        edges = np.quantile(values, [0.1, 0.35, 0.65, 0.9])
        bins = edges.searchsorted(values) + edges.searchsorted(values, "right")
        counts = np.bincount(bins).clip(1)
        explained[column] = sum((np.bincount(bins, each) ** 2 / counts).sum() for each in responses.T)
    return np.sqrt(explained)


def _rules(points: Array, responses: list[Array]) -> list[tuple[Any, Array]]:
    """A small tree for each, with its leaves. It finds the steps that smooth features cannot make."""
    from sklearn.tree import DecisionTreeRegressor  # A slow import.

    leaves, trees = min(len(points) // 400, MOST_LEAVES), []
    affine = np.column_stack([np.ones(len(points)), points])
    for values in responses if leaves > 1 else ():
        if values is responses[0]:
            values = values - affine @ np.linalg.lstsq(affine.T @ affine, affine.T @ values, rcond=None)[0]
        tree = DecisionTreeRegressor(max_leaf_nodes=leaves, min_samples_leaf=50, random_state=0)
        tree.fit(points[:, :MOST_SPLIT], values.clip(-3, 3))
        trees.append((tree, np.flatnonzero(tree.tree_.children_left < 0)))
    return trees


class PairBasis:
    """The state's features, then the action's, and then products of the two and of either with the stage."""

    def __init__(self, data: Transitions, encoder: Encoder, states: StateBasis) -> None:
        self._data, self._encoder, self._states = data, encoder, states
        if data.discrete_actions:
            order = np.argsort(-data.action_shares, kind="stable")[: np.count_nonzero(data.action_shares)]
            self._coded = order[1:] if len(order) <= 2 else order[:MOST_EFFECTS]
            kinds = np.zeros(len(self._coded), int)
            contrasted, curved = min(len(kinds), MOST_CONTRASTED), 0
        else:
            self._powers = powers(data.action_space.size, 4)
            kinds = np.array([len(each) - 1 for each in self._powers])
            contrasted = min(data.action_space.size, MOST_CONTRASTED)
            curved = int((kinds == 1).sum()) if data.action_space.size <= 3 else 0
        self._mean, self._spread = np.zeros(len(kinds), np.float32), np.ones(len(kinds), np.float32)
        rows = subsample(len(data), SAMPLE, np.random.default_rng(0))
        sample = self.codes(Choice.of(data.actions[rows]))
        self._mean = sample.mean(axis=0)
        if not data.discrete_actions:
            self._spread = sample.std(axis=0) + np.float32(1e-6)

        smooth = int(np.flatnonzero(states.groups).max(initial=0)) + 1
        wide, few = min(smooth, 1 + MOST_CONTRASTS // max(contrasted, 1)), min(states.linear, 1 + MOST_BENT)
        clocks = min((data.stages or 1) - 1, 2)
        # Each is the action's codes, the stage's and the state's features that are multiplied together.
        self._blocks = [
            (slice(0, contrasted), None, slice(1, wide)),
            (slice(contrasted, contrasted + curved), None, slice(1, few)),
            *((None, clock, slice(1, min(smooth, 70 if clock else 100))) for clock in range(clocks)),
            *((slice(0, contrasted), clock, slice(0, few)) for clock in range(clocks)),
        ]
        groups = [states.groups, 10 + kinds]
        for number, (codes, _, features) in enumerate(self._blocks):
            groups += [20 + 10 * number + states.groups[features]] * (
                codes.stop - codes.start if codes else 1
            )
        self.groups = np.concatenate(groups)
        self.size = len(self.groups)

    def codes(self, choice: Choice) -> Array:
        """The mean of the action's features."""
        if not self._data.discrete_actions:
            actions = 3 * np.arcsinh(self._encoder.actions(choice.actions) / 3)
            codes = np.einsum("nkc,nk->nc", monomials(actions, self._powers), choice.weights)
        elif choice.actions.shape[1] == 1:
            codes = choice.actions == self._coded
        else:
            codes = choice.weights[:, self._coded]
        return np.asarray((codes - self._mean) / self._spread, np.float32)

    def at_logged(self, rows: Array) -> Array:
        return self(self._data.obs[rows], Choice.of(self._data.actions[rows]))

    def expanded(self, obs: Array) -> Expanded:
        stages = self._data.stages or 1
        remaining = (stages - 1 - self._states.stage(obs)).astype(np.float32)
        return self._states(obs), (2 * 0.5**remaining - 1 / stages**0.5, 3 * (remaining / stages - 0.5))

    def split(self, expanded: Expanded, weights: Array) -> tuple[Array, Array]:
        """The function with these weights, as each state's level and its factors on the ``codes``."""
        (states, clocks), weights = expanded, weights.astype(np.float32)
        end = states.shape[1] + len(self._mean)
        level = states @ weights[: states.shape[1]]
        effects = np.tile(weights[states.shape[1] : end], (len(states), 1))
        for coded, clock, own in self._blocks:
            count, width = coded.stop - coded.start if coded else 1, own.stop - own.start
            begin, end = end, end + count * width
            added = states[:, own] @ weights[begin:end].reshape(count, width).T
            added *= 1 if clock is None else clocks[clock][:, None]
            (effects[:, coded] if coded else level[:, None])[:] += added
        return level, effects

    def __call__(self, obs: Array, choice: Choice) -> Array:
        (states, clocks), codes = self.expanded(obs), self.codes(choice)
        features = np.empty((len(obs), self.size), np.float32)
        end = states.shape[1] + codes.shape[1]
        features[:, :end] = np.hstack([states, codes])
        for coded, clock, own in self._blocks:
            factors = np.ones((len(obs), 1), np.float32) if coded is None else codes[:, coded]
            for factor in (factors if clock is None else factors * clocks[clock][:, None]).T:
                begin, end = end, end + own.stop - own.start
                np.multiply(states[:, own], factor[:, None], out=features[:, begin:end])
        return features
