"""Between Gymnasium's spaces and ours."""

from typing import Any

import numpy as np
from gymnasium import spaces

from offline_rl.core.arrays import Array
from offline_rl.core.errors import InputError
from offline_rl.data.spaces import Labels, Space, Vectors


def to_gym(space: Space) -> spaces.Space[Any]:
    if isinstance(space, Labels):
        return spaces.Discrete(space.size)
    return spaces.Box(space.low.astype(np.float32), space.high.astype(np.float32))


def from_gym(space: spaces.Space[Any]) -> Space:
    if isinstance(space, spaces.Discrete):
        return Labels.count(int(space.n), int(space.start))
    if isinstance(space, spaces.Box):
        return Vectors(space.low.ravel().astype(float), space.high.ravel().astype(float))
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return Vectors.unbounded(int(np.prod(space.shape)))
    parts = [from_gym(part) for _, part in _parts(space)]
    return Vectors.unbounded(sum(1 if isinstance(part, Labels) else part.size for part in parts))


def flatten(space: spaces.Space[Any], batch: Any) -> Array:
    """A batch as codes or as one row of numbers each. Dict keys go in sorted order."""
    if isinstance(space, spaces.Discrete):
        return np.asarray(batch).reshape(-1).astype(np.int64) - int(space.start)
    return _columns(space, batch)


def _columns(space: spaces.Space[Any], batch: Any) -> Array:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return np.hstack([_columns(part, batch[key]) for key, part in _parts(space)])
    values = np.asarray(batch)
    floats = values if values.dtype.kind == "f" else values.astype(np.float32)
    return floats.reshape(len(values), -1)


def _parts(space: spaces.Space[Any]) -> list[tuple[Any, spaces.Space[Any]]]:
    if isinstance(space, spaces.Dict):
        # Text, such as a mission statement, has no numeric form.
        parts = sorted(space.spaces.items())
        return [(key, part) for key, part in parts if not isinstance(part, spaces.Text)]
    if isinstance(space, spaces.Tuple):
        return list(enumerate(space.spaces))
    raise InputError(f"A {type(space).__name__} space cannot be read as labels or numbers.")
