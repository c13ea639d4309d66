"""``auto`` on two real studies from the package ``causaldata``, beside a plain cross-fitted AIPW."""

from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import scale

import offline_rl
from offline_rl.arrays import Array

SEEDS = 10
CONFOUNDERS = ["sex", "race", "age", "education", "smokeintensity", "smokeyrs", "exercise", "active", "wt71"]
"""Hernán and Robins's, of quitting smoking."""


class Trial(NamedTuple):
    name: str
    action: str
    reward: str
    columns: list[str]


TRIALS = {
    "NHEFS": Trial("nhefs_complete", "qsmk", "wt82_71", CONFOUNDERS),
    "NHEFS with its blanks": Trial("nhefs", "qsmk", "wt82_71", CONFOUNDERS),
    # Dehejia and Wahba's sample of the National Supported Work experiment.
    "NSW": Trial(
        "nsw_mixtape", "treat", "re78", ["age", "educ", "black", "hisp", "marr", "nodegree", "re74", "re75"]
    ),
}


def table() -> pd.DataFrame:
    """The effect of treating everyone over treating nobody. Each figure is the median over the seeds."""
    rows = []
    for title, trial in TRIALS.items():
        file = Path(str(files("causaldata") / trial.name / f"{trial.name}.dta"))
        frame = pd.read_stata(file)[[*trial.columns, trial.action, trial.reward]].astype(float)
        ours = np.array([_auto(file, trial, seed) for seed in range(SEEDS)])
        plain = np.array([_aipw(frame.dropna(), trial, seed) for seed in range(SEEDS)])
        (effect, half_width), (theirs, their_half_width) = np.median(ours, axis=0), np.median(plain, axis=0)
        rows.append(
            {"study": title, "rows": len(frame), "auto": effect, "±": half_width}
            | {"AIPW": theirs, "its ±": their_half_width, "width over AIPW's": half_width / their_half_width}
            | {"range of the width over seeds": np.ptp(ours[:, 1]) / half_width}
        )
    return pd.DataFrame(rows)


def _auto(file: Path, trial: Trial, seed: int) -> tuple[float, float]:
    columns = {"action": trial.action, "reward": trial.reward, "obs": trial.columns}
    log = offline_rl.load_dataset(file, columns=columns)
    policies = [
        offline_rl.load_policy(lambda obs, own=chances: np.tile(own, (len(obs), 1)), name=name)
        for name, chances in (("all", [0.0, 1.0]), ("none", [1.0, 0.0]))
    ]
    ranking = {row["policy"]: row for row in offline_rl.evaluate(log, policies, "auto", seed=seed).ranking}
    effect = ranking["all"]["differences"]["none"]
    return effect["estimate"], float(np.ptp(effect["interval"] or np.nan)) / 2


def _aipw(frame: pd.DataFrame, trial: Trial, seed: int) -> tuple[float, float]:
    """On the complete rows: five folds, a logistic propensity and a linear regression in each arm."""
    points, treated, outcome = (
        scale(frame[trial.columns]),
        *(frame[c].to_numpy() for c in (trial.action, trial.reward)),
    )
    scores: Array = np.zeros(len(frame))
    for rest, own in StratifiedKFold(5, shuffle=True, random_state=seed).split(points, treated):
        chances = LogisticRegression().fit(points[rest], treated[rest]).predict_proba(points[own]).clip(0.01)
        for arm, sign in ((0, -1), (1, 1)):
            rows = rest[treated[rest] == arm]
            expected = LinearRegression().fit(points[rows], outcome[rows]).predict(points[own])
            scores[own] += sign * (
                expected + (treated[own] == arm) * (outcome[own] - expected) / chances[:, arm]
            )
    return float(scores.mean()), 1.96 * float(scores.std(ddof=1)) / len(scores) ** 0.5
