"""A subscription business over 12 months, whose log has text, dates, blanks and forbidden offers.

Beside a customer's fixed traits, the state is an engagement level and the months until another discount
is allowed. So any policy's value, and the best one's, follow by backward induction.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from offline_rl.arrays import Array, draw_columns

MONTHS, LEVELS, WAITS, TRAITS = 12, 5, 3, 8
OFFERS = ("call", "discount", "email", "none")
CALL, DISCOUNT, EMAIL, NONE = range(4)
PRICES = {"basic": 12.0, "family": 22.0, "premium": 38.0}
OBSERVED = ["plan", "region", "device", "age", "autopay", "joined", "distance", "logins", "discount_wait"]
COLUMNS = {
    "episode": "customer",
    "step": "month",
    "action": "offer",
    "reward": "margin",
    "terminated": "churned",
    "obs": OBSERVED,
}
Rule = Callable[[Any], Array]
"""From rows of the table to probabilities of ``OFFERS``."""


def customers(draws: Array) -> pd.DataFrame:
    """One for each row of ``TRAITS`` uniform draws."""
    plan, callable_, autopay, age, region, device, joined, distance = draws.T

    def pick(points: Array, shares: Mapping[Any, float]) -> Array:
        return np.array(list(shares), dtype=object)[
            np.cumsum(list(shares.values()))[:-1].searchsorted(points)
        ]

    regions = {"North": 0.3, "South": 0.25, "East": 0.2, "West": 0.15, "Islands": 0.02, None: 0.08}
    return pd.DataFrame(
        {
            "customer": [f"C{number:06d}" for number in range(len(draws))],
            "plan": pick(plan, {"basic": 0.45, "family": 0.35, "premium": 0.2}),
            "region": pick(region, regions),
            "device": pick(device, {"phone": 0.5, "tablet": 0.15, "tv": 0.35}),
            "age": np.where(age > 0.85, np.nan, np.floor(18 + 73 * age)),
            "autopay": autopay < 0.55,
            "joined": (np.datetime64("2019-01-01") + (1800 * joined).astype(int)).astype(str),
            "distance": (-12 * np.log1p(-distance)).round(1),
            "allowed_call": callable_ < 0.7,
        }
    )


@dataclass(frozen=True)
class Month:
    """For each row and offer."""

    allowed: Array
    cost: Array
    margin: Array
    churn: Array
    up: Array
    down: Array


def month_of(rows: pd.DataFrame) -> Month:
    level, price = rows.logins.to_numpy(), rows.plan.map(PRICES).to_numpy()
    youth = np.nan_to_num((50 - rows.age.to_numpy()) / 30, nan=-0.5)
    thrifty = (rows.plan == "basic").to_numpy() | (rows.region == "South").to_numpy()
    phone, recent = (rows.device == "phone").to_numpy(), (rows.joined > "2022-06").to_numpy()
    nothing = np.zeros(len(rows))
    cost = np.column_stack([nothing + 9, 0.3 * price, nothing + 0.2, nothing])
    risk = -1.6 - 0.55 * level - 0.6 * rows.autopay.to_numpy() + 0.4 * recent
    calming = np.column_stack([nothing - 0.5, -0.3 - 1.3 * thrifty, 0.3 * (youth < 0), nothing])
    up = np.column_stack(
        [nothing + 0.65, nothing + 0.15, 0.12 + 0.25 * youth.clip(0) + 0.12 * phone, nothing + 0.1]
    )
    down = np.column_stack([nothing + 0.05, nothing + 0.15, 0.2 - 0.25 * youth.clip(max=0), nothing + 0.2])
    return Month(
        np.column_stack([rows.allowed_call, rows.allowed_discount, nothing == 0, nothing == 0]),
        cost,
        (price * (0.55 + 0.13 * level))[:, None] - cost,
        1 / (1 + np.exp(-risk[:, None] - calming)),
        up * (level < LEVELS - 1)[:, None],
        down * (level > 0)[:, None],
    )


def logging_rule(rows: pd.DataFrame) -> Array:
    """Agents favour the customers who seem to be leaving, and the dear plans."""
    cold, dear = (rows.logins <= 1).to_numpy(), (rows.plan == "premium").to_numpy()
    odds = np.column_stack(
        [0.5 + 0.5 * cold, 0.6 + 0.6 * dear + 0.4 * cold, 1.2 - 0.3 * cold, 1.6 - 0.6 * cold]
    )
    odds *= month_of(rows).allowed
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _at(people: pd.DataFrame, month: int, level: Array, wait: Array) -> pd.DataFrame:
    return people.assign(month=month + 1, logins=level, discount_wait=wait, allowed_discount=wait == 0)


def simulate(count: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    people, months = customers(rng.random((count, TRAITS))), []
    level, wait = rng.integers(LEVELS, size=count), np.zeros(count, int)
    for month in range(MONTHS):
        rows = _at(people, month, level, wait)
        now, offer = month_of(rows), draw_columns(logging_rule(rows), rng)
        taken, luck = (np.arange(len(rows)), offer), rng.random(len(rows))
        churned = rng.random(len(rows)) < now.churn[taken]
        margin = (now.margin[taken] + rng.normal(0, 4, len(rows))).round(2)
        cost = now.cost[taken].round(2)
        months.append(rows.assign(offer=np.array(OFFERS)[offer], margin=margin, cost=cost, churned=churned))
        level = (level + (luck < now.up[taken]) - (1 - luck < now.down[taken]))[~churned]
        people, wait = people[~churned], np.where(offer == DISCOUNT, WAITS - 1, (wait - 1).clip(0))[~churned]
    return pd.concat(months).sort_values(["customer", "month"], ignore_index=True)


def true_value(rule: Rule | None, count: int = 512, of: str = "margin") -> float:
    """The year's expected margin or cost, over an evenly spread population. None is the best policy."""
    people = customers(qmc.Sobol(TRAITS, rng=0).random(count))
    person, level, wait = (axis.ravel() for axis in np.indices((count, LEVELS, WAITS)))
    later, each = np.zeros((count, LEVELS, WAITS)), people.iloc[person].reset_index(drop=True)
    next_wait = np.where(np.arange(len(OFFERS)) == DISCOUNT, WAITS - 1, (wait[:, None] - 1).clip(0))
    for month in reversed(range(MONTHS)):
        rows = _at(each, month, level, wait)
        now = month_of(rows)
        lower, same, higher = (
            later[person[:, None], (level[:, None] + move).clip(0, LEVELS - 1), next_wait]
            for move in (-1, 0, 1)
        )
        q = getattr(now, of) + (1 - now.churn) * (same + now.up * (higher - same) + now.down * (lower - same))
        chances = None if rule is None else rule(rows)
        if chances is not None and (chances * ~now.allowed).any():
            raise ValueError("The policy takes a forbidden offer.")
        values = (
            np.where(now.allowed, q, -np.inf).max(axis=1) if chances is None else (chances * q).sum(axis=1)
        )
        later = values.reshape(later.shape)
    return float(later[:, :, 0].mean())
