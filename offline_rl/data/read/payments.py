"""A table's rewards and further outcomes, with their blanks."""

from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from offline_rl.arrays import Array
from offline_rl.data.read.episodes import Order
from offline_rl.data.sheet import Sheet
from offline_rl.errors import InputError


class Payments(NamedTuple):
    """Sorted."""

    amounts: Array
    blank: Array
    """The decisions whose amount was not recorded. The mean of the others stands in its place."""
    moved: int
    """How many closing rows held an amount, which is now the step's before."""


def read_payments(
    sheet: Sheet, column: str, order: Order, unacted: Array, blanks: Literal["missing", "zero"] | None
) -> Payments:
    absent, closing = sheet.absent(column), unacted[order.rows]
    amounts, blank = sheet.numbers(column, ~absent)[order.rows], (absent & ~unacted)[order.rows]
    paid = np.flatnonzero(closing & (amounts != 0))
    if (alone := paid[(paid == 0) | ~order.followed[paid - 1]]).size:
        rows = np.isin(np.arange(len(sheet)), order.rows[alone])
        sheet.refuse(column, rows, "a row without an action must follow the step that earned it")
    amounts[paid - 1] += amounts[paid]
    blank[paid - 1] = False
    if blanks == "zero" or not blank.any():
        return Payments(amounts, np.zeros_like(blank), len(paid))
    recorded = amounts[~blank & ~closing]
    if not len(recorded):
        sheet.refuse(column, order.to_file_order(blank), "no row has a number there")
    if blanks is None and _may_be_zero(recorded, blank[~closing], order.last[~closing]):
        raise InputError(
            f"{sheet.name}: {column} is blank in {blank.sum():,} rows, the first at "
            f"{sheet.locate(int(order.rows[blank].min()))}. If a blank means 0, set dataset.blanks=zero. If "
            "it means that the outcome was not recorded, set dataset.blanks=missing."
        )
    return Payments(np.where(blank, recorded.mean(), amounts), blank, len(paid))


def marks_blanks(sheet: Sheet, column: str | None, paid: str) -> bool:
    """Whether the column is a flag that only says where ``paid`` is blank."""
    with suppress(InputError):
        if column and sheet.distinct(column) == 2:
            return bool(np.array_equal(sheet.flags(column), sheet.absent(paid)))
    return False


def _may_be_zero(recorded: Array, blank: Array, last: Array) -> bool:
    """As where only purchases, successes or an episode's final outcome are written down."""
    if (~last).any() and blank[~last].all():
        return True
    if not recorded.all():
        return False
    sizes, one_sign = np.abs(recorded), np.ptp(np.sign(recorded)) == 0
    return bool(
        blank.mean() > 0.5 or len(np.unique(recorded)) <= 2 or (one_sign and sizes.min() < sizes.std())
    )
