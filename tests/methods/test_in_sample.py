"""The in-sample family, TD3+BC and ReBRAC, Cal-QL and filtered cloning, each against a known answer."""

import numpy as np
import pandas as pd
import pytest
import pytorch_lightning
import torch
from scipy import optimize, special, stats

import offline_rl
from offline_rl.config.composing import compose
from offline_rl.data.returns import returns_to_go
from offline_rl.learners.extraction import pull_within
from tests.helpers import dotted, drift_log, learn, vector_frame

LOG, GAMMA, ALPHA = vector_frame("continuing"), 0.5, 0.3


def trained(log, algorithm, gamma=GAMMA, **settings):
    spec = compose({"algorithm": algorithm, "gamma": gamma, **dotted(settings)})
    problem = offline_rl.Problem.of(spec, offline_rl.load_dataset(log).transitions)
    torch.manual_seed(0)
    objective = problem.spec.algorithm.objective(problem)
    return objective, offline_rl.train(objective)


def expectile(q, chances):
    return stats.expectile(q, 0.7, weights=chances)


def soft_maximum(q, chances):
    return ALPHA * special.logsumexp(q / ALPHA, b=chances)


def sparse_level(q, chances):
    return optimize.brentq(lambda v: chances @ np.maximum(1 + (q - v) / ALPHA, 0) - 1, -100, 100)


def fixed_point(level):
    """V and Q, by iterating ``level`` on the log's own frequencies."""
    chances = pd.crosstab(LOG.state, LOG.action, normalize="index").to_numpy()
    v = np.zeros(4)
    for _ in range(40):
        targets = LOG.reward + GAMMA * v[LOG.next_state]
        q = targets.groupby([LOG.state, LOG.action]).mean().unstack().to_numpy()
        v = np.array([level(*pair) for pair in zip(q, chances, strict=True)])
    return v, q, chances


@pytest.mark.parametrize(
    ("algorithm", "level"), [("iql", expectile), ("xql", soft_maximum), ("sql", sparse_level)]
)
def test_v_is_the_expectile_the_soft_maximum_or_the_sparse_one(algorithm, level):
    settings = {"algorithm.alpha": ALPHA, "algorithm.extraction": "ratio", "solver.steps": 1500}
    objective, _ = trained(LOG, algorithm, **settings)
    v, q, chances = fixed_point(level)
    assert objective.value.at(torch.arange(4))[0].detach().numpy() == pytest.approx(v, abs=2e-3)
    if algorithm != "iql":
        gain = (q - v[:, None]) / ALPHA
        ratio = np.exp(gain) if algorithm == "xql" else np.maximum(1 + gain, 0)
        assert algorithm == "xql" or (ratio == 0).any()
        policy = objective.actor.logits(torch.arange(4)).softmax(1).detach().numpy()
        assert policy == pytest.approx(chances * ratio, abs=0.02)


def test_advantage_weights_tilt_the_log_s_policy():
    objective, _ = trained(LOG, "iql", algorithm__temperature=0.5, solver__steps=1500)
    _, q, chances = fixed_point(expectile)
    policy = objective.actor.logits(torch.arange(4)).softmax(1).detach().numpy()
    assert policy == pytest.approx(special.softmax(np.log(chances) + q / 0.5, axis=1), abs=0.01)


@pytest.mark.parametrize("divergence", ["soft_chi2", "hellinger", "reverse_kl", "power"])
def test_any_divergence_gives_a_ratio_that_averages_one(divergence):
    objective, _ = trained(LOG, "xql", divergence=divergence, algorithm__alpha=2.0, solver__steps=600)
    batch, f = objective.model.draw(), objective.problem.divergence
    advantage = objective.critic.at(batch.states, batch.actions)[0] - objective.value.at(batch.states)[0]
    ratio = f.safe_ratio(advantage / 2 + f.slope_at(1.0), positive=True).detach()
    assert float(batch.weight @ ratio) == pytest.approx(1, abs=0.01)
    assert ratio.std() > 0.05


