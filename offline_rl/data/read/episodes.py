"""Finds a table's episodes from whatever marks them: ids, start flags, steps or end flags."""

from dataclasses import dataclass

import numpy as np

from offline_rl.arrays import Array
from offline_rl.data.likeness import Likeness, dependence, thinned
from offline_rl.data.read.steps import Gaps, counted, go_by_action, refuse_wrapping
from offline_rl.data.sheet import Sheet
from offline_rl.errors import InputError

FEWEST_VISITS = 50
LINKED = 0.3
"""The columns' mean correlation with the next row. A few slow ones, such as the date, explain less."""


@dataclass(frozen=True)
class Marks:
    """Columns in the file's order; None where the file lacks one."""

    ids: Array | None
    steps: Array | None
    """Infinite where a closing row has none."""
    clocked: bool
    """Whether the steps are dates or times."""
    starts: Array | None
    terminated: Array | None
    truncated: Array | None
    closing: Array
    """Rows with an observation and no action."""
    obs: Array
    next_obs: Array | None
    actions: Array | None = None
    """Their codes, if they are labels."""
    step_column: str | None = None
    gaps: Gaps = None
    endings: str | None = None


@dataclass(frozen=True)
class Order:
    """``rows`` sorts the file by episode and step; the other arrays are sorted already."""

    rows: Array
    episode: Array
    terminated: Array
    last: Array
    followed: Array
    steps: Array | None
    notes: tuple[str, ...]
    counter: Array | None = None
    """The steps as a count that rises by 1, where they can show a missing row."""

    def to_file_order(self, values: Array) -> Array:
        restored = np.empty_like(values)
        restored[self.rows] = values
        return restored


def order_rows(marks: Marks, sheet: Sheet) -> Order:
    if (visits := _independent_visits(marks, sheet)) is not None:
        return visits
    ids = marks.ids if marks.ids is not None else np.cumsum(_beginnings(marks))
    rows = np.lexsort((ids,) if marks.steps is None else (marks.steps, ids))
    episode = ids[rows]
    last = np.append(episode[1:] != episode[:-1], True)
    followed, steps, counter = ~last, None, None
    if marks.steps is not None:
        steps, where = marks.steps[rows], f"{sheet.name}: {marks.step_column}"
        numbered = np.isfinite(steps)
        if (unnumbered := np.flatnonzero(~numbered)).size:
            steps[unnumbered] = np.nan_to_num(steps[unnumbered - 1], posinf=0) + 1
        strides = np.append(np.diff(steps), 1)
        if (repeated := followed & (strides == 0)).any():
            first, second = rows[repeated.argmax() :][:2]
            raise InputError(
                f"{sheet.name}, {sheet.locate(second)} has the same episode and step as "
                f"{sheet.locate(first)}."
            )
        if marks.ids is not None:
            refuse_wrapping(marks.steps, ids, where)
        inside = np.append(np.diff(episode[numbered]) == 0, False)[: numbered.sum()]
        gaps, timed = marks.gaps, followed & numbered & np.roll(numbered, -1)
        if (
            not gaps
            and marks.actions is not None
            and go_by_action(strides[timed], marks.actions[rows][timed])
        ):
            gaps = "none"  # Rows do not go missing by the action before them.
        counter = counted(steps[numbered], inside, gaps, where, can_ask=marks.next_obs is None)
        if counter is not None:
            counter = counter[(np.cumsum(numbered) - 1).clip(0)] + ~numbered
            followed[:-1] &= np.diff(counter) == 1
        elif marks.next_obs is not None and (strides[followed] % 1 == 0).all():
            followed[:-1] &= (strides[:-1] == 1) | ~breaks_in_chain(marks.obs[rows], marks.next_obs[rows])
    if marks.truncated is not None:
        followed &= ~marks.truncated[rows] | np.append(marks.closing[rows][1:], False)

    terminated, notes = _terminations(marks, rows, last)
    return Order(rows, episode, terminated, last, followed, steps, notes, counter)


def _terminations(marks: Marks, rows: Array, last: Array) -> tuple[Array, tuple[str, ...]]:
    nothing = np.zeros(len(rows), dtype=bool)
    terminated, cut = (
        nothing if flag is None else flag[rows] for flag in (marks.terminated, marks.truncated)
    )
    if marks.endings == "terminated":
        return terminated | (last & ~cut & ~(marks.closing[rows] & np.roll(cut, 1))), ()
    if marks.terminated is not None or marks.endings:
        return terminated, ()
    if last.all() and marks.next_obs is None and marks.truncated is None:
        return ~nothing, ("No row has a successor, so each is read as a one-step episode (a bandit log).",)
    return nothing, (
        "There is no terminated column, so every episode is read as truncated. If nothing follows an "
        "episode's last row, set dataset.endings=terminated.",
    )


def _independent_visits(marks: Marks, sheet: Sheet) -> Order | None:
    """With only a clock to link them, rows form an episode if each state tells of the next."""
    links: tuple[object, ...] = (marks.ids, marks.starts, marks.terminated, marks.truncated, marks.next_obs)
    links += (marks.endings,)
    if marks.steps is None or not marks.clocked or marks.closing.any() or any(x is not None for x in links):
        return None
    rows, each = np.argsort(marks.steps, kind="stable"), np.ones(len(sheet), dtype=bool)
    if len(rows) < FEWEST_VISITS or _are_linked(marks, np.arange(len(rows))) or _are_linked(marks, rows):
        return None
    note = (
        "Neither a state nor an action tells of the next row's state, so each row is read as a decision "
        "of its own, and the time only orders them. To link rows, map dataset.columns.episode."
    )
    return Order(rows, np.arange(len(rows)), each, each, ~each, None, (note,))


def _are_linked(marks: Marks, rows: Array) -> bool:
    obs, pairs = marks.obs[rows], thinned(np.arange(len(rows) - 1))
    if marks.actions is not None:
        following = obs[np.unique(pairs) + 1].reshape(-1, obs[0].size)[:, :8]
        coarse = following if obs.ndim == 1 else following > np.median(following, axis=0)
        if any(dependence(marks.actions[rows][np.unique(pairs)], column) for column in coarse.T):
            return True
    return Likeness(obs).foretells(np.arange(len(rows) - 1), 1) > (0 if obs.ndim == 1 else LINKED)


def _beginnings(marks: Marks) -> Array:
    if marks.starts is not None:
        return marks.starts
    flags = [flag for flag in (marks.terminated, marks.truncated) if flag is not None]
    ends = np.any([marks.closing, *flags], axis=0)[:-1] & ~marks.closing[1:]
    if marks.steps is not None:
        ends |= marks.steps[1:] <= marks.steps[:-1]
    elif marks.next_obs is not None:
        ends |= breaks_in_chain(marks.obs, marks.next_obs) & ~marks.closing[1:]
    elif not flags and not marks.closing.any():
        ends[:] = True
    return np.append(True, ends)


def breaks_in_chain(obs: Array, next_obs: Array) -> Array:
    """For each row but the last. Rounding is no break: one of the two may have been stored as float32."""
    now, promised = obs[1:].reshape(len(obs) - 1, obs[0].size), next_obs[:-1].reshape(-1, obs[0].size)
    breaks = (now != promised).any(axis=1)
    if obs.ndim > 1:
        breaks[breaks] = ~np.isclose(now[breaks], promised[breaks], rtol=1e-6, atol=0).all(axis=1)
    return np.asarray(breaks)
