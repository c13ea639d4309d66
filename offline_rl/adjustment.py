"""Corrects a log for what its states and rows leave out, once for every policy that is valued or learned.

In order: clusters, the time and earlier rows are tested for; blanks and drop-out are made up for; and
durations become endings.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offline_rl.arrays import Array
from offline_rl.config.schema import Spec
from offline_rl.data.blocks import dealt
from offline_rl.data.circumstances import Grouping
from offline_rl.data.durations import with_durations
from offline_rl.data.history import Past, with_terms
from offline_rl.data.spaces import Labels
from offline_rl.data.terms import Term
from offline_rl.data.transitions import Dataset
from offline_rl.errors import InputError, Warning
from offline_rl.models import missing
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
PRESUMED = "That presumes that {} depends only on what is logged."


def adjusted(spec: Spec, dataset: Dataset, cache: Cache) -> tuple[Spec, Dataset]:
    """The spec's γ changes where a step lasts less than the unit that it is for."""
    known, origin = dataset.circumstances, dataset.origin
    if known.uneven and spec.gamma < 1:
        raise InputError(known.uneven)
    if known.cluster:
        dataset = _clustered(dataset, known.cluster, "It was declared")
    # An environment shows a policy nothing but its observations.
    if not (origin.task or origin.env_id or dataset.transitions.picture):
        dataset = _tested(spec, dataset, cache)
    dataset = _without_drop_out(spec, _without_blanks(spec, dataset, cache), cache)
    if known.durations is None:
        return spec, dataset
    data, gamma = with_durations(dataset.transitions, known.durations[dataset.transitions.source], spec.gamma)
    dataset = _noted(dataset, "γ discounts by the time that has passed, not by the decision.")
    return spec.model_copy(update={"gamma": gamma}), replace(
        dataset, transitions=data, as_read=dataset.counts
    )


def _noted(dataset: Dataset, note: str) -> Dataset:
    return replace(dataset, notes=(*dataset.notes, note))


def _corrected(dataset: Dataset, line: str) -> Dataset:
    return replace(_noted(dataset, line), corrections=(*dataset.corrections, line))


def _doubted(dataset: Dataset, code: str, message: str) -> Dataset:
    return replace(dataset, warnings=(*dataset.warnings, Warning(code, message)))


def _passed(dataset: Dataset, check: str) -> Dataset:
    return replace(dataset, checks=(*dataset.checks, check))


def _clustered(dataset: Dataset, grouping: Grouping, why: str) -> Dataset:
    data = dataset.transitions
    data = replace(data, clusters=grouping.codes[data.source[data.first_rows]])
    note = f"Folds and intervals go by the {data.units.max() + 1:,} clusters of {grouping.column}. {why}."
    known = replace(dataset.circumstances, cluster=grouping)
    return _corrected(replace(dataset, transitions=data, circumstances=known), note)


def _errors(spec: Spec, dataset: Dataset, cache: Cache) -> tuple[Past, Errors, Problem]:
    """Of a large log, on some of its episodes."""
    data, known = Past(dataset.transitions).data, dataset.circumstances
    if len(data) > MOST_ROWS:
        places = dealt(replace(data, clusters=None), 0)[data.episode]
        data = data.at(np.sort(np.argsort(places, kind="stable")[:MOST_ROWS]))
    past, problem = Past(data, known), Problem.of(spec, data, cache=cache)

    def marked(flags: Array | None) -> Array:
        return np.zeros(len(data), dtype=bool) if flags is None else np.asarray(flags[data.source])

    followed = np.append(past.position[1:] > 0, False) & ~data.terminated
    rewarded = ~np.any([marked(None), *map(marked, known.blanks.values())], axis=0)
    return past, Errors(problem, rewarded, followed, marked(known.lost)), problem


