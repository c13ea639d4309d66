"""Discounting by elapsed time, as a chance that the episode ends, which every solver understands."""

from dataclasses import replace

import numpy as np

from offline_rl.arrays import Array
from offline_rl.data.transitions import Transitions


def with_durations(data: Transitions, durations: Array, gamma: float) -> tuple[Transitions, float]:
    """With the discount that it is then to be solved at, which is that of the shortest step or of 1.

    A longer step becomes two rows whose weights add up to its own: one goes on, and one terminates.
    """
    timed = ~np.isnan(durations) & ~data.terminated
    if gamma == 1 or not timed.any():
        return data, gamma
    shortest = min(float(durations[timed].min()), 1.0)
    shares = gamma ** (np.where(timed, durations, shortest) - shortest)
    if (untimed := ~timed & ~data.terminated).any():  # Last rows, which are taken to be as the others.
        kinds = data.actions if data.discrete_actions else np.zeros(len(data), dtype=int)
        usual = (np.bincount(kinds, shares * timed) + shares[timed].mean()) / (np.bincount(kinds, timed) + 1)
        shares[untimed] = usual[kinds[untimed]]
    rows = np.repeat(np.arange(len(data)), 1 + (shares < 1))
    ending = np.append(np.diff(rows) == 0, False)
    split = data.at(rows).reweighted(
        np.where(ending, 1 - shares[rows], shares[rows]), np.ones(len(data.starts))
    )
    return replace(
        split, terminated=split.terminated | ending, pooled=data.pooled or bool(ending.any())
    ), gamma**shortest
