import ast
import math
from itertools import product

import pytest

from offline_rl import InputError
from offline_rl.config.composing import as_values, compose
from offline_rl.config.keys import flatten
from offline_rl.config.locations import CONF, built_in
from offline_rl.config.routing import Shape, choose_route
from offline_rl.config.rules import check
from offline_rl.estimators.auto import Auto
from tests.helpers import (
    CONTINUOUS_ONLY,
    ROOT,
    constant,
    drift_log,
    evaluate,
    learn,
    vector_frame,
    with_frequencies,
)

ALGORITHMS = sorted(file.stem for file in (CONF / "algorithm").iterdir())
WITHOUT_RATIOS = (
    "improve",
    "model_based",
    "mql",
    "fqe",
    "importance_sampling",
    "log_mean",
    "doubly_robust",
    "cql_eval",
    "cql",
    "bc",
)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tracking.tags.journal": "JMLR"}, "runs set themselves"),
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
        (
            {"dataset": "pendulum", "model": "features", "algorithm": "gendice", "divergence": "power"},
            "only with divergence=chi2",
        ),
        ({"model": "neighbors"}, "needs vectors"),
        ({"dataset.holdout": 0.2}, "no effect"),
        ({"dataset": "file"}, "dataset.path"),
        ({"policy": "table"}, "policy.path"),
        ({"algorithm": "cql", "algorithm.alpha": "auto"}, "algorithm.alpha='auto'"),
        ({"algorithm._target_": "builtins.dict"}, "neither an Estimator nor a Learner"),
        ({"algorithm._target_": "absent.Class"}, "cannot be imported"),
        ({"optimizer": "radam"}, "optimizer has no effect with solver=exact"),
        ({"trainer.max_steps": 5}, "no effect with solver=exact"),
        ({"algorithm": "cql", "trainer.max_steps": 5, "solver.steps": 6}, "they differ"),
        ({"algorithm": "cql", "trainer.precision": "16-mixed"}, "cannot be honoured"),
        ({"algorithm": "cql", "trainer.max_epochs": 3}, "solver.steps sets the length"),
        ({"algorithm": "cql", "trainer.gradient_clip": 3}, "Did you mean trainer.gradient_clip_val"),
        ({"algorithm": "cql", "network.width": 3}, "needs network._target_"),
        ({"algorithm": "cql", "callbacks.stop.patience": 3}, "needs a class"),
        ({"algorithm": "cql", "model": "table", "network": "layer_norm"}, "no effect with model=table"),
    ],
    ids=str,
)
def test_refusals_give_their_reason(settings, message):
    with pytest.raises(InputError, match=message):
        check(compose({"algorithm": "dualdice"} | settings))


def routes():
    for name in ALGORITHMS:
        method = compose({"algorithm": name}).algorithm
        for model, solvers in (method.routes or {"auto": ("auto",)}).items():
            bilinear = method.divergence_in_use is None
            yield from product([name], [model], [s for s in solvers if bilinear or s != "mirror_prox"])


@pytest.mark.parametrize(("algorithm", "model", "solver"), list(routes()))
def test_every_declared_route_runs_and_gives_its_outputs(algorithm, model, solver):
    learns = compose({"algorithm": algorithm}).learns
    log = (
        with_frequencies(vector_frame("episodic"))
        if model == "table"
        else drift_log(0.1, episodes=12, steps=8)
    )
    if algorithm in CONTINUOUS_ONLY:
        log = log.assign(action=log.action - 0.5).rename(columns={"action": "action_0"})
    settings = {"model": model, "solver": solver} | (
        {"solver.steps": 3} if solver in ("gradient", "mirror_prox") else {}
    )
    if algorithm == "improve":
        settings["algorithm.candidates"] = ["fqi"]
    result = (
        learn(log, algorithm, **settings)
        if learns
        else evaluate(log, constant(0.4, 0.6), algorithm, **settings)
    )
    assert math.isfinite(result.estimate)
    assert (result.policy is not None) == learns
    assert (result.ratios is not None and len(result.ratios) == len(log)) == (
        algorithm == "doubly_robust" if model in ("trees", "splines") else algorithm not in WITHOUT_RATIOS
    )


@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_file_lists_exactly_the_options_of_its_class(name):
    fields = type(compose({"algorithm": name}).algorithm).model_fields
    assert built_in("algorithm", name).keys() - {"_target_"} == fields.keys() - {"divergence", "regularizer"}


def test_the_config_file_and_the_schema_have_the_same_defaults():
    spec = compose({})
    assert spec.using(Auto()) == spec


@pytest.mark.parametrize("name", ALGORITHMS)
def test_typing_the_defaults_changes_nothing(name):
    discrete = name not in CONTINUOUS_ONLY
    chosen = {"algorithm": name, "dataset": "gridworld" if discrete else "pendulum"}
    spec, shape = compose(chosen), Shape(name in ("state_ratio", "control_lp"), discrete)
    values = dict(flatten(as_values(spec, with_defaults=True)))
    typed = {
        k: v for k, v in values.items() if k.split(".")[0] in ("algorithm", "model", "solver", "scheduler")
    }
    again = compose(chosen | typed)
    check(again)
    first, second = (as_values(choose_route(each, shape, "features"), True) for each in (spec, again))
    assert first == second


def test_a_value_steers_the_route_whoever_set_it():
    def model(**settings):
        return choose_route(
            compose({"algorithm": "dualdice"} | settings), Shape(False, False), "features"
        ).model.name

    assert model(preset="mujoco") == model(**{"model.hidden": [8]}) == model(network="layer_norm") == "mlp"
    assert model(**{"model.k": 5}) == model(algorithm="gendice", divergence="power") == "neighbors"
    assert model(divergence="kl") == "features"


def test_a_preset_gives_the_published_settings_and_other_learners_note_what_they_ignore():
    spec = compose({"algorithm": "cql", "preset": "mujoco"})
    assert (spec.algorithm.target_rate, spec.algorithm.cloning_share) == (0.005, 0.04)
    assert spec.scheduler == {"_target_": None}
    notes = compose({"algorithm": "bc", "preset": "mujoco"}).notes
    assert "algorithm.alpha has no effect with algorithm=bc." in notes


def test_only_a_family_s_own_file_and_auto_name_it():
    names, package = set(ALGORITHMS) - {"auto"}, ROOT / "offline_rl"
    for file in package.rglob("*.py"):
        tree = ast.parse(file.read_text())
        tests = [node for node in ast.walk(tree) if isinstance(node, ast.Compare | ast.Match)]
        compared = {n.value for test in tests for n in ast.walk(test) if isinstance(n, ast.Constant)}
        assert not compared & names, file
        imported = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
        families = {m for m in imported if m.startswith(("offline_rl.estimators.", "offline_rl.learners."))}
        assert file.parent.name in ("estimators", "learners") or families <= {"offline_rl.estimators.auto"}, (
            file
        )


@pytest.mark.parametrize(
    ("key", "takes_it", "does_not"),
    [("model.ridg", "dualdice", "cql"), ("valuation.fold", "cql", "fqe"), ("divergense", "cql", "bc")],
)
def test_only_a_key_that_the_method_uses_is_proposed(key, takes_it, does_not):
    with pytest.raises(InputError, match="Did you mean"):
        compose({"algorithm": takes_it, key: 1})
    with pytest.raises(InputError, match="lists the keys"):
        compose({"algorithm": does_not, key: 1})
