"""A replayed update is the plain one to the last bit, and what a recording cannot see is not replayed."""

import numpy as np
import pytest
import torch
from torch import nn

import offline_rl
from offline_rl.config.composing import compose
from offline_rl.training.fast import replay as gradients
from offline_rl.training.fast.replay import replayed
from offline_rl.training.loop import train
from tests.helpers import CONTINUOUS, DISCRETE, constant, dotted, evaluate, learn

ESTIMATORS = ["dualdice", "bestdice", "gendice", "gradientdice", "mwl", "mql", "fenchel", "fqe"]
LEARNERS = ["cql", "iql", "xql", "sql", "bc", "optidice", "algaedice", "lagrangian_pg"]
CASES = [
    *((name, log, {}) for name in ESTIMATORS + LEARNERS for log in ("discrete", "continuous")),
    ("dualdice", "discrete", {"solver__last_layer": False}),
    ("td3_bc", "continuous", {"model__hidden": [128, 128]}),
    ("rebrac", "continuous", {}),
    ("td3_awr", "continuous", {}),
    ("mopo", "continuous", {}),
    ("cql", "continuous", {"algorithm__gradient": "all_samples", "algorithm__threshold": 1.0}),
    ("cql", "continuous", {"algorithm__calibrated": True, "divergence": "chi2"}),
]


@pytest.fixture
def recordings(monkeypatch):
    """Whether each recording passed its trial."""
    passed = []

    def noting(*arguments):
        replay = replayed(*arguments)
        passed.append(replay is not None)
        return replay

    monkeypatch.setattr(gradients, "replayed", noting)
    monkeypatch.setattr(gradients, "FEWEST_UPDATES", 1)
    return passed


def trained_weights(name, log, settings):
    usual = {"algorithm": name, "model": "mlp", "model.hidden": [8], "solver.batch_size": 16}
    spec = compose(usual | {"solver.steps": 30, "gamma": 0.9} | dotted(settings))
    data = offline_rl.load_dataset(DISCRETE if log == "discrete" else CONTINUOUS).transitions
    target = None if spec.learns else constant(0.3, 0.7) if log == "discrete" else constant(0.1)
    torch.manual_seed(0)
    objective = spec.algorithm.objective(
        offline_rl.Problem.of(spec, data, target and offline_rl.load_policy(target))
    )
    train(objective)
    return objective.state_dict()


@pytest.mark.long
@pytest.mark.parametrize(("name", "log", "settings"), CASES, ids=str)
def test_every_objective_is_replayed_and_ends_with_the_same_weights(
    recordings, monkeypatch, name, log, settings
):
    quick = trained_weights(name, log, settings)
    assert set(recordings) == {True}
    monkeypatch.setattr(gradients, "replayed", lambda *_: None)
    torch.testing.assert_close(quick, trained_weights(name, log, settings), rtol=0, atol=0)


@pytest.mark.parametrize("ending", [False, True])
def test_a_dynamics_model_is_replayed(recordings, ending):
    log = DISCRETE.assign(terminated=ending & (DISCRETE.step == DISCRETE.step.max()))
    evaluate(log, constant(0.3, 0.7), "model_based", solver__steps=10)
    assert recordings == [True]


class Counting(nn.Linear):
    calls = 0

    def forward(self, inputs):
        Counting.calls += 1
        return super().forward(inputs)


def counting(inputs, outputs):
    return Counting(inputs, outputs)


def test_a_users_network_is_called_at_every_update(recordings):
    learn(DISCRETE, "bc", solver__steps=50, network={"_target_": counting})
    assert Counting.calls >= 50
    assert not recordings


@pytest.mark.parametrize(
    "function",
    [
        lambda: [torch.ones(2) * float(torch.rand(()))],
        lambda: [torch.ones(9)[torch.rand(9) < 0.5].sum()],
        lambda: [torch.from_numpy(np.random.default_rng().random(3)) + 1],
    ],
    ids=["a number", "a shape", "an array"],
)
def test_what_goes_through_python_is_not_replayed(function):
    assert replayed(function, []) is None


def test_recording_leaves_no_trace_and_a_missing_compiler_no_replay(monkeypatch):
    total, before = torch.zeros(3), torch.get_rng_state()

    def function():
        return [total.add_(torch.rand(3) + 1) * 2]

    replay = replayed(function, [total])
    assert not total.any()
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.equal(replay()[0], 2 * total)
    assert total.all()
    monkeypatch.delattr(torch.jit, "CompilationUnit")
    assert replayed(function, [total]) is None


def test_a_graph_that_was_asked_for_is_not_given_up_in_silence():
    layer = nn.Linear(1, 1)

    def differentiate():
        return {"loss": layer.bias.sum() * float(torch.rand(()))}

    assert "loss" in gradients.ReplayedGradients(layer, differentiate, required=False)(None, 1000)
    with pytest.raises(offline_rl.InputError, match="no graph repeats"):
        gradients.ReplayedGradients(layer, differentiate, required=True)(None, 1000)
