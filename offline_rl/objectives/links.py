"""From a network's output to a ratio.

Both links grow with their own value. A step in the output then changes the ratio in proportion, which weights
the rows by the target's own occupancy: the weighting under which a projected flow equation is stable.
"""

from typing import NamedTuple

from torch import Tensor

STEEPEST = 4.0
"""Beyond this output, about 55 times the usual ratio, a link goes on in a straight line."""

SIGNED_FLOOR = 0.05**2
"""A signed link's slope at a ratio of 0 is a tenth of that at the usual ratio."""


class Link(NamedTuple):
    level: float
    """The ratio at an output of about 0."""
    signed: bool

    def __call__(self, output: Tensor) -> Tensor:
        inside = output.clamp(-STEEPEST if self.signed else None, STEEPEST)
        rising, beyond = inside.exp(), output - inside
        if not self.signed:
            return self.level * rising * (1 + beyond) + 1e-10
        falling = SIGNED_FLOOR / rising
        return self.level * (rising - falling + (rising + falling) * beyond)
