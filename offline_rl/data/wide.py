"""A wide table, with a row for each person and columns for each stage, as one row for each decision."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from offline_rl.core.arrays import Array
from offline_rl.core.errors import InputError
from offline_rl.data.sheet import Sheet, key
from offline_rl.spec.schema import ColumnsSpec

_NUMBERED = re.compile(r"(.*?)[\s_.-]*(\d+)[\s_.-]*(\D*)", re.DOTALL)
EPISODE, STEP, ENDED = "wide row", "stage", "last decision"


class Lengthened(NamedTuple):
    sheet: Sheet
    columns: ColumnsSpec
    stages: int
    note: str


def stem_of(header: str) -> tuple[str, int] | None:
    """``dose_2`` is the dose at stage 2, and ``week2_dose`` the week_dose."""
    match = _NUMBERED.fullmatch(header)
    stem = "_".join(filter(None, (match[1], match[3]))) if match else ""
    return (stem, int(match[2])) if match and stem else None


def lengthen(sheet: Sheet, mapping: ColumnsSpec) -> Lengthened:
    """A column that is mapped under its whole name is the same at every stage."""
    mapped = {key(n) for names in mapping.model_dump().values() for n in np.atleast_1d(names or []).tolist()}
    staged: dict[str, dict[int, str]] = defaultdict(dict)
    spelt: dict[str, str] = {}
    for header in sheet.headers:
        if key(header) not in mapped and (found := stem_of(header)):
            staged[spelt.setdefault(key(found[0]), found[0])][found[1]] = header
    acted = mapping.action[0] if isinstance(mapping.action, list) else mapping.action or "action"
    if key(acted) not in spelt:
        raise InputError(
            f"{sheet.name} has no columns {acted}_1, {acted}_2 and so on. Its numbered columns are "
            f"{', '.join(list(staged)[:20]) or 'none'}: name one in dataset.columns.action."
        )
    acted = spelt[key(acted)]
    numbers = sorted(staged[acted])
    staged = {stem: own for stem, own in staged.items() if own.keys() & {*numbers, numbers[-1] + 1}}
    taken = np.column_stack(
        [~sheet.blank(staged[acted][n]) & ~sheet.spelt_missing(staged[acted][n]) for n in numbers]
    )
    for later, number in enumerate(numbers[1:], start=1):
        if (resumed := taken[:, later] & ~taken[:, later - 1]).any():
            sheet.refuse(staged[acted][number], resumed, "it follows a stage without an action")
    person, stage = np.nonzero(taken)
    last = stage == taken.sum(axis=1)[person] - 1

    def long(own: dict[int, str]) -> "pd.Series[Any]":
        blank = pd.Series(np.nan, index=range(len(sheet)))
        parts = [sheet.series(own[n]).reset_index(drop=True) if n in own else blank for n in numbers]
        return pd.concat(parts, ignore_index=True).take(stage * len(sheet) + person).reset_index(drop=True)

    numbered = {header for own in staged.values() for header in own.values()}
    table = {
        h: sheet.series(h).take(person).reset_index(drop=True) for h in sheet.headers if h not in numbered
    }
    if clash := [stem for stem in (*staged, STEP) if key(stem) in map(key, table)]:
        raise InputError(f"{sheet.name} has a column {clash[0]} beside those of the stages. Rename it.")
    table |= {stem: long(own) for stem, own in staged.items()}
    table[f"previous_{acted}"] = table[acted].shift().where(stage > 0)
    for name in (mapping.reward or "reward", *(mapping.outcomes or ())):
        if found_name := next((own for own in table if key(own) == key(name)), None):
            paid = _payments(sheet, staged.get(found_name, {numbers[-1] + 1: found_name}), numbers, taken)
            table[found_name] = pd.Series(paid[person, stage])
    table |= {EPISODE: pd.Series(person), STEP: pd.Series(stage), ENDED: pd.Series(last)}
    roles = {"episode": EPISODE, "step": STEP, "terminated": mapping.terminated or ENDED}
    note = (
        f"The table is wide, with {len(numbers)} stages. {', '.join(list(staged)[:12])} change by stage, and "
        "every other column is known from the start. An episode ends with its last action."
    )
    return Lengthened(
        sheet.rebuilt(pd.DataFrame(table), person), mapping.model_copy(update=roles), len(numbers), note
    )


def _payments(sheet: Sheet, own: dict[int, str], numbers: list[int], taken: Array) -> Array:
    """Persons × stages. What is recorded after a person's last decision is paid for that one."""
    paid, made, everyone = np.zeros(taken.shape), taken.sum(axis=1), np.arange(len(taken))
    for number, header in own.items():
        position = int(np.searchsorted(numbers, number))
        recorded = ~sheet.blank(header) & ~sheet.spelt_missing(header)
        due = taken[:, position] if position < len(numbers) else made > 0 if len(own) == 1 else taken[:, -1]
        paid[everyone, np.minimum(position, made - 1)] += sheet.numbers(header, due | recorded)
    return paid
