"""Published actors as Python policies, with names such as ``dope_Hopper_3`` and ``sac_HalfCheetah``."""

import re
from collections.abc import Callable

import numpy as np

from experiments.trust.actors import dope_actor, zoo_actor
from offline_rl.core.arrays import Array


def __getattr__(name: str) -> Callable[[Array], Array]:
    if found := re.fullmatch(r"dope_([A-Za-z]+)_(\d+)", name):
        actor = dope_actor(found[1], int(found[2]))
    elif found := re.fullmatch(r"sac_([A-Za-z]+)", name):
        actor = zoo_actor(found[1], "sac", gain=1.0, noise=0.0)
    else:
        raise AttributeError(name)
    # The global generator is the one that is seeded for a Python policy.
    return lambda obs: actor(obs, np.random.default_rng(np.random.randint(2**31)))  # noqa: NPY002
