"""What a state may hold beyond its own row: something of the episode's earlier rows, or the time."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import linalg

from offline_rl.arrays import Array


@dataclass(frozen=True)
class Term:
    """One column of the state. It goes by names and labels, so that it means the same in any table."""

    role: Literal["action", "reward", "obs", "time", "weekday", "hour"]
    column: str
    """The file's. For the order of the rows it is empty."""
    lag: int = 0
    rate: float = 0.0
    """Of a running mean: the weight of the latest row."""
    levels: tuple[int | float | str, ...] = ()
    """The labels that it tells apart. A running mean is the share of its one label."""
    span: tuple[float, float] = (0.0, 0.0)
    """Of a time, the first and the last in the log."""
    usual: float = 0.0
    """What stands for a blank, and for the rows before the first."""
    cuts: tuple[float, ...] = ()
    """Where the states are labels, a number counts only by which of these it passes."""

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Term":
        values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in content.items()}
        return cls(**values)

    @property
    def is_past(self) -> bool:
        return bool(self.lag or self.rate)

    @property
    def is_category(self) -> bool:
        """Its last code then stands for no label, or for another."""
        return bool(self.lag and self.levels)

    @property
    def name(self) -> str:
        if self.lag:
            return f"previous{self.lag if self.lag > 1 else ''}_{self.column}"
        if self.rate:
            what = f"share of {self.column} {self.levels[0]}" if self.levels else f"mean of {self.column}"
            return f"running {what}"
        return (self.column or "the rows' order") if self.role == "time" else f"{self.role} of {self.column}"

    def over(self, values: Array, position: Array) -> tuple[Array, Array]:
        """At each row's state and at its next state. ``position`` counts the rows known before each.

        ``values`` are the rows' own: numbers with NaN for a blank, or else positions in ``levels`` or −1.
        """
        if not self.is_past:
            now = self.at_time(values)
            return now, now[np.arange(len(now)) + np.append(position[1:] > 0, False)]
        if self.is_category:
            values = np.where(values < 0, len(self.levels), values)
        else:
            values = 1.0 * (values == 0) if self.levels else np.nan_to_num(values, nan=self.usual)
        if self.lag:
            after = np.where(position >= self.lag - 1, np.roll(values, self.lag - 1), self._before)
        else:
            bands = np.stack([np.ones(len(values)), np.roll((self.rate - 1) * (position > 0), -1)])
            after = self.usual + linalg.solve_banded((1, 0), bands, self.rate * (values - self.usual))
        return self._binned(np.where(position > 0, np.roll(after, 1), self._before)), self._binned(after)

    @property
    def at_start(self) -> float:
        return float(self._binned(np.array(self._before)))

    def at_time(self, times: Array) -> Array:
        """Dates are in days. A time beyond the log counts as the log's nearest."""
        if self.role == "time":
            return self._binned(np.clip(times, *self.span))
        return self._binned((np.floor(times) + 3) % 7 if self.role == "weekday" else times % 1 * 24)

    def original(self, stored: Array) -> "pd.Series[Any]":
        if self.is_category:
            return pd.Series([*self.levels, None]).take(stored.round().astype(int)).reset_index(drop=True)
        return pd.Series(stored, dtype=float)

    def described(self, code: int) -> str:
        """In a table's state."""
        if self.is_category:
            return f"{self.name} {(*self.levels, 'none')[code]}"
        return (
            f"{self.name} in part {code + 1} of {len(self.cuts) + 1}" if self.cuts else f"{self.name} {code}"
        )

    @property
    def _before(self) -> float:
        return len(self.levels) if self.is_category else self.usual

    def _binned(self, values: Array) -> Array:
        return np.asarray(np.searchsorted(self.cuts, values) if self.cuts else values)


def positions_in_episodes(follows: Array) -> Array:
    """How many rows lead up to each without a break. ``follows`` marks those that follow the row before."""
    rows = np.arange(len(follows))
    return np.asarray(rows - np.maximum.accumulate(np.where(follows, 0, rows)))
