import numpy as np
import pandas as pd
import pytest

import offline_rl
from experiments.improve.plants import Beam
from offline_rl import InvalidCombination, load_dataset
from tests.helpers import SHOP_COLUMNS, best_offer, learn, orchard_log, shop_log


def doses(best, rows=2000, spread=15.0, seed=0):
    """Doses in mg around 100. The reward peaks at ``best`` of the patient's weight."""
    rng = np.random.default_rng(seed)
    weight, dose = rng.uniform(50, 90, rows), rng.normal(100, spread, rows)
    reward = 0.1 * weight - ((dose - best(weight)) / 15) ** 2 + rng.normal(0, 0.5, rows)
    return pd.DataFrame({"obs_0": weight, "obs_1": rng.normal(size=rows), "action_0": dose, "reward": reward})


PATIENTS = np.array([[55.0, 0], [70, 0], [85, 0]])


def test_the_dose_follows_the_state_and_the_saved_policy_is_the_same():
    policy = learn(doses(lambda weight: 30 + weight), "fqi").policy
    assert policy(PATIENTS)[:, 0] == pytest.approx([85, 100, 115], abs=2.5)
    offline_rl.save_policy(policy, "policy")
    assert offline_rl.load_policy("policy")(PATIENTS) == pytest.approx(policy(PATIENTS))


@pytest.mark.parametrize(("support", "deviations"), [(None, 1.64), (0.16, 1.0)])
def test_no_dose_lies_beyond_what_the_log_supports(support, deviations):
    policy = learn(doses(lambda weight: 200), "fqi", algorithm__support=support).policy
    assert policy(PATIENTS)[:, 0] == pytest.approx([100 + 15 * deviations] * 3, abs=3.5)


def test_a_continuous_action_is_chosen_for_what_it_brings_later():
    """Investing a costs a² now and pays 2a at the next step, so the best is γ."""
    rng, shape = np.random.default_rng(0), (300, 11)
    action = rng.normal(0.5, 0.5, shape)
    stock = np.roll(action, 1, axis=1) + rng.normal(0, 0.3, shape)
    reward = 2 * stock - action**2 + rng.normal(0, 0.2, shape)
    episode, step = np.indices(shape).reshape(2, -1)
    log = pd.DataFrame({"episode": episode, "step": step, "obs_0": stock.ravel(), "action_0": action.ravel()})
    policy = learn(log.assign(reward=reward.ravel()), "fqi", gamma=0.8).policy
    assert policy(np.array([[0.0], [1.0]]))[:, 0] == pytest.approx([0.8, 0.8], abs=0.12)


def test_discrete_actions_follow_the_stage():
    policy = learn(orchard_log(vectors=True), "fqi", 1, horizon=4, model="splines").policy
    plants = [policy(np.zeros((1, 1)), stage=stage)[0, policy.actions.index("plant")] for stage in range(4)]
    assert plants == [1, 1, 0, 0]


@pytest.mark.parametrize("depth", [None, 2])
def test_mixed_columns_and_short_rules(depth):
    log = shop_log()
    policy = learn(
        load_dataset(log, columns=SHOP_COLUMNS), "fqi", model="splines", algorithm__depth=depth
    ).policy
    assert np.mean(np.array(policy.actions)[policy(log).argmax(axis=1)] == best_offer(log)) > 0.97


def test_trees_and_rules_need_discrete_actions():
    for settings in ({"model": "trees"}, {"algorithm.depth": 2}):
        with pytest.raises(InvalidCombination, match="needs discrete"):
            learn(doses(lambda weight: 100, 100), "fqi", **settings)


@pytest.mark.long
def test_a_cliff_in_the_values_does_not_mislead_the_policy():
    """A ball that rolls off its beam earns no more. The log earns 190, and the most is about 480."""
    log = load_dataset("random_actions", env=f"{Beam.__name__}-v0", steps=20_000)
    assert learn(log, "fqi", 0.99, truth__enabled=True, truth__episodes=20).metrics["return_greedy"] > 380
