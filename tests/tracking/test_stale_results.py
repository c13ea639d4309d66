"""Whatever a result depends on is changed, and the old result must not come back."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offline_rl
from offline_rl import load_dataset, load_policy
from offline_rl.config.composing import compose
from offline_rl.inputs import bound_to
from offline_rl.tracking.identity import identify
from tests.helpers import constant, drift_log, vector_arguments

RULE = "import numpy as np\n{}\ndef policy(s):\n    return np.tile([1 - {p}, {p}], (len(s), 1))\n"
ACTIONS = np.random.default_rng(0).integers(0, 2, 400)
FRAME = pd.DataFrame({"state": np.arange(400) % 3, "action": ACTIONS, "reward": ACTIONS})
LOG = load_dataset(FRAME)
SOURCES = {
    "a module beside it": ("from helper import P", "P"),
    "a module that it imports when called": ("", "__import__('helper').P"),
    "a weights file": ("P = float(open('p.txt').read())", "P"),
    "a file that it reads when called": ("", "float(open('p.txt').read())"),
}


def key(dataset, policy, **settings):
    dataset, policies = bound_to(dataset, [policy], kept=True)
    return identify(compose(settings), dataset, policies).key


@pytest.mark.parametrize("source", SOURCES)
def test_a_file_s_policy_is_run_again_exactly_when_it_has_changed(source, client):
    Path("rule.py").write_text(RULE.format(SOURCES[source][0], p=SOURCES[source][1]))
    runs = []
    for p in (0.1, 0.9, 0.9):
        Path("helper.py").write_text(f"P = {p}\n")
        Path("p.txt").write_text(str(p))
        runs.append(offline_rl.evaluate(LOG, load_policy("rule.py"), output="out"))
        assert runs[-1].estimate == pytest.approx(p)
    assert runs[0].mlflow_run_id != runs[1].mlflow_run_id == runs[2].mlflow_run_id


def test_helpers_of_one_name_are_not_shared():
    policies = []
    for folder, p in (("a", 0.1), ("b", 0.9)):
        Path(folder).mkdir()
        Path(folder, "helper.py").write_text(f"P = {p}\n")
        Path(folder, "rule.py").write_text(RULE.format("import helper", p="helper.P"))
        policies.append(load_policy(f"{folder}/rule.py"))
    assert [offline_rl.evaluate(LOG, policy).estimate for policy in policies] == pytest.approx([0.1, 0.9])
    assert "helper" not in sys.modules


@pytest.mark.long
def test_a_closure_that_changes_after_loading_gets_its_own_estimate_and_truth(client):
    log, chance = load_dataset("cartpole", episodes=20, store=False), [0.5]
    policy = load_policy(lambda s: np.tile([1 - chance[0], chance[0]], (len(s), 1)))
    settings = {"truth.episodes": 50, "model": "neighbors"}
    balanced = offline_rl.evaluate(log, policy, "dualdice", settings=settings, output="out")
    chance[0] = 1.0
    for output in ("out", None):
        pushing = offline_rl.evaluate(log, policy, "dualdice", settings=settings, output=output)
        assert pushing.true_value < 10 < balanced.true_value


@pytest.mark.parametrize("seed", range(5))
def test_any_change_to_the_log_the_policy_or_the_settings_changes_the_key(seed):
    rng, frame = np.random.default_rng(seed), drift_log(0.1, episodes=100, seed=seed).reset_index(drop=True)
    frame = frame.drop(columns="action").assign(action_0=rng.normal(size=len(frame)), n=1)
    row, log = int(rng.integers(len(frame))), load_dataset(frame)
    Path("state.json").write_text(json.dumps({"odd": None, "density": 0}))
    beyond = [0.0]

    class Target:
        def sample(self, obs):
            return 1.0 * (obs == json.loads(Path("state.json").read_text())["odd"]) + beyond[0] * (obs > 1e9)

        def log_prob(self, obs, actions):
            return np.full(len(obs), json.loads(Path("state.json").read_text())["density"])

    policy = load_policy(Target())
    keys = [key(log, policy)]
    assert key(load_dataset(frame), policy) == keys[0]
    for column in ("obs_0", "action_0", "reward", "next_obs_0", "propensity", "terminated", "n"):
        changed = frame.copy()
        changed.loc[changed.episode == frame.episode[row] if column == "n" else row, column] += 1
        keys.append(key(load_dataset(changed, columns={"weight": "n"}), policy))
    renamed = {"obs": ["x"], "next_obs": ["next_obs_0"]}
    keys.append(key(load_dataset(frame.rename(columns={"obs_0": "x"}), columns=renamed), policy))
    for setting in (
        {"gamma": 0.5},
        {"seed": 1},
        {"model.ridge": 1},
        {"algorithm": "fqe"},
        {"interval.refits": 4},
    ):
        keys.append(key(log, policy, **setting))
    for state in ({"odd": frame.obs_0[row], "density": 0}, {"odd": None, "density": -1}):
        Path("state.json").write_text(json.dumps(state))
        keys.append(key(log, policy))
    beyond[0] = 1.0
    keys.append(key(log, policy))
    assert len(set(keys)) == len(keys)


def test_a_divergence_s_base_class_counts(monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("own_child.py").write_text("from own_base import Base\nclass Own(Base): pass\n")
    keys = set()
    for power in (2, 3):
        base = (
            f"from offline_rl.objectives.divergences import ChiSquared\nclass Base(ChiSquared): p = {power}\n"
        )
        Path("own_base.py").write_text(base)
        keys.add(key(LOG, load_policy(pd.DataFrame({"state": [0], "action": 0, "probability": 1})), **OWN))
    assert len(keys) == 2


OWN = {"algorithm": "dualdice", "divergence.name": "own", "divergence.path": "own_child.Own"}


def test_a_reused_folder_sets_an_earlier_policy_aside_unless_it_is_the_target(client):
    offline_rl.learn(LOG, "bc", output="run")
    offline_rl.evaluate(LOG, load_policy("run/policy"), "auto", output="run")
    assert Path("run/policy").is_dir()
    offline_rl.evaluate(LOG, constant(0.5, 0.5), "dualdice", output="run")
    assert {file.name for file in Path("run").glob("[!.]*")} == {
        "config.yaml",
        "q.npy",
        "ratios.npy",
        "result.json",
    }
    assert len(list(Path("run").glob(".earlier-*/policy/policy.json"))) == 1


@pytest.mark.long
def test_the_report_keeps_apart_other_content_under_one_path(cli):
    for seed, (scale, p) in enumerate([(1, 0.5), (1, 0.5), (10, 0.5), (1, 0.9)]):
        FRAME.assign(reward=scale * FRAME.reward).to_csv("log.csv")
        Path("rule.py").write_text(RULE.format("", p=p))
        cli("dataset=file", "dataset.path=log.csv", "policy=python", "policy.path=rule.py", f"seed={seed}")
    assert "other content" in cli(program="offline-rl-report").out
    table = pd.read_csv("reports/offline_rl/table-1.csv").sort_values("estimate")
    assert (table.estimate.tolist(), table.runs.tolist()) == (pytest.approx([0.5, 0.9, 5]), [2, 1, 1])


@pytest.mark.long
def test_one_rejected_record_blocks_no_report(cli, client):
    client.delete_experiment(client.create_experiment("gone"))
    assert "did not take" in cli(*vector_arguments(), "tracking.experiment=gone").out
    assert cli(*vector_arguments()).status == 0
    status, out, _ = cli(program="offline-rl-report")
    assert (status, "MLflow lacks the run" in out, "1 finished runs" in out) == (0, True, True)
