"""Several logs as one. Each keeps its own episodes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from offline_rl.arrays import Array
from offline_rl.data import limits
from offline_rl.data.account import Account
from offline_rl.data.dataset import Dataset, LastRows, Origin
from offline_rl.data.sheet import Sheet, key
from offline_rl.data.spaces import NO_CONTEXT, Labels, Space, Vectors, positions, sorted_labels
from offline_rl.data.transitions import Transitions
from offline_rl.errors import InputError

AS_TABLES = "Such logs can be joined only as tables that have an episode column."


def joined_sheets(sheets: Sequence[Sheet], episode: str | None) -> Sheet:
    """So that one encoding is fitted to all. An id that several have is prefixed with each one's number."""
    sheets = [
        sheet.without([""]) if "" in sheet.headers and sheet.blank("").all() else sheet for sheet in sheets
    ]
    first, name = sheets[0], " + ".join(sheet.name for sheet in sheets)
    limits.require_within(name, sum(map(len, sheets)), limits.MAX_ROWS, "rows")
    spelling, tables = {key(header): header for header in first.headers}, []
    for number, sheet in enumerate(sheets, start=1):
        own = {key(header): header for header in sheet.headers}
        if odd := [(spelling | own)[each] for each in sorted(own.keys() ^ spelling.keys())]:
            raise InputError(
                f"Only one of {first.name} and {sheet.name} has the columns {', '.join(odd[:10])}."
            )
        if len(own) < len(sheet.headers):
            raise InputError(f"{sheet.name} has several columns of one name, so it cannot be joined.")
        table = _with_numbers(sheet).table().rename(columns=lambda header: spelling[key(header)])
        tables.append(table.set_axis(table.index.astype(str) + f" of log {number}"))
    if episode and (column := first.find(episode)):
        ids = [sheet.labels(sheet.require(episode)) for sheet in sheets]
        if len({label for found, _ in ids for label in found.labels}) < sum(found.size for found, _ in ids):
            for number, (table, (found, (codes,))) in enumerate(zip(tables, ids, strict=True), start=1):
                table[column] = pd.Categorical.from_codes(
                    codes, pd.Index([f"{number}/{each}" for each in found.labels])
                )
    return first.alongside(name, pd.concat(tables), sheets)


def _with_numbers(sheet: Sheet) -> Sheet:
    """A decimal mark is each file's own, so numbers that have one are read before the files meet."""
    parsed = {}
    for header in sheet.headers:
        cells = sheet.series(header)
        if (
            pd.api.types.is_string_dtype(cells)
            and cells.str.contains(r"\d[.,]\d").any()
            and sheet.is_numeric(header)
        ):
            numbers = sheet.numbers_or_nan(header)
            if not (np.isnan(numbers) & ~sheet.absent(header)).any():
                parsed[header] = numbers
    return sheet.replaced(parsed)


