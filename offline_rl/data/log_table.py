"""A log with one row per transition."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from offline_rl.core.arrays import Array
from offline_rl.core.errors import InputError
from offline_rl.data.assemble import Rows, assemble
from offline_rl.data.episodes import Marks, order_rows
from offline_rl.data.sheet import BLANK, Layout, Sheet, key
from offline_rl.data.spaces import Labels, Space, Vectors, positions
from offline_rl.data.transitions import Dataset, Transitions
from offline_rl.spec.schema import ColumnsSpec, DatasetSpec

LABEL_ROLES = ("episode", "state", "next_state", "action", "terminated", "truncated", "start")
NUMBER_ROLES = ("step", "reward", "propensity", "obs", "next_obs", "weight")
VAGUE_END_FLAGS = ("done", "dones", "terminal", "terminals", "terminations", "is_terminal")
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
    pattern = re.compile(r"(obs|nextobs|action)\d+|target.+")
    return Layout(
        lambda column: column in labels - numbers,
        lambda column: column in numbers or bool(pattern.fullmatch(column)),
        spec.decimal,
        spec.encoding,
    )


@dataclass(frozen=True)
class Columns:
    """Finds each role's columns in a sheet."""

    sheet: Sheet
    mapping: ColumnsSpec

    def one(self, role: str) -> str | None:
        mapped = getattr(self.mapping, role)
        if isinstance(mapped, str):
            return self.sheet.require(mapped, f"It was named by dataset.columns.{role}.")
        return None if mapped else self.sheet.find(role)

    def required(self, role: str) -> str:
        return self.one(role) or self.sheet.require(role, f"Set dataset.columns.{role}=NAME.")

    def vector(self, role: str, label_role: str) -> list[str]:
        """Empty where the role is played by a column of labels."""
        mapped = getattr(self.mapping, role)
        if isinstance(mapped, list):
            return [self.sheet.require(n, f"It was named by dataset.columns.{role}.") for n in mapped]
        if getattr(self.mapping, label_role):
            return []
        numbered = self.sheet.numbered(role)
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
        return np.column_stack([self.sheet.numbers(name, needed) for name in names])

    def labels(self, names: list[str], needed: Array, role: str) -> tuple[Labels, list[Array]]:
        """``needed`` applies to the first of the columns."""
        space, codes = self.sheet.labels(*names)
        if (missing := (codes[0] == BLANK) & needed).any():
            self.sheet.refuse(names[0], missing, "it needs a value")
        texts = (label for label in space.labels if isinstance(label, str))
        fractions = sum(bool(re.fullmatch(r"-?\d*(\.\d+|,\d{3,})(e-?\d+)?", t)) for t in texts)
        if role != "episode" and fractions > MOST_FRACTIONAL_LABELS:
            raise InputError(
                f"{self.sheet.name}: {names[0]} holds real numbers, not labels. "
                f"To read it as continuous, set 'dataset.columns.{role}=[{names[0]}]'."
            )
        return space, codes


def read_log(sheet: Sheet, mapping: ColumnsSpec, extra: Sequence[str] = ()) -> Dataset:
    columns = Columns(sheet, mapping)
    reward = columns.required("reward")
    action_names = columns.vector("action", "action")
    unacted = sheet.blank(action_names[0] if action_names else columns.required("action"))
    space, obs, next_obs, next_missing = _states(columns)
    marks = _marks(columns, unacted, obs, next_obs)
    order = order_rows(marks, sheet)
    if (stray := order.to_file_order(unacted[order.rows] & ~order.last)).any():
        column = action_names[0] if action_names else columns.required("action")
        sheet.refuse(column, stray, "only the row that closes an episode may lack an action")

    action_space: Space
    if action_names:
        action_space = Vectors.unbounded(len(action_names), action_names)
        actions = columns.matrix(action_names, ~unacted)
    else:
        action_space, (actions,) = columns.labels([columns.required("action")], ~unacted, "action")
    rewards = sheet.numbers(reward, ~unacted)
    if (rewards[unacted] != 0).any():
        sheet.refuse(reward, unacted & (rewards != 0), "a row without an action earns no reward")
    propensity = columns.one("propensity")
    carried = [sheet.require(name) for name in extra] or [
        header for header in sheet.headers if re.match(r"(?i)target[\s_]\S", header)
    ]

    def ordered(values: Array | None) -> Array | None:
        return None if values is None else values[order.rows]

    rows = Rows(
        space,
        action_space,
        obs=obs[order.rows],
        actions=actions[order.rows],
        rewards=rewards[order.rows],
        terminated=order.terminated,
        episode=order.episode,
        next_obs=ordered(next_obs),
        next_missing=ordered(next_missing),
        propensities=ordered(sheet.numbers(propensity, ~unacted) if propensity else None),
        observation_only=unacted[order.rows],
        followed=order.followed,
        # Gaps stay NaN here: they matter only if policy=columns reads these columns.
        extra_columns={name: sheet.numbers_or_nan(name)[order.rows] for name in carried},
        notes=(*order.notes, *_lookalikes(space), *_lookalikes(action_space)),
        locate=lambda row: sheet.locate(int(order.rows[row])),
    )
    return assemble(sheet.name, rows)


