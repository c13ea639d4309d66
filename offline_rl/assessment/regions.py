"""Puts the pairs that lack cover into words, by the log's own columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from offline_rl.core.arrays import Array
from offline_rl.data.spaces import Labels, Space
from offline_rl.data.transitions import Transitions

SMALLEST = 0.005
"""A region's share of the occupancy."""

Bounds = dict[int, tuple[float, float]]


def describe(data: Transitions, obs: Array, actions: Array, lacking: Array) -> list[dict[str, Any]]:
    """The largest region first."""
    gaps: list[dict[str, Any]] = []
    if data.discrete_actions:
        names, points = _names(data.observation_space, "obs"), obs.reshape(len(obs), -1)
        for action in np.flatnonzero(np.bincount(actions, lacking) >= SMALLEST * len(obs)):
            chosen, label = actions == action, data.action_space.raw(np.array([action]))[0]
            for where, count in _regions(points[chosen], lacking[chosen], names):
                gaps.append({"where": f"{where}, action {label}", "share": count / len(obs)})
    elif lacking.mean() >= SMALLEST:
        names, points = _names(data.action_space, "action"), actions
        if not isinstance(data.observation_space, Labels):
            names, points = _names(data.observation_space, "obs") + names, np.hstack([obs, actions])
        gaps = [
            {"where": where, "share": count / len(obs)} for where, count in _regions(points, lacking, names)
        ]
    return sorted((gap for gap in gaps if gap["share"] >= SMALLEST), key=lambda gap: -gap["share"])


def _names(space: Space, stem: str) -> list[str]:
    return list(getattr(space, "names", ()) or (f"{stem}_{index}" for index in range(space.size)))


def _regions(points: Array, lacking: Array, names: list[str]) -> Iterator[tuple[str, int]]:
    """The leaves of a shallow tree in which most pairs lack cover, each with how many do."""
    from sklearn.tree import DecisionTreeClassifier  # A slow import.

    rate = lacking.mean()
    pruned = DecisionTreeClassifier(max_depth=3, ccp_alpha=0.1 * rate * (1 - rate), random_state=0)
    tree, leaves, left = pruned.fit(points, lacking).tree_, pruned.apply(points), int(lacking.sum())
    waiting: list[tuple[int, Bounds]] = [(0, {})]
    while waiting:
        node, bounds = waiting.pop()
        if tree.children_left[node] >= 0:
            column, cut = tree.feature[node], tree.threshold[node]
            low, high = bounds.get(column, (-np.inf, np.inf))
            waiting.append((tree.children_left[node], bounds | {column: (low, cut)}))
            waiting.append((tree.children_right[node], bounds | {column: (cut, high)}))
        elif (inside := lacking[leaves == node]).mean() > 0.5:
            left -= int(inside.sum())
            conditions = [_condition(names[column], *limits) for column, limits in bounds.items()]
            yield " and ".join(conditions) or "nearly every state", int(inside.sum())
    if left > lacking.sum() / 4:
        yield "states that no short rule describes", left


def _condition(name: str, low: float, high: float) -> str:
    if np.isfinite([low, high]).all():
        return f"{low:.4g} < {name} ≤ {high:.4g}"
    return f"{name} > {low:.4g}" if np.isfinite(low) else f"{name} ≤ {high:.4g}"
