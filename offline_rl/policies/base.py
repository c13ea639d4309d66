"""What every policy offers, whatever it was loaded from."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from offline_rl.arrays import Array
from offline_rl.data.observed import Observed, sheet_for
from offline_rl.data.sheet import Sheet, has_own_names
from offline_rl.data.spaces import Label, Labels, Space
from offline_rl.data.terms import Term
from offline_rl.data.totals import Totals
from offline_rl.errors import InputError
from offline_rl.policies.lineage import Lineage

SomePolicy = TypeVar("SomePolicy", bound="Policy")


class Policy(ABC):
    """Maps a batch of raw observations to action probabilities or to sampled actions."""

    name: str
    digest: str
    actions: tuple[Label, ...] | None = None
    """Labels of the probability columns. None: continuous actions, or the log's default order."""

    digest_is_whole = False
    """Whether ``digest`` covers all that the answers depend on. If not, a run looks deeper."""

    @property
    def columns(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The names of the observation's columns and of the action's, where the policy knows them."""
        return (), ()

    learned_from: Lineage | None = None

    def _passed_on(self, variant: "SomePolicy") -> "SomePolicy":
        """A variant learned from the same log. It has the same value only if it acts the same."""
        known, same = self.learned_from, variant.digest == self.digest
        variant.learned_from = known if same or not known else known._replace(value=None)
        return variant

    reads_history = False
    """Whether it is to be handed the earlier rows that the log's states hold."""

    @property
    def terms(self) -> tuple[Term, ...]:
        """Those that it learned with."""
        return ()

    @property
    def implementation(self) -> object:
        """What does the work."""
        return self

    @property
    def source_digest(self) -> str:
        """The same for one policy on any log and in any process."""
        return self.digest

    @abstractmethod
    def __call__(self, observations: Array, rng: np.random.Generator | None = None) -> Array:
        """Probabilities ``[batch, actions]``, or freshly sampled actions ``[batch, dim]``."""

    def act(self, seen: Observed, rng: np.random.Generator | None = None) -> Array:
        """The same for states with their stage and allowed actions. Discrete actions may come as labels."""
        return self(seen.values, rng)

    def density(self, seen: Observed, actions: Array) -> Array | None:
        """``log_prob`` for such states."""
        return self.log_prob(seen.values, actions)

    def log_prob(self, observations: Array, actions: Array) -> Array | None:
        """The log-density of continuous actions, or None where the policy has none."""
        return None


class Acted(NamedTuple):
    """A policy's answer to a table. ``seen`` and ``stored`` are of the rows that it acts on."""

    answer: Array
    """NaN in a row of totals."""
    rows: Array
    seen: Observed
    stored: Array


class SpacePolicy(Policy):
    """One that knows how its log stored the states, and so can read any table that has their columns."""

    observation_space: Space
    digest_is_whole = True

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.observation_space.context.terms

    def __call__(
        self, observations: Any, rng: np.random.Generator | None = None, stage: int | None = None
    ) -> Array:
        """A DataFrame may also have the step's column, and those of the allowed actions."""
        if sheet := self._named(observations):
            return self.on_table(sheet, rng, stage).answer
        return self.act(self._seen(observations, stage), rng)

    @abstractmethod
    def act(self, seen: Observed, rng: np.random.Generator | None = None) -> Array: ...

    def on_table(
        self, sheet: Sheet, rng: np.random.Generator | None, stage: int | None, totals: Totals | None = None
    ) -> Acted:
        """The one way from a table to actions. ``totals`` carries over from the table's earlier parts."""
        space, actions = self.observation_space, self.actions or ()
        rows = ~(totals or Totals(space))(sheet)
        own = sheet.subset(rows)
        seen = Observed.in_sheet(own, space, actions, stage)
        stored = self._stored(seen)
        answer = self.act(seen if isinstance(space, Labels) else seen.with_values((space, stored)), rng)
        if seen.allowed:
            mask = seen.mask(actions)
            for stuck, reason in (
                (~mask.any(axis=1), "no action is allowed"),
                (~(answer * mask).any(axis=1), "the policy gives every allowed action a probability of 0"),
            ):
                if stuck.any():
                    raise InputError(f"{own.name}, {own.locate(int(stuck.argmax()))}: {reason}.")
            answer = seen.restrict(answer, actions)
        whole = np.full((len(sheet), answer.shape[1]), np.nan, answer.dtype)
        whole[rows] = answer
        return Acted(whole, rows, seen, stored)

    def _named(self, observations: Any) -> Sheet | None:
        """None where one side has no names of its own, so that only the order can tell."""
        if not isinstance(observations, pd.DataFrame):
            return None
        space, sheet = self.observation_space, sheet_for(observations)
        if isinstance(space, Labels):
            return None if len(sheet.headers) == 1 and sheet.headers[0].isdigit() else sheet
        shared = any(map(sheet.find, space.names or ["obs_0"]))
        return sheet if shared or (has_own_names(space.names) and has_own_names(sheet.headers)) else None

    def _seen(self, observations: Any, stage: int | None) -> Observed:
        if sheet := self._named(observations):
            return Observed.in_sheet(sheet, self.observation_space, self.actions or (), stage)
        values = np.asarray(observations)
        if isinstance(observations, pd.DataFrame) and isinstance(self.observation_space, Labels):
            values = values.ravel()
        return Observed(values, None if stage is None else np.full(len(values), stage))

    def _stored(self, seen: Observed) -> Array:
        return seen.stored_in(self.observation_space, f"Policy {self.name}")


class UniformPolicy(Policy):
    name = digest = "uniform"
    digest_is_whole = True

    def __init__(self, space: Space) -> None:
        self._space = space
        self.actions = space.labels if isinstance(space, Labels) else None

    def act(self, seen: Observed, rng: np.random.Generator | None = None) -> Array:
        return seen.restrict(self(np.empty(len(seen)), rng), self.actions or ())

    def log_prob(self, observations: Array, actions: Array) -> Array | None:
        if isinstance(self._space, Labels):
            return None
        return np.full(len(actions), -np.log(np.maximum(self._space.high - self._space.low, 1e-300)).sum())

    def __call__(self, observations: Array, rng: np.random.Generator | None = None) -> Array:
        shape = (len(observations), self._space.size)
        if isinstance(self._space, Labels):
            return np.full(shape, 1 / self._space.size)
        return np.random.default_rng(rng).uniform(self._space.low, self._space.high, shape)
