"""The presets, and the options that make them their authors' algorithms."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import special

import offline_rl
from offline_rl.config.composing import compose
from offline_rl.config.locations import CONF
from offline_rl.objectives.in_sample import clipped_gumbel_loss
from tests.helpers import dotted, learn

PRESETS = sorted(file.stem for file in (CONF / "preset").glob("*.yaml"))
ALGORITHM_OF = {"mujoco": "cql", "d4rl": "cql"} | {
    name: name for name in ("iql", "xql", "sql", "td3_bc", "rebrac")
}
SMALL = {"model.hidden": [32, 32], "solver.batch_size": 128, "gamma": 0.5}
STATES = np.linspace(-1, 1, 20)[:, None]


def dose_log(reward=lambda dose: dose):
    """One decision, with uniform doses."""
    dose = np.tile(np.linspace(-1, 1, 50), 40)
    states = np.random.default_rng(0).normal(size=2000)
    return offline_rl.load_dataset(pd.DataFrame({"obs_0": states, "action_0": dose, "reward": reward(dose)}))


def objective_of(preset, log=None, **settings):
    chosen = {"algorithm": ALGORITHM_OF[preset]} if preset in ALGORITHM_OF else {}
    spec = compose({"preset": preset, **chosen, **SMALL, **dotted(settings)})
    torch.manual_seed(0)
    return spec.algorithm.objective(offline_rl.Problem.of(spec, (log or dose_log()).transitions))


def mean_action(preset, log=None, steps=600, **settings):
    rates = {"solver.learning_rate": 3e-3} | (
        {} if "bc_" in preset[:3] else {"solver.actor_learning_rate": 3e-3}
    )
    fit = offline_rl.train(objective_of(preset, log, solver__steps=steps, **rates, **settings))
    return fit.policy.as_greedy()(STATES).mean()


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_trains_its_own_algorithm_with_no_idle_key(preset):
    objective = objective_of(preset, solver__steps=3)
    assert objective.problem.spec.algorithm.name == ALGORITHM_OF.get(preset, preset.rpartition("_")[0])
    assert objective.problem.spec.notes == ()
    assert np.isfinite(offline_rl.train(objective).policy(STATES)).all()


@pytest.mark.parametrize(
    ("preset", "alpha", "actor_rate"),
    [("cql_adroit", 0.5, 1e-4), ("d4rl", 0.5, 1e-4), ("cql_locomotion", 5, 3e-5), ("mujoco", 2.5, 1e-4)],
)
def test_cql_s_weight_goes_by_the_family(preset, alpha, actor_rate):
    spec = compose({"preset": preset, "algorithm": "cql"})
    assert (spec.algorithm.alpha, spec.solver.actor_learning_rate) == (alpha, actor_rate)


@pytest.mark.parametrize(("steps", "cloning"), [(1_000_000, 40_000), (200_000, 8_000)])
def test_a_shortened_run_shortens_its_cloning(steps, cloning):
    objective = objective_of("mujoco", solver__steps=steps)
    objective.updates = cloning - 1
    assert objective.branches()
    objective.updates = cloning
    assert not objective.branches()


def test_iql_s_cosine_is_on_the_actor_alone():
    objective = objective_of("iql", solver__steps=100)
    made = objective.configure_optimizers()
    for _ in range(50):
        made["lr_scheduler"]["scheduler"].step()
    critic, actor = made["optimizer"].param_groups
    assert (critic["lr"], actor["lr"]) == pytest.approx((3e-4, 1.5e-4))
    assert any(each is objective.log_std for each in actor["params"])


def test_another_scheduler_does_not_get_the_preset_s_keys():
    settings = {"scheduler._target_": "torch.optim.lr_scheduler.ExponentialLR", "scheduler.gamma": 0.9}
    made = objective_of("iql", **settings).configure_optimizers()
    assert made["lr_scheduler"]["scheduler"].gamma == 0.9


def test_iql_clones_under_the_advantage_weights():
    """Under exp(3a) on [−1, 1], the mean is coth 3 − 1/3."""
    assert mean_action("iql_maze2d", algorithm__target_rate=0.1) == pytest.approx(0.672, abs=0.05)


def test_sql_clones_under_the_positive_advantage():
    """With α = 4, V is the mean, 0. The weights (a)₊ have their mean at 2/3, and the ratio's at 1/12."""
    settings = {"algorithm.target_rate": 0.1, "reward.return_range": None}
    assert mean_action("sql", **settings) == pytest.approx(2 / 3, abs=0.05)


