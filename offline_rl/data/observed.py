"""A batch of states as a policy meets it: the observations, the stage and the allowed actions."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from offline_rl.arrays import Array, divide
from offline_rl.data import field_reader, term_values
from offline_rl.data.allowed import allowed_columns, refuse_misspelt
from offline_rl.data.sheet import BLANK, Layout, Sheet, key
from offline_rl.data.spaces import Label, Labels, Situations, Space, Vectors, positions
from offline_rl.data.terms import Term
from offline_rl.errors import InputError

PLAIN = Layout(lambda column: False, lambda column: False)


class Observed:
    """``allowed`` has a flag for each row, for every action that is not always allowed.

    ``terms`` has the value of each that the states come with.
    """

    def __init__(
        self,
        source: "Array | pd.DataFrame | Sheet | tuple[Space, Array]",
        stage: Array | None = None,
        allowed: Mapping[Label, Array] | None = None,
        terms: Mapping[Term, Array] | None = None,
    ) -> None:
        self._source, self.stage, self.allowed, self.terms = source, stage, allowed or {}, terms or {}
        self.position: Array | None = None
        """How many rows of its episode came before each, where a table's earlier rows were read."""

    @classmethod
    def of(cls, space: Space, stored: Array) -> "Observed":
        context, extras = space.context, space.extras(stored)
        stage = extras[:, -1].round().astype(int).clip(0, context.horizon - 1) if context.horizon else None
        allowed = {action: extras[:, column] > 0.5 for column, action in enumerate(context.restricted)}
        terms = {term: extras[:, column] for column, term in enumerate(context.terms, len(allowed))}
        return cls((space, stored), stage, allowed, terms)

    @classmethod
    def in_sheet(
        cls, sheet: Sheet, space: Space, actions: Sequence[Label], stage: int | None = None
    ) -> "Observed":
        """For a policy over ``space``. ``stage`` serves every row, in place of a column."""
        columns, context = allowed_columns(sheet, actions), space.context
        for action, name in zip(context.restricted, context.allowed_columns, strict=True):
            if action not in columns:
                sheet.require(
                    name, f"It says where {action} is allowed. If it is everywhere, fill it with true."
                )
        refuse_misspelt(sheet, actions, columns)
        seen = cls(sheet if isinstance(space, Vectors) else _labels(sheet, space))
        seen.allowed = {action: sheet.flags(name) for action, name in columns.items()}
        if context.terms:
            states = seen._numbers(space, "The policy") if isinstance(space, Vectors) else seen.values
            seen.terms, seen.position = term_values.in_table(sheet, space, states)
        position = seen.position
        if context.horizon:
            seen.stage = _stages(sheet, space, position) if stage is None else np.full(len(sheet), stage)
        if seen.stage is not None and position is not None and (lacking := seen.stage > position).any():
            raise InputError(
                f"{sheet.name}, {sheet.locate(int(lacking.argmax()))}: the policy goes by each episode's "
                "rows so far, and some before this one are missing."
            )
        return seen

    def __len__(self) -> int:
        return len(self._source[1] if isinstance(self._source, tuple) else self._source)

    @cached_property
    def values(self) -> Any:
        """An array, or a DataFrame where there is text."""
        if not isinstance(self._source, tuple):
            return self._source
        space, stored = self._source
        return self.frame if isinstance(space, Vectors) and space.has_text else space.raw(stored)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Under the file's own names, with its columns of the step and of the allowed actions."""
        if not isinstance(self._source, tuple):
            return pd.DataFrame(self.values)
        space, stored = self._source
        frame, context = space.frame(stored), space.context
        beside = dict(zip(context.allowed_columns, self.allowed.values(), strict=True))
        if self.stage is not None:
            steps = np.array(context.step_values)[self.stage] if context.step_values else self.stage
            beside[context.step_column or "stage"] = steps
        return frame.assign(**{name: values for name, values in beside.items() if name not in frame})

    def with_values(self, values: Array | tuple[Space, Array]) -> "Observed":
        return Observed(values, self.stage, self.allowed, self.terms)

    def at_stage(self, stage: int) -> "Observed":
        return Observed(self._source, np.full(len(self), stage), self.allowed, self.terms)

    def mask(self, actions: Sequence[Label]) -> Array:
        """Rows × ``actions``."""
        mask = np.ones((len(self), len(actions)), dtype=bool)
        for column, action in enumerate(actions):
            mask[:, column] = self.allowed.get(action, True)
        return mask

    def restrict(self, probabilities: Array, actions: Sequence[Label]) -> Array:
        """A forbidden action's chance goes to the allowed ones in proportion, or else evenly."""
        if not self.allowed:
            return probabilities
        mask = self.mask(actions)
        kept = probabilities * mask
        kept = np.where(kept.any(axis=1, keepdims=True), kept, mask)
        return divide(kept, kept.sum(axis=1, keepdims=True))

    def stored_in(self, space: Space, reader: str) -> Array:
        """As ``space`` stores them: −1 for a label that it lacks, and NaN for a blank that it cannot hold."""
        own, stored = self._source if isinstance(self._source, tuple) else (None, None)
        if own is space and stored is not None:
            return stored
        if space.context.horizon and self.stage is None:
            raise InputError(f"{reader} depends on the stage. Set horizon={space.context.horizon}.")
        for action, name in zip(space.context.restricted, space.context.allowed_columns, strict=True):
            if action not in self.allowed:
                raise InputError(
                    f"{reader} learned where {action} is allowed, so it needs a table with {name}."
                )
        extras = [*self.mask(space.context.restricted).T]
        extras += [self._term(term, reader) for term in space.context.terms]
        if space.context.horizon and self.stage is not None:
            extras.append(self.stage.clip(0, space.context.horizon - 1))
        if isinstance(space, Labels):
            if np.ndim(self.values) != 1:
                raise InputError(f"{reader} is a table of states, and the log has vectors.")
            if isinstance(space, Situations):
                return space.nearest(
                    np.column_stack([_codes(self.values, space.base), *extras]).astype(np.int64)
                )
            return _codes(self.values, space)
        if isinstance(own, Vectors) and stored is not None and space.fields and own.fields is space.fields:
            numbers = stored[:, : own.observed]
        else:
            numbers = self._numbers(space, reader)
        return np.column_stack([numbers, *extras]) if extras else numbers

    @property
    def history(self) -> pd.DataFrame:
        """The earlier rows' values, as the file has them."""
        exact = {term: values for term, values in self.terms.items() if term.lag and not term.cuts}
        return pd.DataFrame({term.name: term.original(values) for term, values in exact.items()})

    def _term(self, term: Term, reader: str) -> Array:
        if term in self.terms:
            return self.terms[term]
        if term.role != "time":
            raise InputError(
                f"{reader} goes by {term.name}, so it needs a table with {term.column} and each episode's "
                "rows so far. With dataset.history=0, a learner uses no earlier rows."
            )
        return term.at_time(np.full(len(self), term.span[1]))

    def _numbers(self, space: Vectors, reader: str) -> Array:
        values = self.values
        if isinstance(values, np.ndarray):
            if space.picture and values.shape[1:] == space.picture:
                values = values.reshape(len(values), -1)
            expected = (len(space.names) if space.fields else space.observed,)
            if not values.ndim or values.shape[1:] != expected:
                raise InputError(
                    f"{reader} takes a batch of observations of shape {expected}, and got {values.shape}."
                )
            if not space.fields:
                return np.asarray(values)
            values = pd.DataFrame(values, columns=list(space.names))
        sheet = values if isinstance(values, Sheet) else sheet_for(values)
        if space.fields:
            return field_reader.encode(sheet, space)
        names = space.names or [f"obs_{column}" for column in range(space.observed)]
        columns = (sheet.require(name, f"{reader} reads it.") for name in names)
        return np.column_stack([field_reader.numbers_or_blanks(sheet, column) for column in columns])


