"""Refuses, before any data are read, what no log could make valid."""

import re
from collections.abc import Iterator

from offline_rl.config.keys import GROUPS
from offline_rl.config.routing import SINGLE_FIT_KEYS, Shape, choose_route, idle_by_kind, without_effect
from offline_rl.config.schema import Spec
from offline_rl.errors import InvalidCombination

EVERY_SHAPE = (Shape(True, True), Shape(False, True), Shape(False, False))
FINITE_TASKS = ("gridworld", "taxi", "four_rooms", "frozen_lake", "random_mdp", "sepsis", "graph")
TASK_SHAPES = {
    **dict.fromkeys(FINITE_TASKS, Shape(True, True)),
    "cartpole": Shape(False, True),
    **dict.fromkeys(("pendulum", "reacher", "maze2d", "door_expert"), Shape(False, False)),
}
OUR_TAGS = re.compile(
    r"journal|format|error|(policy_value_)?method|user_code|verdict|device|warning_codes|code_version|config_digest|dataset_name"
    r"|cell(_changed)?|policy_source|optimized_metric|best_trial|decision|candidate(_of)?|sweep(_jobs|_command|_parent)?|mlflow\..*|"
    + "|".join(GROUPS)
)


def check(spec: Spec) -> None:
    without_effect(spec, _idle(spec))
    for reason in _faults(spec):
        raise InvalidCombination(reason)
    spec.algorithm.others()
    known = None if spec.dataset.task else TASK_SHAPES.get(spec.dataset.name)
    refusals = []
    for shape in [known] if known else EVERY_SHAPE:
        try:
            choose_route(spec, shape, ["features"])
        except InvalidCombination as refusal:
            refusals.append(refusal)
        else:
            return
    raise refusals[0]


def _idle(spec: Spec) -> dict[str, str]:
    idle = idle_by_kind(spec.algorithm)
    if spec.learns:
        if spec.dataset.holdout:
            idle["valuation"] = "with dataset.holdout"
        elif not spec.valuation.enabled:
            idle["valuation.folds"] = "with valuation.enabled=false"
    if spec.budget:
        idle |= dict.fromkeys(SINGLE_FIT_KEYS, "with a budget, which takes several fits")
    if spec.sensitivity.enabled is False:
        idle["sensitivity.strength"] = "with sensitivity.enabled=false"
    if spec.interval.enabled is False:
        idle["interval.refits"] = "with interval.enabled=false"
    if not spec.truth.enabled:
        idle |= {f"truth.{key}": "with truth.enabled=false" for key, _ in spec.truth if key != "enabled"}
    return idle


def _faults(spec: Spec) -> Iterator[str]:
    policy, dataset = spec.policy, spec.dataset
    if dataset.name == "minari" and (dataset.id is None) == (dataset.path is None):
        yield "dataset=minari needs one of dataset.id and dataset.path."
    if dataset.name == "file" and dataset.path is None:
        yield "dataset=file needs dataset.path."
    if spec.reward.return_range and spec.reward.spread:
        yield "Give one of reward.return_range and reward.spread."
    if spec.truth.logs and dataset.behavior is None:
        yield "truth.logs collects further logs, so it needs the command and a built-in task."
    if spec.solver.continue_from and spec.solver.start_from:
        yield "Give one of solver.continue_from and solver.start_from."
    for tag in filter(OUR_TAGS.fullmatch, spec.tracking.tags):
        yield f"tracking.tags.{tag} is a tag that runs set themselves. Choose another name."
    if dataset.env_kwargs and not dataset.env:
        yield "dataset.env_kwargs are the arguments of dataset.env, which is not set."
    if dataset.reference_scores and dataset.reference_scores[0] >= dataset.reference_scores[1]:
        yield "dataset.reference_scores takes the return that scores 0, and then a higher one for 100."
    if dataset.behavior is not None and dataset.behavior < 0 and dataset.name != "sepsis":
        yield "dataset.behavior must lie between 0 and 1."
    if spec.solver.cuda_graph and (
        spec.callbacks or spec.logger or spec.trainer or spec.scheduler.get("_target_")
    ):
        yield "solver.cuda_graph takes no callbacks, logger, trainer keys or scheduler of your own."
    for group in ("model", "solver") * spec.algorithm.chooses_among_others:
        if (name := getattr(spec, group).name) != "auto":
            yield (
                f"{group}={name} has no effect with algorithm={spec.algorithm.name}. Name one learner, or "
                f'give it with a candidate, as in algorithm.candidates=["cql {group}={name}"].'
            )
    if spec.learns:
        if spec.report.by and not (dataset.holdout or spec.valuation.enabled):
            yield "report.by needs the policy's value: valuation.enabled or dataset.holdout."
        if spec.interval.enabled and not (dataset.holdout or spec.valuation.enabled):
            yield "A learned policy has an interval only with valuation.enabled or dataset.holdout."
        return
    if dataset.holdout:
        yield "dataset.holdout has no effect when a given policy is evaluated."
    if policy.kind not in ("reference", "columns", "uniform") and policy.path is None:
        yield f"policy={policy.kind} needs policy.path."
    if policy.kind == "reference" and dataset.name == "file":
        yield "dataset=file needs a target: policy=table, python, onnx, saved, columns or uniform."
