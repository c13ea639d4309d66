import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import offline_rl
from offline_rl import InputError, load_dataset, load_policy
from tests.helpers import EXPECTED, constant, drift_log, evaluate, learn, task, vector_frame, vector_policy

FRAME = vector_frame("episodic")
VALUE = EXPECTED["episodic"]["value"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,0,0.5\n0,1,0.4", "state 0 sum to 0.9"),
        ("0,0,1.5\n0,1,-0.5", "row 2: probability"),
        ("0,0,0.5\n0,0,0.5", "row 3.*twice"),
        ("0,0,1\n1,0,1", "no row for state 2"),
        ("\n".join(f"{state},left,1" for state in range(4)), "none of them"),
    ],
)
def test_a_faulty_table_is_refused(rows, message):
    Path("p.csv").write_text(f"state,action,probability\n{rows}\n")
    with pytest.raises(InputError, match=message):
        evaluate(FRAME, load_policy("p.csv"))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (constant(0.2, 0.3, 0.5), "policy.actions"),
        (constant(0.2, 0.3), "sum to 1"),
        (constant(np.nan, 1), "NaN"),
        (lambda states: 1 / 0, "division by zero"),
    ],
)
def test_a_faulty_function_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        evaluate(FRAME, function)


def test_a_function_s_columns_follow_its_actions():
    table = vector_policy().probabilities
    Path("target.py").write_text(
        f"import numpy as np\ndef mine(states):\n    return np.array({table[:, ::-1].tolist()})[states]\n"
    )
    assert evaluate(FRAME, load_policy("target.py", name="mine", actions=[1, 0])).estimate == pytest.approx(
        VALUE
    )
    worded = FRAME.replace({"action": {0: "wait", 1: "treat"}})
    assert evaluate(worded, load_policy("target.py", name="mine")).estimate == pytest.approx(VALUE)


def test_columns_of_the_log_are_a_policy():
    chances = vector_policy().probabilities[FRAME.state]
    dataset = load_dataset(FRAME.assign(target_1=chances[:, 1], target_0=chances[:, 0]))
    assert evaluate(dataset, load_policy("columns", dataset)).estimate == pytest.approx(VALUE)

    dataset = load_dataset(
        drift_log(0, episodes=30).assign(left=0.2, right=0.8), policy_columns=["left", "right"]
    )
    assert evaluate(dataset, load_policy("columns", dataset)).estimate == pytest.approx(
        evaluate(dataset, constant(0.2, 0.8)).estimate
    )

    varying = FRAME.assign(target_0=FRAME.step % 2, target_1=1 - FRAME.step % 2)
    with pytest.raises(InputError, match=r"row 2: .* same state"):
        evaluate(varying, "columns")


def far_from_zero(continuous):
    log = drift_log(0.1, episodes=30)
    log = log.assign(obs_0=log.obs_0 + 1000, next_obs_0=log.next_obs_0 + 1000)
    return (
        log.rename(columns={"action": "action_0"})
        if continuous
        else log.replace({"action": {0: "down", 1: "up"}})
    )


@pytest.mark.long
def test_a_saved_policy_acts_alike_in_a_new_process():
    policy = learn(far_from_zero(True), "cql", solver__steps=20).policy
    offline_rl.save_policy(policy, "policy")
    script = "import numpy as np, offline_rl as o\n"
    script += "np.save('a', o.load_policy('policy')([[999.5], [1000.5]], np.random.default_rng(0)))"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert np.array_equal(np.load("a.npy"), policy(np.array([[999.5], [1000.5]]), np.random.default_rng(0)))


def test_a_learned_density_integrates_to_one():
    policy = learn(
        far_from_zero(True).assign(action_0=lambda f: 3 * np.sin(f.step)), "bc", solver__steps=5
    ).policy
    grid = np.linspace(policy.action_space.low, policy.action_space.high, 20_001)
    density = np.exp(policy.log_prob(np.full((len(grid), 1), 1000.0), grid))
    assert np.trapezoid(density, grid[:, 0]) == pytest.approx(1, abs=1e-2)


def test_saving_never_replaces_other_files(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/thesis.txt").touch()
    with pytest.raises(InputError, match="kept"):
        offline_rl.save_policy(vector_policy(), "notes")


@pytest.mark.parametrize(
    ("log", "algorithm", "settings"),
    [
        (far_from_zero(True), "bc", {"solver.steps": 20}),
        (far_from_zero(False), "bc", {"solver.steps": 20}),
        (far_from_zero(False), "cql", {"solver.steps": 20}),
        (FRAME, "optidice", {}),
        (
            FRAME.assign(state="s" + FRAME.state.astype(str), next_state="s" + FRAME.next_state.astype(str)),
            "bc",
            {"model": "mlp", "solver.steps": 20},
        ),
    ],
)
def test_learned_policies_survive_onnx(log, algorithm, settings):
    dataset = load_dataset(log)
    policy, data = learn(dataset, algorithm, **settings).policy, dataset.transitions
    offline_rl.export_onnx(policy, "policy.onnx")
    states = data.observation_space.raw(data.obs[:50])
    wanted = policy(states) if data.discrete_actions else policy.as_greedy()(states)
    assert load_policy("policy.onnx", dataset)(states) == pytest.approx(wanted, abs=1e-3)


@pytest.mark.filterwarnings("ignore")
def test_a_policy_exported_from_stable_baselines3():
    from stable_baselines3 import PPO

    agent = PPO("MlpPolicy", "CartPole-v1", seed=0, device="cpu")

    class Deterministic(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.policy = agent.policy

        def forward(self, observation):
            return self.policy(observation, deterministic=True)

    torch.onnx.export(Deterministic(), (torch.zeros(1, 4),), "ppo.onnx", dynamo=False)
    dataset = task("cartpole", episodes=10)[0]

    def direct(states):
        return np.eye(2)[agent.predict(states, deterministic=True)[0]]

    exported, wanted = (
        evaluate(dataset, p, truth__enabled=False) for p in (load_policy("ppo.onnx", dataset), direct)
    )
    assert exported.estimate == pytest.approx(wanted.estimate)


def test_labels_stay_text_in_a_written_policy(client):
    labels = {0: "=1+1", 1: "@home", 2: "-x", 3: "'=quoted", 4: "end"}
    dataset = load_dataset(FRAME.replace({"state": labels, "next_state": labels}))
    result = offline_rl.learn(dataset, "optidice", gamma=0.9, output="run")
    assert not pd.read_csv("run/policy.csv").state.str.match(r"[=+\-@]").any()
    assert evaluate(dataset, load_policy("run/policy.csv")).estimate == pytest.approx(result.estimate)
