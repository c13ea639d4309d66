"""How much hidden confounding would erase a gain (Bruns-Smith and Zhou, 2023).

Something unlogged, fresh at each step, may change the odds of the logged action by a factor Λ, the
strength. With b = π_b(a|s), w = b + (1 − b)/Λ and Y = r + γV(s′), the worst case is
Q = w E[Y] + (1 − w) × the mean of Y's lowest 1/(1 + Λ).
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import optimize, sparse

from offline_rl.arrays import Array, divide, subsample
from offline_rl.assessment.evaluation import Evaluation
from offline_rl.estimate import Estimate
from offline_rl.objectives.chain import per_step
from offline_rl.problem import Fit, Problem

STRONGEST, MOST_ROWS, VALUE_BINS = 100.0, 200_000, 8

Shift = Callable[[float, int], float]
"""From a strength and a side, −1 for the worst case and 1 for the best, to the change in value."""


def sensitivity(
    parts: Sequence[Evaluation], gain: Estimate, value: float, strength: float | None
) -> dict[str, Any] | None:
    """None with continuous actions, or where no fit has what it takes."""
    shifts = [found for found in map(_shift, parts) if found]
    if len(shifts) < len(parts) or not np.isfinite(gain.value):
        return None

    def shift(own: float, side: int) -> float:
        return float(np.mean([each(own, side) for each in shifts]))

    side = -1 if gain.value >= 0 else 1
    erased = _erasing(lambda own: abs(shift(own, side)), abs(gain.value))
    what = "gain" if side < 0 else "loss"
    data = parts[0].problem.data
    found: dict[str, Any] = {"erased_at": erased, "exact": data.finite or bool(data.terminated.all())}
    odds = "the odds of the logged actions"
    message = f"No hidden cause that changed {odds} up to {STRONGEST:g}-fold could erase the {what}."
    if erased:
        message = f"A hidden cause that changed {odds} by a factor of {erased:.3g} could erase the {what}."
    if strength:
        bounds = [value + shift(strength, each) for each in (-1, 1)]
        found |= {
            "strength": strength,
            "value_bounds": bounds,
            "gain_bounds": [b - value + gain.value for b in bounds],
        }
        message += (
            f" At a factor of {strength:g}, the value lies between {bounds[0]:.5g} and {bounds[1]:.5g}."
        )
    return found | {"message": message}


def _erasing(loss: Callable[[float], float], gain: float) -> float | None:
    low = 0.0
    for high in np.log([1.5, 4, STRONGEST]):
        if loss(np.exp(high)) >= gain:
            return float(np.exp(optimize.brentq(lambda x: loss(np.exp(x)) - gain, low, high, xtol=1e-3)))
        low = high
    return None


def _shift(evaluation: Evaluation) -> Shift | None:
    problem = evaluation.problem
    if problem.data.finite:
        return _on_table(problem)
    for each in (evaluation, evaluation.check):
        if each and each.propensities is not None and each.fit.any_ratios is not None:
            return _first_order(problem, each.fit, each.propensities)
    return None


def _lowest(groups: Array, values: Array, shares: Array, tail: float) -> Array:
    """Each row's part in the lowest ``tail`` of its group. A group's ``shares`` sum to 1, or are all 0."""
    order = np.lexsort((values, groups))
    sorted_shares, totals = shares[order], np.bincount(groups, shares)
    before = np.cumsum(sorted_shares) - sorted_shares - (np.cumsum(totals) - totals)[groups[order]]
    parts = np.empty(len(shares))
    parts[order] = (tail - before).clip(0, sorted_shares) / tail
    return parts


def _on_table(problem: Problem) -> Shift:
    """Policy iteration for the adversary, who weights each pair's outcomes."""
    data, table, plain = problem.data, problem.table, problem.table_model.chain
    logged = table.row_pair >= 0
    arrival = np.where(data.terminated, table.elsewhere + 1, table.state_of_code[data.next_obs])
    outcomes = np.rec.fromarrays([table.row_pair[logged], arrival[logged], data.rewards[logged]])
    distinct, merged = np.unique(outcomes, return_inverse=True)
    pair, arrival, reward = (distinct[name] for name in ("f0", "f1", "f2"))
    shares, ends = np.bincount(merged, data.mass[logged]) / table.mass[pair], arrival > table.elsewhere

    def shift(strength: float, side: int) -> float:
        kept, chain = (table.behavior + (1 - table.behavior) / strength)[pair], plain
        for _ in range(100 * (strength > 1)):
            outcome = reward + problem.gamma * np.append(chain.policy @ chain.q, 0)[arrival]
            tilted = kept * shares + (1 - kept) * _lowest(pair, -side * outcome, shares, 1 / (1 + strength))
            links = sparse.csr_array((tilted * ~ends, (pair, arrival * ~ends)), plain.transition.shape)
            earlier = chain
            chain = replace(plain, transition=links, reward=np.bincount(pair, tilted * reward))
            if abs(chain.value - earlier.value) <= 1e-6 * abs(chain.value - plain.value):
                break
        return chain.value - plain.value

    return shift


def _first_order(problem: Problem, fit: Fit, propensities: Array) -> Shift:
    """The occupancy and V stay as they are. Errors are pooled by action and value, which is conservative."""
    assert fit.errors is not None and fit.any_ratios is not None
    data = problem.data
    rows = subsample(len(data), MOST_ROWS, np.random.default_rng(0))
    counted = (data.mass * fit.any_ratios.clip(0))[rows] * len(data) / len(rows) / per_step(problem.gamma)
    errors, chances, groups = fit.errors[rows], propensities[rows], data.actions[rows]
    values = (
        fit.q[rows] if fit.q is not None else data.rewards[rows] - errors if data.terminated.all() else None
    )
    if values is not None:
        bins = int(np.clip(len(rows) // (200 * data.action_space.size), 1, VALUE_BINS))
        groups = groups * bins + np.quantile(values, np.arange(1, bins) / bins).searchsorted(values)
    stakes = counted * (1 - chances)
    totals = np.bincount(groups, stakes)[groups]
    shares = divide(stakes, totals)

    def shift(strength: float, side: int) -> float:
        tilt = _lowest(groups, -side * errors, shares, 1 / (1 + strength)) - shares
        return (1 - 1 / strength) * float(totals * tilt @ errors)

    return shift
