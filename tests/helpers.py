import json
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import strategies
from scipy import sparse

import offline_rl
from offline_rl.objectives import divergences
from offline_rl.objectives.process import Process

ROOT = Path(__file__).parents[1]
VECTORS = ROOT / "tests/vectors"
EXPECTED = json.loads((VECTORS / "expected.json").read_text())
LOGS = tuple(EXPECTED)
DIVERGENCES = {
    "chi2": divergences.ChiSquared(),
    "kl": divergences.KullbackLeibler(),
    "power": divergences.Power(3),
    "soft_chi2": divergences.SoftChiSquared(),
    "hellinger": divergences.Hellinger(),
    "reverse_kl": divergences.ReverseKullbackLeibler(),
}
JOBS = "tags.journal != ''"
"""Leaves out a sweep's parent run."""
CONTINUOUS_ONLY = ("td3_bc", "rebrac", "td3_awr", "mopo")
NO_INTERVAL = {"interval.enabled": False}
seeds = strategies.integers(0, 10**6)


def vector_frame(name):
    return pd.read_csv(VECTORS / f"{name}_log.csv")


def vector_policy(name="episodic"):
    return offline_rl.load_policy(VECTORS / f"{name}_policy.csv")


def vector_arguments(name="episodic"):
    log, policy = (VECTORS / f"{name}_{part}.csv" for part in ("log", "policy"))
    return ["dataset=file", f"dataset.path={log}", "policy=table", f"policy.path={policy}", "gamma=0.9"]


def evaluate(log, policy, algorithm="dualdice", gamma=0.9, **settings):
    """``solver__steps=5`` stands for ``solver.steps``. A DataFrame or a path is loaded first."""
    dataset = log if isinstance(log, offline_rl.Dataset) else offline_rl.load_dataset(log)
    return offline_rl.evaluate(dataset, policy, algorithm, gamma=gamma, settings=dotted(settings))


def learn(log, algorithm, gamma=0.9, holdout=0, **settings):
    """The policy's value is left out unless asked for, since it takes further fits."""
    settings = settings if holdout else {"valuation.enabled": False} | settings
    dataset = log if isinstance(log, offline_rl.Dataset) else offline_rl.load_dataset(log)
    return offline_rl.learn(dataset, algorithm, gamma=gamma, holdout=holdout, settings=dotted(settings))


def dotted(settings):
    return {key.replace("__", "."): value for key, value in settings.items()}


def on_vectors(name, algorithm, **settings):
    return evaluate(vector_frame(name), vector_policy(name), algorithm, **settings)


def expected_rows(name, table):
    frame = vector_frame(name)
    return np.array(EXPECTED[name][f"{table}[state][action]"])[frame.state, frame.action]


def with_frequencies(frame):
    counts = frame.groupby(["state", "action"]).reward.transform("size")
    return frame.assign(propensity=counts / frame.groupby("state").reward.transform("size"))


def codes(result):
    return {warning.code for warning in result.warnings}


def task(name, quality=None, **options):
    dataset = offline_rl.load_dataset(name, store=False, **options)
    return dataset, offline_rl.load_policy("reference", dataset, quality=quality)


def constant(*probabilities):
    return lambda observations: np.tile(probabilities, (len(observations), 1))


def random_problem(seed, states=5, actions=3):
    """A process that may terminate, a policy, a log's distribution over pairs, and γ."""
    rng = np.random.default_rng(seed)
    pairs = states * actions
    going_on = rng.uniform(0.7, 1, (pairs, 1)) if seed % 2 else 1
    transition = sparse.csr_array(rng.dirichlet(np.ones(states), pairs) * going_on)
    owners = np.repeat(np.arange(states), actions)
    process = Process(owners, transition, rng.normal(size=pairs), rng.dirichlet(np.ones(states)))
    policy = rng.dirichlet(np.full(actions, 2), states).ravel()
    return process, policy, rng.dirichlet(np.full(pairs, 5)), rng.uniform(0.5, 0.95)


def random_chain(seed):
    process, policy, mass, gamma = random_problem(seed)
    return process.under(policy, gamma), mass


def drift_log(noise, episodes=200, steps=30, seed=0):
    """x′ = 0.8x + a + noise with reward x − x², whose value has a closed form. a is ±0.2."""
    rng = np.random.default_rng(seed)
    x, rows = rng.normal(0, 0.5, episodes), []
    for step in range(steps):
        action = rng.integers(2, size=episodes)
        following = 0.8 * x + 0.4 * action - 0.2 + noise * rng.normal(size=episodes)
        columns = {"obs_0": x, "action": action, "reward": x - x**2, "next_obs_0": following}
        rows.append(pd.DataFrame({"episode": range(episodes), "step": step, **columns}))
        x = following
    return pd.concat(rows).assign(terminated=0, propensity=0.5)


DISCRETE = drift_log(0.1, episodes=10)
CONTINUOUS = DISCRETE.assign(action=DISCRETE.action - 0.5).rename(columns={"action": "action_0"})


def drift_value(log, noise, chance_of_right, gamma=0.9):
    starts = log[log.step == 0].obs_0
    mean, variance, value = starts.mean(), starts.var(ddof=0), 0.0
    push = 0.4 * chance_of_right - 0.2
    for step in range(500):
        value += gamma**step * (mean - mean**2 - variance)
        mean, variance = 0.8 * mean + push, 0.64 * variance + 0.04 - push**2 + noise**2
    return value


SHOP_COLUMNS = {"action": "offer", "reward": "profit", "obs": ["tier", "age", "member", "since"]}


def shop_log(rows=3000, seed=0):
    """One decision. A gift pays 2 with gold customers and 1 where the age is blank, and otherwise costs 1."""
    rng = np.random.default_rng(seed)
    log = pd.DataFrame(
        {
            "tier": rng.choice(["gold", "silver", "bronze"], rows, p=[0.3, 0.5, 0.2]),
            "age": np.where(rng.random(rows) < 0.2, np.nan, rng.integers(20, 70, rows)),
            "member": rng.random(rows) < 0.5,
            "since": (np.datetime64("2023-01-01") + rng.integers(300, size=rows)).astype(str),
        }
    )
    gift = rng.random(rows) < np.where(log.member, 0.7, 0.3)
    profit = 3 * log.member + gift * gift_effect(log) + rng.normal(0, 0.5, rows)
    return log.assign(offer=np.where(gift, "gift", "none"), profit=profit.round(3))


def gift_effect(log):
    return np.where(log.tier == "gold", 2, np.where(log.age.isna(), 1, -1))


def best_offer(log):
    return np.where(gift_effect(log) > 0, "gift", "none")


def shop_value(log, offers):
    return float((3 * log.member + (np.asarray(offers) == "gift") * gift_effect(log)).mean())


def orchard_log(episodes=400, steps=4, vectors=False, seed=0):
    """Each planting adds a tree for good, up to 2, and costs 1.5. A tree pays 1 a step from then on."""
    rng, trees, rows = np.random.default_rng(seed), np.zeros(episodes, int), []
    for step in range(steps):
        plant = rng.random(episodes) < 0.5
        state = {"obs_0": trees + rng.normal(0, 0.02, episodes)} if vectors else {"state": trees}
        columns = {"action": np.where(plant, "plant", "wait"), "reward": trees - 1.5 * plant}
        rows.append(pd.DataFrame({"episode": range(episodes), "step": step + 1, **state, **columns}))
        trees = np.minimum(trees + plant, 2)
    return pd.concat(rows, ignore_index=True).assign(propensity=0.5)
