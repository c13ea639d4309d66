"""Between Gymnasium's spaces and ours."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from offline_rl.arrays import Array, as_floats
from offline_rl.data import limits
from offline_rl.data.pictures import is_picture, picture_space
from offline_rl.data.spaces import Labels, Space, Vectors
from offline_rl.errors import InputError


def to_gym(space: Space) -> spaces.Space[Any]:
    if isinstance(space, Labels):
        first = space.labels[0]
        return spaces.Discrete(space.size, start=first if isinstance(first, int) else 0)
    if space.picture:
        return spaces.Box(0, 255, space.picture, np.uint8)
    return spaces.Box(space.low.astype(np.float32), space.high.astype(np.float32))


def from_gym(space: spaces.Space[Any]) -> Space:
    if isinstance(space, spaces.Discrete):
        return Labels.count(int(space.n), int(space.start))
    if isinstance(space, spaces.Box):
        bounds = space.low.ravel().astype(float), space.high.ravel().astype(float)
        return picture_space(space.shape, space.dtype) or Vectors(*bounds)
    columns = _choices(space)
    # A yes or no is a number already.
    categories = tuple((at, *choice) for at, choice in enumerate(columns) if choice and choice[1] > 2)
    return replace(Vectors.unbounded(len(columns)), categories=categories)


def actions_from_gym(space: spaces.Space[Any]) -> Space:
    """Several discrete choices are one label, since nothing lies between their values."""
    if isinstance(space, spaces.Discrete | spaces.Box):
        return from_gym(space)
    columns = _choices(space)
    parts = tuple(filter(None, columns))
    if len(parts) < len(columns):  # Beside a real-valued part, a choice can only be a number too.
        return Vectors.unbounded(len(columns))
    limits.require_within(
        "The action space", math.prod(n for _, n in parts), limits.MAX_LABELS, "combinations"
    )
    return Labels(tuple(range(math.prod(n for _, n in parts))), parts)


def to_action(space: spaces.Space[Any], ours: Space, action: Array) -> Any:
    """One of our codes or vectors, as the environment takes it."""
    if isinstance(space, spaces.Discrete):
        return int(space.start) + action
    if isinstance(ours, Labels):
        firsts, counts = np.array(ours.parts).T
        action = firsts + np.unravel_index(action, counts)
    return _nested(space, action)


def _nested(space: spaces.Space[Any], values: Array) -> Any:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = _parts(space)
        pieces = np.split(values, np.cumsum([len(_choices(part)) for _, part in parts])[:-1])
        nested = {key: _nested(part, piece) for (key, part), piece in zip(parts, pieces, strict=True)}
        return nested if isinstance(space, spaces.Dict) else tuple(nested.values())
    shaped = values.reshape(space.shape or ())
    if isinstance(space, spaces.Box):
        return np.clip(shaped, space.low, space.high)
    return np.rint(shaped).astype(space.dtype)[()]


def _choices(space: spaces.Space[Any]) -> list[tuple[int, int] | None]:
    """For each column, the first value and the count of a discrete one."""
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return [None if isinstance(space, spaces.Box) else (0, 2)] * math.prod(space.shape)
    if isinstance(space, spaces.Discrete):
        return [(int(space.start), int(space.n))]
    if isinstance(space, spaces.MultiDiscrete):
        return list(zip(space.start.ravel().tolist(), space.nvec.ravel().tolist(), strict=True))
    return [column for _, part in _parts(space) for column in _choices(part)]


def flatten(space: spaces.Space[Any], batch: Any) -> Array:
    """A batch as codes or as one row of numbers each. Dict keys go in sorted order."""
    if isinstance(space, spaces.Discrete):
        return np.asarray(batch).reshape(-1).astype(np.int64) - int(space.start)
    if isinstance(space, spaces.Box) and is_picture(space.shape, space.dtype):
        return np.asarray(batch, np.uint8).reshape(len(batch), -1)
    return _columns(space, batch)


def _columns(space: spaces.Space[Any], batch: Any) -> Array:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return np.hstack([_columns(part, batch[key]) for key, part in _parts(space)])
    values = np.asarray(batch)
    return as_floats(values).reshape(len(values), -1)


def _parts(space: spaces.Space[Any]) -> list[tuple[Any, spaces.Space[Any]]]:
    if isinstance(space, spaces.Dict):
        # Text has no numeric form. MiniGrid has a class of its own for its mission statements.
        texts = [key for key, part in space.items() if type(part).__name__ in ("Text", "MissionSpace")]
        return [(key, space[key]) for key in sorted(space.keys()) if key not in texts]
    if isinstance(space, spaces.Tuple):
        return list(enumerate(space.spaces))
    raise InputError(f"A {type(space).__name__} space cannot be read as labels or numbers.")
