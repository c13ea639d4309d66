"""Refuses choices that are mathematically invalid or would have no effect."""

from collections.abc import Iterator

from offline_rl.core.errors import InputError, InvalidCombination
from offline_rl.spec.catalog import OBJECTIVES, TASK_SHAPES, Shape
from offline_rl.spec.schema import AlgorithmSpec, Spec

EVERY_SHAPE = (Shape(True, True), Shape(False, True), Shape(False, False))
MODEL_KEYS = {"k": "neighbors", "features": "features", "ridge": "features", "hidden": "mlp"}
SOLVER_KEYS = {
    "steps": ("gradient", "mirror_prox"),
    "learning_rate": ("gradient", "mirror_prox"),
    "checkpoint_seconds": ("gradient", "mirror_prox"),
    "actor_learning_rate": ("gradient",),
    "batch_size": ("gradient",),
    "last_layer": ("gradient",),
    "cuda_graph": ("gradient",),
    "extragradient": ("mirror_prox",),
}


def check(spec: Spec) -> None:
    """Refuse, before any data are read, what no log could make valid."""
    if spec.algorithm.objective not in OBJECTIVES:
        raise InputError(f"algorithm.objective must be one of {', '.join(OBJECTIVES)}.")
    for reason in (*_algorithm_faults(spec), *_input_faults(spec)):
        raise InvalidCombination(reason)
    known = TASK_SHAPES.get(spec.dataset.name)
    refusals = []
    for shape in [known] if known else EVERY_SHAPE:
        try:
            choose_route(spec, shape, "features")
        except InvalidCombination as refusal:
            refusals.append(refusal)
        else:
            return
    raise refusals[0]


def choose_route(spec: Spec, shape: Shape, suited: str) -> Spec:
    """Replace ``auto`` by the first model and solver that suit the log and the other choices."""
    name, routes = spec.algorithm.name, OBJECTIVES[spec.algorithm.objective].routes
    if not routes:
        return spec
    if spec.model.name != "auto":
        models: list[str] = [spec.model.name]
        if spec.model.name not in routes:
            raise InvalidCombination(f"algorithm={name} takes model={_either(routes)}.")
    else:
        preferred = ["table"] if shape.finite else [suited, "features", "neighbors", "mlp"]
        models = [model for model in dict.fromkeys(preferred) if model in routes]
        if not models:
            raise InvalidCombination(f"algorithm={name} needs discrete states and actions.")
    refusals = []
    for model in models:
        if spec.solver.name not in ("auto", *routes[model]):
            refusals.append(f"algorithm={name} with model={model} takes solver={_either(routes[model])}.")
        for solver in routes[model]:
            if spec.solver.name in ("auto", solver):
                route = spec.changed("model", name=model).changed("solver", name=solver)
                fault = next(_route_faults(route, shape), None)
                if fault is None:
                    return route
                refusals.append(fault)
                break  # A stray key must not silently trade the default solver for another.
        if spec.solver.name == "auto" and any(k.startswith("solver.") for k in spec.explicit):
            break
    raise InvalidCombination(refusals[0])


def uses_divergence(spec: Spec) -> bool:
    return OBJECTIVES[spec.algorithm.objective].has_divergence or spec.regularizer.name != "none"


def _either(names: tuple[str, ...] | dict[str, tuple[str, ...]]) -> str:
    return " or ".join(names)


def _idle(spec: Spec, keys: tuple[str, ...], reason: str) -> Iterator[str]:
    """A refusal for each of ``keys`` that the user set."""
    return (f"{key} has no effect {reason}." for key in keys if key in spec.explicit)


def _algorithm_faults(spec: Spec) -> Iterator[str]:
    algorithm, regularizer = spec.algorithm, spec.regularizer.name
    objective, kind = OBJECTIVES[algorithm.objective], algorithm.objective
    here = f"with algorithm={algorithm.name}"
    foreign = sorted(AlgorithmSpec.model_fields.keys() - {"name", "objective", *objective.options})
    yield from _idle(spec, tuple(f"algorithm.{key}" for key in foreign), here)

    if regularizer not in objective.regularizers:
        yield f"algorithm={algorithm.name} takes regularizer={_either(objective.regularizers)}."
    if not uses_divergence(spec):
        where = here if len(objective.regularizers) == 1 else f"{here} and regularizer=none"
        yield from _idle(spec, ("divergence", "divergence.p"), where)
    elif spec.divergence is None:
        yield f"algorithm={algorithm.name} needs a divergence."
    elif regularizer == "primal" and not spec.divergence.signed:
        yield "regularizer=primal takes divergence=chi2 or power, because Q can be negative."
    elif spec.divergence.arguments.get("p", 2) <= 1:
        yield "divergence.p must be above 1."

    if algorithm.alpha == "auto" and kind != "cql_eval":
        yield "algorithm.alpha=auto exists for algorithm=cql_eval only."
    if algorithm.alpha != "auto":
        yield from _idle(spec, ("algorithm.confidence",), "unless algorithm.alpha=auto")
    if kind == "lagrangian" and regularizer == "none":
        yield from _idle(spec, ("algorithm.alpha",), "with regularizer=none")
    elif algorithm.alpha == 0 and kind in ("lagrangian", "algaedice", "optidice"):
        yield f"algorithm.alpha must be above 0 {here}."
    elif algorithm.alpha == 0 and algorithm.threshold is not None:
        yield "algorithm.threshold tunes α from its starting value, which must be above 0."
    if kind == "cql" and regularizer == "none":
        yield from _idle(spec, ("algorithm.temperature",), "with regularizer=none")

    if spec.gamma == 1 and algorithm.normalize:
        yield "gamma=1 leaves no distribution to normalise. Use algorithm=dualdice."
    if spec.gamma == 1 and kind in ("cql", "cql_eval"):
        yield f"gamma must be below 1 {here}: penalised values are otherwise unbounded."
    if algorithm.criterion == "average" and spec.gamma == 1:
        yield "algorithm.criterion=average needs gamma below 1, as the unit of its estimate."
    if not objective.routes:
        chosen = [key for key in spec.explicit if key.split(".")[0] in ("model", "solver")]
        auto = {group for group in ("model", "solver") if getattr(spec, group).name == "auto"}
        yield from _idle(spec, tuple(sorted(set(chosen) - auto)), here)


