"""The one driver, for the command and the API: fit, gather evidence, assess, and set the truth beside it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from offline_rl import inputs, learning
from offline_rl.adjustment import adjusted
from offline_rl.assessment import ranking, summary
from offline_rl.assessment.adoption import decision
from offline_rl.assessment.changes import changes
from offline_rl.assessment.evaluation import Evaluation
from offline_rl.assessment.flattery import unflattered
from offline_rl.assessment.result import Result
from offline_rl.assessment.summary import sentence
from offline_rl.assessment.valuation import Valuation, outcome_rows, rule_of, sensitivity_of, subgroup_row
from offline_rl.assessment.verdict import with_data_warnings
from offline_rl.assessment.warnings import forbidden_actions
from offline_rl.config.schema import Spec
from offline_rl.data.dataset import Dataset
from offline_rl.data.transitions import Transitions
from offline_rl.errors import InputError, InvalidCombination
from offline_rl.estimate import Estimate
from offline_rl.estimators.auto import Auto, is_deterministic
from offline_rl.evaluating import evaluate
from offline_rl.evidence import logged_value
from offline_rl.fitting import fit
from offline_rl.policies.base import Policy
from offline_rl.policies.lineage import Lineage, question
from offline_rl.policies.network import NetworkPolicy
from offline_rl.policies.table import TablePolicy
from offline_rl.problem import Cache, Problem
from offline_rl.routes import routed
from offline_rl.tasks.oracle import Oracle, Watcher
from offline_rl.thresholds import FEWEST_EFFECTIVE

NO_SENSITIVITY = "There is no sensitivity figure: it needs discrete actions, and a fit with ratios and Q."
UNSAVED = "The policy is neither a table nor an exported network, so it cannot be saved."


class Job(NamedTuple):
    """All that a run computes from. Its route is chosen here, so that no held-out share can change it."""

    spec: Spec
    dataset: Dataset
    policies: list[Policy]
    named: Mapping[str, Policy]
    """Those that the method's own options name."""

    @classmethod
    def of(cls, spec: Spec, dataset: Dataset, policies: Sequence[Policy], recorded: bool = True) -> "Job":
        dataset = inputs.as_needed_by(policies, dataset)
        named = inputs.load_named_policies(spec, dataset)
        kept = recorded or (spec.truth.enabled and bool(dataset.origin.env_id))
        return cls(routed(spec, dataset.transitions), *inputs.bound_to(dataset, policies, kept), named)


def run(job: Job, oracle: Oracle, observer: Watcher, sweep_folder: Path | None = None) -> Result:
    began, (spec, dataset, policies, named) = time.process_time() - oracle.seconds, job
    spec, dataset = adjusted(spec, dataset, cache := Cache(sweep_folder))
    data, asked = dataset.transitions, spec.sensitivity
    # A simulator of ours hides nothing from its log.
    usual = (spec.learns or isinstance(spec.algorithm, Auto)) and dataset.origin.task is None
    wanted = bool(asked.strength) or (usual if asked.enabled is None else asked.enabled)
    spec = spec.changed("sensitivity", enabled=wanted)
    if spec.learns:
        training, held_out = learning.split(data, spec.dataset.holdout, spec.seed)
        problem = Problem.of(spec, training, None, observer, named, cache)
        best, value, predicted = learning.learn(problem, held_out)
        best = replace(
            with_data_warnings(best, dataset.warnings), logged=logged_value(problem.aside(data, None))
        )
        result, policy = summary.result_of(best, dataset), best.fit.policy
        assert policy is not None
        chosen = next((row["name"] for row in best.fit.candidates if row["chosen"]), None)
        subject = f"the policy that {spec.algorithm.name} {f'chose ({chosen})' if chosen else 'learned'}"
        value = value and value.doubted(dataset.warnings)
        result = replace(
            result, policy_value=value and value.summary(dataset.checks), candidates=list(best.fit.candidates)
        )
        policy.learned_from = Lineage(
            dataset.fingerprint, problem.tags.imitates, question(data, spec.gamma), result.policy_value
        )
    else:
        problems = (Problem.of(spec, data, each, observer.following(each), named, cache) for each in policies)
        problem, best, result, name = _rank(problems, dataset, oracle)
        policy, value, subject = problem.target.policy, Valuation("given", [best]), f"the policy {name}"
    if not data.picture:
        result = replace(result, **_consequences(problem, best, value, dataset))
        if (asked.enabled or asked.strength) and result.gain and not (result.sensitivity or best.in_sample):
            result = replace(result, notes=[*result.notes, NO_SENSITIVITY])
    if spec.learns:
        result = replace(result, budgets=learning.budget_rows(problem, best.fit, result.gain))
    metrics = result.metrics | {"cpu_seconds": time.process_time() - oracle.seconds - began}

    truth = oracle.value(policy)
    if spec.learns:
        metrics |= oracle.scores(policy)
        if predicted is not None:
            metrics |= {"predicted_value": predicted} | (
                {"value_gap": predicted - truth.value} if truth else {}
            )
    metrics |= observer.best(metrics, result.settings.get("solver.steps", 0)) | errors_over_logs(job.spec)
    result = replace(result, true_value=truth and truth.value, true_value_stderr=truth and truth.stderr)
    if spec.gamma != job.spec.gamma:  # Its steps have no one length.
        result = replace(result, estimate_per_step=None)
    limit = oracle.time_limit if spec.learns and truth else None
    result = summary.with_log_return(replace(result, metrics=metrics), dataset, limit)
    notes = [*result.notes, *job.spec.notes, *oracle.notes]
    if result.policy and not isinstance(result.policy, TablePolicy | NetworkPolicy):
        notes.append(UNSAVED)
    advice = decision(result) if result.candidates else None
    said = sentence(result, subject, job.dataset.transitions, job.spec.gamma)
    return replace(
        result,
        decision=advice,
        summary=f"{said} {advice['message']}" if advice else said,
        notes=list(dict.fromkeys(notes)),
    )