def dose_log(scale=1.0, shift=0.0):
    """One decision, with the reward 10 + a. The logged doses are uniform from −1 to 1."""
    rng = np.random.default_rng(0)
    dose = np.tile(np.linspace(-1, 1, 50), 40)
    return pd.DataFrame(
        {"obs_0": rng.normal(size=2000), "action_0": dose, "reward": scale * (10 + dose) + shift}
    )


@pytest.mark.parametrize(
    ("algorithm", "settings", "wanted"),
    [
        ("td3_bc", {"algorithm.alpha": 8.4}, 0.404),  # a = λ/2, with λ = α/(10 + a)
        ("rebrac", {"algorithm.actor_weight": 0.1}, 0.477),  # a = 1/(2β (10 + a))
        ("td3_bc", {"algorithm.reach": 0.3}, 0.3),
        # Under the weights exp(a/2), the mean action is coth(1/2) − 2.
        (
            "iql",
            {"algorithm.reach": 0.3, "algorithm.extraction": "gradient", "algorithm.temperature": 2},
            0.464,
        ),
    ],
)
def test_the_policy_balances_q_against_the_logged_action(algorithm, settings, wanted):
    _, fit = trained(dose_log(), algorithm, solver__steps=600, solver__learning_rate=3e-3, **settings)
    assert fit.policy(np.linspace(-1, 1, 20)[:, None]).mean() == pytest.approx(wanted, abs=0.05)


@pytest.mark.parametrize("algorithm", ["iql", "xql", "td3_bc", "rebrac"])
def test_the_defaults_do_not_depend_on_the_rewards_unit(algorithm):
    states = np.linspace(-1, 1, 20)[:, None]
    plain, scaled = (
        trained(dose_log(scale), algorithm, solver__steps=60)[1].policy(states) for scale in (1, 512)
    )
    assert np.abs(plain).mean() > 0.1
    assert scaled == pytest.approx(plain, abs=0.01)


def test_the_actor_and_the_targets_wait_for_their_turn():
    objective, _ = trained(dose_log(), "td3_bc", solver__steps=2, scheduler="constant")
    later, _ = trained(dose_log(), "td3_bc", solver__steps=3, scheduler="constant")
    same = {name: value.equal(later.state_dict()[name]) for name, value in objective.state_dict().items()}
    assert all(equal for name, equal in same.items() if not name.startswith("critic."))
    assert not same["critic.level"]