def test_xql_s_clipped_loss_has_the_soft_maximum_and_ignores_outliers():
    q = torch.linspace(-3, 3, 50, dtype=torch.float64)
    v = torch.tensor(2 * special.logsumexp(q.numpy() / 2, b=1 / 50), requires_grad=True)
    assert torch.autograd.grad(clipped_gumbel_loss(q - v, 2, 7).mean(), v)[0] == pytest.approx(0, abs=1e-12)
    advantage = torch.tensor([2.0, 100.0], requires_grad=True)
    (slopes,) = torch.autograd.grad(clipped_gumbel_loss(advantage, 2, 7).sum(), advantage)
    assert slopes.tolist() == pytest.approx([(np.e - 1) / 2 / np.exp(7), 0])


def test_xql_s_huber_loss_fits_the_bulk_of_the_rewards():
    """A tenth pays 1,000. Those pull with 20 each, against the others' squares: Q = 20/9."""
    log = dose_log(lambda dose: 1000.0 * (np.random.default_rng(0).permutation(len(dose)) < 200))
    objective = objective_of(
        "xql", log, solver__steps=400, reward__return_range=None, solver__learning_rate=3e-3
    )
    offline_rl.train(objective)
    batch = objective.model.probe()
    assert objective.critic.at(batch.states, batch.actions).mean().item() == pytest.approx(20 / 9, abs=0.4)


def test_layer_norm_stands_where_the_authors_put_it():
    def layers(network):
        return [type(each).__name__ for each in network.modules() if not list(each.children())][:3]

    for preset in ("xql", "sql"):
        objective = objective_of(preset)
        assert layers(objective.value) == ["Linear", "LayerNorm", "ReLU"]
        assert "LayerNorm" not in layers(objective.critic) + layers(objective.actor)
    assert layers(objective_of("rebrac").critic) == ["Linear", "ReLU", "LayerNorm"]


def test_rebrac_climbs_the_lower_critic():
    objective = objective_of("rebrac")
    batch = objective.model.draw()
    q = objective.critic.at(batch.states, batch.actions)
    assert objective.climbed(batch, batch.actions).tolist() == q.amin(0).tolist() != q[0].tolist()


def test_the_published_gap_of_a_flat_critic_is_the_log_of_the_summed_volumes():
    """Each of the 30 candidates stands for a volume of 2 on average, as the actions span −1 to 1."""
    gaps = []
    for published in (True, False):
        objective = objective_of("cql_maze2d", algorithm__published=published)
        objective.critic.units.zero_()
        gaps.append(objective.gap(objective.model.draw())[1].mean().item())
    assert gaps == pytest.approx([np.log(60), 0], abs=0.1)


def test_regression_clones_the_mean_action():
    frame = pd.DataFrame(
        {"obs_0": np.arange(2000) % 7, "action_0": np.tile([-1, 1, 1, 1.0], 500), "reward": 0}
    )
    assert mean_action("bc_maze2d", offline_rl.load_dataset(frame.assign(terminated=1))) == pytest.approx(
        0.5, abs=0.08
    )


@pytest.mark.long
def test_optidice_s_projection_seeks_one_good_mode_where_cloning_averages_two():
    log = dose_log(lambda dose: 1.0 * (abs(abs(dose) - 0.6) < 0.2))
    settings = {"algorithm.alpha": 0.01, "gamma": 0, "steps": 1200}
    assert abs(mean_action("optidice_maze2d", log, **settings)) == pytest.approx(0.6, abs=0.2)
    assert abs(mean_action("optidice_maze2d", log, algorithm__projection=False, **settings)) < 0.2


def test_raw_states_and_a_reward_s_spread_reach_the_learner():
    log = dose_log(lambda dose: 50 * dose)
    result = learn(log, "iql", preset="iql", reward__return_range=None, reward__spread=2, solver__steps=2)
    assert (result.policy.center.tolist(), result.policy.spread.tolist()) == ([0], [1])
    by_scale = 2 / log.transitions.rewards.std()
    same = learn(log, "iql", preset="iql", reward__return_range=None, reward__scale=by_scale, solver__steps=2)
    assert result.policy(STATES) == pytest.approx(same.policy(STATES))


def test_weights_from_standardised_states_are_not_put_on_raw_ones(client):
    settings = {"solver.steps": 2, "valuation.enabled": False}
    offline_rl.learn(dose_log(), "bc", settings=settings, output="earlier")
    with pytest.raises(offline_rl.InputError, match=r"needs model\.scale_states=true"):
        learn(dose_log(), "bc", model__scale_states=False, solver__start_from="earlier")