def _rank(
    problems: Iterator[Problem], dataset: Dataset, oracle: Oracle
) -> tuple[Problem, Evaluation, Result, str]:
    """Of the policy that makes the headline: its problem, its evaluation, the result and its name."""

    def judged(problem: Problem) -> Evaluation:
        found, known = evaluate(problem), problem.target.policy.learned_from
        if known and known.log == dataset.fingerprint and not (known.imitates or is_deterministic(problem)):
            found = unflattered(found, known)
        return with_data_warnings(found, [*dataset.warnings, *forbidden_actions(problem)], dataset.checks)

    found = [(each, judged(each)) for each in problems]
    if len(found) == 1:
        return *found[0], summary.result_of(found[0][1], dataset), found[0][0].target.policy.name
    policies, candidates = [problem.target.policy for problem, _ in found], []
    for name, policy, (_, own) in zip(
        ranking.distinct([p.name for p in policies]), policies, found, strict=True
    ):
        truth = oracle.value(policy)
        candidates.append(summary.candidate(name, own, truth and truth.value))
    selection = ranking.select(candidates)
    problem, best = found[candidates.index(selection.headline)]
    result = summary.with_ranking(summary.result_of(best, dataset), candidates, selection, best)
    return problem, best, result, selection.headline.name


def _consequences(
    problem: Problem, best: Evaluation, value: Valuation | None, dataset: Dataset
) -> dict[str, Any]:
    """The fields of the result that go beyond the value."""
    spec, data, found = problem.spec, dataset.transitions, dict[str, Any]()
    if spec.learns or best.verdict:
        found["changes"] = changes(data, best.fit.policy or problem.target.policy)
    if best.fit.rule:
        found["rule"] = rule_of(best.fit.rule, value)
    if value is None:
        return found
    if best.in_sample:
        return found | {"gain": (gain := value.gain) and value.described(gain)}

    def again(part: Evaluation, log: Transitions) -> Evaluation:
        own = problem.aside(log, part.problem.target.policy, Auto() if spec.learns else None)
        return with_data_warnings(evaluate(own), dataset.warnings)

    def within(part: Evaluation, column: str, group: str) -> Estimate | None:
        own, gain = part.problem.data, part.gain
        scored = np.ones(own.episodes, dtype=bool) if part.scored is None else part.scored
        members = np.asarray((own.groups or {})[column] == group) & scored
        if members.sum() < FEWEST_EFFECTIVE or not own.start_mass @ members > 0:
            return None
        try:
            return (gain and gain.subset(members[scored])) or again(part, own.select(members)).gain
        except InputError:
            return None

    def of_outcome(part: Evaluation, name: str) -> Evaluation:
        own = again(part, part.problem.data.rewarded_by(name))
        return own if part.scored is None else own.scored_on(part.scored)

    outcomes = {
        name: Valuation(value.basis, [of_outcome(p, name) for p in value.parts])
        for name in data.outcomes or {}
    }
    return found | {
        "gain": (gain := value.gain) and value.described(gain),
        "outcomes": outcome_rows(outcomes),
        "subgroups": [
            subgroup_row(
                column, group, int((own == group).sum()), [within(p, column, group) for p in value.parts]
            )
            for column, own in (data.groups or {}).items()
            for group in own.categories
        ],
        "sensitivity": sensitivity_of(value, spec.sensitivity.strength) if spec.sensitivity.enabled else None,
    }


def errors_over_logs(spec: Spec) -> dict[str, float]:
    """Runs with different seeds share no log."""
    if not (count := spec.truth.logs):
        return {}
    first = count * (spec.dataset.seed or 0)
    estimates, truths = np.transpose([_on_fresh_log(spec, seed) for seed in range(first, first + count)])
    squares = (estimates - truths) ** 2
    return {
        "rmse_over_logs": float(squares.mean() ** 0.5),
        "relative_mse": float(np.mean(squares / truths**2)),
    }


def _on_fresh_log(spec: Spec, seed: int) -> tuple[float, float]:
    spec = spec.changed("dataset", seed=seed, store=False)
    dataset = inputs.load_log(spec)
    spec, dataset, targets, named = Job.of(
        spec, dataset, inputs.load_targets(spec.policy, spec.dataset, dataset)
    )
    if len(targets) > 1 or not (truth := Oracle(spec, dataset).value(targets[0])):
        raise InvalidCombination("truth.logs needs one policy, and its true value.")
    return fit(Problem.of(spec, dataset.transitions, targets[0], policies=named)).estimate, truth.value
