"""The one way in: picks the model and solver, and hands the problem to their method."""

from dataclasses import replace
from pkgutil import resolve_name

import numpy as np

from offline_rl.core.arrays import subsample
from offline_rl.data.blocks import Blocks
from offline_rl.data.spaces import Labels
from offline_rl.data.transitions import Transitions
from offline_rl.methods import baselines
from offline_rl.methods.problem import Fit, Problem, Views
from offline_rl.policies.base import Policy
from offline_rl.policies.target import Target
from offline_rl.solvers.progress import Observer
from offline_rl.spec.catalog import OBJECTIVES, Shape
from offline_rl.spec.config import compose
from offline_rl.spec.rules import choose_route
from offline_rl.spec.schema import Spec

# Named rather than imported, so that an exact solve never loads Lightning.
METHODS = {
    ("evaluation", "table", "exact"): "finite:fit_table",
    ("evaluation", "table", "mirror_prox"): "finite:fit_table",
    ("evaluation", "table", "gradient"): "trained:fit_table",
    ("evaluation", "neighbors", "exact"): "finite:fit_neighbors",
    ("evaluation", "features", "exact"): "features:fit_features",
    ("evaluation", "mlp", "gradient"): "trained:fit_networks",
    ("state_ratio", "table", "exact"): "baselines:fit_state_ratio",
    ("importance_sampling", "auto", "auto"): "baselines:fit_importance_sampling",
    ("cql_eval", "table", "exact"): "lower_bound:fit_exact",
    ("cql_eval", "table", "gradient"): "trained_lower_bound:fit_table",
    ("cql_eval", "mlp", "gradient"): "trained_lower_bound:fit_networks",
    ("bc", "table", "exact"): "planning:fit_cloning",
    ("control_lp", "table", "exact"): "planning:fit_control_lp",
    ("control_lp", "table", "mirror_prox"): "planning:fit_control_lp",
    ("learning", "table", "exact"): "planning:fit_regularized",
    ("learning", "table", "gradient"): "learning:fit_learner",
    ("learning", "mlp", "gradient"): "learning:fit_learner",
}
FEW_ROWS = 500
TABLE_REFITS, OTHER_REFITS = 20, 10


def suited_model(data: Transitions) -> str:
    """Features, unless the log is tiny or its vectors repeat like labels."""
    rows = subsample(len(data), 20_000, np.random.default_rng(0))
    repeats = data.discrete_actions and len({row.tobytes() for row in data.obs[rows]}) < 0.1 * len(rows)
    return "neighbors" if repeats or len(data) < FEW_ROWS else "features"


def route(spec: Spec, data: Transitions) -> Spec:
    shape = Shape(isinstance(data.observation_space, Labels), data.discrete_actions)
    return choose_route(spec, shape, "table" if shape.finite else suited_model(data))


def pose(
    spec: Spec,
    data: Transitions,
    policy: Policy | None,
    observer: Observer | None = None,
    mu: Policy | None = None,
) -> Problem:
    blocks = Blocks.of(
        data, spec.interval.refits or (TABLE_REFITS if data.finite else OTHER_REFITS), spec.seed
    )
    target, other = (Target(p, data, spec.seed) if p else None for p in (policy, mu))
    return Problem(route(spec, data), Views(data, target, spec.gamma), blocks, other, observer or Observer())


def variant(problem: Problem, algorithm: str, model: str = "auto") -> Problem:
    """The same log and target, for another algorithm at its defaults."""
    settings = {"algorithm": algorithm, "gamma": problem.gamma, "seed": problem.spec.seed}
    spec = compose(settings if model == "auto" else {**settings, "model": model})
    spec = spec.model_copy(update={"interval": problem.spec.interval})
    return replace(problem, spec=route(spec, problem.data), observer=Observer())


def fit(problem: Problem) -> Fit:
    spec, kind = problem.spec, problem.spec.algorithm.objective
    if kind == "doubly_robust":
        baselines.action_weights(problem)  # Refuses a log without propensities before any fitting.
        fitted_q = fit(replace(problem, spec=spec.changed("algorithm", objective="mql")))
        return baselines.correct_doubly_robust(problem, fitted_q)
    learns = OBJECTIVES[kind].learns
    way = (spec.model.name, spec.solver.name)
    name = METHODS.get((kind, *way)) or METHODS[("learning" if learns else "evaluation", *way)]
    result: Fit = resolve_name(f"{__package__}.{name}")(problem)
    if learns and spec.model.name == "mlp" and kind != "cql":
        # The game's ratio describes the occupancy it aimed at, not the policy that came out.
        plain = fit(evaluating(problem, result.policy, problem.data))
        measures = plain.measures | result.measures
        return replace(
            result,
            estimate=plain.estimate,
            read_outs={"dual": plain.estimate},
            ratios=plain.ratios,
            measures=measures,
        )
    return result


def evaluating(problem: Problem, policy: Policy | None, data: Transitions) -> Problem:
    """The default evaluation of a learned policy on ``data``."""
    spec = compose({"gamma": problem.gamma, "seed": problem.spec.seed})
    return pose(spec.model_copy(update={"interval": problem.spec.interval}), data, policy)
