"""Finishes an mlp's evaluation with an exact solve on its last hidden layers."""

import numpy as np

from offline_rl.core.arrays import Array
from offline_rl.methods.problem import Fit, Problem
from offline_rl.models.hidden_basis import HiddenBasis
from offline_rl.networks.critic import Critic
from offline_rl.networks.layers import Lookup
from offline_rl.routes import linear

MOST_LAST_LAYER_FEATURES = 1_500


def solve_last_layer(problem: Problem, critic: Critic, ratios: Array | None, form: linear.Form) -> Fit:
    """Solves the minimax on the networks' hidden layers, emphasised by the ratio they learned.

    Gradient steps fix a ratio's shape long before its slow modes, on which the estimate depends.
    """
    data, network = problem.data, critic.network
    assert not isinstance(network, Lookup)
    count = len(critic.units)
    usable = [m for m in range(count) if network.finite(m)]
    actions = data.action_space.size if data.discrete_actions else None
    basis = HiddenBasis(network, usable, actions)
    if basis.size > MOST_LAST_LAYER_FEATURES:
        basis = HiddenBasis(network, [count - 1], actions)
    history = [np.ones(len(data)) if ratios is None else linear.emphasis_from([ratios], data.mass)]
    ridge, rng = linear.default_ridge(problem), np.random.default_rng([problem.spec.seed, 7])
    for stiffness in (100, 10):
        emphasis = linear.emphasis_from(history, data.mass)
        pilot = linear.solve_member(problem, basis, emphasis, stiffness * ridge, rng)
        history.append(linear.emphasis_from([pilot.ratios], data.mass))
    emphasis = linear.emphasis_from(history, data.mass)
    return linear.combine(problem, [linear.solve_member(problem, basis, emphasis, ridge)], form)
