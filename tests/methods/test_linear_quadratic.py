"""x′ = x + a with reward −x² − a²: the best action pays off only later, so the backup must be right."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import solve_discrete_are

from tests.helpers import evaluate, learn

GAMMA = 0.8
COST = solve_discrete_are([[GAMMA**0.5]], [[GAMMA**0.5]], 1, 1).item()
GAIN = GAMMA * COST / (1 + GAMMA * COST)
"""The best policy is a = −GAIN·x, and it is worth −COST·x². A one-step learner would do nothing."""


def regulator_log():
    rng = np.random.default_rng(0)
    x, action = rng.uniform(-2, 2, 6000), rng.uniform(-1.5, 1.5, 6000)
    inside = np.abs(x + action) < 2
    rows = {"obs_0": x, "action_0": action, "reward": -(x**2) - action**2, "next_obs_0": x + action}
    return pd.DataFrame(rows)[inside].assign(episode=np.arange(inside.sum()), terminated=0)


@pytest.mark.long
@pytest.mark.parametrize("settings", [{}, {"model": "mlp", "solver.last_layer": False}], ids=str)
def test_a_linear_policy_s_value(settings):
    log = regulator_log()
    result = evaluate(log, lambda x: -0.3 * x, "fqe", GAMMA, **settings)
    assert result.estimate == pytest.approx(-(log.obs_0**2).mean() * 1.09 / (1 - GAMMA * 0.49), rel=0.04)


@pytest.mark.long
@pytest.mark.parametrize("backup", ["policy", "optimal"])
def test_cql_without_its_penalty_solves_the_riccati_equation(backup):
    log, options = regulator_log(), {"algorithm.alpha": 0, "algorithm.temperature": 0.1}
    result = learn(log, "cql", GAMMA, solver__steps=3000, algorithm__backup=backup, **options)
    x = np.linspace(-1.5, 1.5, 7)[:, None]
    assert result.policy.as_greedy()(x) == pytest.approx(-GAIN * x, abs=0.12)
    # The lower of two critics errs low at every step.
    assert 0.95 < result.estimate / simulated_value(result.policy, log.obs_0) < 1.2


@pytest.mark.long
@pytest.mark.parametrize("algorithm", ["lagrangian_pg", "algaedice"])
def test_the_policy_games_come_near_the_best_value(algorithm):
    log = regulator_log()
    policy = learn(log, algorithm, GAMMA, solver__steps=2000).policy.as_greedy()
    # Doing nothing would cost three times as much.
    assert simulated_value(policy, log.obs_0) == pytest.approx(-COST * (log.obs_0**2).mean(), rel=0.15)


def simulated_value(policy, starts):
    """With the actor's noise, which costs a little at every step."""
    x, total, rng = starts.to_numpy()[:, None], 0.0, np.random.default_rng(1)
    for step in range(50):
        action = policy(x, rng)
        x, total = x + action, total - GAMMA**step * np.mean(x**2 + action**2)
    return total
