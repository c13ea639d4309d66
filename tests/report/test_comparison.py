"""The figures are rliable 1.2's on these two matrices, which have a row for each task."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from offline_rl.tracking.report.statistics import (
    improvement,
    interquartile_mean,
    interval,
    mean,
    median,
    profile,
)

X = np.array([[0, 7, 28, 1, 19], [13, 25, 20, 29, 21], [26, 12, 12, 26, 23]], float)
Y = np.array([[0, 11, 22, 4, 15], [3, 15, 27, 10, 22], [12, 25, 9, 22, 6]], float)


@pytest.mark.parametrize(
    ("statistic", "scores", "value", "limits", "slack"),
    [
        (interquartile_mean, [X], 19.0, [13.67, 23.78], 1),
        (mean, [X], 17.46666666666667, [13.6, 21.67], 0.5),
        (median, [X], 19.8, [14.2, 23.2], 1),
        (improvement, [X, Y], 0.6466666666666667, [0.433, 0.84], 0.04),
    ],
)
def test_the_aggregates_are_rliable_s(statistic, scores, value, limits, slack):
    scores = [list(matrix) for matrix in scores]
    assert statistic(*scores) == pytest.approx(value, rel=1e-14)
    assert interval(statistic, *scores) == pytest.approx(limits, abs=slack)


def test_the_profile_is_rliable_s():
    assert profile(list(X), np.array([5, 13, 25])) == pytest.approx([13 / 15, 9 / 15, 4 / 15])


@pytest.mark.long
def test_a_comparison_from_the_command_line_lists_what_is_missing(cli):
    lake = ["-m", "dataset=frozen_lake", "dataset.store=false", "interval.enabled=false"]
    cli(*lake, "algorithm=fqe,importance_sampling", "dataset.episodes=20,40", "seed=0,1")
    cli(*lake, "algorithm=mwl", "dataset.episodes=20", "seed=0,7")
    asked = [
        "--rows",
        "algorithm",
        "--columns",
        "dataset.episodes",
        "--metric",
        "estimate",
        "--formats",
        "pdf",
        "svg",
    ]
    status, out, err = cli(*asked, "--where", "seed=0,1", "--curve", "estimate", program="offline-rl-report")
    assert (status, err) == (0, "")
    assert "Missing: mwl, episodes=40 has no run." in out
    assert "Missing: mwl, episodes=20 lacks the seeds 1." in out

    folder = Path("reports/offline_rl")
    cells, summed = (pd.read_csv(folder / name) for name in ("table-1.csv", "aggregates-1.csv"))
    means = summed.query("statistic == 'mean'").set_index("algorithm").value
    assert means.to_dict() == pytest.approx(
        cells.query("algorithm != 'mwl'").groupby("algorithm").estimate.mean().to_dict(), rel=1e-4
    )
    assert "probability of improvement" in (folder / "tables.tex").read_text()
    assert all(
        (folder / f"{stem}-1.{kind}").stat().st_size > 1000
        for stem in ("figure", "profile")
        for kind in ("pdf", "svg")
    )
    assert "Did you mean estimate" in cli("--metric", "estimat", program="offline-rl-report").err
    assert "seed is 0, 1, 7" in cli("--where", "seed=9", program="offline-rl-report").err

    assert cli(program="offline-rl-report").status == 0
    assert not list(folder.glob("profile-*")), "an earlier report's figures would pass for this one's"
