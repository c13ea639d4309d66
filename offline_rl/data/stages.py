"""A log under a horizon: the stage joins the state, and nothing follows the last decision."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from offline_rl.arrays import Array, chunks, divide
from offline_rl.data.account import CUT_OFF
from offline_rl.data.dataset import Dataset, Timeline
from offline_rl.data.sheet import key
from offline_rl.data.spaces import Context, Labels, Space, extended
from offline_rl.data.stationarity import is_stationary
from offline_rl.data.transitions import Transitions
from offline_rl.errors import InputError, InvalidCombination

POOLED_LABELS, POOLED_VECTORS = 5_000_000, 200_000
"""Rows. Beyond them, a transition serves only some of the stages."""

FEWEST_FINISHING = 10
POOLED = (
    "The stages are pooled: a logged step counts at any stage. dataset.stationary=false keeps them apart."
)


def within_horizon(dataset: Dataset, horizon: int | None, stationary: bool | None, may_pool: bool) -> Dataset:
    """``stationary`` None lets the log decide. Without ``may_pool``, episodes have to stay whole."""
    data, horizon = dataset.transitions, horizon or dataset.stages
    if (own := data.observation_space.context.horizon) and horizon not in (None, own):
        raise InputError(f"The dataset was loaded with horizon={own}, and cannot serve horizon={horizon}.")
    if own or not horizon:
        return dataset
    complete, known = _with_last_rows(dataset)
    stage = _stage_of(complete)
    answerable = _reaches(complete, horizon)
    if stationary is None and may_pool and (not answerable or (data.finite and horizon > 1)):
        lost = dataset.circumstances.lost
        followed = known if lost is None else known & ~lost[complete.transitions.source]
        stationary = is_stationary(_resolved(complete, data), followed, stage)
        if not stationary and not answerable:
            raise InvalidCombination(
                f"The log's stages differ, and too few episodes reach horizon={horizon}: "
                f"the longest has {stage.max() + 1:,} decisions. Lower the horizon. To presume that a logged "
                "step holds at every stage, set dataset.stationary=true."
            )
    stationary = bool(stationary)
    if stationary and not may_pool:
        raise InvalidCombination("This algorithm follows whole episodes, so it cannot pool their stages.")
    if not stationary and not answerable and (may_pool or data.starts_supplied):
        raise InvalidCombination(
            f"Too few whole episodes reach horizon={horizon} to keep the stages apart. Lower it, or pool "
            "them with dataset.stationary=true and an algorithm that does not follow episodes."
        )
    column, values = dataset.step_values or (None, ())
    if values:
        stride = values[-1] - values[-2] if len(values) > 1 else 1
        values = (*values, *(values[-1] + stride * n for n in range(1, horizon)))[:horizon]
    names = () if dataset.first_rows is None else tuple(dataset.first_rows.columns)
    taken = "stage" in map(key, names) and key(column) != "stage"
    context = replace(
        data.observation_space.context,
        horizon=horizon,
        step_column=column,
        step_values=values,
        stage_is_data=taken,
    )
    placed = _pooled(complete, known, horizon) if stationary else _apart(complete, known, horizon)
    staged = _staged(complete, data, *placed, context, stationary)
    settled = ("time_limit", "censored") * (not stationary and horizon <= int(stage.max()) + 1)
    beyond = (stage >= horizon) & (not stationary)
    account = dataset.accounted.leaving_out(f"rows beyond the first {horizon:,} decisions", beyond.sum())
    restored = int((~known & (stationary | (stage >= horizon - 1))).sum())
    staged = staged.with_account(account.leaving_out(CUT_OFF, -restored))
    return replace(
        staged,
        notes=(*staged.notes, f"Only the first {horizon:,} decisions count.", *[POOLED] * stationary),
        warnings=tuple(warning for warning in dataset.warnings if warning.code not in settled),
        as_read=(len(data) + restored, dataset.counts[1]),
        last_rows=None,
        timeline=None,
    )


def _stage_of(dataset: Dataset) -> Array:
    return dataset.timeline.stage if dataset.timeline else dataset.transitions.steps


def _reaches(dataset: Dataset, horizon: int) -> bool:
    data, stage = dataset.transitions, _stage_of(dataset)[dataset.transitions.last_rows]
    finishing = int((stage >= horizon - 1).sum())
    cut_off = int(((stage < horizon - 1) & ~data.terminated[data.last_rows]).sum())
    placed = bool(dataset.timeline) or not data.starts_supplied
    return placed and (finishing >= FEWEST_FINISHING or finishing >= cut_off)


def _with_last_rows(dataset: Dataset) -> tuple[Dataset, Array]:
    """With the rows that were dropped for lack of a next state, and which rows have one.

    So that a large log is copied only once, states are given as positions for ``_states_at``.
    """
    count, dropped = len(dataset.transitions), dataset.last_rows
    data = replace(dataset.transitions, obs=np.arange(count), next_obs=count + np.arange(count))
    if dropped is None:
        return replace(dataset, transitions=data), np.ones(count, dtype=bool)
    before = data.last_rows[dropped.episodes]

    def added(values: Array, new: Array) -> Array:
        return np.insert(values, before + 1, new, axis=0)

    def all_added(values: Mapping[str, Array] | None, new: Mapping[str, Array]) -> dict[str, Array]:
        return {name: added(column, new[name]) for name, column in (values or {}).items()}

    episode, chances = added(data.episode, dropped.episodes), data.propensities
    complete = replace(
        data,
        obs=added(data.obs, data.next_obs[before]),
        next_obs=added(data.next_obs, data.next_obs[before]),
        actions=added(data.actions, dropped.actions),
        rewards=added(data.rewards, dropped.rewards),
        terminated=added(data.terminated, np.array(False)),
        episode=episode,
        rows=added(data.source, data.source[before] + 1),
        after_gap=None if data.after_gap is None else added(data.after_gap, np.array(False)),
        weights=added(data.weights, data.weights[before]),
        propensities=None if chances is None or dropped.chances is None else added(chances, dropped.chances),
        outcomes=all_added(data.outcomes, dropped.outcomes),
    )
    extra = all_added(dataset.extra_columns, dropped.extra_columns)
    if line := dataset.timeline:
        stage, weights = added(line.stage, line.stage[before] + 1), added(line.weights, line.weights[before])
        dataset = replace(dataset, timeline=Timeline(stage, weights, line.cut_off))
    known = added(np.ones(len(data), dtype=bool), np.array(False))
    return replace(_located(dataset, np.cumsum(known) - 1), transitions=complete, extra_columns=extra), known


def _states_at(data: Transitions, positions: Array) -> Array:
    """The states are numbered first, and then the next states."""
    states, later = data.obs[positions % len(data)], positions >= len(data)
    states[later] = data.next_obs[positions[later] - len(data)]
    return np.asarray(states)


def _resolved(complete: Dataset, source: Transitions) -> Dataset:
    data = complete.transitions
    obs, next_obs = (_states_at(source, positions) for positions in (data.obs, data.next_obs))
    return replace(complete, transitions=replace(data, obs=obs, next_obs=next_obs))


def _apart(dataset: Dataset, known: Array, horizon: int) -> tuple[Array, Array, Array]:
    """The rows that count, with their stages and weights."""
    data, last = dataset.transitions, horizon - 1
    stage = _stage_of(dataset)
    rows = np.flatnonzero((stage == last) | ((stage < last) & known))
    # The rows that go on stand in for their stage's cut-off ones, or endings would seem commoner.
    going_on = known & ~data.terminated & (stage < last)
    line = dataset.timeline
    plain = line.weights if line else data.weights if known.all() else data.start_weights[data.episode]
    lost, kept, ended = (np.bincount(stage, plain * kind) for kind in (~known, going_on, data.terminated))
    if line:
        lost = np.pad(line.cut_off, (0, len(kept)))[: len(kept)]
    weights = plain * (1 + going_on * (divide(lost, kept) * (ended > 0))[stage])
    return rows, stage[rows], weights[rows]


def _pooled(dataset: Dataset, known: Array, horizon: int) -> tuple[Array, Array, Array]:
    data, count = dataset.transitions, int(known.sum())
    copies = int(np.clip((POOLED_LABELS if data.finite else POOLED_VECTORS) // count, 1, horizon))
    offsets = np.random.default_rng(0).integers(horizon, size=count) * (copies < horizon)
    stage = (offsets[:, None] + np.arange(copies) * horizon // copies).ravel() % horizon
    rows, last = np.repeat(np.flatnonzero(known), copies), np.flatnonzero(~known)
    # A row with no next state serves the last stage, which needs none.
    weights = np.append(data.weights[rows], data.weights[last] * copies / horizon)
    rows, stage = np.append(rows, last), np.append(stage, np.full(len(last), horizon - 1))
    order = np.argsort(rows, kind="stable")
    return rows[order], stage[order], weights[order]


def _with_stages(
    source: Transitions, context: Context, parts: list[tuple[Array, Array]]
) -> tuple[Space, list[Array]]:
    """The states at each part's positions and stages, and then the starts."""
    space, first = source.observation_space, (source.starts, np.zeros((len(source.starts), 1), np.int64))
    if isinstance(space, Labels):
        return extended(
            space, context, [*((_states_at(source, at), stage[:, None]) for at, stage in parts), first]
        )
    wider, starts = extended(space, context, [first])
    filled = [np.empty((len(stage), wider.size), source.obs.dtype) for _, stage in parts]
    for states, (positions, stage) in zip(filled, parts, strict=True):
        states[:, -1] = stage
        for part in chunks(len(stage), 50_000):
            states[part, :-1] = _states_at(source, positions[part])
    return wider, filled + starts


def _staged(
    dataset: Dataset,
    source: Transitions,
    rows: Array,
    stage: Array,
    weights: Array,
    context: Context,
    pooled: bool,
) -> Dataset:
    data = replace(dataset.transitions, **dataset.transitions.by_row(rows))
    last = (context.horizon or 1) - 1
    parts = [(data.obs, stage), (data.next_obs, np.minimum(stage + 1, last))]
    space, (obs, next_obs, starts) = _with_stages(source, context, parts)
    staged = replace(
        data,
        observation_space=space,
        obs=obs,
        next_obs=next_obs,
        starts=starts,
        terminated=data.terminated | (stage == last),
        weights=weights,
        pooled=pooled,
    )
    extra = {name: values[rows] for name, values in dataset.extra_columns.items()}
    return replace(_located(dataset, rows), transitions=staged, extra_columns=extra)


def _located(dataset: Dataset, rows: Array) -> Dataset:
    locate = dataset.locate
    return replace(dataset, locate=lambda row: locate(int(rows[row]))) if dataset.extra_columns else dataset
