"""What an estimator or a learner is: typed options, the routes that it has, and ``fit``."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_snake

from offline_rl.config.locations import built_in

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Rate = Annotated[float, Field(gt=0, le=1)]
# The command line reads a column or a file called 2024 as a number.
Text = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
if TYPE_CHECKING:
    from offline_rl.config.schema import Spec
    from offline_rl.problem import Fit, Problem

Routes = Mapping[str, tuple[str, ...]]
EXACT, GRADIENT, BOTH = ("exact",), ("gradient",), ("exact", "gradient")
EVERY_MODEL: Routes = {"table": BOTH, "neighbors": EXACT, "features": EXACT, "mlp": GRADIENT}
TRAINED: Routes = {"table": GRADIENT, "mlp": GRADIENT}
TABLE_OR_MLP: Routes = {"table": BOTH, "mlp": GRADIENT}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class DivergenceSpec(Section):
    """Further keys are the arguments of the class at ``path``."""

    model_config = ConfigDict(extra="allow")
    name: str
    path: str
    signed: bool = False

    @classmethod
    def named(cls, name: str) -> "DivergenceSpec":
        if not (keys := built_in("divergence", name)):
            raise ValueError(f"{name} is not a built-in divergence")
        return cls.model_construct(**keys)

    @property
    def arguments(self) -> dict[str, float]:
        return dict(self.model_extra or {})


DivergenceOption = Annotated[
    DivergenceSpec,
    BeforeValidator(lambda value: DivergenceSpec.named(value) if isinstance(value, str) else value),
]


class Route(NamedTuple):
    """How a method is to run, and on what kind of log. Without routes, model and solver are ``auto``."""

    model: str
    solver: str
    discrete_states: bool
    discrete_actions: bool
    gamma: float
    horizon: int | None = None

    @property
    def unbounded(self) -> bool:
        """Whether nothing but the log's own terminations keeps a return finite."""
        return self.gamma == 1 and self.horizon is None

    @property
    def finite(self) -> bool:
        return self.discrete_states and self.discrete_actions


class Tags(NamedTuple):
    """What kind of number a method gives."""

    lower_bound: bool = False
    """It is meant to lie below the value."""
    stops_with_log: bool = False
    """It counts nothing after an episode is cut off."""
    uses_propensities: bool = False
    checks_itself: bool = False
    """It is held out or cross-fitted, so that DualDICE is no better and gives no second opinion."""
    imitates: bool = False
    """A learner that does not look at the rewards, and so cannot be flattered by luck."""
    needs_markov: bool = True
    """Whether a lasting unlogged cause biases it, even one that the logging policy never saw."""


class Method(Section):
    """Annotated attributes are the options, which the ``algorithm.*`` keys set.

    Options called ``divergence`` and ``regularizer`` are set by those groups instead.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    routes: ClassVar[Routes] = {}
    """Solvers by model, the default first. Empty for a method that uses none of our models."""
    policy_options: ClassVar[tuple[str, ...]] = ()
    """Options that name a further policy, which ``fit`` finds in ``problem.policies``."""
    reward_options: ClassVar[tuple[str, ...] | None] = None
    """Options in the reward's unit. A method that lists them trains on extreme rewards rescaled."""
    bootstraps: ClassVar[bool] = True
    """Whether training feeds its own values back, which nothing bounds at γ = 1."""
    has_plain_form: ClassVar[bool] = False
    """Whether it helps its networks' game along, and stops doing so under ``solver.plain``."""
    pools_stages: ClassVar[bool] = True
    """Whether, under a horizon, a logged step may stand at every stage. False if it follows episodes."""

    chooses_among_others: ClassVar[bool] = False
    """Whether it runs other methods, to which it hands on the budget and the keys of training."""

    name: Text = ""
    """What records call it. By default the class's name, in snake case."""

    @model_validator(mode="before")
    @classmethod
    def _named(cls, options: Any) -> Any:
        if isinstance(options, dict) and not options.get("name"):
            return options | {"name": cls.model_fields["name"].default or to_snake(cls.__name__)}
        return options

    def check(self, route: Route) -> None:
        """Raise ``InvalidCombination``, with the reason, if these options cannot work on ``route``."""

    def idle(self, route: Route) -> dict[str, str]:
        """The config keys that have no effect on ``route``, each with the words that say when."""
        return {}

    def tags(self, route: Route) -> Tags:
        return Tags()

    def others(self) -> "list[Spec]":
        """Those that its options name, whose code and settings are then part of a run's key."""
        return []

    @abstractmethod
    def fit(self, problem: "Problem") -> "Fit": ...

    @property
    def divergence_in_use(self) -> DivergenceSpec | None:
        chosen = getattr(self, "divergence", None)
        return chosen if isinstance(chosen, DivergenceSpec) else None


class Estimator(Method):
    """Values ``problem.target``."""

    def panel(self, problem: "Problem") -> "Panel | None":
        """For an estimator that gives a verdict by way of others."""
        return None


class Panel(NamedTuple):
    lead: Estimator
    check: Estimator | None = None
    """It fails in other ways than the lead."""
    stand_in: Estimator | None = None
    """It leads where the target cannot be asked what the lead needs to know."""


class Learner(Method):
    """Finds a policy."""

    routes: ClassVar[Routes] = {"mlp": GRADIENT}

    def fewest_folds(self, problem: "Problem") -> int:
        """Those in which it is cross-fitted."""
        return 2