def read_starts(sheet: Sheet, mapping: ColumnsSpec, data: Transitions) -> Transitions:
    """``data`` with the start states that ``sheet`` lists, weighted by its ``weight`` column."""
    space = data.observation_space
    mapped = mapping.obs[0] if mapping.obs else mapping.state
    columns = Columns(sheet, mapping if mapped and sheet.find(mapped) else ColumnsSpec())
    if isinstance(space, Labels):
        column = columns.required("state")
        listed, (codes,) = columns.labels([column], np.ones(len(sheet), dtype=bool), "obs")
        starts = positions(listed.labels, space.labels)[codes]
        if (starts < 0).any():
            sheet.refuse(column, starts < 0, "the log never mentions this state")
    else:
        names = columns.vector("obs", "state")
        if len(names) != space.size:
            raise InputError(f"{sheet.name} has {len(names)} obs columns; the log has {space.size}.")
        starts = columns.matrix(names)
    weight = sheet.find("weight") or sheet.find("probability")
    weights = sheet.numbers(weight) if weight else np.ones(len(sheet))
    if weight and ((weights < 0).any() or not weights.any()):
        sheet.refuse(weight, weights < 0, "weights must be 0 or more, and not all 0")
    return data.with_starts(starts, weights)


def _states(columns: Columns) -> tuple[Space, Array, Array | None, Array | None]:
    sheet = columns.sheet
    if names := columns.vector("obs", "state"):
        space, obs = Vectors.unbounded(len(names), names), columns.matrix(names)
        next_names = columns.vector("next_obs", "next_state")
        if not next_names:
            return space, obs, None, None
        if len(next_names) != len(names):
            raise InputError(f"{sheet.name} has {len(names)} obs and {len(next_names)} next_obs columns.")
        missing = np.all([sheet.blank(name) for name in next_names], axis=0)
        return space, obs, columns.matrix(next_names, ~missing), missing if missing.any() else None
    names = [name for name in (columns.required("state"), columns.one("next_state")) if name]
    labels, codes = columns.labels(names, np.ones(len(sheet), dtype=bool), "obs")
    if len(codes) == 1:
        return labels, codes[0], None, None
    missing = codes[1] == BLANK
    return labels, codes[0], codes[1], missing if missing.any() else None


def _marks(columns: Columns, unacted: Array, obs: Array, next_obs: Array | None) -> Marks:
    sheet = columns.sheet
    terminated, truncated = columns.flags("terminated"), columns.flags("truncated")
    vague = next(filter(None, map(sheet.find, VAGUE_END_FLAGS)), None)
    if terminated is None and vague and vague != columns.one("truncated"):
        raise InputError(
            f"{sheet.name}: column {vague} may mean that nothing follows, or that the record "
            f"stops. Set dataset.columns.terminated={vague} or dataset.columns.truncated={vague}."
        )
    ids, step = columns.one("episode"), columns.one("step")
    unmapped = [h for h in sheet.headers if re.match(r"episode|traj", key(h)) and h != ids]
    if ids is None and unmapped and unmapped[0] not in columns.mapping.model_dump().values():
        raise InputError(
            f"{sheet.name}: if column {unmapped[0]} identifies episodes, set "
            f"dataset.columns.episode={unmapped[0]}; otherwise map it to its role or rename it."
        )
    everywhere = np.ones(len(sheet), dtype=bool)
    return Marks(
        ids=columns.labels([ids], everywhere, "episode")[1][0] if ids else None,
        steps=sheet.times(step) if step else None,
        starts=columns.flags("start"),
        terminated=terminated,
        truncated=truncated,
        closing=unacted,
        obs=obs,
        next_obs=next_obs,
    )


def _lookalikes(space: Space | None) -> tuple[str, ...]:
    seen: dict[str, str] = {}
    for label in space.labels if isinstance(space, Labels) else ():
        if isinstance(label, str):
            loose = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            if seen.setdefault(loose, label) != label:
                return (f"{seen[loose]!r} and {label!r} are read as different labels.",)
    return ()
