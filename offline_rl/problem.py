"""What a method is given, and what it returns."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from offline_rl.arrays import Array
from offline_rl.config.method import Method, Route, Tags
from offline_rl.config.routing import ITERATIVE
from offline_rl.config.schema import ModelName, Spec
from offline_rl.data.blocks import Blocks
from offline_rl.data.empirical_mdp import FiniteModel, Table
from offline_rl.data.encoding import Encoder
from offline_rl.data.observed import Observed
from offline_rl.data.spaces import Space
from offline_rl.data.transitions import Transitions
from offline_rl.errors import InputError, Warning, blame
from offline_rl.estimate import Estimate, Scores
from offline_rl.objectives.chain import lookahead, per_step
from offline_rl.objectives.divergences import Divergence
from offline_rl.policies.base import Policy
from offline_rl.policies.query import query
from offline_rl.policies.target import EncodedLog, Target
from offline_rl.progress import Observer
from offline_rl.routes import device_for, routed, shape_of
from offline_rl.thresholds import LEAST_SCALE

Made = TypeVar("Made")
TABLE_REFITS, OTHER_REFITS = 20, 10
NO_ESTIMATE = float("nan")
"""Told apart by identity from the NaN of a fit that diverged."""


class Cache:
    def __init__(self, sweep_folder: Path | None = None) -> None:
        self.sweep_folder = sweep_folder
        """Where a sweep's jobs keep what they share."""
        self._made: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """``key`` must hold all that the result depends on."""
        if key not in self._made:
            self._made[key] = make()
        made: Made = self._made[key]
        return made


@dataclass(frozen=True, eq=False)
class Prepared:
    """A log and a target as the models see them, built once for all the estimators that run on them."""

    data: Transitions
    given_target: Target | None
    gamma: float
    unseen_is_zero: bool = False

    @property
    def target(self) -> Target:
        if self.given_target is None:
            raise InputError("A learner has no target policy.")
        return self.given_target

    @cached_property
    def table(self) -> Table:
        return Table(self.data)

    @cached_property
    def table_model(self) -> FiniteModel:
        return self.table.evaluating(
            self.table.at_pairs(self.target.by_state), self.gamma, self.unseen_is_zero
        )

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.data)

    @cached_property
    def log(self) -> EncodedLog:
        return EncodedLog(self.data, self.target, self.encoder)


@dataclass(frozen=True, eq=False)
class Problem:
    """A log and, for evaluation, a target. It holds no environment, and so no true value."""

    spec: Spec
    prepared: Prepared
    blocks: Blocks
    policies: Mapping[str, Target] = field(default_factory=dict)
    """Those that the method's ``policy_options`` name."""
    observer: Observer = field(default_factory=Observer)
    is_refit: bool = False
    """Whether this fit only serves an interval."""
    cache: Cache = field(default_factory=Cache)

    @classmethod
    def of(
        cls,
        spec: Spec,
        data: Transitions,
        policy: Policy | None = None,
        observer: Observer | None = None,
        policies: Mapping[str, Policy] | None = None,
        cache: Cache | None = None,
    ) -> "Problem":
        """On the route that ``spec`` has taken, or else on the one that suits ``data``."""
        refits = spec.interval.refits or (TABLE_REFITS if data.finite else OTHER_REFITS)
        return cls(
            (spec if spec.is_routed else routed(spec, data)).changed("dataset", task=None),
            Prepared(
                data,
                Target(policy, data, spec.seed) if policy else None,
                spec.gamma,
                spec.model.unseen == "zero",
            ),
            Blocks.of(data, refits, spec.seed),
            {option: Target(other, data, spec.seed) for option, other in (policies or {}).items()},
            observer or Observer(),
            cache=cache or Cache(),
        )

    def aside(self, data: Transitions, policy: Policy | None, method: Method | None = None) -> "Problem":
        """For other data or another policy, of which nothing is recorded. By default on the same route."""
        # A user's callbacks and loggers are there to see the real run, and earlier weights saw every episode.
        spec = self.spec.model_copy(update={"logger": {}, "callbacks": {}})
        spec = (
            self.spec.using(method) if method else spec.changed("solver", continue_from=None, start_from=None)
        )
        named = {} if method else {option: target.policy for option, target in self.policies.items()}
        return Problem.of(spec, data, policy, self.observer.aside(), named, self.cache)

    @property
    def key(self) -> tuple[object, ...]:
        """For the cache: all that a fit without the target depends on."""
        return self.data.digest, self.gamma, self.seed, self.blocks.count

    @property
    def tags(self) -> Tags:
        return self.spec.algorithm.tags(self.route)

    @property
    def wants_interval(self) -> bool:
        """Whether to pay for refits. Scores that come free are used unless intervals are off."""
        asked = self.spec.interval
        usual = asked.refits is not None or self.route.solver not in ITERATIVE
        return not self.is_refit and (usual if asked.enabled is None else asked.enabled)

    def value_scale(self, estimate: float) -> float:
        """What errors are measured against: the estimate, unless that happens to be near 0."""
        floor = LEAST_SCALE * self.data.reward_scale * self.data.horizon(self.gamma)
        return max(abs(estimate) if np.isfinite(estimate) else 0.0, floor)

    @property
    def gamma(self) -> float:
        return self.spec.gamma

    @property
    def seed(self) -> int:
        return self.spec.seed

    @property
    def route(self) -> Route:
        return Route(
            self.spec.model.name, self.spec.solver.name, *shape_of(self.data), self.gamma, self.data.stages
        )

    @property
    def lookahead(self) -> float:
        """The most steps that a value has to travel."""
        return lookahead(self.gamma, self.data.stages or np.inf)

    @property
    def device(self) -> torch.device:
        """Where networks train. Everything else runs on the CPU."""
        return device_for(self.spec)

    @property
    def data(self) -> Transitions:
        return self.prepared.data

    @property
    def target(self) -> Target:
        return self.prepared.target

    @property
    def table(self) -> Table:
        return self.prepared.table

    @property
    def table_model(self) -> FiniteModel:
        """The table under the target."""
        return self.prepared.table_model

    @property
    def encoder(self) -> Encoder:
        return self.prepared.encoder

    @property
    def log(self) -> EncodedLog:
        return self.prepared.log

    @cached_property
    def divergence(self) -> Divergence | None:
        chosen = self.spec.algorithm.divergence_in_use
        if chosen is None:
            return None
        with blame(f"divergence={chosen.name}"):
            divergence = resolve_name(chosen.path)(**chosen.arguments)
        if not isinstance(divergence, Divergence):
            raise InputError(f"divergence.path={chosen.path} is not a Divergence.")
        return divergence

    def using(self, method: Method, model: ModelName | None = None) -> "Problem":
        """The same log and target for another method, of which nothing is recorded."""
        spec = routed(self.spec.using(method, model or "auto"), self.data)
        return replace(self, spec=spec, observer=self.observer.aside())

    def reweighted(self, block_weights: Array) -> "Problem":
        prepared = replace(self.prepared, data=self.blocks.reweight(self.data, block_weights))
        return replace(self, prepared=prepared, observer=Observer(), is_refit=True, cache=Cache())


