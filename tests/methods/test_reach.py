"""The default reach against logs whose actions' spread is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import offline_rl
from offline_rl.data.spaces import Vectors
from offline_rl.learners.reach import in_sample_reach, reach_by_row

STATES, LUCK = np.random.default_rng(0).normal(size=(2, 4000))


def log_of(actions):
    columns = {"obs_0": STATES, "action_0": actions, "reward": actions}
    return offline_rl.load_dataset(pd.DataFrame(columns).assign(episode=range(4000), terminated=True))


def in_units(rule, actions, bound=10.0):
    space = Vectors(np.array([-bound]), np.array([bound]))
    return bound * rule(replace(log_of(actions).transitions, action_space=space))


@pytest.mark.parametrize("bound", [5.0, 50.0])
def test_the_reach_follows_the_logged_spread_and_not_the_declared_range(bound):
    assert in_units(reach_by_row, LUCK, bound) == pytest.approx(2, rel=0.1)
    assert in_units(in_sample_reach, LUCK, bound) == pytest.approx(0.5, rel=0.1)


def test_the_reach_shortens_as_the_state_explains_more():
    assert in_units(reach_by_row, LUCK + STATES) == pytest.approx(1, rel=0.1)
    assert in_units(in_sample_reach, LUCK + STATES) == pytest.approx(0.5, rel=0.15)
    assert in_units(in_sample_reach, LUCK + 1.5 * STATES) == pytest.approx(2 / 3.25**2, rel=0.2)


@pytest.mark.long
def test_td3_bc_moves_far_where_the_log_tried_everything_and_stays_where_it_did_not():
    """The reward is the action, so Q pulls upwards in every state."""
    actions = np.random.default_rng(1).uniform(-1, 1, 4000) * np.where(STATES > 0, 1, 0.05)
    settings = {"solver.steps": 1000, "valuation.enabled": False}
    policy = offline_rl.learn(log_of(actions), "td3_bc", settings=settings).policy
    assert policy(np.array([[-1.0], [1.0]]))[:, 0] == pytest.approx([0, 1], abs=0.1)
