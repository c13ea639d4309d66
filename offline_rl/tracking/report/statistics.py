"""What a table's cell can say about a group of runs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from offline_rl.arrays import Array
from offline_rl.tracking.report.runs import Runs

RESAMPLES, HALVES = 2000, 30
ROUNDING = 1e-10
"""A spread below this share of the values is the arithmetic's."""

Scores = Sequence[Array]
"""For each task, its runs' scores along the last axis."""


class Cell(NamedTuple):
    value: float
    spread: float = float("nan")
    """The standard deviation over runs, for a plain mean."""


def _share(runs: Runs, holds: "pd.Series[bool]", among: "pd.Series[bool] | None" = None) -> float:
    known = runs.metric("true_value").notna()
    return float(holds[known if among is None else known & among].mean())


def _covered(runs: Runs) -> "pd.Series[bool]":
    return runs.metric("true_value").between(runs.metric("interval_low"), runs.metric("interval_high"))


def _warned(runs: Runs) -> "pd.Series[bool]":
    return runs.metric("warnings") > 0


def _relative_error(runs: Runs) -> "pd.Series[float]":
    """An estimate that is not a number counts as infinitely wrong."""
    errors = runs.metric("relative_error")
    return errors.mask(errors.isna() & runs.metric("true_value").notna(), np.inf)


def _rms(errors: "pd.Series[float]") -> float:
    return float(np.sqrt((errors**2).mean()))


def _per_step(runs: Runs) -> "pd.Series[float]":
    return 1 - runs.param("gamma").astype(float)


def _ranking_within_logs(runs: Runs) -> float:
    logs = runs.metrics.groupby(runs.param("dataset_digest"))
    ranks = [
        log["estimate"].corr(log["true_value"], "spearman")
        for _, log in logs
        if len(log) > 1 and "true_value" in log
    ]
    return float(pd.Series(ranks, dtype=float).mean())


def _worst_outcomes(runs: Runs) -> float:
    values = runs.metric("true_value")
    return float(values.nsmallest(max(1, len(values) // 20)).mean())


def _seconds_to_settle(runs: Runs, within: float) -> float:
    """The median CPU time after which the curve stays so near the truth.

    A run's time is shared out by its updates, or by its points if that gives more: each may cost a solve.
    """

    def one(run: str) -> float:
        curve, truth = runs.history(run, "estimate"), runs.metric("true_value")[run]
        if len(curve) < 2 or np.isnan(truth):
            return np.nan
        near = ((curve - truth).abs() <= within * abs(truth)).sort_index()
        settled = near.index[near[::-1].cummin()[::-1]]
        if not len(settled):
            return np.inf
        share = max(settled.min() / near.index.max(), 1 - (len(settled) - 1) / len(near))
        return float(share * runs.metric("cpu_seconds")[run])

    return float(pd.Series(map(one, runs.metrics.index), dtype=float).median())


STATISTICS: dict[str, Callable[[Runs], float]] = {
    "rmse": lambda runs: _rms(runs.metric("error")),
    "rmse_per_step": lambda runs: _rms(runs.metric("error") * _per_step(runs)),
    "log_average_rmse_per_step": lambda runs: _rms(
        runs.metric("log_return") * runs.metric("episodes") / runs.metric("transitions")
        - runs.metric("true_value") * _per_step(runs)
    ),
    "median_relative_error": lambda runs: float(_relative_error(runs).median()),
    "largest_relative_error": lambda runs: float(_relative_error(runs).max()),
    "ranking_within_logs": _ranking_within_logs,
    "seconds_to_10_percent": lambda runs: _seconds_to_settle(runs, 0.1),
    "coverage": lambda runs: _share(runs, _covered(runs)),
    "covered_or_warned": lambda runs: _share(runs, _covered(runs) | _warned(runs)),
    "interval_width": lambda runs: float((runs.metric("interval_high") - runs.metric("interval_low")).mean()),
    "warned": lambda runs: float(_warned(runs).mean()),
    "runs_over_25_percent_off": lambda runs: float((_relative_error(runs) > 0.25).sum()),
    "warned_when_25_percent_off": lambda runs: _share(runs, _warned(runs), _relative_error(runs) > 0.25),
    "runs_within_5_percent": lambda runs: float((_relative_error(runs) <= 0.05).sum()),
    "warned_when_within_5_percent": lambda runs: _share(runs, _warned(runs), _relative_error(runs) <= 0.05),
    "below_truth": lambda runs: _share(runs, runs.metric("error") < 0),
    "worst_5_percent": _worst_outcomes,
    "largest_error": lambda runs: float(runs.metric("error").abs().max()),
}


def statistic(name: str, runs: Runs) -> Cell:
    """One of ``STATISTICS``; ``rmse_of_<read-out>``; or any metric, as its mean and spread."""
    if name in STATISTICS:
        return Cell(STATISTICS[name](runs))
    if name.startswith("rmse_of_"):
        return Cell(_rms(runs.metric(name.removeprefix("rmse_of_")) - runs.metric("true_value")))
    values = runs.metric(name)
    sizes = (values, runs.metric("true_value")) if name in ("error", "value_gap") else (values,)
    spread, size = float(values.std()), 1.0 if name == "relative_error" else pd.concat(sizes).abs().max()
    return Cell(float(values.mean()), 0.0 if spread < ROUNDING * size else spread)


def standard_error(name: str, runs: Runs) -> float:
    """Of any statistic, from its spread over random halves of the runs."""
    count, rng = len(runs.params), np.random.default_rng(0)
    if count < 2:
        return float("nan")
    halves = (pd.Series(rng.permutation(count) < count // 2, runs.params.index) for _ in range(HALVES))
    spread = pd.Series([statistic(name, runs.only(half)).value for half in halves]).std()
    return float(spread * np.sqrt((count // 2) / (count - count // 2)))


def interquartile_mean(scores: Scores) -> Array:
    """Scores over several tasks are summed up as Agarwal et al. (2021) propose."""
    return np.asarray(stats.trim_mean(np.concatenate(scores, axis=-1), 0.25, axis=-1))


def mean(scores: Scores) -> Array:
    return np.asarray(np.mean([task.mean(axis=-1) for task in scores], axis=0))


def median(scores: Scores) -> Array:
    return np.asarray(np.median([task.mean(axis=-1) for task in scores], axis=0))


def profile(scores: Scores, thresholds: Array) -> Array:
    """The share of the runs above each threshold, with every task counting alike."""
    return np.asarray(np.mean([(task[..., None] > thresholds).mean(axis=-2) for task in scores], axis=0))


def improvement(scores: Scores, others: Scores) -> Array:
    """The chance that a run beats one of the others on a random task. A tie counts half."""
    signs = (np.sign(one[..., None] - other[..., None, :]) for one, other in zip(scores, others, strict=True))
    return np.asarray(np.mean([(sign.mean(axis=(-2, -1)) + 1) / 2 for sign in signs], axis=0))


def interval(statistic: Callable[..., Array], *methods: Scores) -> Array:
    """The 95% percentile interval, when the runs are resampled within each task."""
    rng = np.random.default_rng(0)
    drawn = ([rng.choice(task, (RESAMPLES, len(task))) for task in scores] for scores in methods)
    return np.asarray(np.percentile(statistic(*drawn), [2.5, 97.5], axis=0))
