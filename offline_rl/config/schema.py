"""The config as typed values. ``conf/config.yaml`` says what each key means."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, InstanceOf, NonNegativeInt, PositiveInt

from offline_rl.config.method import Learner, Method, NonNegative, Positive, Section, Text

Quality = Annotated[float, Field(ge=-1, le=1)]
ModelName = Literal["table", "neighbors", "features", "mlp", "trees", "splines"]
SolverName = Literal["exact", "gradient", "mirror_prox"]
Names = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Part = dict[str, Any]
"""A class under ``_target_``, and its arguments. Keys that are at their defaults are left out."""


class ColumnsSpec(Section):
    episode: Text | None = None
    step: Text | None = None
    state: Text | None = None
    next_state: Text | None = None
    obs: Names | None = None
    next_obs: Names | None = None
    action: Text | list[Text] | None = None
    reward: Text | None = None
    terminated: Text | None = None
    truncated: Text | None = None
    start: Text | None = None
    propensity: Text | None = None
    weight: Text | None = None
    outcomes: Names | None = None
    cluster: Text | None = None
    duration: Text | None = None
    time: Text | None = None


class DatasetSpec(Section):
    name: str
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0
    starts: Text | None = None
    episodes: PositiveInt | None = None
    steps: PositiveInt | None = None
    maze: Literal["umaze", "medium", "large"] | None = None
    horizon: PositiveInt | None = None
    behavior: Quality | None = None
    seed: NonNegativeInt | None = None
    store: bool = True
    endless: bool | None = None
    states: Annotated[int, Field(ge=2, le=1000)] | None = None
    actions: Annotated[int, Field(ge=2, le=100)] | None = None
    id: Text | None = None
    path: Text | None = None
    columns: ColumnsSpec = ColumnsSpec()
    ignore: Names | None = None
    categories: Names | None = None
    trusted: Names | None = None
    wide: bool = False
    endings: Literal["terminated", "truncated"] | None = None
    gaps: Literal["missing", "none"] | None = None
    blanks: Literal["missing", "zero"] | None = None
    gamma_per: Literal["decision", "day"] | None = None
    history: Annotated[int, Field(ge=0, le=12)] | None = None
    extremes: bool | None = None
    events: bool | None = None
    sheet: Text | None = None
    names: Names | None = None
    stationary: bool | None = None
    day_first: bool | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"
    env: str | None = None
    env_kwargs: dict[str, Any] | None = None
    reference_scores: tuple[float, float] | None = None
    task: Any = None
    """A user's own task, or a ``Part`` that makes one."""
    time_limit: PositiveInt | None = None


class PolicySpec(Section):
    kind: Literal["reference", "table", "python", "onnx", "saved", "columns", "uniform", "loaded"] = (
        "reference"
    )
    path: Text | list[Text] | None = None
    name: str | list[str] | None = None
    quality: Quality | list[Quality] | None = None
    actions: list[int | str] | None = None
    columns: list[Text] | None = None
    output: Literal["probabilities", "scores", "actions"] | None = None
    greedy: bool = False


class ModelSpec(Section):
    name: ModelName | Literal["auto"] = "auto"
    k: PositiveInt | None = None
    features: Annotated[int, Field(ge=16, le=8000)] | None = None
    ridge: Positive | None = None
    hidden: Annotated[list[PositiveInt], Field(min_length=1)] | None = None
    actor_hidden: Annotated[list[PositiveInt], Field(min_length=1)] | None = None
    actor_dropout: Annotated[float, Field(ge=0, lt=1)] = 0
    scale_states: bool = True
    scale_values: bool = True
    unseen: Literal["rarest", "zero"] = "rarest"
    regressor: Any = None
    """A scikit-learn regressor, or a ``Part`` that makes one."""
    rounds: PositiveInt | None = None


