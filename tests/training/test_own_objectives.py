"""What a user's objective can count on."""

import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import offline_rl
from offline_rl import Learner, Objective, train
from offline_rl.training.fast import replay

CALLS = []
QUICK = {"valuation.enabled": False, "model.hidden": [16], "solver.steps": 230}


def log_of(discrete):
    """The logged action is the state's sign, or 3 times its tanh. The outcome marks the rows that show it."""
    rng = np.random.default_rng(0)
    states, shown = rng.normal(size=400), rng.random(400) < 0.3
    right = 1 * (states > 0) if discrete else 3 * np.tanh(states)
    frame = pd.DataFrame({"obs_0": states, "reward": rng.normal(size=400), "shown": 1.0 * shown})
    frame["action" if discrete else "action_0"] = np.where(shown, right, 1 - right if discrete else -right)
    frame = frame.assign(episode=range(400), terminated=True)
    return offline_rl.load_dataset(frame, columns={"outcomes": ["shown"]})


def learned(kind, discrete=True, **settings):
    class Own(Learner):
        def fit(self, problem):
            return train(kind(problem))

    return offline_rl.learn(log_of(discrete), Own(), settings=QUICK | settings).policy


def likelihood(actor, batch):
    return {"actor": -(batch.weight * batch.outcomes["shown"]) @ actor.log_prob(batch.states, batch.actions)}


class Cloning(Objective):
    def __init__(self, problem):
        super().__init__(problem)
        self.actor, self.factor, self.seen = self.model.actor(), 1.0, []
        self.box = SimpleNamespace(factor=1.0)

    def losses(self, batch):
        return {name: self.factor * loss for name, loss in likelihood(self.actor, batch).items()}

    def policy(self):
        return self.model.export(self.actor)


class ByTheClock(Cloning):
    def losses(self, batch):
        return (
            likelihood(self.actor, batch)
            if self.updates > 100
            else {"actor": -super().losses(batch)["actor"]}
        )


class Annealed(Cloning):
    def after_update(self):
        self.factor *= 0.99


class Remembers(Cloning):
    def report(self, batch):
        self.seen.append(1)
        return {}


class Counts(Cloning):
    def losses(self, batch):
        CALLS.append(1)
        return super().losses(batch)


class Tosses(Cloning):
    def losses(self, batch):
        return {"actor": super().losses(batch)["actor"] * (random.random() < 0.999)}


class Logs(Cloning):
    def losses(self, batch):
        self.log("reward", batch.reward.mean(), batch_size=1)
        return super().losses(batch)


class ReadsAnObject(Cloning):
    def losses(self, batch):
        return {"actor": super().losses(batch)["actor"] * self.box.factor}


@pytest.fixture
def recordings(monkeypatch):
    made, record = [], replay.replayed
    monkeypatch.setattr(replay, "replayed", lambda *given: made.append(record(*given)) or made[-1])
    return made


def test_an_objective_without_python_state_is_replayed_to_the_same_policy(recordings, monkeypatch):
    quick = learned(Cloning)
    assert recordings[0] is not None
    assert list(quick(np.array([[-1.0], [1.0]])).argmax(1)) == [0, 1]
    monkeypatch.setattr(replay, "FEWEST_UPDATES", 10**9)
    assert learned(Cloning).digest == quick.digest


@pytest.mark.parametrize("kind", [ByTheClock, Annealed, Remembers, Counts, Tosses, Logs, ReadsAnObject])
def test_any_other_runs_its_python_at_every_update(recordings, kind):
    learned(kind)
    assert not recordings


class PlainModule(Objective):
    def __init__(self, problem):
        super().__init__(problem)
        self.actor = nn.Sequential(nn.Linear(1, 1), nn.Tanh())

    def losses(self, batch):
        misses = (self.actor(batch.states) - batch.actions[:, 0]).square().sum(1)
        return {"actor": (batch.weight * batch.outcomes["shown"]) @ misses}

    def policy(self):
        return self.model.export(self.actor)


@pytest.mark.long
def test_a_plain_module_that_gives_actions_is_a_policy_that_can_be_saved():
    policy, states = learned(PlainModule, False, **{"solver.learning_rate": 0.05}), np.array([[-1.0], [0.5]])
    offline_rl.save_policy(policy, "policy")
    assert offline_rl.load_policy("policy")(states) == pytest.approx(3 * np.tanh(states), abs=0.15)


@pytest.mark.parametrize(
    ("exported", "reason"),
    [
        (lambda model: nn.Linear(1, 5), r"to \(3, 2\), and Linear gave \(3, 5\)"),
        (lambda model: nn.Linear(4, 2), r"states of shape \(3, 1\).*Linear fails"),
        (lambda model: model.q_function(), "with greedy=True"),
        (lambda model: torch.tanh, "takes a torch.nn.Module"),
    ],
)
def test_export_says_why_it_cannot_take_a_module(exported, reason):
    class Exports(Cloning):
        def policy(self):
            return self.model.export(exported(self.model))

    with pytest.raises(offline_rl.InputError, match=reason):
        learned(Exports, **{"solver.steps": 1})


@pytest.mark.long
def test_an_error_in_a_users_code_shows_its_file_and_line(cli, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    lines = ["import torch, offline_rl", "class Faulty(offline_rl.Estimator):", "    def fit(self, problem):"]
    Path("faulty.py").write_text("\n".join([*lines, "        torch.nn.Linear(2, 2)(torch.ones(3))"]))
    Path("mine/algorithm").mkdir(parents=True)
    Path("mine/algorithm/faulty.yaml").write_text("_target_: faulty.Faulty")
    for mode in ([], ["-m"]):
        err = cli(*mode, "--config-dir", "mine", "algorithm=faulty", "dataset.episodes=5").err
        assert "faulty.py, line 4: torch.nn.Linear(2, 2)(torch.ones(3))" in err
        assert "Traceback" not in err
