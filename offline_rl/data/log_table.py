"""A log with one row per transition."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offline_rl.core.arrays import Array
from offline_rl.core.errors import InputError
from offline_rl.data import ignored_columns
from offline_rl.data.assemble import assemble
from offline_rl.data.columns import Columns
from offline_rl.data.episodes import Marks, Order, order_rows
from offline_rl.data.rows import Evidence, Rows
from offline_rl.data.sheet import BLANK, Sheet, key
from offline_rl.data.spaces import Labels, Space, Vectors, positions
from offline_rl.data.transitions import Dataset, Transitions
from offline_rl.spec.schema import ColumnsSpec, DatasetSpec

VAGUE_END_FLAGS = ("done", "dones", "terminal", "terminals", "terminations", "is_terminal")


def read_log(sheet: Sheet, spec: DatasetSpec, extra: Sequence[str] = ()) -> Dataset:
    ignored = [sheet.require(name, "It was named by dataset.ignore.") for name in spec.ignore or ()]
    columns = Columns(sheet, spec.columns, ignored)
    reward = columns.required("reward")
    action_names = columns.vector("action", "action")
    acted = action_names[0] if action_names else columns.required("action")
    _erase_missing_closers(columns, acted)
    unacted = sheet.blank(acted)
    space, obs, next_obs, next_missing, stateless = _states(columns, unacted)
    marks = _marks(columns, unacted, obs, next_obs)
    order = order_rows(marks, sheet)
    if (stray := order.to_file_order(unacted[order.rows] & ~order.last)).any():
        sheet.refuse(acted, stray, "only the row that closes an episode may lack an action")

    if marks.ids is None and unacted.any():
        # With nothing to tie it to an episode, such a row is a total or a footnote.
        paid = np.nan_to_num(sheet.numbers_or_nan(reward)) != 0
        loose = unacted & (stateless | paid)
        if marks.terminated is not None:
            loose &= ~marks.terminated
        if loose.any():
            sheet.refuse(acted, loose, "the row closes no episode, so remove it if it is a total or a note")

    action_space: Space
    if action_names:
        action_space = Vectors.unbounded(len(action_names), action_names)
        actions = columns.matrix(action_names, ~unacted)
    else:
        action_space, (actions,) = columns.labels([columns.required("action")], ~unacted, "action")
    rewards, followed, notes = _outcomes(sheet, reward, order, unacted, stateless)
    propensity = columns.one("propensity")
    carried = [sheet.require(name) for name in extra] or [
        header for header in sheet.headers if re.match(r"(?i)target[\s_]\S", header)
    ]

    def ordered(values: Array | None) -> Array | None:
        return None if values is None else values[order.rows]

    rows = Rows(
        space,
        action_space,
        obs=obs[order.rows],
        actions=actions[order.rows],
        rewards=rewards,
        terminated=order.terminated,
        episode=order.episode,
        next_obs=ordered(next_obs),
        next_missing=ordered(next_missing),
        propensities=ordered(sheet.numbers(propensity, ~unacted) if propensity else None),
        observation_only=unacted[order.rows],
        followed=followed,
        weights=_weights(columns, order, unacted),
        evidence=Evidence(
            marks.ids is not None, order.steps, ordered(marks.starts), ordered(marks.truncated)
        ),
        # Gaps stay NaN here: they matter only if policy=columns reads these columns.
        extra_columns={name: sheet.numbers_or_nan(name)[order.rows] for name in carried},
        notes=(*order.notes, *notes, *_lookalikes(space), *_lookalikes(action_space)),
        locate=lambda row: sheet.locate(int(order.rows[row])),
    )
    roles = ("episode", "step", "terminated", "truncated", "start", "weight", "propensity")
    played = [role for role in roles if columns.one(role)] + ["next"] * (next_obs is not None)
    unused = [header for header in sheet.unread if columns.unless_ignored(header)]
    found = ignored_columns.remarks(sheet, unused, played, isinstance(space, Vectors))
    dataset = assemble(sheet.name, replace(rows, warnings=found.warnings))
    return replace(dataset, notes=(*dataset.notes, *found.notes))


def _erase_missing_closers(columns: Columns, acted: str) -> None:
    """NA is a missing action if it only ever closes an episode. Anywhere else it is a label."""
    sheet = columns.sheet
    missing = sheet.spelt_missing(acted)
    if missing.any():
        nothing = np.zeros(len(sheet), dtype=np.int64)
        order = order_rows(_marks(columns, sheet.blank(acted), nothing, None, missing), sheet)
        if (missing[order.rows] & (~order.last | np.append(True, order.last[:-1]))).any():
            return
    if (closing := missing | sheet.blank(acted)).any():
        roles = ("state", "next_state", "reward", "step", "propensity", "weight")
        vectors = [*columns.vector("obs", "state"), *columns.vector("action", "action")]
        for column in {acted, *vectors, *filter(None, map(columns.one, roles))}:
            sheet.erase(column, closing & sheet.spelt_missing(column))


def _outcomes(
    sheet: Sheet, column: str, order: Order, unacted: Array, stateless: Array
) -> tuple[Array, Array, tuple[str, ...]]:
    """The ordered rewards, with a closing row's moved to the step before it, and which rows are followed."""
    rewards, closing = sheet.numbers(column, ~unacted | ~sheet.blank(column))[order.rows], unacted[order.rows]
    paid = np.flatnonzero(closing & (rewards != 0))
    if (alone := paid[(paid == 0) | ~order.followed[paid - 1]]).size:
        rows = np.isin(np.arange(len(sheet)), order.rows[alone])
        sheet.refuse(column, rows, "a row without an action must follow the step that earned it")
    rewards[paid - 1] += rewards[paid]
    # A closing row without a state tells of nothing that follows, unless that is the end.
    blind = np.append((stateless[order.rows] & ~order.terminated)[1:], False)
    note = f"{len(paid):,} closing rows hold a reward, which is added to that of the step before."
    return rewards, order.followed & ~blind, (note,) * bool(len(paid))


