"""What ``model.export`` makes of the module that it is given."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from offline_rl.errors import InputError, blame
from offline_rl.training.networks.actors import LOG_STD_RANGE, Categorical, SquashedGaussian
from offline_rl.training.networks.critic import Critic
from offline_rl.training.networks.ensemble import evaluating
from offline_rl.training.networks.layers import Perceptrons

EDGE = 1 - 1e-6


def network_of(module: nn.Module, greedy: bool) -> nn.Module:
    """That of an actor, or of a Q function whose first member's best action is the policy."""
    if not isinstance(module, nn.Module):
        raise InputError(f"model.export takes a torch.nn.Module, and was given a {type(module).__name__}.")
    if isinstance(module, Critic) and not (module.discrete and greedy):
        raise InputError("model.export takes a Q function only for discrete actions, with greedy=True.")
    return module.network if isinstance(module, Categorical | SquashedGaussian | Critic) else module


def outputs_of(module: nn.Module, states: Tensor, widths: Sequence[int]) -> Tensor:
    """A row for each state, of one of these ``widths``."""
    fault = f"model.export needs a module that maps states of shape {tuple(states.shape)}"
    wanted = " or ".join(str((len(states), width)) for width in widths)
    with (
        blame(f"{fault} to {wanted}, and {type(module).__name__} fails"),
        torch.no_grad(),
        evaluating(module),
    ):
        outputs = module(states)[0] if isinstance(module, Perceptrons) else module(states)
    if not isinstance(outputs, Tensor) or outputs.shape not in [(len(states), width) for width in widths]:
        found = tuple(outputs.shape) if isinstance(outputs, Tensor) else f"a {type(outputs).__name__}"
        raise InputError(f"{fault} to {wanted}, and {type(module).__name__} gave {found}.")
    return outputs


class AsNormal(nn.Module):
    """Turns actions between −1 and 1 into the narrowest normal whose tanh they are."""

    def __init__(self, actions: nn.Module) -> None:
        super().__init__()
        self.actions = actions

    def forward(self, states: Tensor) -> Tensor:
        mean = self.actions(states).clamp(-EDGE, EDGE).atanh()
        return torch.cat([mean, torch.full_like(mean, LOG_STD_RANGE[0])], dim=1)
