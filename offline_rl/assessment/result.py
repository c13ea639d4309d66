"""What a run found."""

import html
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from offline_rl.arrays import Array
from offline_rl.errors import Warning
from offline_rl.files import strict
from offline_rl.policies.base import Policy

FORMAT = 1
NOT_JSON = ("ratios", "q", "policy")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Values are expected discounted returns, in the reward's own units."""

    estimate: float
    estimate_per_step: float | None
    episodes: int
    transitions: int
    true_value: float | None = None
    true_value_stderr: float | None = None
    behavior_value: float | None = None
    interval: tuple[float, float] | None = None
    warnings: list[Warning] = field(default_factory=list)
    mlflow_run_id: str | None = None
    read_outs: dict[str, float] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    """Diagnostics, and a learner's objective, returns and score."""
    settings: dict[str, Any] = field(default_factory=dict)
    """What was chosen from the log, by config key."""
    notes: list[str] = field(default_factory=list)
    gaps: list[dict[str, Any]] = field(default_factory=list)
    """Where the target leaves the data."""
    verdict: dict[str, Any] | None = None
    estimators: list[dict[str, Any]] = field(default_factory=list)
    ranking: list[dict[str, Any]] = field(default_factory=list)
    ratios: Array | None = None
    q: Array | None = None
    policy: Policy | None = None
    method: str | None = None
    """The estimator and the model that made ``estimate``."""
    selection: dict[str, Any] | None = None
    """Of a ranking: the ``winner`` or else those ``tied``, whose estimate is the ``headline``, and why."""
    policy_value: dict[str, Any] | None = None
    """Of a learned policy, free of the learner's bias: ``estimate``, ``interval``, ``verdict`` and more."""
    gain: dict[str, Any] | None = None
    """The policy's value less the logging policy's: ``estimate``, and a paired ``interval``."""
    outcomes: list[dict[str, Any]] = field(default_factory=list)
    subgroups: list[dict[str, Any]] = field(default_factory=list)
    sensitivity: dict[str, Any] | None = None
    """``erased_at`` is the strength of hidden confounding that would undo the gain."""
    changes: dict[str, Any] | None = None
    """The old and new ``mix`` of actions, and the ``regions`` in which they differ."""
    rule: dict[str, Any] | None = None
    """A distilled policy's ``lines``, and its ``cost`` in value."""
    account: dict[str, Any] | None = None
    """The log's ``rows`` and ``episodes``: how many are ``used``, and why the others are ``left_out``."""
    corrections: list[str] = field(default_factory=list)
    """The notes on what joined the state, and on clusters."""
    decision: dict[str, str] | None = None
    """Of ``improve``: its ``code`` is "adopt" or "keep what you do", and its ``message`` says why."""
    candidates: list[dict[str, Any]] = field(default_factory=list)
    """Of ``improve``: each one's ``name``, held-out ``gain`` and ``role``. The clone is last."""
    budgets: list[dict[str, Any]] = field(default_factory=list)
    """Each ``outcome`` and its ``limit``, with the ``cost``, the ``multiplier`` and a ``frontier``."""
    summary: str | None = None
    """The result in one sentence."""

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        first, *rest = map(html.escape, self._lines())
        return f"<p><strong>{first}</strong></p><p>{'<br>'.join(rest)}</p>"

    def _lines(self) -> Iterator[str]:
        value = self.policy_value or {
            "estimate": self.estimate,
            "interval": self.interval,
            "method": self.method,
        }
        limits = [_number(limit) for limit in value["interval"] or ()]
        within = " (95% interval {:.5g} to {:.5g})".format(*limits) if limits else ""
        yield self.summary or "Result"
        yield f"Value: {_number(value['estimate']):.5g}{within}" + f", by {value['method']}" * bool(
            value["method"]
        )
        for label, known in (
            ("Logging policy's value", self.behavior_value),
            ("True value", self.true_value),
        ):
            if known is not None:
                yield f"{label}: {known:.5g}"
        if codes := dict.fromkeys(warning.code for warning in self.all_warnings):
            yield f"Warnings: {', '.join(codes)}"

    @property
    def all_warnings(self) -> list[Warning]:
        """With those on a learned policy's value."""
        of_value = [Warning(**warning) for warning in (self.policy_value or {}).get("warnings", [])]
        return list(dict.fromkeys(self.warnings + of_value))

    def to_json(self) -> dict[str, Any]:
        content = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in NOT_JSON}
        content["warnings"] = [asdict(warning) for warning in self.warnings]
        return {"format": FORMAT, **strict(content)}

    @classmethod
    def from_json(cls, content: dict[str, Any], **beside: Any) -> "Result":
        """Strict JSON stores a number that is not finite as null; it comes back as NaN."""
        values = {f.name: content[f.name] for f in fields(cls) if f.name in content}
        values["warnings"] = [Warning(**warning) for warning in content["warnings"]]
        values["interval"] = content["interval"] and tuple(content["interval"])
        values["estimate"] = _number(content["estimate"])
        for group in ("read_outs", "metrics"):
            values[group] = {name: _number(value) for name, value in content[group].items()}
        return cls(**values, **beside)

    def scalars(self) -> dict[str, float]:
        """Every number, under the name that MLflow gets."""
        names = ("estimate", "estimate_per_step", "true_value", "true_value_stderr", "behavior_value")
        numbers = {name: getattr(self, name) for name in (*names, "episodes", "transitions")}
        numbers["warnings"] = len(self.warnings)
        if self.true_value is not None:
            numbers["error"] = self.estimate - self.true_value
            if self.true_value:
                numbers["relative_error"] = abs(numbers["error"] / self.true_value)
        if self.interval:
            numbers["interval_low"], numbers["interval_high"] = self.interval
        if self.policy_value:
            numbers["policy_value"] = self.policy_value["estimate"]
            limits = self.policy_value["interval"] or (None, None)
            numbers["policy_value_low"], numbers["policy_value_high"] = limits
        gains = {"gain": self.gain} | {f"gain_in_{row['name']}": row["gain"] for row in self.outcomes}
        for name, gain in gains.items():
            if gain:
                numbers[name] = gain["estimate"]
                numbers[f"{name}_low"], numbers[f"{name}_high"] = gain["interval"] or (None, None)
        numbers |= {f"multiplier_of_{row['outcome']}": row["multiplier"] for row in self.budgets}
        numbers["gain_erased_at"] = (self.sensitivity or {}).get("erased_at")
        everything = numbers | self.read_outs | self.metrics
        return {name: float(value) for name, value in everything.items() if value is not None}


def _number(value: float | None) -> float:
    return float("nan") if value is None else value
