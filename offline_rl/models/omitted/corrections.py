"""Tests a log for clusters, then for the time, then for earlier rows, and corrects it for each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offline_rl.config.schema import Spec
from offline_rl.data.blocks import dealt
from offline_rl.data.circumstances import Grouping
from offline_rl.data.dataset import Dataset
from offline_rl.data.history import Past, with_terms
from offline_rl.data.spaces import Labels
from offline_rl.data.terms import Term
from offline_rl.models.dynamics.predictability import has_predictable_steps
from offline_rl.models.omitted import clusters
from offline_rl.models.omitted.clocks import confounding_times
from offline_rl.models.omitted.earlier_rows import goes_with_action, predictive_past
from offline_rl.models.omitted.errors import Errors
from offline_rl.problem import Cache, Problem
from offline_rl.thresholds import FEWEST_EFFECTIVE, MAX_UNEXPLAINED_VARIANCE, NEGLIGIBLE

MOST_ROWS, ROUNDS = 120_000, 3
LASTING = (
    "Something unlogged seems to last through an episode. auto then follows each action's own effects, "
    "which widens its interval."
)


def clustered(dataset: Dataset, grouping: Grouping, why: str) -> Dataset:
    data = dataset.transitions
    data = replace(data, clusters=grouping.codes[data.source[data.first_rows]])
    note = f"Folds and intervals go by the {data.units.max() + 1:,} clusters of {grouping.column}. {why}."
    known = replace(dataset.circumstances, cluster=grouping)
    return replace(dataset, transitions=data, circumstances=known).corrected(note)


def _errors(spec: Spec, dataset: Dataset, cache: Cache) -> tuple[Past, Errors, Problem]:
    """Of a large log, on some of its episodes."""
    data, known = Past(dataset.transitions).data, dataset.circumstances
    if len(data) > MOST_ROWS:
        places = dealt(replace(data, clusters=None), 0)[data.episode]
        data = data.at(np.sort(np.argsort(places, kind="stable")[:MOST_ROWS]))
    past, problem = Past(data, known), Problem.of(spec, data, cache=cache)
    followed, rewarded = np.append(past.position[1:] > 0, False) & ~data.terminated, np.ones(len(data), bool)
    for blank in known.blanks.values():
        rewarded &= ~blank[data.source]
    return past, Errors(problem, rewarded, followed), problem


def tested(spec: Spec, dataset: Dataset, cache: Cache) -> Dataset:
    data, known = dataset.transitions, dataset.circumstances
    several = bool((np.diff(data.episode) == 0).any())
    if len(data) < 2 * FEWEST_EFFECTIVE or not (several or known.clocks or known.groupings or known.cluster):
        return dataset
    past, errors, problem = _errors(spec, dataset, cache)
    if (
        not data.finite
        and errors.of_outcomes.values[:, 0].var() < MAX_UNEXPLAINED_VARIANCE
        and has_predictable_steps(problem)
    ):
        return dataset  # Its errors are the regression's own, which anything can predict.
    if grouping := clusters.shared_errors(past.data, errors, known.groupings):
        dataset = clustered(dataset, grouping, "Their episodes share their errors")
        past, errors, _ = _errors(spec, dataset, cache)
    elif not known.cluster and (days := [d for d in known.days if clusters.take_turns(past.data, errors, d)]):
        dataset = clustered(dataset, days[0], "The action goes by the day")
        past, errors, _ = _errors(spec, dataset, cache)
    elif known.groupings:
        dataset = dataset.passed(f"no clusters in {_listed([each.column for each in known.groupings])}")

    # The stage stands for a clock on which all episodes begin together.
    clocks = [c for c in known.clocks if not data.stages or np.ptp(c.times[data.source[data.first_rows]])]
    if times := list(confounding_times(past, errors, clocks)):
        note = f"Adjusted for {_named(times)}, which goes with both the action and the outcome."
        dataset = with_terms(dataset, times).corrected(note)
        past, errors, _ = _errors(spec, dataset, cache)
    elif clocks:
        names = [Term("time", clock.column).name for clock in clocks]
        dataset = dataset.passed(f"no drift of both actions and outcomes with {_listed(names)}")

    if cluster := dataset.circumstances.cluster:
        if clusters.confounds(past.data, errors):
            message = (
                f"The clusters of {cluster.column} differ in both their actions and their outcomes. If it "
                "was known before the decision, add it to dataset.columns.obs and dataset.categories."
            )
            dataset = dataset.doubted("confounded", message)
    elif grouping := clusters.shared_errors(past.data, errors, list(known.days), gain_only=True):
        dataset = clustered(dataset, grouping, "The errors in the gain go by the day")
    return _with_history(spec, dataset, cache, past, errors) if several else dataset


def _with_history(spec: Spec, dataset: Dataset, cache: Cache, past: Past, errors: Errors) -> Dataset:
    # A running mean is there only for a policy that learned of a lasting cause, and it would now hide that.
    lasting = any(term.rate for term in dataset.transitions.observation_space.context.terms)
    added: list[Term] = []
    for turn in range(ROUNDS + 1):
        terms, share = predictive_past(past, errors)
        lasting |= any(term.role != "action" for term in terms)
        if isinstance(past.data.observation_space, Labels):  # Each term multiplies them, so few are taken.
            terms = [t for t in terms if (t.role == "action" and t.lag) or goes_with_action(past, errors, t)]
        if not terms or dataset.history is not None or turn == ROUNDS:
            break
        dataset, added = with_terms(dataset, terms), added + terms
        past, errors, _ = _errors(spec, dataset, cache)
    if added:
        dataset = dataset.corrected(
            f"Earlier rows predict what follows, so the state now holds {_named(added)}."
        )
    if lasting:
        dataset = replace(dataset, transitions=replace(dataset.transitions, lasting_cause=True)).corrected(
            LASTING
        )
    if not terms and not lasting:
        return dataset.passed(f"no {'further ' * bool(added)}effect of earlier rows")
    if not terms or (dataset.history is None and share < NEGLIGIBLE):
        return dataset
    advice = (
        "Log what they stand for." if dataset.history is None else "Raise dataset.history, or leave it out."
    )
    return dataset.doubted(
        "not_markov", f"The state lacks {_named(terms)}, which predicts what follows. {advice}"
    )


def _named(terms: Sequence[Term]) -> str:
    return _listed([term.name for term in terms])


def _listed(names: Sequence[str]) -> str:
    *others, last = dict.fromkeys(names)
    return f"{', '.join(others)} and {last}" if others else last