class SolverSpec(Section):
    name: SolverName | Literal["auto"] = "auto"
    steps: PositiveInt | None = None
    batch_size: Annotated[int, Field(ge=2)] = 256
    learning_rate: Positive | None = None
    actor_learning_rate: Positive | None = None
    last_layer: bool = True
    plain: bool = False
    extragradient: bool = True
    cuda_graph: bool = False
    checkpoint_seconds: NonNegative = 60.0
    snapshot_every: PositiveInt | None = None
    continue_from: Text | None = None
    start_from: Text | None = None
    bfloat16: bool = True
    stop_diverging: bool = True


class RewardSpec(Section):
    scale: Positive = 1.0
    shift: float = 0.0
    return_range: Positive | None = None
    spread: Positive | None = None


class IntervalSpec(Section):
    enabled: bool | None = None
    refits: Annotated[int, Field(ge=2)] | None = None


class ValuationSpec(Section):
    enabled: bool = True
    folds: Annotated[int, Field(ge=2, le=20)] = 2


class SensitivitySpec(Section):
    enabled: bool | None = None
    strength: Annotated[float, Field(ge=1, le=1e6)] | None = None


class ReportSpec(Section):
    by: Names | None = None


class TruthSpec(Section):
    enabled: bool = True
    episodes: Annotated[int, Field(ge=2)] | None = None
    curve_points: NonNegativeInt = 5
    every: PositiveInt | None = None
    own_starts: bool = False
    logs: Annotated[int, Field(ge=2)] | None = None


class TrackingSpec(Section):
    uri: str | None = None
    experiment: Text = "offline_rl"
    tags: dict[str, Annotated[str, BeforeValidator(str)]] = Field(default_factory=dict)


class Spec(Section):
    gamma: Annotated[float, Field(ge=0, le=1)]
    horizon: Annotated[int, Field(ge=1, le=10_000)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    force: bool = False
    optimized_metric: Text | None = None
    algorithm: InstanceOf[Method]
    dataset: DatasetSpec
    policy: PolicySpec = PolicySpec()
    model: ModelSpec = ModelSpec()
    solver: SolverSpec = SolverSpec()
    network: Part = Field(default_factory=dict)
    optimizer: Part = Field(default_factory=dict)
    scheduler: Part = Field(default_factory=dict)
    trainer: dict[str, Any] = Field(default_factory=dict)
    callbacks: dict[str, Any] = Field(default_factory=dict)
    """By name, each a ``Part`` or an object. The same goes for ``logger``."""
    logger: dict[str, Any] = Field(default_factory=dict)
    reward: RewardSpec = RewardSpec()
    budget: Annotated[dict[Text, float], Field(max_length=2)] = Field(default_factory=dict)
    interval: IntervalSpec = IntervalSpec()
    valuation: ValuationSpec = ValuationSpec()
    sensitivity: SensitivitySpec = SensitivitySpec()
    report: ReportSpec = ReportSpec()
    truth: TruthSpec = TruthSpec()
    tracking: TrackingSpec = TrackingSpec()
    typed: frozenset[str] = frozenset()
    """The keys and groups that the user gave. They word refusals and run names, and decide no number."""
    notes: tuple[str, ...] = ()
    """What a config file set to no effect."""
    is_routed: bool = Field(default=False, exclude=True)
    """Whether the model and the solver have been chosen for a log."""

    @property
    def learns(self) -> bool:
        return isinstance(self.algorithm, Learner)

    def changed(self, section: str, **values: object) -> "Spec":
        return self.model_copy(update={section: getattr(self, section).model_copy(update=values)})

    def using(self, method: Method, model: ModelName | Literal["auto"] = "auto") -> "Spec":
        """For another method on the same log, with the default model, solver and training."""
        kept = {
            key: getattr(self, key)
            for key in ("gamma", "horizon", "seed", "device", "force", "dataset", "interval", "sensitivity")
        }
        return Spec(algorithm=method, model=ModelSpec(name=model), **kept)
