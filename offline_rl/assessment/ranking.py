"""Several policies against each other and the logging policy, on paired resamples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from offline_rl.methods.uncertainty import Uncertainty

LOGGING_POLICY = "logging policy"
REGRET_AT = (1, 3, 5)


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    estimate: float
    uncertainty: Uncertainty | None
    true_value: float | None = None
    warnings: list[str] = field(default_factory=list)


def rank(candidates: Sequence[Candidate], behavior: Candidate | None) -> list[dict[str, Any]]:
    """Best first. Each row holds its paired difference from every other row."""
    everyone = sorted(
        [*candidates, *filter(None, [behavior])], key=lambda c: -np.nan_to_num(c.estimate, nan=-np.inf)
    )
    return [
        {
            "rank": position,
            "policy": one.name,
            "estimate": one.estimate,
            "interval": one.uncertainty and one.uncertainty.around(one.estimate),
            "true_value": one.true_value,
            "warnings": one.warnings,
            "differences": {other.name: _difference(one, other) for other in everyone if other is not one},
        }
        for position, one in enumerate(everyone, start=1)
    ]


def _difference(one: Candidate, other: Candidate) -> dict[str, Any]:
    gain = one.estimate - other.estimate
    paired = one.uncertainty - other.uncertainty if one.uncertainty and other.uncertainty else None
    return {"estimate": gain, "interval": paired and paired.around(gain)}


def selection_metrics(estimates: Sequence[float], truths: Sequence[float]) -> dict[str, float]:
    """Spearman's correlation, and regret@k as a share of the range of true values."""
    from scipy.stats import spearmanr  # A slow import that single evaluations can do without.

    truth = np.array(truths)
    span = float(np.ptp(truth))
    if not span or not np.ptp(estimates) > 0:
        return {}
    ranked = truth[np.argsort(-np.array(estimates), kind="stable")]
    regrets = {
        f"regret_at_{k}": float(truth.max() - ranked[:k].max()) / span for k in REGRET_AT if k < len(truth)
    }
    return {"rank_correlation": float(spearmanr(estimates, truth).statistic), **regrets}
