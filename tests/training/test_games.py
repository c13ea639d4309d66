import os
import signal

import numpy as np
import pytest
import torch

from offline_rl.core import signals
from offline_rl.core.errors import Interrupted
from offline_rl.methods import learning
from offline_rl.methods.fit import fit, pose
from offline_rl.methods.settings import network_settings
from offline_rl.models.mlp_learning import LearningNetworks
from offline_rl.solvers.progress import Observer
from offline_rl.spec.config import compose
from tests.helpers import task


def problem_for(name, observer=None, **settings):
    dataset, policy = task(name, episodes=10, horizon=30)
    return pose(compose(settings), dataset.transitions, policy, observer)


def cql_game(**settings):
    problem = problem_for("pendulum", algorithm="cql", **settings)
    torch.manual_seed(0)
    model = LearningNetworks(problem.data, problem.gamma, network_settings(problem))
    return learning.build_game(problem, model), model.draw()


def test_each_loss_reaches_only_its_own_player():
    game, batch = cql_game()
    game.critic_loss(batch).backward()
    assert all(p.grad is None for p in game.learner.parameters())
    assert all(p.grad is not None for p in game.critic.parameters())
    game.zero_grad()
    game.learner.loss(batch, cloning=False).backward()
    assert all(p.grad is None for p in game.critic.parameters())


@pytest.mark.parametrize("divergence", ["kl", "chi2"])
def test_the_two_conservative_gradients_agree_in_expectation(divergence):
    def mean_gradient(kind, draws):
        game, batch = cql_game(
            divergence=divergence, **{"algorithm.gradient": kind, "algorithm.temperature": 0.2}
        )
        proposal = game.learner.propose(batch, "uniform_prior")
        game.learner.propose = lambda *_: tuple(part.detach() for part in proposal)
        for _ in range(draws):
            (game.gap(batch)[1].sum() / draws).backward()
        return torch.cat([p.grad.flatten() for p in game.critic.network.parameters()])

    full = mean_gradient("all_samples", 1)
    once, averaged = ((mean_gradient("one_sample", draws) - full).norm() for draws in (1, 150))
    assert averaged < min(0.3 * once, 0.1 * full.norm())


class Stopper(Observer):
    def __init__(self, checkpoint, stop_at=None):
        self.checkpoint, self.stop_at, self.steps = checkpoint, stop_at, []

    def curve(self, step, values, policy=None):
        self.steps.append(step)
        if step == self.stop_at:
            os.kill(os.getpid(), signal.SIGTERM)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("pendulum", {"algorithm": "cql", "algorithm.threshold": 1.0}),
        ("cartpole", {"algorithm": "algaedice"}),
        ("pendulum", {"algorithm": "mql", "model": "mlp"}),
        ("gridworld", {"algorithm": "bestdice", "solver": "gradient"}),
        ("gridworld", {"algorithm": "lagrangian", "solver": "mirror_prox"}),
    ],
    ids=str,
)
def test_an_interrupted_run_resumes_bit_for_bit(name, settings, tmp_path):
    settings = {**settings, "solver.steps": 200}
    straight = fit(problem_for(name, **settings))
    with signals.handling(lambda *_: None), pytest.raises(Interrupted):
        fit(problem_for(name, Stopper(tmp_path / "state.pt", stop_at=100), **settings))
    second = Stopper(tmp_path / "state.pt")
    resumed = fit(problem_for(name, second, **settings))
    assert min(second.steps) > 100
    assert resumed.estimate == straight.estimate
    assert np.array_equal(resumed.ratios, straight.ratios)
    assert resumed.policy is None or resumed.policy.digest == straight.policy.digest


@pytest.mark.parametrize("steps", [7, 5000])
def test_steps_counts_updates_exactly(steps, tmp_path):
    path = tmp_path / "state.pt"
    fit(problem_for("gridworld", Stopper(path), algorithm="bc", solver="gradient", **{"solver.steps": steps}))
    state = torch.load(path, weights_only=True)
    assert [int(each["step"]) for each in state["optimizer"]["state"].values()] == [steps]


def test_networks_honour_row_weights():
    problem = problem_for("cartpole", algorithm="bc")
    weights = 1.0 * (problem.data.episode == 3)
    data = problem.data.reweighted(weights, np.ones(10))
    rows = LearningNetworks(data, 0.9, network_settings(problem)).draw().rows
    assert set(data.episode[rows.numpy()]) == {3}