def _weights(columns: Columns, order: Order, unacted: Array) -> Array | None:
    sheet, column = columns.sheet, columns.one("weight")
    if column is None:
        return None
    weights = sheet.numbers(column, ~unacted)
    if (weights < 0).any() or not weights.any():
        sheet.refuse(column, weights < 0, "weights must be 0 or more, and not all 0")
    weights, acted = weights[order.rows], ~unacted[order.rows]
    if (uneven := np.append(False, (np.diff(weights) != 0) & ~order.last[:-1]) & acted).any():
        sheet.refuse(column, order.to_file_order(uneven), "all the rows of an episode need the same weight")
    # Fractions count nothing, and the log is no larger or smaller for them.
    return np.asarray(weights / weights[weights > 0].mean() if (weights % 1).any() else weights)


def read_starts(sheet: Sheet, mapping: ColumnsSpec, data: Transitions) -> Transitions:
    """``data`` with the start states that ``sheet`` lists, weighted by its ``weight`` column."""
    space = data.observation_space
    mapped = mapping.obs[0] if mapping.obs else mapping.state
    columns = Columns(sheet, mapping if mapped and sheet.find(mapped) else ColumnsSpec())
    if isinstance(space, Labels):
        column = columns.required("state")
        listed, (codes,) = columns.labels([column], np.ones(len(sheet), dtype=bool), "obs")
        starts = positions(listed.labels, space.labels)[codes]
        if (starts < 0).any():
            sheet.refuse(column, starts < 0, "the log never mentions this state")
    else:
        names = columns.vector("obs", "state")
        if len(names) != space.size:
            raise InputError(f"{sheet.name} has {len(names)} obs columns; the log has {space.size}.")
        starts = columns.matrix(names)
    weight = sheet.find("weight") or sheet.find("probability")
    weights = sheet.numbers(weight) if weight else np.ones(len(sheet))
    if weight and ((weights < 0).any() or not weights.any()):
        sheet.refuse(weight, weights < 0, "weights must be 0 or more, and not all 0")
    return data.with_starts(starts, weights)


def _states(columns: Columns, closing: Array) -> tuple[Space, Array, Array | None, Array | None, Array]:
    """With the next states, the rows that lack one, and the closing rows that lack a state."""
    sheet = columns.sheet
    if names := columns.vector("obs", "state"):
        stateless = closing & sheet.blank(names[0])
        space, obs = Vectors.unbounded(len(names), names), columns.matrix(names, ~stateless)
        obs[stateless] = obs[stateless.argmin()]
        next_names = columns.vector("next_obs", "next_state")
        if not next_names:
            return space, obs, None, None, stateless
        if len(next_names) != len(names):
            raise InputError(f"{sheet.name} has {len(names)} obs and {len(next_names)} next_obs columns.")
        missing = np.all([sheet.blank(name) for name in next_names], axis=0)
        return space, obs, columns.matrix(next_names, ~missing), missing if missing.any() else None, stateless
    names = [name for name in (columns.required("state"), columns.one("next_state")) if name]
    labels, codes = columns.labels(names, ~closing, "obs")
    stateless = codes[0] == BLANK
    if len(codes) == 1:
        return labels, codes[0].clip(0), None, None, stateless
    missing = codes[1] == BLANK
    return labels, codes[0].clip(0), codes[1], missing if missing.any() else None, stateless


def _marks(
    columns: Columns, unacted: Array, obs: Array, next_obs: Array | None, unnumbered: Array | None = None
) -> Marks:
    """``unnumbered`` rows may yet turn out to be closing ones, and so may lack a step."""
    sheet = columns.sheet
    terminated, truncated = columns.flags("terminated"), columns.flags("truncated")
    vague = next(filter(columns.unless_ignored, map(sheet.find, VAGUE_END_FLAGS)), None)
    if terminated is None and vague and vague != columns.one("truncated"):
        raise InputError(
            f"{sheet.name}: column {vague} may mean that nothing follows, or that the record "
            f"stops. Set dataset.columns.terminated={vague} or dataset.columns.truncated={vague}."
        )
    ids, step = columns.one("episode"), columns.one("step")
    unmapped = [
        h
        for h in sheet.headers
        if re.match(r"episode|traj", key(h)) and h != ids and columns.unless_ignored(h)
    ]
    if ids is None and unmapped and unmapped[0] not in columns.mapping.model_dump().values():
        raise InputError(
            f"{sheet.name}: if column {unmapped[0]} identifies episodes, set "
            f"dataset.columns.episode={unmapped[0]}; otherwise map it to its role or rename it."
        )
    everywhere, optional = (
        np.ones(len(sheet), dtype=bool),
        unacted if unnumbered is None else unacted | unnumbered,
    )
    if step and optional.any():
        sheet.erase(step, optional & sheet.spelt_missing(step))
    return Marks(
        ids=columns.labels([ids], everywhere, "episode")[1][0] if ids else None,
        steps=sheet.times(step, optional) if step else None,
        starts=columns.flags("start"),
        terminated=terminated,
        truncated=truncated,
        closing=unacted,
        obs=obs,
        next_obs=next_obs,
    )


def _lookalikes(space: Space | None) -> tuple[str, ...]:
    seen: dict[str, str] = {}
    for label in space.labels if isinstance(space, Labels) else ():
        if isinstance(label, str):
            loose = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            if seen.setdefault(loose, label) != label:
                return (f"{seen[loose]!r} and {label!r} are read as different labels.",)
    return ()