def _tested(spec: Spec, dataset: Dataset, cache: Cache) -> Dataset:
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
        dataset = _clustered(dataset, grouping, "Their episodes share their errors")
        past, errors, _ = _errors(spec, dataset, cache)
    elif not known.cluster and (days := [d for d in known.days if clusters.take_turns(past.data, errors, d)]):
        dataset = _clustered(dataset, days[0], "The action goes by the day")
        past, errors, _ = _errors(spec, dataset, cache)
    elif known.groupings:
        dataset = _passed(dataset, f"no clusters in {_listed([each.column for each in known.groupings])}")

    # The stage stands for a clock on which all episodes begin together.
    clocks = [c for c in known.clocks if not data.stages or np.ptp(c.times[data.source[data.first_rows]])]
    if times := list(confounding_times(past, errors, clocks)):
        note = f"Adjusted for {_named(times)}, which goes with both the action and the outcome."
        dataset = _corrected(with_terms(dataset, times), note)
        past, errors, _ = _errors(spec, dataset, cache)
    elif clocks:
        names = [Term("time", clock.column).name for clock in clocks]
        dataset = _passed(dataset, f"no drift of both actions and outcomes with {_listed(names)}")

    if cluster := dataset.circumstances.cluster:
        if clusters.confounds(past.data, errors):
            message = (
                f"The clusters of {cluster.column} differ in both their actions and their outcomes. If it "
                "was known before the decision, add it to dataset.columns.obs and dataset.categories."
            )
            dataset = _doubted(dataset, "confounded", message)
    elif grouping := clusters.shared_errors(past.data, errors, list(known.days), gain_only=True):
        dataset = _clustered(dataset, grouping, "The errors in the gain go by the day")
    return _with_history(spec, dataset, cache, past, errors) if several else dataset


def _with_history(spec: Spec, dataset: Dataset, cache: Cache, past: Past, errors: Errors) -> Dataset:
    added, lasting = list[Term](), False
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
        dataset = _corrected(
            dataset, f"Earlier rows predict what follows, so the state now holds {_named(added)}."
        )
    if lasting:
        dataset = _corrected(
            replace(dataset, transitions=replace(dataset.transitions, lasting_cause=True)), LASTING
        )
    if not terms and not lasting:
        return _passed(dataset, f"no {'further ' * bool(added)}effect of earlier rows")
    if not terms or (dataset.history is None and share < NEGLIGIBLE):
        return dataset
    advice = (
        "Log what they stand for." if dataset.history is None else "Raise dataset.history, or leave it out."
    )
    return _doubted(
        dataset, "not_markov", f"The state lacks {_named(terms)}, which predicts what follows. {advice}"
    )


def _named(terms: Sequence[Term]) -> str:
    return _listed([term.name for term in terms])


def _listed(names: Sequence[str]) -> str:
    *others, last = dict.fromkeys(names)
    return f"{', '.join(others)} and {last}" if others else last


def _without_blanks(spec: Spec, dataset: Dataset, cache: Cache) -> Dataset:
    known, problem = dataset.circumstances, None
    for column, blank in known.blanks.items():
        data = dataset.transitions
        if not (blank := blank[data.source]).any():
            continue
        problem, outcomes = problem or Problem.of(spec, data, cache=cache), data.outcomes or {}
        values, unknown = missing.made_up_for(problem, outcomes.get(column, data.rewards), blank)
        if column in outcomes:
            data = replace(data, outcomes=outcomes | {column: values})
        if column == known.reward_column:
            recorded = np.where(blank, np.nan, data.rewards)
            data = replace(data, rewards=values, recorded=recorded, weights=data.weights * ~unknown)
        count = len(np.unique(data.source[blank]))
        note = f"{column} is blank in {count:,} rows. The value is as if all had been recorded. "
        dataset = _noted(replace(dataset, transitions=data), note + PRESUMED.format("being blank"))
    return dataset


def _without_drop_out(spec: Spec, dataset: Dataset, cache: Cache) -> Dataset:
    data, lost = dataset.transitions, dataset.circumstances.lost
    if lost is None or not (lost := lost[data.source] & ~data.terminated).any():
        return dataset
    count = len(np.unique(data.episode[lost]))
    note = f"{count:,} episodes drop out. The value is the one had none left. {PRESUMED.format('leaving')}"
    data = missing.with_survivors_weighted(Problem.of(spec, data, cache=cache), lost)
    return _noted(replace(dataset, transitions=data), note)