class Visits(NamedTuple):
    """Pairs of equal weight, drawn from the discounted occupancy."""

    obs: Array
    actions: Array
    returns: Array
    """What followed each, its own reward included."""
    duration: float
    """The mean discounted number of steps."""
    unlogged: float = 0.0
    """The share of the policy's choices that fell on actions which the log lacks."""
    deterministic: bool = False
    """Whether the model's steps are, and its members agree. It then carries over to pairs near the log."""
    exact: bool = False
    """Whether it also has next to no held-out error."""
    outrun_rewards: bool = False
    """Whether they leave the logged states, where the logged rewards are no limit."""


class Cover(NamedTuple):
    """Shares of the target's occupancy that the log does not back, and where they are."""

    unseen: float
    """On pairs of a table, or on actions, that were never logged."""
    uncovered: float | None = None
    """On actions that the logging policy all but never took in such states."""
    distant: float | None = None
    gaps: Sequence[dict[str, Any]] = ()


class Regrets(NamedTuple):
    """What a policy loses in a sample of the states, by a learner's own Q."""

    states: Observed
    actions: Space
    losses: Callable[[Array], Array]
    """From its answers at those. They are weighted, so that their sum is in units of return."""
    scale: float = 1.0

    def of(self, policy: Policy) -> float:
        return self.scale * float(
            self.losses(query(policy, self.states, self.actions, np.random.default_rng(0))).sum()
        )


class Priced(NamedTuple):
    """The best policy when a unit of some outcome costs the ``multiplier``, and how much it spends."""

    multiplier: float
    cost: float
    fit: "Fit"


class Spending(NamedTuple):
    """How a policy meets one budget. The ``multiplier`` is what one more unit of it would gain."""

    outcome: str
    limit: float
    cost: float
    multiplier: float
    tried: Sequence[Priced]
    met: bool = True


@dataclass(frozen=True, eq=False)
class Fit:
    """Values are discounted returns. Arrays have an entry for each transition."""

    estimate: float = NO_ESTIMATE
    """A learner may leave it out, and DualDICE then values its policy."""
    read_outs: dict[str, float] = field(default_factory=dict)
    ratios: Array | None = None
    q: Array | None = None
    policy: Policy | None = None
    measures: dict[str, float] = field(default_factory=dict)
    """Numbers to record. Nothing is decided by them."""
    settings: dict[str, object] = field(default_factory=dict)
    """What was chosen from the log, by config key."""
    notes: tuple[str, ...] = ()
    warnings: tuple[Warning, ...] = ()
    scores: Scores | None = None
    """Or each episode's own term, in an array. Without them, the interval comes from a jackknife."""
    bias: float = 0.0
    logged: Estimate | None = None
    """The logging policy's value, where the same method gives it with errors that cancel in the gain."""
    solve: str | None = None
    """The name of the solve that made the estimate, where other objectives can share it."""

    # What only some models can tell.
    errors: Array | None = None
    """δ under the policy's own Q."""
    inner_ratios: Array | None = None
    """Ratios that are a by-product, fit for diagnostics only."""
    visits: Visits | None = None
    """Where the target goes, if it was rolled out."""
    regrets: Regrets | None = None
    rule: tuple[str, ...] = ()
    """The policy in words, where it is a short rule."""
    undistilled: Policy | None = None
    """The policy that the rule stands in for."""
    spending: Sequence[Spending] = ()
    made_by: Problem | None = None
    """Where a learner chose among others: that of the one which made the policy."""
    candidates: Sequence[dict[str, Any]] = ()

    @property
    def has_estimate(self) -> bool:
        return self.estimate is not NO_ESTIMATE

    @property
    def any_ratios(self) -> Array | None:
        return self.inner_ratios if self.ratios is None else self.ratios


def dual_value(problem: Problem, ratios: Array) -> float:
    """E_D[η r], as a discounted return."""
    return float(problem.data.mass @ (ratios * problem.data.rewards)) / per_step(problem.gamma)