def _input_faults(spec: Spec) -> Iterator[str]:
    policy, dataset = spec.policy, spec.dataset
    if dataset.name == "minari" and (dataset.id is None) == (dataset.path is None):
        yield "dataset=minari needs one of dataset.id and dataset.path."
    if dataset.name == "file" and dataset.path is None:
        yield "dataset=file needs dataset.path."
    if dataset.behavior is not None and dataset.behavior < 0 and dataset.name != "sepsis":
        yield "dataset.behavior must lie between 0 and 1."
    if spec.interval.enabled is False:
        yield from _idle(spec, ("interval.refits",), "with interval.enabled=false")
    if not spec.truth.enabled:
        yield from _idle(spec, ("truth.episodes", "truth.curve_points"), "with truth.enabled=false")

    if OBJECTIVES[spec.algorithm.objective].learns:
        chosen = tuple(sorted(key for key in spec.explicit if key.split(".")[0] == "policy"))
        yield from _idle(spec, chosen, f"with algorithm={spec.algorithm.name}, which learns one")
        if not dataset.holdout and spec.interval.enabled:
            yield "A learned policy has an interval only with dataset.holdout."
        return
    yield from _idle(spec, ("truth.curve_points",), "when a given policy is evaluated")
    if dataset.holdout:
        yield "dataset.holdout has no effect when a given policy is evaluated."
    if policy.kind not in ("reference", "columns") and policy.path is None:
        yield f"policy={policy.kind} needs policy.path."
    if policy.kind == "reference" and dataset.name == "file" and "policy" not in spec.explicit:
        yield "dataset=file needs a target: policy=table, python, onnx, saved or columns."


def _route_faults(spec: Spec, shape: Shape) -> Iterator[str]:
    algorithm, model, solver = spec.algorithm, spec.model.name, spec.solver.name
    kind, learns = algorithm.objective, OBJECTIVES[algorithm.objective].learns
    if model == "table" and not shape.finite:
        yield "model=table needs discrete states and actions."
    if model in ("neighbors", "features") and shape.finite:
        yield f"model={model} needs vectors: labels have no distance. Use model=table."
    for key, owner in MODEL_KEYS.items():
        if model != owner:
            yield from _idle(spec, (f"model.{key}",), f"with model={model}")
    for key, owners in SOLVER_KEYS.items():
        if solver not in owners:
            yield from _idle(spec, (f"solver.{key}",), f"with solver={solver}")

    if model != "mlp":
        keys = ("solver.batch_size", "solver.last_layer", "solver.cuda_graph")
        yield from _idle(spec, (*keys, "algorithm.discriminator"), f"with model={model}")
    if solver == "exact":
        yield from _idle(spec, ("algorithm.form",), "with solver=exact")
    if learns or kind == "cql_eval":
        yield from _idle(spec, ("solver.last_layer",), f"with algorithm={algorithm.name}")
    if not learns or kind == "bc" or (kind == "cql" and shape.discrete_actions):
        yield from _idle(spec, ("solver.actor_learning_rate",), "where no actor follows a critic")
    if shape.discrete_actions:
        yield from _idle(spec, ("algorithm.gradient", "algorithm.samples"), "with discrete actions")

    if algorithm.alpha == "auto" and model != "table":
        yield "algorithm.alpha=auto needs model=table."
    if spec.gamma == 1 and solver != "exact":
        yield f"gamma=1 needs solver=exact: with solver={solver} nothing bounds the iterates."
    if solver == "mirror_prox" and spec.regularizer.name != "none":
        yield "solver=mirror_prox solves the bilinear Lagrangian: set regularizer=none."
    if solver == "mirror_prox" and algorithm.positive is False:
        yield "solver=mirror_prox keeps the ratio positive: set algorithm.positive=true."
    if model == "features":
        if uses_divergence(spec) and spec.divergence and spec.divergence.name != "chi2":
            yield "model=features has a closed form for divergence=chi2 only."
        if spec.regularizer.name == "primal" and algorithm.use_reward:
            yield "model=features takes regularizer=primal only with algorithm.use_reward=false."
        switches = ("algorithm.positive", "algorithm.normalize")
        yield from _idle(spec, switches, "with model=features, where the flow equation fixes the ratio")