def joined_logs(logs: Sequence[Dataset]) -> Dataset:
    name, parts = " + ".join(log.name for log in logs), [log.transitions for log in logs]
    limits.require_within(name, sum(map(len, parts)), limits.MAX_ROWS, "rows")
    for log in logs:
        _require_plain(log)
    states = _union([part.observation_space for part in parts], name, "states")
    actions = _union([part.action_space for part in parts], name, "actions")
    firsts = np.cumsum([0, *(part.episodes for part in parts)])

    def stacked(field: str, space: Space | None = None) -> Any:
        own = "action_space" if field == "actions" else "observation_space"
        return np.concatenate([_recoded(getattr(p, field), getattr(p, own), space) for p in parts])

    def numbered(field: str) -> Array:
        return np.concatenate(
            [getattr(part, field) + first for part, first in zip(parts, firsts, strict=False)]
        )

    outcomes = [each for each in parts[0].outcomes or {} if all(each in (p.outcomes or {}) for p in parts)]
    data = Transitions(
        states,
        actions,
        **{field: stacked(field, states) for field in ("obs", "next_obs", "starts")},
        **{field: stacked(field) for field in ("rewards", "terminated", "weights", "start_weights")},
        actions=stacked("actions", actions),
        episode=numbered("episode"),
        start_episode=numbered("start_episode"),
        outcomes={each: np.concatenate([(p.outcomes or {})[each] for p in parts]) for each in outcomes}
        or None,
    )
    notes = [note for log in logs for note in log.notes if note not in log.accounted.notes]
    if any(part.propensities is not None for part in parts):
        notes.append("Propensities are left out: each is of one log's policy, and not of their mixture.")
    account = Account(sum(log.accounted.rows for log in logs), sum(log.accounted.episodes for log in logs))
    for each in (each for log in logs for each in log.accounted.left_out):
        account = account.leaving_out(*each)
    origins = [log.origin for log in logs]
    shared = origins[0] if all(_same_task(each, origins[0]) for each in origins) else Origin()
    return Dataset(
        name,
        data,
        np.concatenate([log.returns for log in logs]),
        tuple(dict.fromkeys(notes)),
        shared,
        warnings=tuple(dict.fromkeys(warning for log in logs for warning in log.warnings)),
        last_rows=_last_rows(logs, firsts, actions, outcomes),
        history=logs[0].history,
    ).with_account(account)


def _same_task(one: Origin, other: Origin) -> bool:
    return replace(one, requirements=()).description == replace(other, requirements=()).description


def _require_plain(log: Dataset) -> None:
    data, around = log.transitions, log.circumstances
    space = data.observation_space
    lost = {
        "text, blanks or allowed actions": getattr(space, "fields", ()) or space.context != NO_CONTEXT,
        "missing rows or outcomes": data.starts_supplied or around.blanks or around.lost is not None,
        "clusters, times or durations": around.cluster
        or around.durations is not None
        or around.groupings
        or any(each.column for each in around.clocks),
        "stages": log.stages,
    }
    for what, found in lost.items():
        if found:
            raise InputError(f"{log.name} has {what}. {AS_TABLES}")


def _union(spaces: Sequence[Space], name: str, what: str) -> Space:
    if labels := [each for each in spaces if isinstance(each, Labels)]:
        if len(labels) == len(spaces) and all(each.parts == labels[0].parts for each in labels):
            return replace(labels[0], labels=sorted_labels(label for each in labels for label in each.labels))
    elif vectors := [each for each in spaces if isinstance(each, Vectors)]:
        layouts = {(each.size, each.categories, each.picture) for each in vectors}
        if len(layouts) == 1 and len({each.names for each in vectors} - {()}) <= 1:
            low, high = np.min([v.low for v in vectors], axis=0), np.max([v.high for v in vectors], axis=0)
            return replace(vectors[0], low=low, high=high)
    kinds = (
        "labels" if isinstance(each, Labels) else ", ".join(each.names[:8]) or f"{each.size} numbers"
        for each in spaces
    )
    raise InputError(f"The logs {name} have different {what}: {'; '.join(kinds)}.")


def _recoded(values: Array, own: Space, shared: Space | None) -> Array:
    if isinstance(own, Labels) and isinstance(shared, Labels):
        return np.asarray(positions(own.labels, shared.labels)[values])
    return values


def _last_rows(
    logs: Sequence[Dataset], firsts: Array, actions: Space, outcomes: list[str]
) -> LastRows | None:
    """A horizon can still use them."""
    kept = [(log, log.last_rows, first) for log, first in zip(logs, firsts, strict=False) if log.last_rows]
    if not kept:
        return None
    return LastRows(
        np.concatenate([rows.episodes + first for _, rows, first in kept]),
        np.concatenate(
            [_recoded(rows.actions, log.transitions.action_space, actions) for log, rows, _ in kept]
        ),
        np.concatenate([rows.rewards for _, rows, _ in kept]),
        None,
        {name: np.concatenate([rows.outcomes[name] for _, rows, _ in kept]) for name in outcomes},
        {},
    )
