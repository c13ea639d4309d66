"""What a table says of its rows beside states, actions and rewards."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from offline_rl.arrays import Array
from offline_rl.digests import digest


class Clock(NamedTuple):
    column: str
    """Empty for the order of the rows."""
    times: Array
    dated: bool = False
    """Whether the times are days since 1970."""


class Grouping(NamedTuple):
    """An unused column whose value each episode keeps."""

    column: str
    codes: Array
    """In the order of the values, if they are numbers."""
    may_be_quantity: bool


@dataclass(frozen=True, eq=False)
class Circumstances:
    """Arrays are in the reader's order of rows, into which ``Transitions.rows`` points."""

    reward_column: str = "reward"
    episode_column: str | None = None
    step_column: str | None = None
    blanks: dict[str, Array] = field(default_factory=dict)
    """For the reward's column and each outcome's that has any."""
    lost: Array | None = None
    """The rows after which an episode drops out. Their next states are only placeholders."""
    durations: Array | None = None
    uneven: str | None = None
    """What to ask before discounting, if some actions take longer than others."""
    cluster: Grouping | None = None
    groupings: tuple[Grouping, ...] = ()
    clocks: tuple[Clock, ...] = ()

    @property
    def days(self) -> Iterator[Grouping]:
        for clock in (each for each in self.clocks if each.dated):
            yield Grouping(f"the day of {clock.column}", clock.times.astype(int), False)

    @property
    def digest(self) -> str:
        named = (*self.groupings, *self.clocks, self.cluster or (), *self.blanks.items())
        columns = self.reward_column, self.episode_column, self.step_column
        return digest(columns, self.lost, self.durations, *(part for each in named for part in each))
