"""Whether the episodes that share a value of an unused column share their errors."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from offline_rl.arrays import Array, divide
from offline_rl.data.circumstances import Grouping
from offline_rl.data.likeness import standardised
from offline_rl.data.transitions import Transitions
from offline_rl.models.omitted.errors import Errors, Left, without
from offline_rl.thresholds import BY_CHANCE, DISSENT, FEWEST_DUE


def shared_errors(
    data: Transitions, errors: Errors, groupings: Sequence[Grouping], gain_only: bool = False
) -> Grouping | None:
    """The grouping that adds most to the variance of a value or of a gain, if any clearly does."""
    rewards, actions = errors.of_outcomes.values[:, 0], errors.actions.values[:, :3]
    by_row = [*(rewards * actions.T), *(() if gain_only else (rewards, data.rewards))]
    scores = standardised(np.column_stack([np.bincount(data.episode, each) for each in by_row]))
    scores, best, most = standardised(scores.clip(-4, 4)), None, 1 + 2 * DISSENT
    for grouping in groupings:
        codes = np.unique(grouping.codes[data.source[data.first_rows]], return_inverse=True)[1]
        sizes = np.bincount(codes).astype(float)
        pairs, sums = sizes * (sizes - 1), np.column_stack([np.bincount(codes, each) for each in scores.T])
        if not pairs.any() or len(sizes) < 2 or (grouping.may_be_quantity and _is_quantity(sums, sizes)):
            continue
        # Within groups, the products of scores sum to about a χ² of so many degrees, less its mean.
        products = (sums**2).sum(axis=0) - (scores**2).sum(axis=0)
        freedom = pairs.sum() ** 2 / (pairs @ pairs)
        chance = special.chdtrc(freedom, (freedom + products * np.sqrt(freedom / pairs.sum())).clip(0))
        inflation = 1 + products / len(scores)
        found = inflation[chance < 2 * BY_CHANCE / len(by_row) / len(groupings)].max(initial=0)
        if found > most:
            best, most = grouping, found
    return best


def _is_quantity(sums: Array, sizes: Array) -> bool:
    """Whether the groups' means or sizes follow a curve in their numbers, or heap up, as a count's do."""
    if sizes @ sizes > 3 * len(sizes) * sizes.mean() ** 2:
        return True
    roots, place = np.sqrt(sizes)[:, None], np.linspace(0, 1, len(sizes))
    means, logs = sums / roots, np.log(sizes) - np.log(sizes).mean()
    curves = (
        (
            np.vander((np.cumsum(sizes) - sizes / 2) / sizes.sum(), 3) * roots,
            means[:, means.var(axis=0).argmax()],
        ),
        (np.vander(place, 3), logs),
    )
    return any(2 * np.sum(without(curve, values) ** 2) < values @ values for curve, values in curves)


def confounds(data: Transitions, errors: Errors) -> bool:
    """Whether a cluster's errors go with how its other episodes were treated."""
    cluster, actions = data.units[data.episode], errors.actions.values

    def of_others(values: Array) -> Array:
        return np.asarray(
            np.bincount(cluster, values)[cluster] - np.bincount(data.episode, values)[data.episode]
        )

    habits = np.column_stack([divide(of_others(each), of_others(np.ones(len(data)))) for each in actions.T])
    others = errors.left(habits, np.ones(habits.shape, dtype=bool))
    others = Left(others.values * (others.values.var(axis=0) > DISSENT), others.explained)
    found = errors.surprise(errors.of_outcomes.columns(slice(1)), others, between=True)
    return bool(found.max() > np.log(found.size / BY_CHANCE))


def take_turns(data: Transitions, errors: Errors, days: Grouping) -> bool:
    """Whether most of the action goes by the day, and changes from day to day rather than over time."""
    day, actions = np.unique(days.codes[data.source], return_inverse=True)[1], errors.actions.values[:, 0]
    means = np.bincount(day, actions) / np.bincount(day)
    shared = FEWEST_DUE <= len(means) < data.episodes / FEWEST_DUE and means[day].var() > actions.var() / 2
    return bool(shared and np.mean(np.diff(means) ** 2) > means.var())
