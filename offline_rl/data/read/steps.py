"""Reads a column of steps as a count, so that a missing row shows however the steps are coded."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from offline_rl.arrays import Array, divide
from offline_rl.data.likeness import SIGNIFICANT
from offline_rl.errors import InputError

Gaps = Literal["missing", "none"] | None

FEW = 0.02
"""A share of the rows or episodes that cannot move an estimate much."""

FEWEST_SHARING = 5
"""So many rows with one step make it a point of a grid, and no timestamp."""

UNEVEN = 0.1
"""Durations that differ by less, as months do, count as equal."""

ASK = (
    "If rows are missing there, set dataset.gaps=missing. If each row is the decision after the one before, "
    "set dataset.gaps=none."
)


def counted(steps: Array, inside: Array, gaps: Gaps, where: str, can_ask: bool) -> Array | None:
    """A count that rises by 1 from a decision to the next, or None if these steps cannot show a gap.

    ``inside`` marks the sorted rows that are followed by one of their episode.
    """
    pairs = np.flatnonzero(inside)
    if gaps == "none" or not len(pairs):
        return None
    strides = steps[pairs + 1] - steps[pairs]
    if (strides == 1).all():
        return steps
    code, values = pd.factorize(steps, sort=True)
    readings = [values, *_calendar_counts(values)]
    counter = max(readings, key=lambda each: (each[code[pairs + 1]] - each[code[pairs]] == 1).sum())[code]
    strides, passed = counter[pairs + 1] - counter[pairs], code[pairs + 1] - code[pairs] > 1
    usual = np.quantile(strides, 0.5, method="lower")
    if usual == 1 or (gaps == "missing" and strides.min() == 1):
        # Rows that go missing by accident do not take the same step from everyone.
        unfilled = (strides != 1) & ~passed
        doubted = unfilled & (np.bincount(code[pairs], unfilled)[code[pairs]] >= FEWEST_SHARING)
    elif len(steps) >= FEWEST_SHARING * len(values) and passed.mean() < 0.5:
        counter, doubted = code, passed
    elif (np.abs(strides / usual - 1) < 0.15).mean() > 0.5:  # Months differ by a tenth.
        doubted = passed & (strides > 1.5 * usual)
        moves = np.ones(len(steps), dtype=np.int64)
        moves[pairs[doubted] + 1] = np.round(strides[doubted] / usual)
        counter = np.cumsum(moves)
    else:
        if gaps == "missing":
            raise InputError(f"{where} is not evenly spaced, so dataset.gaps=missing cannot find the gaps.")
        return None
    episode = np.cumsum(~inside) - ~inside
    if gaps is None and can_ask and len(np.unique(episode[pairs[doubted]])) > FEW * (episode[-1] + 1):
        raise InputError(f"{where} skips a step {doubted.sum():,} times. {ASK}")
    if counter is not steps and not np.array_equal(counter, steps):
        counter = counter - counter.min() + 2  # Only a log's own 0 or 1 marks a start.
    return np.asarray(counter)


def _calendar_counts(values: Array) -> Iterator[Array]:
    """Every way to read these as a year and then its quarter, month, week or day: 20234, 202312, 2023.12."""
    if (values % 1).any():
        for scale in (10, 100):
            if np.abs(values * scale - np.round(values * scale)).max() < 1e-6:
                yield from _calendar_counts(np.round(values * scale))
        return
    whole = values.astype(np.int64)
    for width, most in ((10, 4), (100, 12)):
        year, part = np.divmod(whole, width)
        if 1900 <= year.min() <= year.max() < 2200 and 1 <= part.min() <= part.max() <= most:
            yield year * most + part
    for width, form, days in ((100, "%G%V%u", 7), (1000, "%Y%j", 1), (10_000, "%Y%m%d", 1)):
        if 1900 <= whole.min() // width <= whole.max() // width < 2200:
            read = pd.to_datetime([f"{v}{'1' * (days == 7)}" for v in whole], format=form, errors="coerce")
            if not read.hasnans:
                yield np.asarray((read - pd.Timestamp(0)).days) // days


def refuse_wrapping(steps: Array, ids: Array, where: str) -> None:
    """Sorting by a month without its year would put January before the December that it follows."""
    rows = np.argsort(ids, kind="stable")
    steps, pairs = steps[rows], np.flatnonzero(np.diff(ids[rows]) == 0)
    falls = pairs[steps[pairs + 1] < steps[pairs]]
    if not 0 < len(falls) < len(pairs) / 2 or len(np.unique(ids[rows][falls])) < len(falls):
        return
    known = steps[np.isfinite(steps)]
    wraps = (steps[falls] == known.max()) & (steps[falls + 1] == known.min())
    if wraps.mean() > 0.5 and wraps.sum() >= FEWEST_SHARING and len(np.unique(known)) > 2:
        raise InputError(
            f"{where} goes from {known.max():g} back to {known.min():g} within {wraps.sum():,} episodes, as "
            "a month does without its year. Map a column that only rises to dataset.columns.step, or sort "
            "the rows by it if it is one."
        )


def go_by_action(days: Array, actions: Array) -> bool:
    """Whether steps last longer after some actions. A continuous action counts by its quarters."""
    if len(days) < 3 or np.ptp(days) <= UNEVEN * days.mean():
        return False
    logs = np.log(days) - np.log(days).mean()
    quarters = (pd.qcut(each, 4, labels=False, duplicates="drop") for each in actions.T)
    for groups in [actions] if actions.ndim == 1 else quarters:
        codes = pd.factorize(groups, use_na_sentinel=False)[0]
        counts = np.bincount(codes)
        between = counts @ divide(np.bincount(codes, logs), counts) ** 2
        chance = special.chdtrc(max(len(counts) - 1, 1), between / logs.var())
        if chance < SIGNIFICANT and between / len(logs) > (UNEVEN / 2) ** 2:
            return True
    return False
