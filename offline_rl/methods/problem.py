"""What a method is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pkgutil import resolve_name

from offline_rl.core.arrays import Array
from offline_rl.core.errors import InputError, blame
from offline_rl.data.blocks import Blocks
from offline_rl.data.transitions import Transitions
from offline_rl.models.moments import EncodedLog
from offline_rl.models.table import FiniteModel, Table
from offline_rl.objectives.divergences import Divergence
from offline_rl.objectives.evaluation import Lagrangian
from offline_rl.policies.base import Policy
from offline_rl.policies.target import Target
from offline_rl.solvers.progress import Observer
from offline_rl.spec.rules import uses_divergence
from offline_rl.spec.schema import Spec


@dataclass(frozen=True, eq=False)
class Views:
    """A log and a target as the models see them, built once for all the estimators that run on them."""

    data: Transitions
    given_target: Target | None
    gamma: float

    @property
    def target(self) -> Target:
        assert self.given_target is not None
        return self.given_target

    @cached_property
    def table(self) -> Table:
        return Table(self.data)

    @cached_property
    def table_model(self) -> FiniteModel:
        return self.table.evaluating(self.table.at_pairs(self.target.by_state), self.gamma)

    @cached_property
    def log(self) -> EncodedLog:
        return EncodedLog(self.data, self.target)


@dataclass(frozen=True, eq=False)
class Problem:
    """A log and, for evaluation, a target. It holds no environment, and so no true value."""

    spec: Spec
    views: Views
    blocks: Blocks
    mu: Target | None = None
    observer: Observer = field(default_factory=Observer)

    @property
    def gamma(self) -> float:
        return self.spec.gamma

    @property
    def data(self) -> Transitions:
        return self.views.data

    @property
    def target(self) -> Target:
        return self.views.target

    @property
    def table(self) -> Table:
        return self.views.table

    @property
    def table_model(self) -> FiniteModel:
        """The table under the target."""
        return self.views.table_model

    @property
    def log(self) -> EncodedLog:
        return self.views.log

    @cached_property
    def divergence(self) -> Divergence | None:
        chosen = self.spec.divergence
        if chosen is None or not uses_divergence(self.spec):
            return None
        with blame(f"divergence={chosen.name}"):
            divergence = resolve_name(chosen.path)(**chosen.arguments)
        if not isinstance(divergence, Divergence):
            raise InputError(f"divergence.path={chosen.path} is not a Divergence.")
        return divergence

    def alpha(self, default: float) -> float:
        given = self.spec.algorithm.alpha
        return default if given is None or given == "auto" else given

    @property
    def lagrangian(self) -> Lagrangian:
        algorithm, regularizer = self.spec.algorithm, self.spec.regularizer.name
        # The defaults put the penalty on the scale of the Lagrangian's other terms.
        scale = self.data.reward_scale if algorithm.use_reward else 1.0
        primal = 0.1 * (1 - min(self.gamma, 0.99)) / scale if algorithm.use_reward else 1.0
        return Lagrangian(
            use_reward=bool(algorithm.use_reward),
            positive=bool(algorithm.positive),
            normalize=bool(algorithm.normalize),
            primal_weight=self.alpha(primal) if regularizer == "primal" else 0.0,
            dual_weight=self.alpha(scale) if regularizer == "dual" else 0.0,
            divergence=self.divergence,
        )

    def reweighted(self, block_weights: Array) -> "Problem":
        views = replace(self.views, data=self.blocks.reweight(self.data, block_weights))
        return replace(self, views=views, observer=Observer())


@dataclass(frozen=True, eq=False)
class Fit:
    """Values are discounted returns. Arrays have an entry for each transition."""

    estimate: float
    read_outs: dict[str, float] = field(default_factory=dict)
    ratios: Array | None = None
    q: Array | None = None
    policy: Policy | None = None
    measures: dict[str, float] = field(default_factory=dict)
    """Diagnostics that only the fit can give."""
    settings: dict[str, object] = field(default_factory=dict)
    """What was chosen from the log, by config key."""
    notes: tuple[str, ...] = ()
    refit: Callable[[Array], float] | None = None
    """The estimate under block weights, where that is quicker than fitting again."""
    residuals: Callable[[], Array] | None = None
    """Each row's δ under the policy's own Q."""
