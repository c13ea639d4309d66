"""Array types and the few array helpers that several layers need."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def chunks(total: int, size: int) -> Iterator[slice]:
    """Consecutive slices that cover ``range(total)``."""
    for begin in range(0, total, size):
        yield slice(begin, min(begin + size, total))


def divide(numerator: Array, denominator: Array) -> Array:
    """Elementwise quotient that is 0 wherever the denominator is."""
    quotient = np.zeros(np.broadcast_shapes(numerator.shape, denominator.shape))
    np.divide(numerator, denominator, out=quotient, where=denominator != 0)
    return quotient


def draw_columns(probabilities: Array, rng: np.random.Generator) -> Array:
    """One column index per row, drawn with that row's probabilities."""
    cumulative = np.cumsum(probabilities, axis=1)
    threshold = rng.random((len(probabilities), 1)) * cumulative[:, -1:]
    columns: Array = (cumulative <= threshold).sum(axis=1)
    return columns


def subsample(total: int, most: int, rng: np.random.Generator) -> Array:
    """Sorted indices of at most ``most`` distinct rows."""
    if total <= most:
        return np.arange(total)
    return np.sort(rng.choice(total, most, replace=False))


def as_floats(values: Array) -> Array:
    """Whole numbers become float32 only where that holds them exactly."""
    if values.dtype.kind == "f":
        return values
    small = (
        values.dtype.itemsize <= 2 or not values.size or max(-int(values.min()), int(values.max())) < 2**24
    )
    return values.astype(np.float32 if small else float)


def column_range(table: Array) -> tuple[Array, Array]:
    """Each column's least and greatest. NumPy is slow over short rows, so 256 are folded into one."""
    whole, columns = len(table) // 256 * 256, table.shape[1]
    if not (whole and columns and table.flags.c_contiguous):
        return table.min(axis=0), table.max(axis=0)
    folded, rest = table[:whole].reshape(-1, 256 * columns), table[whole:]
    least, most = (np.vstack([each.reshape(256, columns), rest]) for each in (folded.min(0), folded.max(0)))
    return least.min(axis=0), most.max(axis=0)


def cell_means(cells: Array, values: Array, weights: Array) -> Array:
    """At each row, the mean of each column over the rows in its cell."""
    cells = np.unique(cells, return_inverse=True)[1]
    sums = np.column_stack([np.bincount(cells, weights * each) for each in values.T])
    return divide(sums, np.bincount(cells, weights)[:, None])[cells]
