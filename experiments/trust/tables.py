"""The runs of the trust studies, summed up."""

import numpy as np
import pandas as pd

from offline_rl.assessment.ranking import selection_metrics

CLOSE, FAR = 0.05, 0.15


def accuracy(rows: pd.DataFrame) -> pd.DataFrame:
    """Each figure is taken on one log, and then averaged over the seeds."""
    by_log = rows.groupby(["log", "algorithm", "seed"], sort=False).apply(_scores)
    table = by_log.groupby(["log", "algorithm"], sort=False).mean()
    overall = pd.concat({"mean": table.groupby("algorithm", sort=False).mean()}, names=["log"])
    return pd.concat([table.loc[list(rows.log.unique())], overall]).reset_index()


def _scores(rows: pd.DataFrame) -> pd.Series:
    error, metrics = _relative_error(rows), selection_metrics(list(rows.estimate), list(rows.truth))
    return pd.Series(
        {
            "median error %": 100 * error.median(),
            "normalised error": (rows.estimate - rows.truth).abs().mean() / np.ptp(rows.truth),
            "Spearman": metrics.get("rank_correlation"),
            "regret@1": metrics.get("regret_at_1"),
            "over 15% off, no warning": ((error > FAR) & (rows.warnings.fillna("") == "")).sum(),
            "CPU s": rows.cpu_seconds.iloc[0],
        },
        dtype=float,
    )


def verdicts(studies: list[pd.DataFrame]) -> pd.DataFrame:
    rows = pd.concat(studies).query("algorithm == 'auto'")
    rows = rows.assign(
        error=_relative_error(rows), holds=(rows.low <= rows.truth) & (rows.truth <= rows.high)
    )

    def outcome(of: pd.DataFrame) -> pd.Series:
        return pd.Series(
            {
                "runs": len(of),
                "interval holds the truth": of.holds.sum() if of.low.notna().any() else np.nan,
                "within 5%": (of.error <= CLOSE).sum(),
                "over 15% off": (of.error > FAR).sum(),
                "median error %": 100 * of.error.median(),
                "worst error %": 100 * of.error.max(),
            }
        )

    return rows.groupby("verdict").apply(outcome).reset_index().sort_values("median error %")


def markdown(table: pd.DataFrame) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return (
                "" if np.isnan(value) else f"{value:.0f}" if abs(value) >= 100 else f"{round(value, 3):.3g}"
            )
        return str(value)

    lines = [list(table.columns), ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "".join(f"| {' | '.join(map(cell, line))} |\n" for line in lines)


def _relative_error(rows: pd.DataFrame) -> pd.Series:
    return (rows.estimate / rows.truth - 1).abs()