@pytest.mark.long
def test_rebrac_takes_the_next_action_s_distance_off_the_backup():
    """Nothing pays, and the logged actions are ±1: the policy's 0 is at a squared distance of 1."""
    rng, rows = np.random.default_rng(0), np.arange(4000)
    log = pd.DataFrame(
        {"episode": rows // 200, "obs_0": rng.normal(size=4000), "reward": rng.normal(0, 0.1, 4000)}
    )
    log = log.assign(action_0=rng.choice([-1.0, 1.0], 4000), terminated=0)
    settings = {"algorithm.critic_weight": 0.5, "algorithm.target_noise": 0, "algorithm.reach": 1e-3}
    _, fit = trained(log, "rebrac", solver__steps=600, solver__learning_rate=3e-3, **settings)
    assert fit.estimate == pytest.approx(-0.5 * GAMMA / (1 - GAMMA), abs=0.07)


def test_returns_to_go_carry_a_cut_off_episode_on():
    rows = {"episode": [0, 0, 1, 1], "state": [0, 1, 0, 1], "next_state": 1, "action": [0, 1, 1, 0]}
    log = pd.DataFrame(rows).assign(reward=[1, 2, 4, 8], terminated=[0, 1, 0, 0], next_state=[1, 2, 1, 2])
    data = offline_rl.load_dataset(log).transitions
    tail = 6 * data.horizon(0.5)
    assert returns_to_go(data, 0.5) == pytest.approx([2, 2, 8 + tail / 4, 8 + tail / 2])


@pytest.mark.parametrize("gradient", ["one_sample", "all_samples"])
def test_cal_ql_stops_pushing_at_the_log_s_own_return(gradient):
    """Every dose pays about 10. The log has those near ±1, and CQL pushes the rest down."""
    rng = np.random.default_rng(0)
    dose = rng.choice([-1, 1], 1000) * rng.uniform(0.9, 1, 1000)
    log = pd.DataFrame(
        {"obs_0": rng.normal(size=1000), "action_0": dose, "reward": rng.normal(10, 0.1, 1000)}
    )
    settings = {"algorithm.alpha": 1, "algorithm.cloning_steps": 300, "algorithm.gradient": gradient}
    settings |= {
        "regularizer": "none",
        "solver.steps": 300,
        "solver.batch_size": 64,
        "solver.learning_rate": 0.01,
    }
    middle = torch.zeros(1, 1), torch.zeros(1, 1, 1)
    plain, calibrated = (
        float(trained(log, "cql", algorithm__calibrated=on, **settings)[0].critic.at(*middle).mean().detach())
        for on in (False, True)
    )
    assert plain < 8
    assert calibrated > 9


@pytest.mark.parametrize("settings", [{}, {"model": "mlp", "solver.steps": 300}])
def test_cloning_the_best_episodes_only(settings):
    action = np.arange(200) % 4
    log = pd.DataFrame({"state": 0, "action": action, "reward": action})
    policy = learn(log, "bc", algorithm__best_share=0.5, **settings).policy
    assert policy(np.zeros(1, int))[0] == pytest.approx([0, 0, 0.5, 0.5], abs=0.05)


@pytest.mark.parametrize("algorithm", ["cql", "iql"])
def test_a_diverging_critic_is_stopped_with_a_cause(algorithm):
    result = learn(drift_log(0, episodes=10), algorithm, solver__steps=1000, solver__learning_rate=30)
    assert result.settings["solver.steps"] == result.metrics["diverged_at"] < 1000
    assert any(w.code == "diverged" and "probably" in w.message for w in result.warnings)


def test_a_steep_slope_pulls_no_further_than_the_reach_and_leaves_the_others_theirs():
    slopes = torch.tensor([0.1, -0.1, 0.5, 0.6, -700])
    assert pull_within(0.3)(torch.zeros(5), slopes).tolist() == pytest.approx([0.06, -0.06, 0.3, 0.3, -0.3])


def test_the_gradient_policy_of_a_mixed_log_follows_its_better_mode():
    log = dose_log()
    action = np.where(np.arange(len(log)) % 2, 0.8, -0.8) + 0.05 * log.action_0
    mixed = log.assign(action_0=action, reward=1.0 * (action > 0))
    _, fit = trained(mixed, "iql", solver__steps=400, algorithm__reach=0.01)
    assert fit.policy(np.linspace(-1, 1, 20)[:, None]).mean() == pytest.approx(0.8, abs=0.1)


def test_default_backups_stay_within_what_the_rewards_allow():
    log = drift_log(0, episodes=10)
    log = log.assign(action=log.action - 0.5).rename(columns={"action": "action_0"})
    data = offline_rl.load_dataset(log).transitions
    low, high = data.value_range(0.9)

    def lagging_at(algorithm, level):
        spec = compose({"algorithm": algorithm, "gamma": 0.9})
        objective = spec.algorithm.objective(offline_rl.Problem.of(spec, data))
        objective.lagged.level.fill_(level)
        return objective, objective.model.draw()

    td3, batch = lagging_at("td3_bc", 1e6)
    assert torch.allclose(td3.backup(batch), batch.reward + 0.9 * high)
    cql, batch = lagging_at("cql", -1e6)
    assert cql.td(batch, (batch.reward + 0.9 * low)[None]) == pytest.approx(0, abs=1e-6)


@pytest.mark.long
def test_td3_awr_is_tied_to_the_better_mode_where_rebrac_is_tied_to_the_mean():
    log = dose_log()
    action = np.where(np.arange(len(log)) % 2, 0.8, -0.8) + 0.05 * log.action_0
    mixed = log.assign(action_0=action, reward=1.0 * (action > 0))
    weighted, plain = (
        learn(mixed, name, solver__steps=500, algorithm__reach=0.01).policy(log[["obs_0"]].to_numpy()).mean()
        for name in ("td3_awr", "rebrac")
    )
    assert (weighted, plain) == pytest.approx((0.8, 0), abs=0.15)


@pytest.mark.long
def test_a_run_that_diverges_keeps_its_last_sound_policy():
    class Spoiler(pytorch_lightning.Callback):
        def on_train_batch_end(self, trainer, module, *_):
            if module.updates == 260:
                module.actor.network.layers[-1][1].data -= 100
                module.value.level.data += 1e6

    log = dose_log()
    settings = {"solver.steps": 500, "scheduler": "constant"}
    spoilt = learn(log, "iql", **settings, callbacks__spoiler=Spoiler())
    sound = learn(log, "iql", **settings | {"solver.steps": 250})
    assert (spoilt.metrics["policy_from_update"], spoilt.metrics["diverged_at"]) == (250, 300)
    states = log[["obs_0"]].to_numpy()
    assert spoilt.policy(states) == pytest.approx(sound.policy(states), abs=1e-4)


def test_a_long_tail_does_not_carry_xqls_value():
    """The soft maximum of exponential rewards is −α log(1 − 1/α), which has no bound at their spread of 1."""
    actions = np.arange(2000) % 200
    frame = pd.DataFrame({"state": 0, "action": actions, "reward": -np.log((actions + 0.5) / 200)})
    log = offline_rl.load_dataset(frame.assign(episode=range(2000), terminated=True))
    quick = {"valuation.enabled": False, "solver.steps": 600}
    at_the_spread, default = (
        offline_rl.learn(log, "xql", settings=quick | given).metrics["own_estimate"]
        for given in ({"algorithm.alpha": 1.2}, {})
    )
    assert 1.2 < default < 1.5 < 1.7 < at_the_spread


def test_sqls_default_gives_a_row_one_spread_above_v_the_ratio_e():
    """With rewards of ±1, the better half has the ratio 2, so V is 1 − α. That gives the spread, and α."""
    frame = pd.DataFrame({"state": 0, "action": [0, 1] * 100, "reward": [-1.0, 1.0] * 100})
    log = offline_rl.load_dataset(frame.assign(episode=range(200), terminated=True))
    alpha = optimize.brentq(lambda a: a * (np.e - 1) - np.sqrt((a**2 + (2 - a) ** 2) / 2), 0.1, 1)
    result = offline_rl.learn(log, "sql", settings={"valuation.enabled": False, "solver.steps": 1000})
    assert result.metrics["own_estimate"] == pytest.approx(1 - alpha, abs=0.03)


@pytest.mark.parametrize(("luck", "least", "most"), [(1.0, 0.005, 0.008), (0.01, 0.38, 0.4)])
def test_optidices_divergence_weighs_less_where_actions_were_logged_at_random(luck, least, most):
    log = dose_log()
    log = log.assign(action_0=luck * log.action_0 + (1 - luck) * log.obs_0)
    alpha = learn(log, "optidice", solver__steps=1).settings["algorithm.alpha"]
    assert least <= alpha / log.reward.std() <= most


@pytest.mark.long
def test_optidice_keeps_what_a_noisy_controller_knew():
    """Swinging up returns about −145. Under a third of the default α the pendulum falls, for −400."""
    log = offline_rl.load_dataset("pendulum", seed=1001, store=False)
    settings = {"valuation.enabled": False, "truth.episodes": 50, "truth.curve_points": 0}
    assert offline_rl.learn(log, "optidice", seed=1001, settings=settings).metrics["return_greedy"] > -170
