import math
from itertools import product

import pytest

from offline_rl import InputError
from offline_rl.methods.fit import METHODS
from offline_rl.spec.catalog import OBJECTIVES
from offline_rl.spec.config import compose
from offline_rl.spec.locations import CONF
from offline_rl.spec.rules import check
from tests.helpers import constant, drift_log, evaluate, learn, vector_frame, with_frequencies

ALGORITHMS = sorted(file.stem for file in (CONF / "algorithm").iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algorithm.alpah": 1}, "Did you mean algorithm.alpha"),
        ({"gamma": 1.5}, "gamma=1.5"),
        ({"solver.learning_rate": float("nan")}, "solver.learning_rate"),
        ({"solver.steps": 2.5}, "solver.steps"),
        ({"algorithm": "fqe", "divergence": "kl"}, "no effect"),
        ({"algorithm": "fqe", "algorithm.alpha": 1}, "no effect"),
        ({"algorithm": "lagrangian", "divergence": "kl"}, "regularizer=none"),
        ({"algorithm": "gendice", "divergence": "kl"}, "chi2 or power"),
        ({"algorithm": "cql", "regularizer": "dual"}, "takes regularizer"),
        ({"algorithm": "cql", "policy": "table"}, "learns one"),
        ({"algorithm": "cql", "algorithm.gradient": "all_samples"}, "discrete actions"),
        ({"algorithm": "q_lp", "solver": "gradient"}, "takes solver=exact"),
        ({"algorithm": "bestdice", "gamma": 1}, "gamma=1"),
        ({"algorithm": "auto", "model": "mlp"}, "no effect"),
        ({"algorithm": "state_ratio", "dataset": "cartpole"}, "discrete states"),
        ({"solver": "mirror_prox"}, "regularizer=none"),
        ({"solver.steps": 10}, "no effect with solver=exact"),
        ({"divergence": "power", "divergence.p": 1}, "above 1"),
        ({"dataset": "pendulum", "model": "table"}, "discrete states"),
        ({"dataset": "pendulum", "model": "features", "divergence": "kl"}, "chi2 only"),
        ({"model": "neighbors"}, "needs vectors"),
        ({"dataset.holdout": 0.2}, "no effect"),
        ({"dataset": "file"}, "dataset.path"),
        ({"policy": "table"}, "policy.path"),
    ],
    ids=str,
)
def test_refusals_give_their_reason(settings, message):
    with pytest.raises(InputError, match=message):
        check(compose(settings))


def routes():
    for name in ALGORITHMS:
        objective = OBJECTIVES[compose({"algorithm": name}).algorithm.objective]
        for model, solvers in (objective.routes or {"auto": ("auto",)}).items():
            bilinear = compose({"algorithm": name}).regularizer.name == "none"
            yield from product([name], [model], [s for s in solvers if bilinear or s != "mirror_prox"])


@pytest.mark.parametrize(("algorithm", "model", "solver"), list(routes()))
def test_every_declared_route_runs_and_gives_its_outputs(algorithm, model, solver):
    objective = OBJECTIVES[compose({"algorithm": algorithm}).algorithm.objective]
    log = (
        with_frequencies(vector_frame("episodic"))
        if model == "table"
        else drift_log(0.1, episodes=12, steps=8)
    )
    settings = {"model": model, "solver": solver} | (
        {"solver.steps": 3} if solver in ("gradient", "mirror_prox") else {}
    )
    result = (
        learn(log, algorithm, **settings)
        if objective.learns
        else evaluate(log, constant(0.4, 0.6), algorithm, **settings)
    )
    assert math.isfinite(result.estimate)
    assert (result.policy is not None) == objective.learns
    assert (result.ratios is not None and len(result.ratios) == len(log)) == ("ratio" in objective.outputs)


def test_every_method_is_reachable():
    declared = {(model, solver) for _, model, solver in routes()}
    assert {key[1:] for key in METHODS} == declared
