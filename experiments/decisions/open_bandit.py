"""The uniform policy's click rate, from the Thompson-sampling log in ZOZO's Open Bandit sample."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

import offline_rl

COLUMNS = {
    "step": "timestamp",
    "action": "item_id",
    "reward": "click",
    "propensity": "propensity_score",
    "obs": ["position", "user_feature", "user-item_affinity"],
}
ESTIMATORS: dict[str, tuple[str, dict[str, Any]]] = {
    "importance_sampling": ("importance_sampling", {"algorithm.weighted": False}),
    "importance_sampling, normalised": ("importance_sampling", {}),
    "doubly_robust": ("doubly_robust", {}),
    "dualdice": ("dualdice", {}),
    "auto": ("auto", {}),
}


def file(logger: str) -> Path:
    return Path(os.environ["OFFLINE_RL_DATA"]) / "open_bandit" / f"women_{logger}.csv.gz"


def directly(logger: str) -> tuple[float, float]:
    """Importance sampling in pandas alone: plain, and normalised."""
    rows = pd.read_csv(file(logger))
    weights = 1 / (rows.item_id.nunique() * rows.propensity_score)
    return float((weights * rows.click).mean()), float((weights * rows.click).sum() / weights.sum())


def estimate(logger: str, label: str) -> offline_rl.Result:
    log, (algorithm, settings) = offline_rl.load_dataset(file(logger), columns=COLUMNS), ESTIMATORS[label]
    return offline_rl.evaluate(log, offline_rl.load_policy("uniform", log), algorithm, settings=settings)


def table() -> pd.DataFrame:
    def row(logger: str, label: str) -> dict[str, str]:
        result = estimate(logger, label)
        return {
            "log": {"bts": "Thompson sampling", "random": "uniform"}[logger],
            "estimator": label if label != "auto" else f"auto: {result.method}",
            "click rate": f"{result.estimate:.5g}",
            "95% interval": "{:.2g} to {:.2g}".format(*result.interval) if result.interval else "",
            "verdict": result.verdict["code"] if result.verdict else "",
            "warnings": ", ".join(sorted({warning.code for warning in result.warnings})),
        }

    labels = ("direct calculation", "direct calculation, normalised")
    direct = [
        {"log": "Thompson sampling", "estimator": label, "click rate": f"{value:.5g}"}
        for label, value in zip(labels, directly("bts"), strict=True)
    ]
    own = row("random", "importance_sampling") | {"estimator": "its own click rate"}
    return pd.DataFrame([own, *direct, *(row("bts", label) for label in ESTIMATORS)]).fillna("")
