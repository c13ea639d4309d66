"""Without a GPU. Torch's meta device refuses host syncs, and the stand-in for a card takes whole runs."""

import pytest
import torch

from offline_rl import Problem
from offline_rl.config.composing import compose
from offline_rl.training.fast.replay import _involves_the_cpu, _recorded
from tests.card import moving_in_place, on_card
from tests.helpers import CONTINUOUS, DISCRETE, constant, evaluate, learn, task

ELSEWHERE = torch.device("meta")
BRIEF = {"model": "mlp", "model__hidden": [8], "solver__steps": 3, "solver__batch_size": 16}
STOPPING = {"stop": {"_target_": "pytorch_lightning.callbacks.EarlyStopping", "monitor": "estimate"}}


@pytest.fixture
def moved_in_place():
    with moving_in_place():
        yield


def made_elsewhere(name, settings, monkeypatch):
    monkeypatch.setattr(Problem, "device", ELSEWHERE)
    dataset, policy = task(name, episodes=10, horizon=30)
    spec = compose({**settings, "model": "mlp", "model.hidden": [128, 128], "solver.batch_size": 32})
    return spec.algorithm.objective(Problem.of(spec, dataset.transitions, policy))


@pytest.mark.parametrize("settings", [{}, {"network": "layer_norm"}], ids=str)
def test_a_constructor_can_already_call_its_networks_on_the_log(settings, moved_in_place, monkeypatch):
    model = made_elsewhere("pendulum", {"algorithm": "bc", **settings}, monkeypatch).model
    states = model.draw().states
    assert model.q_function(2).at(states, model.actor().mode(states)).device == ELSEWHERE


@pytest.mark.parametrize("name", ["cartpole", "pendulum"])
@pytest.mark.parametrize(
    "settings",
    [
        *({"algorithm": name} for name in ("dualdice", "bestdice", "fenchel", "mwl", "mql", "fqe")),
        *({"algorithm": name} for name in ("cql", "algaedice", "optidice", "lagrangian_pg", "bc")),
        *({"algorithm": name} for name in ("iql", "xql", "sql", "gendice", "gradientdice")),
        {"algorithm": "cql", "algorithm.calibrated": True},
        {"algorithm": "algaedice", "algorithm.form": "saddle"},
        {"algorithm": "cql", "divergence": "chi2", "algorithm.threshold": 1.0},
        {"algorithm": "cql", "network": "layer_norm"},
    ],
    ids=str,
)
def test_an_update_stays_on_its_device_and_never_waits_for_it(name, settings, moved_in_place, monkeypatch):
    objective = made_elsewhere(name, settings, monkeypatch).to(ELSEWHERE)
    for updates in (0, objective.schedule.steps - 1):  # Before and after the cloning phase.
        objective.updates = updates
        objective.differentiate()
        objective.finish_update()
        calls, _ = _recorded(objective._differentiated)
        assert not [call.kernel for call in calls if _involves_the_cpu(call)]  # So a CUDA graph can hold it.
    assert {p.grad.device for p in objective.parameters() if p.requires_grad} == {ELSEWHERE}


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "log", "settings"),
    [
        *((name, CONTINUOUS, {}) for name in ("cql", "iql", "td3_bc", "rebrac", "optidice", "mopo")),
        *((name, DISCRETE, {}) for name in ("cql", "algaedice", "bc")),
        ("cql", CONTINUOUS, {"callbacks": STOPPING, "network": "layer_norm"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_policy_learned_on_another_device_acts_as_the_cpus(name, log, settings):
    with on_card():
        found = learn(log, name, **BRIEF, **settings)
    wanted, states = learn(log, name, **BRIEF, **settings), log[["obs_0"]].to_numpy()
    assert found.settings["device"] != wanted.settings["device"]
    assert found.policy.as_greedy()(states) == pytest.approx(wanted.policy.as_greedy()(states), abs=1e-4)


@pytest.mark.long
@pytest.mark.parametrize("last_layer", [True, False])
@pytest.mark.parametrize("name", ["dualdice", "mwl", "fqe"])
def test_an_estimate_from_another_device_is_the_cpus(name, last_layer):
    settings = BRIEF | {"solver__last_layer": last_layer, "interval__enabled": False}
    with on_card():
        found = evaluate(DISCRETE, constant(0.3, 0.7), name, **settings)
    wanted = evaluate(DISCRETE, constant(0.3, 0.7), name, **settings)
    assert found.settings["device"] != wanted.settings["device"]
    assert found.estimate == pytest.approx(wanted.estimate, rel=1e-2)
