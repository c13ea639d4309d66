"""Reads a table's clusters, clocks and durations, and finds the unused columns that may be such."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from offline_rl.arrays import Array
from offline_rl.config.schema import DatasetSpec
from offline_rl.data.circumstances import Circumstances, Clock, Grouping
from offline_rl.data.dates import DAY, looks_like_dates
from offline_rl.data.identifiers import SUBJECTS
from offline_rl.data.likeness import SAMPLE
from offline_rl.data.read.columns import Columns
from offline_rl.data.read.episodes import Order
from offline_rl.data.read.steps import FEW, go_by_action
from offline_rl.data.rows import first_rows
from offline_rl.data.sheet import Sheet, key
from offline_rl.errors import InputError

GROUPS = (
    rf".*(cluster|site|cent(er|re)|clinic|hospital|ward|doctor|physician|provider|practice|school|class(room)?"
    rf"|teacher|store|shop|branch|team|village|household|family|market|{SUBJECTS})(id|no|number|code|name)?"
)
CALENDAR = (
    r"(calendar)?(date|day|week|month|quarter|year|period|wave)(no|number|index)?|timestamp|ts|datetime"
)
AFTERWARDS = (
    r".*(death|died|discharg|exit|churn|cancel|purchas|convert|conversion|outcome|follow|return|next).*"
)
ENDING = r"(?i)(.*[\W_])?(end|ended|stop|closed?|last|left|out)([\W_].*)?"
FEWEST_UNNAMED, MOST_GROUPINGS = 8, 20
"""With fewer values, a column is likelier to be an outcome than a cluster, unless its name says so."""


def read_surroundings(
    columns: Columns, spec: DatasetSpec, order: Order, unused: Sequence[str], actions: Array, acted: Array
) -> Circumstances:
    """``actions``, and ``acted`` which marks the rows that have one, are sorted."""
    sheet, step, declared = columns.sheet, columns.one("step"), columns.one("cluster")
    found = Circumstances(
        columns.required("reward"),
        columns.one("episode"),
        step,
        clocks=tuple(_clocks(columns, order, unused, acted)),
    )
    if declared:
        found = replace(found, cluster=_declared(sheet, declared, order, acted))
    else:
        groupings = filter(None, (_grouping(sheet, column, order, acted) for column in unused))
        found = replace(found, groupings=tuple(groupings)[:MOST_GROUPINGS])
    if duration := columns.one("duration"):
        if spec.gamma_per:
            raise InputError("Give one of dataset.columns.duration and dataset.gamma_per.")
        durations = sheet.numbers(duration, order.to_file_order(acted & order.followed & ~order.terminated))
        if (durations < 0).any():
            sheet.refuse(duration, durations < 0, "a duration cannot be negative")
        return replace(found, durations=np.where(sheet.absent(duration), np.nan, durations)[order.rows])
    if not step or order.steps is None or not sheet.holds_dates(step):
        if spec.gamma_per == "day":
            raise InputError("dataset.gamma_per=day needs dates in dataset.columns.step.")
        return found
    timed = order.followed & acted & np.append(~sheet.blank(step)[order.rows][1:], False)
    days = np.where(timed, np.append(np.diff(order.steps), 0) / DAY, np.nan)
    if spec.gamma_per:
        return replace(found, durations=days) if spec.gamma_per == "day" else found
    if not go_by_action(days[timed], actions[timed]):
        return found
    question = (
        f"{sheet.name}: by {step}, some actions take longer than others, so it matters whether γ is by the "
        "decision or by the day. Set dataset.gamma_per=decision or dataset.gamma_per=day, or map a column "
        "to dataset.columns.duration."
    )
    return replace(found, uneven=question)


def _by_episode(codes: Array, order: Order, acted: Array) -> tuple[Array, Array]:
    """Each sorted row's code as its episode's first row has it, and the rows that differ from that."""
    begins, codes = first_rows(order.episode), codes[order.rows]
    own = codes[begins][np.cumsum(begins) - 1]
    return own, (own != codes) & acted & (codes >= 0)


def _declared(sheet: Sheet, column: str, order: Order, acted: Array) -> Grouping:
    codes, differ = _by_episode(sheet.labels(column)[1][0], order, acted)
    if differ.any():
        sheet.refuse(column, order.to_file_order(differ), "all the rows of an episode need the same cluster")
    if (codes < 0).any():
        sheet.refuse(column, order.to_file_order(codes < 0), "an episode's first row needs a cluster")
    if not np.ptp(codes):
        raise InputError(f"{sheet.name}: {column} has one value, and an interval needs several clusters.")
    return Grouping(column, codes, False)


def _grouping(sheet: Sheet, column: str, order: Order, acted: Array) -> Grouping | None:
    named, episodes = bool(re.fullmatch(GROUPS, key(column))), int(order.last.sum())
    if not (2 if named else FEWEST_UNNAMED) <= (distinct := sheet.distinct(column)) <= 0.9 * episodes:
        return None
    with suppress(InputError):
        numeric = sheet.is_numeric(column)
        numbers = np.nan_to_num(sheet.numbers_or_nan(column)) if numeric else np.zeros(1)
        if sheet.holds_dates(column) or (numbers % 1).any() or numbers.min() < -1:
            return None
        codes, differ = _by_episode(sheet.labels(column)[1][0], order, acted)
        if differ.mean() <= FEW and (codes < 0).mean() <= FEW:
            may_count = (
                numeric
                and distinct >= FEWEST_UNNAMED
                and not re.search("(id|no|num|number|code)$", key(column))
            )
            return Grouping(column, (codes + 1).astype(np.int32), may_count)
    return None


def _clocks(columns: Columns, order: Order, unused: Sequence[str], acted: Array) -> Iterator[Clock]:
    """The calendar, or failing that the order of the episodes and the steps within them."""
    sheet, step = columns.sheet, columns.one("step")

    def clock(column: str) -> Clock:
        dated = sheet.holds_dates(column)
        times = sheet.times(column, order.to_file_order(~acted))[order.rows] / (DAY if dated else 1)
        return Clock(column, np.where(np.isinf(times), np.roll(times, 1), times), dated)

    if declared := columns.one("time"):
        yield clock(declared)
        return
    if step and (own := clock(step)):
        yield own
        if own.dated or np.ptp(own.times[first_rows(order.episode)]):
            return
    found = []
    for column in unused:
        later = re.fullmatch(AFTERWARDS, key(column)) or re.fullmatch(ENDING, column)
        if not later and (sheet.holds_dates(column) or re.fullmatch(CALENDAR, key(column))):
            with suppress(InputError):  # One with blanks tells of something that may not happen.
                found.append(clock(column))
    if calendar := _calendar([each for each in found if np.ptp(each.times)]):
        yield calendar
    elif _is_unsorted(columns, order):
        begins = first_rows(order.episode)
        yield Clock("", order.rows[begins][np.cumsum(begins) - 1] / len(begins))


def _calendar(clocks: list[Clock]) -> Clock | None:
    """Of several dates, a later one may be an outcome, and one that is far earlier is a date of birth."""
    dated = [clock for clock in clocks if clock.dated] or clocks
    if plain := [clock for clock in dated if re.fullmatch(f"{CALENDAR}|time", key(clock.column))]:
        return max(plain, key=lambda clock: len(np.unique(clock.times)))
    latest = max((np.quantile(clock.times, 0.1) for clock in dated), default=0)
    recent = [clock for clock in dated if np.quantile(clock.times, 0.9) >= latest]
    return min(recent, key=lambda clock: float(np.median(clock.times)), default=None)


def _is_unsorted(columns: Columns, order: Order) -> bool:
    """A file that is sorted by anything but an id or a date is not in the order of time."""
    sheet, begins = columns.sheet, first_rows(order.episode)
    episodes = np.argsort(order.rows[begins])[:: max(int(begins.sum()) // SAMPLE, 1)]
    table = sheet.table(order.rows[begins][episodes])
    others = (
        own
        for name, own in table.items()
        if name != columns.one("episode") and not (re.fullmatch(CALENDAR, key(name)) or looks_like_dates(own))
    )
    rewards = np.nan_to_num(sheet.numbers_or_nan(columns.required("reward")))[order.rows]
    returns = pd.Series(np.bincount(np.cumsum(begins) - 1, rewards)[episodes])
    return len(episodes) > 1 and not any(map(_is_sorted, (returns, *others)))


def _is_sorted(values: "pd.Series[Any]") -> bool:
    """Or grouped, with a tenth of the runs that chance gives. Whole numbers that all differ are an id."""
    codes = pd.factorize(values.astype(str) if values.dtype == object else values, use_na_sentinel=False)[0]
    shares, changes = np.bincount(codes) / len(codes), np.count_nonzero(np.diff(codes))
    if len(shares) == 1 or 10 * changes < len(codes) * (1 - shares @ shares):
        return len(shares) > 1
    numbers = pd.to_numeric(values, errors="coerce")
    rising = numbers.is_monotonic_increasing or numbers.is_monotonic_decreasing
    return bool(rising and (len(shares) < len(codes) or (numbers % 1).any()))
