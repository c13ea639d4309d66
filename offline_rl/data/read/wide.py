"""A wide table, with a row for each person and columns for each stage, as one row for each decision."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from offline_rl.arrays import Array
from offline_rl.config.schema import ColumnsSpec, DatasetSpec
from offline_rl.data.sheet import Sheet, key
from offline_rl.errors import InputError

_NUMBERED = re.compile(r"(.*?)[\s_.-]*(\d+)[\s_.-]*(\D*)", re.DOTALL)
EPISODE, STEP, ENDED = "wide row", "stage", "last decision"


class Lengthened(NamedTuple):
    sheet: Sheet
    columns: ColumnsSpec
    stages: int
    note: str
    undecided: int
    """The rows without any action."""


def stem_of(header: str) -> tuple[str, int] | None:
    """``dose_2`` is the dose at stage 2, and ``week2_dose`` the week_dose."""
    match = _NUMBERED.fullmatch(header)
    stem = "_".join(filter(None, (match[1], match[3]))) if match else ""
    return (stem, int(match[2])) if match and stem else None


def lengthen(sheet: Sheet, spec: DatasetSpec) -> Lengthened:
    """A column that is mapped under its whole name is the same at every stage."""
    mapping = spec.columns
    mapped = {key(n) for names in mapping.model_dump().values() for n in np.atleast_1d(names or []).tolist()}
    baseline = {key(name) for name in (*(mapping.obs or ()), mapping.state)}
    staged: dict[str, dict[int, str]] = defaultdict(dict)
    spelt: dict[str, str] = {}
    for header in sheet.headers:
        found = stem_of(header)
        if found and (key(header) not in mapped or (key(header) in baseline and key(found[0]) in baseline)):
            staged[spelt.setdefault(key(found[0]), found[0])][found[1]] = header
    acted = mapping.action[0] if isinstance(mapping.action, list) else mapping.action or "action"
    _refuse_later_baselines(sheet, spec, acted, staged.get(spelt.get(key(acted), ""), {}), spelt)
    if key(acted) not in spelt:
        raise InputError(
            f"{sheet.name} has no columns {acted}_1, {acted}_2 and so on. Its numbered columns are "
            f"{', '.join(list(staged)[:20]) or 'none'}: name one in dataset.columns.action."
        )
    acted = spelt[key(acted)]
    numbers = sorted(staged[acted])
    staged = {stem: own for stem, own in staged.items() if own.keys() & {*numbers, numbers[-1] + 1}}
    taken = np.column_stack([~sheet.absent(staged[acted][n]) for n in numbers])
    for later, number in enumerate(numbers[1:], start=1):
        if (resumed := taken[:, later] & ~taken[:, later - 1]).any():
            sheet.refuse(staged[acted][number], resumed, "it follows a stage without an action")
    person, stage = np.nonzero(taken)
    made = taken.sum(axis=1)
    last = stage == made[person] - 1

    def long(own: dict[int, str]) -> "pd.Series[Any]":
        blank = pd.Series(np.nan, index=range(len(sheet)))
        parts = [sheet.series(own[n]).reset_index(drop=True) if n in own else blank for n in numbers]
        return pd.concat(parts, ignore_index=True).take(stage * len(sheet) + person).reset_index(drop=True)

    numbered = {header for own in staged.values() for header in own.values() if key(header) not in mapped}
    table = {
        h: sheet.series(h).take(person).reset_index(drop=True) for h in sheet.headers if h not in numbered
    }
    if clash := [stem for stem in (*staged, STEP) if key(stem) in map(key, table)]:
        raise InputError(f"{sheet.name} has a column {clash[0]} beside those of the stages. Rename it.")
    table |= {stem: long(own) for stem, own in staged.items()}
    table[f"previous_{acted}"] = table[acted].shift().where(stage > 0)

    def columns_of(name: str) -> tuple[str, dict[int, str]]:
        found = next((own for own in table if key(own) == key(name)), "")
        return found, staged.get(found, {numbers[-1] + 1: found}) if found else {}

    flags = {role: columns_of(getattr(mapping, role) or role) for role in ("terminated", "truncated")}
    flagged = {role: _flagged(sheet, own, numbers, made) for role, (_, own) in flags.items() if own}
    ended = _ended(
        sheet, spec, flagged, made, len(numbers), columns_of(mapping.reward or "reward")[1], numbers[-1]
    )
    for name, own in map(columns_of, (mapping.reward or "reward", *(mapping.outcomes or ()))):
        if own:
            table[name] = pd.Series(_payments(sheet, own, numbers, taken, ended)[person, stage])
    for role, persons in flagged.items():
        table[flags[role][0]] = pd.Series(last & persons[person])
    table |= {EPISODE: pd.Series(person), STEP: pd.Series(stage), ENDED: pd.Series(last & ended[person])}
    roles = {"episode": EPISODE, "step": STEP, "terminated": ENDED}
    table.pop(flags["terminated"][0], None)
    note = (
        f"The table is wide, with {len(numbers)} stages. {', '.join(list(staged)[:12])} change by stage, and "
        "every other column is known from the start."
    )
    return Lengthened(
        sheet.rebuilt(pd.DataFrame(table), person),
        mapping.model_copy(update=roles),
        len(numbers),
        note,
        int((made == 0).sum()),
    )


def _refuse_later_baselines(
    sheet: Sheet, spec: DatasetSpec, acted: str, actions: dict[int, str], stems: Collection[str]
) -> None:
    mapping = spec.columns
    paid = {key(name) for name in (mapping.reward or "reward", *(mapping.outcomes or ()))}
    for name in (*(mapping.obs or ()), mapping.state or ""):
        found = stem_of(sheet.find(name) or "")
        if not found or key(name) in map(key, spec.trusted or ()):
            continue
        stem, number, first = key(found[0]), found[1], min(actions, default=0)
        if stem == key(acted) or (stem in paid and number >= first) or (stem in stems and number > first):
            instead = f"previous_{acted}" if stem == key(acted) else "nothing" if stem in paid else found[0]
            raise InputError(
                f"{sheet.name}: {name} belongs to a stage, but under its whole name it would be known from "
                f"the start. Map {instead} in its place, or list it in dataset.trusted if it was known."
            )


def _flagged(sheet: Sheet, own: dict[int, str], numbers: list[int], made: Array) -> Array:
    """By person. A flag may stand at the last decision or at any later stage."""
    flagged = np.zeros(len(sheet), dtype=bool)
    for number, header in own.items():
        sheet.erase(header, sheet.spelt_missing(header))
        flags = sheet.flags(header)
        if (early := flags & (np.searchsorted(numbers, number) < made - 1)).any():
            sheet.refuse(header, early, "it ends an episode that has later actions")
        flagged |= flags
    return flagged


def _ended(
    sheet: Sheet,
    spec: DatasetSpec,
    flagged: dict[str, Array],
    made: Array,
    stages: int,
    rewards: dict[int, str],
    final: int,
) -> Array:
    """By person, whether nothing follows the last action. Otherwise only the record stops there."""
    nobody = np.zeros(len(sheet), dtype=bool)
    ended, cut = flagged.get("terminated", nobody) | (made == stages), flagged.get("truncated", nobody)
    open_ended = ~ended & ~cut & (made > 0)
    if (
        spec.endings or len(flagged) == 1
    ):  # One flag names one kind of ending, so the others are of the other.
        goes_on = spec.endings == "truncated" if spec.endings else "terminated" in flagged
        return np.asarray(ended | (open_ended & (not goes_on)))
    for header in (header for number, header in rewards.items() if number > final or len(rewards) == 1):
        ended |= open_ended & ~sheet.absent(header)
    if not flagged and (unclear := open_ended & ~ended).any():
        raise InputError(
            f"{sheet.name}: {unclear.sum():,} rows stop before the last stage, the first at "
            f"{sheet.locate(int(unclear.argmax()))}. If nothing follows for them, set "
            "dataset.endings=terminated. If they were lost to follow-up, set dataset.endings=truncated. If "
            "both happen, map a flag to dataset.columns.terminated or dataset.columns.truncated."
        )
    return np.asarray(ended)


def _payments(sheet: Sheet, own: dict[int, str], numbers: list[int], taken: Array, ended: Array) -> Array:
    """Persons × stages. What is recorded after a person's last decision is paid for that one."""
    paid, made, everyone = np.zeros(taken.shape), taken.sum(axis=1), np.arange(len(taken))
    for number, header in own.items():
        position = int(np.searchsorted(numbers, number))
        recorded = ~sheet.absent(header)
        due = (
            taken[:, position]
            if position < len(numbers)
            else ended & (made > 0)
            if len(own) == 1
            else taken[:, -1]
        )
        amounts = np.where(due & ~recorded, np.nan, sheet.numbers(header, recorded))
        paid[everyone, np.minimum(position, made - 1)] += amounts
    return paid
