"""Ways in which a comparison could mislead."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offline_rl
from offline_rl.tracking.report.layout import Request, layout
from offline_rl.tracking.report.runs import Runs
from offline_rl.tracking.report.statistics import standard_error
from offline_rl.tracking.report.study import report_of
from offline_rl.tracking.sources import user_code_version
from tests.helpers import drift_log

ESTIMATOR = """
from offline_rl import Estimator, Fit

class Constant(Estimator):
    def fit(self, problem):
        return Fit({})
"""


def runs_of(rows):
    """Each row has its params as text, and its metrics as numbers."""
    frame = pd.DataFrame(rows).rename(index=str).assign(dataset_digest="d")
    metrics = frame.select_dtypes("number")
    about = pd.DataFrame({"status": "FINISHED", "name": "run"}, frame.index)
    return Runs("", frame.drop(columns=metrics.columns), metrics, about)


def two_tasks():
    """The estimates rank the methods against their true order. Only the small task has the first method."""
    return runs_of(
        {"dataset": task, "algorithm": name, "seed": str(seed), "normalized_score": 100.0**worth + seed}
        | {"estimate": size * (3 - worth), "true_value": size * worth, "return": size * (worth + seed / 9)}
        for task, size in (("small", 1.0), ("large", 1000.0))
        for name, worth in (("a", 0), ("b", 1), ("c", 2))[size > 1 :]
        for seed in range(3)
    )


def report(runs, **asked):
    return report_of("study", runs, layout(runs, None, Request(**asked)))


def test_each_task_has_its_own_axis_with_the_truth_beside_the_estimate():
    large, small = report(two_tasks()).sections[0].figure.axes
    assert "large" in large.get_title()
    drawn = {each.get_label(): list(each.lines[0].get_xdata()) for each in small.containers}
    assert drawn == {"true value": [0, 1, 2], "estimate": [3, 2, 1]}


def test_a_method_keeps_its_colour_between_tasks():
    (section,) = (each for each in report(two_tasks()).sections if each.title == "Estimate against truth")
    large, small = (
        {line.get_label(): line.get_color() for line in axes.lines} for axes in section.figure.axes
    )
    assert large.items() < small.items()
    assert len({small[name] for name in "abc"}) == 3


@pytest.mark.parametrize(
    ("asked", "averaged"),
    [
        ({"rows": ["algorithm"], "columns": ["dataset"], "metric": "normalized_score"}, True),
        ({"rows": ["algorithm"], "metric": "normalized_score"}, True),
        ({"rows": ["algorithm"], "columns": ["dataset"], "metric": "return"}, False),
        ({"rows": ["algorithm"], "metric": "return"}, False),
        ({"rows": ["dataset"], "columns": ["algorithm"], "metric": "normalized_score"}, False),
    ],
)
def test_only_scores_on_one_scale_are_averaged_and_only_across_tasks(asked, averaged):
    found = report(two_tasks(), **asked)
    assert ("IQM" in found.tables[0][1][0]) == ("aggregates-1" in found.csv) == averaged
    assert any("Nothing is averaged" in remark for remark in found.remarks) != averaged
    assert len(found.csv["table-1"].splitlines()) == 1 + 5
    assert {axes.get_xscale() for axes in found.sections[0].figure.axes} == {"linear"}


def test_rows_by_algorithm_do_not_pool_tasks():
    assert [row[:2] for row in report(two_tasks(), rows=["algorithm"]).tables[0][1]][:2] == [
        ["dataset", "algorithm"],
        ["large", "b"],
    ]


def test_labels_name_their_keys_and_rounding_is_no_spread():
    found = report(
        runs_of(
            {"algorithm": "a", "algorithm.positive": flag, "seed": str(seed), "estimate": 70 + 1.7e-14 * seed}
            for flag in ("False", "True")
            for seed in range(3)
        )
    )
    labels = [each.get_text() for each in found.sections[0].figure.axes[0].get_yticklabels()]
    assert labels == ["positive=False", "positive=True"]
    assert found.tables[0][1][1][1] == "70 ± 0"


def test_the_bar_of_an_rmse_is_its_standard_error():
    runs = runs_of(
        {"seed": str(n), "error": each} for n, each in enumerate(np.random.default_rng(0).normal(size=200))
    )
    assert standard_error("rmse", runs) == pytest.approx(1 / np.sqrt(2 * 200), rel=0.35)


@pytest.mark.long
def test_two_versions_of_a_users_code_are_never_pooled(cli, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("mine/algorithm").mkdir(parents=True)
    Path("mine/algorithm/constant.yaml").write_text("_target_: edited.Constant")
    sweep = ["-m", "--config-dir", "mine", "algorithm=constant", "dataset=frozen_lake", "dataset.episodes=20"]
    for value, seeds in ((0.125, "0,1,2"), (0.5, "0")):
        Path("edited.py").write_text(ESTIMATOR.format(value))
        assert cli(*sweep, f"seed={seeds}", "interval.enabled=false").status == 0
        del sys.modules["edited"]
    assert "Your own code changed" in cli(program="offline-rl-report").out
    table = pd.read_csv("reports/offline_rl/table-1.csv")
    assert dict(zip(table.estimate, table.runs, strict=True)) == {0.125: 2, 0.5: 1}


def test_a_notebooks_class_has_one_version_until_it_is_edited():
    def version(value):
        cell = {"__name__": "a_notebook"}
        exec(ESTIMATOR.format(value), cell)
        return user_code_version({"algorithm": {"_target_": cell["Constant"]}})

    assert version(1) == version(1) != version(2)


def test_a_learners_own_estimate_is_never_another_methods(client):
    log = offline_rl.load_dataset(drift_log(0.1, episodes=10).rename(columns={"action": "action_0"}))
    settings = {"solver.steps": 100, "valuation.enabled": False, "model.hidden": [16]}
    result = offline_rl.learn(log, "iql", settings=settings, output="run")
    own, lent = (
        client.get_metric_history(result.mlflow_run_id, name) for name in ("own_estimate", "estimate")
    )
    assert result.method.startswith("dualdice")
    assert [point.value for point in lent] == [result.estimate]
    assert {point.step for point in own} == {50, 100}
    assert result.metrics["predicted_value"] == own[-1].value != result.estimate
    assert "predicted_value" not in offline_rl.learn(log, "bc", settings=settings).metrics
    page = Path("run/report.html").read_text()
    assert "Curves over training" in page
    assert "algorithm.target_rate" in page


def test_one_run_of_each_gives_no_probability_and_unvalued_learners_are_pointed_out():
    found = report(two_tasks().where({"dataset": "small", "seed": "0"}), metric="return")
    assert [rows[0] for _, rows in found.tables] == [["algorithm", "return"]]
    assert any("can rank them wrongly" in remark for remark in found.remarks)
