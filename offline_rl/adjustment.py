"""Corrects a log for what its states and rows leave out, once for every policy that is valued on it."""

from dataclasses import replace

import numpy as np

from offline_rl.config.schema import Spec
from offline_rl.data.dataset import Dataset
from offline_rl.data.durations import with_durations
from offline_rl.errors import InputError
from offline_rl.models import missing
from offline_rl.models.omitted.corrections import clustered, tested
from offline_rl.problem import Cache, Problem

PRESUMED = "That presumes that {} depends only on what is logged."


def adjusted(spec: Spec, dataset: Dataset, cache: Cache) -> tuple[Spec, Dataset]:
    """The spec's γ changes where a step lasts less than the unit that it is for."""
    known, origin = dataset.circumstances, dataset.origin
    if known.uneven and spec.gamma < 1:
        raise InputError(known.uneven)
    if known.cluster:
        dataset = clustered(dataset, known.cluster, "It was declared")
    # An environment shows a policy nothing but its observations.
    if not (origin.task or origin.env_id or dataset.transitions.picture):
        dataset = tested(spec, dataset, cache)
    dataset = _without_drop_out(spec, _without_blanks(spec, dataset, cache), cache)
    if known.durations is None:
        return spec, dataset
    data, gamma = with_durations(dataset.transitions, known.durations[dataset.transitions.source], spec.gamma)
    dataset = dataset.noted("γ discounts by the time that has passed, not by the decision.")
    return spec.model_copy(update={"gamma": gamma}), replace(
        dataset, transitions=data, as_read=dataset.counts
    )


def _without_blanks(spec: Spec, dataset: Dataset, cache: Cache) -> Dataset:
    known, problem = dataset.circumstances, None
    for column, blank in known.blanks.items():
        data = dataset.transitions
        if not (blank := blank[data.source]).any():
            continue
        problem, outcomes = problem or Problem.of(spec, data, cache=cache), data.outcomes or {}
        own = outcomes.get(column, data.rewards)
        values, unknown = missing.made_up_for(problem, own, blank)
        record = np.column_stack([np.where(blank, np.nan, own), ~unknown])
        if column in outcomes:
            records = (data.outcome_records or {}) | {column: record}
            data = replace(data, outcomes=outcomes | {column: values}, outcome_records=records)
        if column == known.reward_column:
            data = data.with_blank_rewards(values, record)
        count = len(np.unique(data.source[blank]))
        note = f"{column} is blank in {count:,} rows. The value is as if all had been recorded. "
        dataset = replace(dataset, transitions=data).noted(note + PRESUMED.format("being blank"))
    return dataset


def _without_drop_out(spec: Spec, dataset: Dataset, cache: Cache) -> Dataset:
    data, lost = dataset.transitions, dataset.circumstances.lost
    if lost is None or not (lost := lost[data.source] & ~data.terminated).any():
        return dataset
    count = len(np.unique(data.episode[lost]))
    note = f"{count:,} episodes drop out. The value is the one had none left. {PRESUMED.format('leaving')}"
    data = missing.with_survivors_weighted(Problem.of(spec, data, cache=cache), lost)
    return replace(dataset, transitions=data).noted(note)
