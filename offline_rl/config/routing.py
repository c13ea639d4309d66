"""Chooses the model and the solver from a spec's values and the kind of log."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from offline_rl.config.keys import TRAINING_GROUPS, flatten, under
from offline_rl.config.method import Learner, Method, Route, Section
from offline_rl.config.schema import Spec
from offline_rl.errors import InvalidCombination

ITERATIVE = ("gradient", "mirror_prox")
LEARNERS_NETWORKS = ("model.actor_hidden", "model.actor_dropout", "model.scale_states", "model.scale_values")
MODELS_OF_KEY = {
    "model.k": ("neighbors",),
    **dict.fromkeys(("model.features", "model.ridge"), ("features",)),
    **dict.fromkeys(("model.regressor", "model.rounds"), ("trees",)),
    **dict.fromkeys(("model.hidden", "network", *LEARNERS_NETWORKS), ("mlp",)),
    "model.unseen": ("table",),
    **dict.fromkeys(("solver.batch_size", "solver.last_layer", "solver.cuda_graph"), ("mlp",)),
    **dict.fromkeys(("solver.plain", "solver.bfloat16"), ("mlp",)),
}
SINGLE_FIT_KEYS = ("truth.every", "solver.snapshot_every", "solver.continue_from", "solver.start_from")
LEARNERS_KEYS = (*SINGLE_FIT_KEYS, "solver.stop_diverging")
SOLVERS_OF_KEY = {
    **dict.fromkeys(("solver.steps", "solver.learning_rate", "solver.checkpoint_seconds"), ITERATIVE),
    **dict.fromkeys(("solver.actor_learning_rate", *LEARNERS_KEYS, *TRAINING_GROUPS[1:]), ("gradient",)),
    "solver.extragradient": ("mirror_prox",),
    "model.unseen": ("exact",),
}
SECTIONS = (
    "algorithm",
    "policy",
    "model",
    "solver",
    "reward",
    "interval",
    "valuation",
    "sensitivity",
    "truth",
)
STEERING = ("model", "network", "algorithm")
"""With ``model=auto``, values in these groups choose the model on which they have an effect."""


class Shape(NamedTuple):
    """What the choice of a model needs to know about a log."""

    discrete_states: bool
    discrete_actions: bool


def choose_route(spec: Spec, shape: Shape, suited: Sequence[str]) -> Spec:
    """Replace ``auto`` by a model and a solver. ``suited`` are the best models for a log of vectors."""
    routes, refusals = [], []
    for model in _models(spec, all(shape), suited):
        try:
            routes.append(
                _checked(spec, Route(model, _solver(spec, model), *shape, spec.gamma, spec.horizon))
            )
        except InvalidCombination as refusal:
            refusals.append(refusal)
    if not routes:
        raise refusals[0]
    steering = [key for key in _departures(spec) if key.split(".")[0] in STEERING]
    route = min(
        routes, key=lambda each: sum(len(under(key, steering)) for key in _idle(spec.algorithm, each))
    )
    spec = without_effect(spec, _idle(spec.algorithm, route))
    return spec.changed("model", name=route.model).changed("solver", name=route.solver)


def without_effect(spec: Spec, idle: Mapping[str, str]) -> Spec:
    """An idle key that is not at its default is refused if the user gave it, and noted if a file did."""
    departures, notes = _departures(spec), list(spec.notes)
    for prefix, when in idle.items():
        if found := under(prefix, departures):
            typed = [key for key in under(prefix, spec.typed) if under(key, found)]
            reason = f"{typed[0] if typed else prefix} has no effect {when}."
            if typed:
                raise InvalidCombination(reason)
            notes.append(reason)
    return spec.model_copy(update={"notes": tuple(dict.fromkeys(notes))})


def _departures(spec: Spec) -> list[str]:
    """The keys whose values are not the defaults."""
    keys = [key for group in TRAINING_GROUPS for key, _ in flatten(getattr(spec, group), f"{group}.")]
    keys += [f"budget.{outcome}" for outcome in spec.budget]
    for group in SECTIONS:
        section: Section = getattr(spec, group)
        fields = type(section).model_fields
        keys += [f"{group}.{key}" for key, value in section if value != fields[key].default]
    return ["divergence" if key == "algorithm.divergence" else key for key in keys]


def _either(names: Iterable[str]) -> str:
    return " or ".join(names)


def _models(spec: Spec, finite: bool, suited: Sequence[str]) -> list[str]:
    name, routes = spec.algorithm.name, spec.algorithm.routes
    if not routes:
        return ["auto"]
    if spec.model.name != "auto":
        if spec.model.name not in routes:
            raise InvalidCombination(f"algorithm={name} takes model={_either(routes)}.")
        return [spec.model.name]
    if finite and "table" in routes:
        return ["mlp" if spec.network and "mlp" in routes else "table", *["trees"] * ("trees" in routes)]
    if spec.learns:  # Trees come first, since their policy is saved exactly.
        suited = [model for model in suited if model != "splines"]
    preferred = ["mlp"] if finite else [*suited, "features", "neighbors", "mlp", "trees", "splines"]
    if models := [model for model in dict.fromkeys(preferred) if model in routes]:
        return models
    raise InvalidCombination(
        f"algorithm={name} needs {'vectors' if finite else 'discrete states and actions'}."
    )


def _solver(spec: Spec, model: str) -> str:
    solvers, wanted = spec.algorithm.routes.get(model, ("auto",)), spec.solver.name
    if wanted == "auto" or model == "auto":
        return solvers[0]
    if wanted not in solvers:
        raise InvalidCombination(
            f"algorithm={spec.algorithm.name} with model={model} takes solver={_either(solvers)}."
        )
    return wanted


def _checked(spec: Spec, route: Route) -> Route:
    if route.model == "table" and not route.finite:
        raise InvalidCombination("model=table needs discrete states and actions.")
    if route.model in ("neighbors", "features", "splines") and route.finite:
        raise InvalidCombination(
            f"model={route.model} needs vectors: labels have no distance. Use model=table."
        )
    spec.algorithm.check(route)
    if route.gamma == 1 and route.solver == "mirror_prox" and route.horizon:
        raise InvalidCombination("solver=mirror_prox plays on a distribution, which needs gamma below 1.")
    if route.unbounded and route.solver in ITERATIVE and spec.algorithm.bootstraps:
        raise InvalidCombination(
            f"gamma=1 needs solver=exact or a horizon: nothing bounds the iterates of solver={route.solver}."
        )
    return route


def _idle(method: Method, route: Route) -> dict[str, str]:
    here = f"with algorithm={method.name}"
    if method.chooses_among_others:
        return dict.fromkeys(("reward", *SINGLE_FIT_KEYS), here)
    if route.model == "auto":
        return dict.fromkeys(("model", "solver", *TRAINING_GROUPS), here) | method.idle(route)
    idle = (
        {"solver.last_layer": here} if isinstance(method, Learner) else {"solver.actor_learning_rate": here}
    )
    if not method.has_plain_form:
        idle["solver.plain"] = here
    for group, owners_of, chosen in (
        ("model", MODELS_OF_KEY, route.model),
        ("solver", SOLVERS_OF_KEY, route.solver),
    ):
        idle |= {key: f"with {group}={chosen}" for key, owners in owners_of.items() if chosen not in owners}
    return idle | method.idle(route)


def idle_by_kind(method: Method) -> dict[str, str]:
    if isinstance(method, Learner):
        when = f"with algorithm={method.name}, which learns"
        return {"policy": f"{when} one"} | dict.fromkeys(("model.unseen", "truth.logs"), f"{when} a policy")
    keys = ("truth.curve_points", "valuation", "reward", "budget", *LEARNERS_KEYS, *LEARNERS_NETWORKS)
    return dict.fromkeys(keys, "when a given policy is evaluated")


def never_used(method: Method) -> set[str]:
    """The keys and groups that have no effect with ``method``, on any of its routes."""
    pairs = [(model, solver) for model, solvers in method.routes.items() for solver in solvers]
    cases = product(pairs or [("auto", "auto")], (True, False), (True, False))
    routes = (Route(*pair, states, actions, 0.99) for pair, states, actions in cases)
    idle = set.intersection(*(set(_idle(method, route)) for route in routes))
    lacking = {"divergence", "regularizer"} - type(method).model_fields.keys()
    return idle | idle_by_kind(method).keys() | lacking
