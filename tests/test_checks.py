import numpy as np
import pytest
import torch

from offline_rl import Estimator, Fit, Learner, check_algorithm, checks, load_policy
from offline_rl.config.composing import compose
from offline_rl.config.locations import CONF
from tests.helpers import CONTINUOUS_ONLY, constant

ALGORITHMS = sorted(file.stem for file in (CONF / "algorithm").iterdir())
ALWAYS_TRAINED = ("cql", "lagrangian_pg", "iql", "xql", "sql", *CONTINUOUS_ONLY)
SLOW_ON_VECTORS = ("q_lp", "d_lp", "model_based", "auto", "improve")


def trained_routes():
    for name in ALGORITHMS:
        spec = compose({"algorithm": name})
        for model, solvers in spec.algorithm.routes.items():
            if "gradient" in solvers:
                settings = {
                    "model": model,
                    "solver": "gradient",
                    "solver.steps": 400 if model == "mlp" else 2000,
                }
                yield pytest.param(name, settings, id=f"{name}-{model}")


def default_routes():
    for name in ALGORITHMS:
        if name not in ALWAYS_TRAINED:
            yield pytest.param(name, marks=[pytest.mark.long] * (name in SLOW_ON_VECTORS))


def log_for(name):
    return "continuous actions" if name in CONTINUOUS_ONLY else "labels"


@pytest.mark.parametrize("name", list(default_routes()))
def test_ours_pass_on_their_default_routes(name):
    if name == "log_mean":  # The papers' baseline, which ignores the target.
        with pytest.raises(AssertionError, match="finds the answer on labels"):
            check_algorithm(name)
        return
    spec = compose({"algorithm": name})
    settings = {"model": "table"} if spec.learns or name == "cql_eval" else {}
    if name == "improve":
        settings = {"algorithm.candidates": ["fqi"]}
    assert "finds the answer on labels" in check_algorithm(name, settings)


@pytest.mark.long
@pytest.mark.parametrize(("name", "settings"), list(trained_routes()))
def test_ours_pass_when_trained(name, settings):
    assert f"resumes on {log_for(name)}" in check_algorithm(name, settings)


@pytest.mark.parametrize(("name", "settings"), list(trained_routes()))
def test_ours_find_the_answer_and_miss_it_when_the_optimiser_does_not_step(name, settings):
    def judge(spec):
        checks._finds_the_answer(checks._Trial(spec, log_for(name)))

    settings = {"algorithm": name, "gamma": checks.GAMMA, **settings}
    if name != "lagrangian":  # With no regularizer, its players circle for longer.
        settings["solver.steps"] = 400
    judge(compose(settings))
    if (name, settings["model"]) == ("bc", "table"):  # A table starts as the log's policy.
        return
    idle = compose(settings | {"optimizer._target_": Idle, "solver.steps": 50})
    with pytest.raises(AssertionError):
        judge(idle)


@pytest.mark.long
def test_fqi_passes_on_splines():
    assert "honours weights on continuous actions" in check_algorithm("fqi", {"model": "splines"})


class Idle(torch.optim.SGD):
    def step(self, closure):
        return closure()


class Average(Estimator):
    def fit(self, problem):
        return Fit(float(problem.data.rewards.mean()))


class Unweighted(Estimator):
    def fit(self, problem):
        data = problem.data
        return Fit(3 * float(np.mean(problem.target.likelihood / data.propensities * data.rewards)))


class Unseeded(Estimator):
    def fit(self, problem):
        return Fit(1.5 + 1e-6 * np.random.default_rng().random())


class Careless(Learner):
    def fit(self, problem):
        problem.data.rewards[:] *= 2
        return Fit(policy=load_policy(constant(0.0, 1.0)))


@pytest.mark.parametrize(
    ("method", "fault"),
    [
        (Average(), "finds the answer"),
        (Unweighted(), "honours weights"),
        (Unseeded(), "one seed gave two results"),
        (Careless(), "changed problem.data"),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_each_fault_is_named(method, fault):
    with pytest.raises(AssertionError, match=fault):
        check_algorithm(method)
