"""Asks a policy, and checks its answer against the log's actions."""

import numpy as np

from offline_rl.core.arrays import Array
from offline_rl.core.errors import InputError
from offline_rl.data.spaces import Label, Labels, Space, positions
from offline_rl.policies.base import Policy


def column_labels(policy: Policy, space: Labels) -> tuple[Label, ...]:
    """The action that each of the policy's probability columns stands for."""
    if policy.actions is not None:
        return policy.actions
    numbers = [label for label in space.labels if isinstance(label, int) and 0 <= label < 10**6]
    return tuple(range(max(numbers) + 1)) if len(numbers) == space.size else space.labels


def query(policy: Policy, observations: Array, space: Space, rng: np.random.Generator) -> Array:
    """The policy's checked output: probabilities over ``space``'s codes, or actions."""
    output = np.asarray(policy(observations, rng), dtype=float)
    count = len(observations)
    if not np.isfinite(output).all():
        raise InputError(f"Policy {policy.name} returned NaN or infinity.")
    if not isinstance(space, Labels):
        if policy.actions is not None:
            raise InputError(f"Policy {policy.name} is discrete, and the log's actions are not.")
        if output.shape != (count, space.size) and (space.size, output.shape) != (1, (count,)):
            raise InputError(
                f"Policy {policy.name} returned shape {output.shape}; "
                f"continuous actions need {(count, space.size)}."
            )
        return output.reshape(count, space.size)

    if space.parts and policy.actions is None and output.shape == (count, len(space.parts)):
        return np.asarray(space.joined(output)[:, None] == np.arange(space.size), dtype=float)
    labels = column_labels(policy, space)
    if output.shape != (count, len(labels)):
        raise InputError(
            f"Policy {policy.name} returned shape {output.shape}, and {(count, len(labels))} was "
            f"expected: a probability for each action of {list(labels[:12])}. "
            "If its columns are other actions, list them in policy.actions."
        )
    totals = output.sum(axis=1, keepdims=True)
    if (output < 0).any() or (np.abs(totals - 1) > 1e-3).any():
        raise InputError(f"Policy {policy.name} must return probabilities that sum to 1 a row.")
    columns = positions(space.labels, labels)
    if (columns < 0).all():
        raise InputError(
            f"Policy {policy.name} has actions {list(labels[:6])}, and the log has none of them: "
            f"it has {list(space.labels[:6])}."
        )
    return np.asarray(np.where(columns >= 0, output[:, columns], 0) / totals)
