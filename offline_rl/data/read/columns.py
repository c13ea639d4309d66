"""Finds the columns that play each role in a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from offline_rl.arrays import Array
from offline_rl.config.schema import ColumnsSpec, DatasetSpec
from offline_rl.data import limits
from offline_rl.data.read.proposal import proposal
from offline_rl.data.sheet import BLANK, Layout, Sheet, key
from offline_rl.data.spaces import Labels
from offline_rl.errors import InputError

LABEL_ROLES = ("episode", "state", "next_state", "action", "terminated", "truncated", "start")
NUMBER_ROLES = ("step", "reward", "propensity", "obs", "next_obs", "weight", "outcomes")
NEVER_PRESUMED = ("weight", "cluster", "duration", "time")
"""A column called weight is as likely to be a patient's, and one called time or duration an outcome."""
MOST_FRACTIONAL_LABELS = 50


def log_layout(spec: DatasetSpec, extra: Sequence[str] = ()) -> Layout:
    labels: set[str] = set()
    numbers = {key(name) for name in extra}
    for role in (*LABEL_ROLES, *NUMBER_ROLES):
        mapped = getattr(spec.columns, role, None) or role
        if isinstance(mapped, list):
            numbers.update(map(key, mapped))
        else:
            (labels if role in LABEL_ROLES else numbers).add(key(mapped))
    labels.update(map(key, filter(None, [spec.columns.cluster])))
    numbers.update(map(key, filter(None, [spec.columns.duration])))
    only_labels = (labels - numbers) | set(map(key, spec.categories or ()))
    pattern = re.compile(r"(obs|nextobs|action)\d+|target.+")

    def stem(column: str) -> str:
        return re.sub(r"\d+(?=\D*$)", "", column)

    return Layout(
        lambda column: column in only_labels or (spec.wide and stem(column) in only_labels),
        lambda column: (
            column not in only_labels
            and (column in numbers or stem(column) in numbers or bool(pattern.fullmatch(column)))
        ),
        spec.decimal,
        spec.encoding,
        spec.day_first,
        sheet=spec.sheet,
        names=tuple(spec.names or ()),
    )


@dataclass(frozen=True)
class Columns:
    """Finds each role's columns in a sheet."""

    sheet: Sheet
    mapping: ColumnsSpec
    ignored: Sequence[str] = ()
    proposes: bool = False
    """Whether the sheet is a log, for which a whole mapping can be guessed."""

    def one(self, role: str) -> str | None:
        mapped = getattr(self.mapping, role)
        if isinstance(mapped, str):
            return self.sheet.require(mapped, f"It was named by dataset.columns.{role}.")
        return None if mapped or role in NEVER_PRESUMED else self.unless_ignored(self.sheet.find(role))

    def unless_ignored(self, column: str | None) -> str | None:
        return None if column is None or key(column) in map(key, self.ignored) else column

    def required(self, role: str) -> str:
        if found := self.one(role):
            return found
        advice = f"Set dataset.columns.{role}=NAME."
        if self.proposes:
            advice = proposal(self.sheet, self.mapping, list(self.ignored))
        return self.sheet.require(role, advice)

    def vector(self, role: str, label_role: str) -> list[str]:
        """Empty where the role is played by a column of labels."""
        mapped = getattr(self.mapping, role)
        if isinstance(mapped, list):
            advice = f"It was named by dataset.columns.{role}."
            found = (self.sheet.family(name) or [self.sheet.require(name, advice)] for name in mapped)
            return [column for family in found for column in family]
        if named := getattr(self.mapping, label_role):
            return [] if self.sheet.find(named) else self.sheet.family(named)
        numbered = self.sheet.numbered(role)
        if not numbered and role != "action" and not self.sheet.find(role):
            numbered = self.sheet.family(role)
        if numbered and self.sheet.find(label_role):
            raise InputError(
                f"{self.sheet.name} has both {label_role} and {numbered[0]}. "
                f"Choose with dataset.columns.{label_role}={label_role} or a list in "
                f"dataset.columns.{role}."
            )
        return numbered

    def flags(self, role: str) -> Array | None:
        column = self.one(role)
        return self.sheet.flags(column) if column else None

    def matrix(self, names: list[str], needed: Array | None = None) -> Array:
        limits.require_within(self.sheet.name, len(names), limits.MAX_OBSERVATION_SIZE, "numbers a state")
        return np.column_stack([self.sheet.numbers(name, needed) for name in names])

    def labels(self, names: list[str], needed: Array, role: str) -> tuple[Labels, list[Array]]:
        """``needed`` applies to the first of the columns."""
        space, codes = self.sheet.labels(*names)
        if (missing := (codes[0] == BLANK) & needed).any():
            self.sheet.refuse(names[0], missing, "it needs a value")
        texts = [label for label in space.labels if isinstance(label, str)]
        rounded = (label for label in texts if re.fullmatch(r"\d[.,]\d+[eE]\+(1[1-9]|[2-9]\d)", str(label)))
        if example := next(rounded, None):
            raise InputError(
                f"{self.sheet.name}: {names[0]} has ids such as {example}, which were stored as real numbers "
                "and have lost their last digits. Export them as text or as integers."
            )
        fractions = sum(bool(re.fullmatch(r"-?\d*(\.\d+|,\d{3,})(e-?\d+)?", t)) for t in texts)
        if role != "episode" and fractions > MOST_FRACTIONAL_LABELS:
            raise InputError(
                f"{self.sheet.name}: {names[0]} holds real numbers, not labels. "
                f"To read it as continuous, set 'dataset.columns.{role}=[{names[0]}]'."
            )
        return replace(space, name=names[0]), codes
