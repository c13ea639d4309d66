"""Functions of a state and an action."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from offline_rl.training.networks.layers import Lookup, Network


class Critic(nn.Module):
    """Functions of (s, a), as ``level + unit · network``.

    The level has a parameter and a unit of its own because it is the slowest mode of every
    Bellman equation: it moves a residual by only 1 − γ. With a unit of 0 there is no level.
    """

    units: Tensor
    level_units: Tensor

    def __init__(
        self,
        network: Network,
        discrete: bool,
        units: Sequence[float],
        levels: Sequence[float],
        level_units: Sequence[float],
    ) -> None:
        super().__init__()
        self.network, self.discrete = network, discrete
        like = next(network.parameters())
        self.register_buffer("units", like.new_tensor(units).view(-1, 1, 1))
        self.register_buffer("level_units", like.new_tensor(level_units).view(-1, 1, 1))
        level = like.new_tensor(levels).view(-1, 1, 1) / self.level_units
        self.level = nn.Parameter(level.where(self.level_units != 0, 0.0))

    def outputs(self, inputs: Tensor, frozen: bool = False) -> Tensor:
        """``[members, batch, outputs]``: every action's value where actions are discrete."""
        level = (self.level.detach() if frozen else self.level) * self.level_units
        return torch.addcmul(level, self.units, self.network(inputs, frozen))

    def forward(self, *queries: tuple[Tensor, Tensor | None], frozen: bool = False) -> list[Tensor]:
        """For each (states, K actions a state), values ``[members, batch, K]``, in one pass.

        None stands for every discrete action.
        """
        if self.discrete:
            inputs = [states for states, _ in queries]
        else:
            inputs = [join(states, actions) for states, actions in queries if actions is not None]
        if len(inputs) == 1:
            parts: Sequence[Tensor] = [self.outputs(inputs[0], frozen)]
        else:
            parts = self.outputs(torch.cat(inputs), frozen).split([len(x) for x in inputs], dim=1)
        return [self._at(part, actions) for part, (_, actions) in zip(parts, queries, strict=True)]

    def at(self, states: Tensor, actions: Tensor | None = None) -> Tensor:
        """``[members, batch]``, for one action at each state, or for a function of states alone."""
        return self.forward((states, actions))[0][..., 0]

    def mean_under(self, states: Tensor, choice: tuple[Tensor | None, Tensor]) -> Tensor:
        """``[members, batch]``, averaged over what an actor's ``choose`` gave at those states."""
        actions, weights = choice
        return (self.forward((states, actions))[0] * weights).sum(2)

    def first(self, states: Tensor, actions: Tensor) -> Tensor:
        """``at`` for the first member alone, with continuous actions."""
        assert not isinstance(self.network, Lookup)
        outputs = self.network.first(join(states, actions))[:, 0]
        return (self.level.detach() * self.level_units)[0, 0] + self.units[0, 0] * outputs

    @torch.no_grad()
    def score(self, states: Tensor, actions: Tensor, halved: bool = True) -> Tensor:
        """``forward`` for many continuous candidates, where they are only ranked and drawn from."""
        assert not isinstance(self.network, Lookup)
        values = self.level * self.level_units + self.units * self.network.rough(
            join(states, actions), halved
        )
        return self._at(values, actions)

    def at_own(self, states: Tensor, actions: Tensor) -> Tensor:
        """``forward`` with continuous candidates ``[members, batch, K, dim]`` of each member's own."""
        inputs = torch.stack([join(states, own) for own in actions])
        return self._at(self.outputs(inputs), actions[0])

    def _at(self, outputs: Tensor, actions: Tensor | None) -> Tensor:
        if actions is None:
            return outputs
        if self.discrete:
            return outputs.gather(2, actions.expand(len(outputs), -1, -1))
        return outputs.reshape(len(outputs), *actions.shape[:2])


def join(states: Tensor, actions: Tensor) -> Tensor:
    """Each state beside each of its K actions, one pair a row."""
    return torch.cat([states[:, None].expand(-1, actions.shape[1], -1), actions], 2).flatten(0, 1)
