"""The config as typed values. ``conf/config.yaml`` says what each key means."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt, PositiveInt

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Quality = Annotated[float, Field(ge=-1, le=1)]
# The command line reads a column or a file called 2024 as a number.
Text = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
ModelName = Literal["table", "neighbors", "features", "mlp"]
SolverName = Literal["exact", "gradient", "mirror_prox"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class AlgorithmSpec(Section):
    name: str
    objective: str
    alpha: NonNegative | Literal["auto"] | None
    use_reward: bool | None
    positive: bool | None
    normalize: bool | None
    discriminator: Literal["kernel", "network"] | None
    per_decision: bool | None
    weighted: bool | None
    bound: Literal["pointwise", "value"] | None
    mu: Text | None
    confidence: Annotated[float, Field(ge=0.5, lt=1)] | None
    backup: Literal["optimal", "policy"] | None
    threshold: float | None
    temperature: Positive | None
    gradient: Literal["one_sample", "all_samples"] | None
    samples: PositiveInt | None
    form: Literal["fenchel", "saddle"] | None
    criterion: Literal["discounted", "average"] | None


class DivergenceSpec(Section):
    """Further keys are the arguments of the class at ``path``."""

    model_config = ConfigDict(extra="allow")
    name: str
    path: str
    signed: bool = False

    @property
    def arguments(self) -> dict[str, float]:
        return dict(self.model_extra or {})


class RegularizerSpec(Section):
    name: Literal["none", "dual", "primal", "uniform_prior", "policy_prior"]


class ColumnsSpec(Section):
    episode: Text | None = None
    step: Text | None = None
    state: Text | None = None
    next_state: Text | None = None
    obs: list[Text] | None = None
    next_obs: list[Text] | None = None
    action: Text | list[Text] | None = None
    reward: Text | None = None
    terminated: Text | None = None
    truncated: Text | None = None
    start: Text | None = None
    propensity: Text | None = None


class DatasetSpec(Section):
    name: str
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0
    starts: Text | None = None
    episodes: PositiveInt | None = None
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
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"
    env: str | None = None
    time_limit: PositiveInt | None = None


class PolicySpec(Section):
    kind: Literal["reference", "table", "python", "onnx", "saved", "columns", "loaded"]
    path: Text | list[Text] | None = None
    name: str | list[str] | None = None
    quality: Quality | list[Quality] | None = None
    actions: list[int | str] | None = None
    columns: list[Text] | None = None
    output: Literal["probabilities", "scores", "actions"] | None = None
    greedy: bool = False


class ModelSpec(Section):
    name: ModelName | Literal["auto"]
    k: PositiveInt | None
    features: Annotated[int, Field(ge=16, le=8000)] | None
    ridge: Positive | None
    hidden: Annotated[list[PositiveInt], Field(min_length=1)] | None


class SolverSpec(Section):
    name: SolverName | Literal["auto"]
    steps: PositiveInt | None
    batch_size: Annotated[int, Field(ge=2)]
    learning_rate: Positive | None
    actor_learning_rate: Positive | None
    last_layer: bool
    extragradient: bool
    cuda_graph: bool
    checkpoint_seconds: NonNegative


class IntervalSpec(Section):
    enabled: bool | None
    refits: Annotated[int, Field(ge=2)] | None


class TruthSpec(Section):
    enabled: bool
    episodes: Annotated[int, Field(ge=2)] | None
    curve_points: NonNegativeInt


class TrackingSpec(Section):
    uri: str | None
    experiment: Text


class Spec(Section):
    gamma: Annotated[float, Field(ge=0, le=1)]
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")]
    force: bool
    algorithm: AlgorithmSpec
    divergence: DivergenceSpec | None = None
    regularizer: RegularizerSpec
    dataset: DatasetSpec
    policy: PolicySpec
    model: ModelSpec
    solver: SolverSpec
    interval: IntervalSpec
    truth: TruthSpec
    tracking: TrackingSpec
    explicit: frozenset[str] = Field(default=frozenset(), exclude=True)
    """The keys and groups that the user set, as opposed to defaults."""

    def changed(self, section: str, **values: object) -> "Spec":
        return self.model_copy(update={section: getattr(self, section).model_copy(update=values)})