def sheet_for(frame: pd.DataFrame, name: str = "The table") -> Sheet:
    return Sheet(name, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), PLAIN, keep_empty=True)


def _codes(labels: Array, space: Labels) -> Array:
    if space.counted and labels.dtype.kind == "i":
        return np.where(labels < space.size, labels.clip(-1), -1)
    return positions(labels.tolist(), space.labels)


def _labels(sheet: Sheet, space: Labels) -> Array:
    column = sheet.find(space.name or "state") or sheet.find("state") or sheet.require(space.name or "state")
    labels, (codes,) = sheet.labels(column)
    return (Labels((*labels.labels, "")) if (codes == BLANK).any() else labels).raw(codes)


def _stages(sheet: Sheet, space: Space, position: Array | None) -> Array:
    context = space.context
    if context.step_column and (column := sheet.find(context.step_column)):
        steps, known = sheet.numbers(column), np.array(context.step_values)
        if (early := steps < known[0]).any():
            sheet.refuse(column, early, f"the log's first stage has {known[0]:g}")
        return np.asarray(known.searchsorted(steps, "right") - 1 + (steps > known[-1]))
    features = [space.name or ""] if isinstance(space, Labels) else space.names
    taken = context.stage_is_data or "stage" in map(key, features)
    if not (column := sheet.find("decisions_made") or (None if taken else sheet.find("stage"))):
        if position is not None:
            return position
        wanted = f"{context.step_column}, or " * bool(context.step_column)
        raise InputError(
            f"The policy depends on the stage. {sheet.name} needs a column {wanted}"
            f"{'decisions_made' if taken else 'stage'} with the number of decisions made so far. --stage "
            f"gives every row the same.{' In the log, the column stage meant something else.' * taken}"
        )
    steps = sheet.numbers(column)
    if (bad := (steps < 0) | (steps % 1 != 0)).any():
        sheet.refuse(column, bad, "it must count the decisions made so far")
    return steps.clip(max=2**31).astype(int)
