import os
import signal
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from offline_rl import Problem, signals
from offline_rl.config.composing import compose
from offline_rl.errors import Interrupted
from offline_rl.fitting import fit
from offline_rl.progress import Observer
from offline_rl.training.objective import Objective
from offline_rl.training.settings import model_for
from tests.helpers import task


def problem_for(name, observer=None, **settings):
    dataset, policy = task(name, episodes=10, horizon=30)
    return Problem.of(compose(settings), dataset.transitions, policy, observer)


def cql_game(**settings):
    problem = problem_for("pendulum", algorithm="cql", **settings)
    torch.manual_seed(0)
    objective = problem.spec.algorithm.objective(problem)
    return objective, objective.model.draw()


def test_each_loss_reaches_only_its_own_player():
    game, batch = cql_game()
    sum(game.critic_losses(batch).values()).backward()
    assert all(p.grad is None for p in game.actor.parameters())
    assert all(p.grad is not None for p in game.critic.parameters())
    game.zero_grad()
    game.actor.loss(batch, cloning=False).backward()
    assert all(p.grad is None for p in game.critic.parameters())


@pytest.mark.parametrize("divergence", ["kl", "chi2"])
def test_the_two_conservative_gradients_agree_in_expectation(divergence):
    def mean_gradient(kind, draws):
        game, batch = cql_game(
            divergence=divergence, **{"algorithm.gradient": kind, "algorithm.temperature": 0.2}
        )
        proposal = game.actor.propose(batch, "uniform_prior")
        game.actor.propose = lambda *_: tuple(part.detach() for part in proposal)
        for _ in range(draws):
            (game.gap(batch)[1].sum() / draws).backward()
        return torch.cat([p.grad.flatten() for p in game.critic.network.parameters()])

    full = mean_gradient("all_samples", 1)
    once, averaged = ((mean_gradient("one_sample", draws) - full).norm() for draws in (1, 150))
    assert averaged < min(0.3 * once, 0.1 * full.norm())


class Stopper(Observer):
    def __init__(self, checkpoint, stop_at=None):
        self.checkpoint, self.stop_at, self.steps = checkpoint, stop_at, []

    def advance(self, step, total):
        if self.stop_at and step >= self.stop_at:
            os.kill(os.getpid(), signal.SIGTERM)

    def curve(self, step, values):
        self.steps += [step] * bool({"estimate", "own_estimate"} & values.keys())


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
    assert second.steps[0] > 100
    assert (repr(resumed.estimate), resumed.measures) == (repr(straight.estimate), straight.measures)
    assert np.array_equal(resumed.ratios, straight.ratios)
    assert resumed.policy is None or resumed.policy.digest == straight.policy.digest


@pytest.mark.parametrize("stop_at", [1, 50, 68, 69, 135, 202, 203])
@pytest.mark.parametrize("watched", [{}, {"trainer.log_every_n_steps": 7}], ids=["bursts", "steps"])
def test_a_stop_at_any_point_of_an_epoch_keeps_the_result_and_the_curve(stop_at, watched, tmp_path):
    """The epochs end at 51, 102, 153 and 203."""
    settings = {"algorithm": "bestdice", "solver": "gradient", "solver.steps": 203}
    straight, first = fit(problem_for("frozen_lake", **settings)), Stopper(tmp_path / "state.pt", stop_at)
    with signals.handling(lambda *_: None), pytest.raises(Interrupted):
        fit(problem_for("frozen_lake", first, **settings, **watched))
    second = Stopper(tmp_path / "state.pt")
    assert fit(problem_for("frozen_lake", second, **settings, **watched)).estimate == straight.estimate
    assert first.steps + second.steps == [51, 102, 153, 203]


@pytest.mark.parametrize("steps", [7, 5000])
def test_steps_counts_updates_exactly(steps, tmp_path):
    path = tmp_path / "state.pt"
    fit(problem_for("gridworld", Stopper(path), algorithm="bc", solver="gradient", **{"solver.steps": steps}))
    state = torch.load(path, weights_only=True)
    assert [int(each["step"]) for each in state["optimizer_states"][0]["state"].values()] == [steps]
    assert state["global_step"] == steps


def test_a_burst_gives_the_same_without_lightnings_private_counters(monkeypatch):
    settings = {"algorithm": "bestdice", "solver": "gradient", "solver.steps": 120}
    lean = fit(problem_for("frozen_lake", **settings))
    original = Objective.optimizers
    monkeypatch.setattr(Objective, "optimizers", lambda self: SimpleNamespace(step=original(self).step))
    public = fit(problem_for("frozen_lake", **settings))
    assert (public.estimate, public.settings) == (lean.estimate, lean.settings)


def test_networks_honour_row_weights():
    problem = problem_for("cartpole", algorithm="bc")
    weights = 1.0 * (problem.data.episode == 3)
    data = problem.data.reweighted(weights, np.ones(10))
    rows = model_for(Problem.of(problem.spec, data)).draw().rows
    assert set(data.episode[rows.numpy()]) == {3}
