"""Observations that are pictures. Their pixels stay bytes, one row a picture, until a network needs them."""

import math
from dataclasses import replace

import numpy as np

from offline_rl.data import limits
from offline_rl.data.dataset import Dataset
from offline_rl.data.spaces import Vectors
from offline_rl.errors import InvalidCombination

SMALLEST_SIDE = 8


def is_picture(shape: tuple[int, ...], dtype: object) -> bool:
    """Bytes of height × width, with or without channels before or after."""
    return dtype == np.uint8 and len(shape) in (2, 3) and sorted(shape)[-2] >= SMALLEST_SIDE


def picture_space(shape: tuple[int, ...], dtype: object) -> Vectors | None:
    if not is_picture(shape, dtype):
        return None
    return Vectors(np.zeros(math.prod(shape)), np.full(math.prod(shape), 255.0), picture=shape)


def as_numbers(dataset: Dataset) -> Dataset:
    """For a method that takes each pixel for a column like any other."""
    data, space = dataset.transitions, dataset.transitions.observation_space
    if not isinstance(space, Vectors) or not space.picture:
        return dataset
    if space.size > limits.MAX_OBSERVATION_SIZE:
        raise InvalidCombination(
            f"{dataset.name} holds pictures of {space.size:,} numbers. Past {limits.MAX_OBSERVATION_SIZE:,}, "
            "only a learner with network=convolutional takes them."
        )
    states = {name: space.raw(getattr(data, name)) for name in ("obs", "next_obs", "starts")}
    plain = replace(data, observation_space=replace(space, picture=()), **states)  # type: ignore[arg-type]
    return replace(dataset, transitions=plain)
