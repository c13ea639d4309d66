"""``network=layer_norm``."""

from collections.abc import Sequence
from itertools import pairwise

from torch import nn


class LayerNormPerceptron(nn.Sequential):
    """Normalised hidden layers bound how far a critic can extrapolate."""

    def __init__(self, inputs: int, outputs: int, hidden: Sequence[int]) -> None:
        blocks = (
            (nn.Linear(below, width), nn.LayerNorm(width), nn.ReLU())
            for below, width in pairwise([inputs, *hidden])
        )
        super().__init__(*(layer for block in blocks for layer in block), nn.Linear(hidden[-1], outputs))
