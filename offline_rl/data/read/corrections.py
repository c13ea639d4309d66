"""Undoes what dropped rows, and single wild values, would do to an estimate."""

import numpy as np
from scipy import optimize, special

from offline_rl.arrays import Array, column_range, divide
from offline_rl.data.likeness import features, standardised, thinned
from offline_rl.data.read.steps import FEW
from offline_rl.data.read.structure import Reading, set_apart
from offline_rl.data.rows import Rows
from offline_rl.data.spaces import Labels, Space, Vectors
from offline_rl.errors import InputError

WILD_OUTCOME = "wild_outcome"
WILD = 1e6
"""So many times the span of a column's other values. Squares of more would swamp them in float32."""


def survivor_weights(rows: Rows, reading: Reading, cut_off: Array, weights: Array) -> Array:
    """The rows that go on stand in for the ``cut_off`` ones, or endings would seem commoner than they are."""
    ended, going_on = reading.keep & reading.terminated, reading.keep & ~reading.terminated
    if not ended.any() or not cut_off.any():
        return weights
    lost, unmatched = np.flatnonzero(cut_off), 0.0
    if isinstance(rows.observation_space, Labels) and isinstance(rows.action_space, Labels):
        pairs = rows.obs * rows.action_space.size + rows.actions
        affected, own = np.unique(pairs[lost], return_inverse=True)
        near = np.flatnonzero(np.isin(pairs, affected) & reading.keep)
        pair = affected.searchsorted(pairs[near])
        missing = np.bincount(own, weights[lost])
        ends, stays = (np.bincount(pair, (weights * kind)[near], len(affected)) for kind in (ended, going_on))
        weights = weights.copy()
        weights[near] *= 1 + going_on[near] * (divide(missing, stays) * (ends > 0))[pair]
        unmatched = float(ends @ ((stays == 0) * missing / (missing + ends)) / weights[ended].sum())
    elif weights[lost].sum() > FEW * weights[going_on].sum():
        others = rows.obs[thinned(np.flatnonzero(going_on))]
        if set_apart(rows.obs[thinned(lost)], others):
            unmatched = len(lost) / (len(lost) + ended.sum())
        else:
            weights = weights * (1 + going_on * weights[lost].sum() / weights[going_on].sum())
    if unmatched > 2 * FEW:
        reading.warn(
            "censored",
            f"{len(lost):,} rows are cut off in states where every kept row terminates, so all episodes seem "
            "to end there. Add next states, or flag those rows as terminated if nothing follows.",
        )
    return weights


def stand_ins(name: str, space: Space, kept: tuple[Array, Array], lost: tuple[Array, Array]) -> Array:
    """The weights of the ``kept`` starts, raised so that they stand for those of the episodes left out too.

    Each is a pair of states and weights. Vectors are matched in their means and squares, by calibration.
    """
    (states, weights), (missing, owed) = kept, lost
    if isinstance(space, Labels):
        have, need = (np.bincount(codes, own, space.size) for codes, own in (kept, lost))
        if (unmatched := need[have == 0].sum() / (have.sum() + need.sum())) > FEW:
            raise InputError(
                f"{name}: {unmatched:.0%} of the episodes stop after one row, in start states from which no "
                "episode goes on. Add next states, or set dataset.endings=terminated if nothing follows."
            )
        return np.asarray(weights * (1 + divide(need, have)[states]))
    table = features(space, np.concatenate([states, missing])).clip(-4, 4)
    table = np.hstack([table, standardised(table[:, (table % 1).any(axis=0)] ** 2)])
    own, wanted = table[: len(states)], owed @ table[len(states) :] / owed.sum()
    ridge = 1 / len(missing)  # A unit normal prior: a few lost episodes say little about who is lost.

    def loss(slopes: Array) -> tuple[float, Array]:
        scores = own @ slopes + np.log(weights)
        value = special.logsumexp(scores) - wanted @ slopes + ridge * slopes @ slopes / 2
        return value, special.softmax(scores) @ own - wanted + ridge * slopes

    slopes = optimize.minimize(loss, np.zeros(own.shape[1]), jac=True, method="L-BFGS-B").x
    return np.asarray(weights + owed.sum() * special.softmax(own @ slopes + np.log(weights)))


def tamed(rows: Rows, reading: Reading, values: Array, space: Space | None, role: str, clip: bool) -> Array:
    """With a warning of the first wild value. ``clip`` brings them back to the range of the others."""
    if isinstance(space, Labels):
        return values
    table = values.reshape(len(values), -1)
    sample = np.sort(table[thinned(np.flatnonzero(reading.keep))].astype(float), axis=0)
    if len(sample) < 20:
        return values
    trim = max(len(sample) // 50, 1)
    low, high = sample[trim], sample[-trim - 1]
    reach = np.where(high > low, WILD * (high - low), WILD**3 * np.maximum(np.abs(high), 1))
    least, most = column_range(table)
    for column in np.flatnonzero((least < low - reach) | (most > high + reach)):
        own = table[:, column]
        wild = (own < low[column] - reach[column]) | (own > high[column] + reach[column])
        if not (wild & reading.keep).any():
            continue
        row = int((wild & reading.keep).argmax())
        names = space.stored_names if isinstance(space, Vectors) and role != "next_obs" else ()
        name = names[column] if column < len(names) else role if values.ndim == 1 else f"{role}_{column}"
        reading.warn(
            "wild_value" if clip else WILD_OUTCOME,
            f"At {rows.locate(row)}, {name} is {own[row]:g}, where nearly all others lie between "
            f"{low[column]:.3g} and {high[column]:.3g}. If it stands for a missing value, correct it."
            + (" It is read as the nearest of the others." if clip else ""),
        )
        if clip:
            table = table.copy()
            table[wild, column] = own[wild].clip(own[~wild].min(), own[~wild].max())
    return table.reshape(values.shape)
