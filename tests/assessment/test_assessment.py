import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offline_rl
from offline_rl.assessment.ranking import selection_metrics
from tests.helpers import codes, constant, drift_log, drift_value, evaluate, on_vectors, task, vector_frame


@pytest.mark.long
def test_intervals_cover_the_exact_value():
    results = [evaluate(*task("frozen_lake", seed=seed, episodes=600), gamma=0.95) for seed in range(80)]
    assert sum(r.interval[0] <= r.true_value <= r.interval[1] for r in results) >= 72  # Of 80; p = 0.02.
    spread = np.std([r.estimate for r in results])
    assert np.mean([r.metrics["half_width"] for r in results]) == pytest.approx(2.1 * spread, rel=0.2)


@pytest.mark.long
@pytest.mark.parametrize("model", ["features", "neighbors"])
def test_continuous_intervals_match_the_spread_over_logs(model):
    logs = [drift_log(0.3, episodes=60, steps=15, seed=seed) for seed in range(40)]
    results = [evaluate(log, constant(0.3, 0.7), model=model) for log in logs]
    truths = [drift_value(log, 0.3, 0.7) for log in logs]
    assert (
        sum(r.interval[0] <= truth <= r.interval[1] for r, truth in zip(results, truths, strict=True)) >= 36
    )
    spread = np.std([r.estimate for r in results])
    assert 1.5 < np.median([r.metrics["half_width"] for r in results]) / spread < 3.3


@pytest.mark.long
def test_gradient_routes_have_intervals_on_request():
    settings = {"solver": "gradient", "solver.steps": 300}
    assert on_vectors("continuing", "fqe", **settings).interval is None
    trained, exact = (
        on_vectors("continuing", "fqe", interval__enabled=True, **settings),
        on_vectors("continuing", "fqe"),
    )
    assert 0.6 < trained.metrics["half_width"] / exact.metrics["half_width"] < 1.7


def test_one_long_walk_has_an_interval():
    log = drift_log(0.3, episodes=1, steps=3000)
    result = evaluate(log, constant(0.3, 0.7))
    assert result.interval[0] < drift_value(log, 0.3, 0.7) < result.interval[1]
    assert 0.05 < result.metrics["half_width"] < 0.8


@pytest.mark.parametrize("source", ["table", "vectors"])
def test_diagnostics_are_reported(source):
    result = (
        on_vectors("episodic", "dualdice")
        if source == "table"
        else evaluate(drift_log(0.1), constant(0.3, 0.7))
    )
    measures, ratios = result.metrics, result.ratios
    assert measures["effective_sample_size"] == pytest.approx(ratios.sum() ** 2 / (ratios**2).sum())
    assert measures["read_out_gap"] < 1e-6
    for name in ("heldout_bellman_residual", "heldout_flow_residual"):
        # A fifth of the episodes has √5 times the standard error, so this is about two of its own.
        assert 0.01 < abs(measures[name]) / measures["half_width"] < 2.5


def test_the_logging_policy_s_value_allows_for_truncation():
    log = drift_log(0, episodes=5000, steps=5)
    assert evaluate(log, constant(0.5, 0.5)).behavior_value == pytest.approx(
        drift_value(log, 0, 0.5), abs=0.12
    )


def test_auto_vouches_for_a_covered_policy():
    result = evaluate(*task("gridworld"), "auto")
    assert (result.verdict["code"], result.warnings) == ("reliable", [])
    assert result.interval[0] < result.true_value < result.interval[1]
    assert [row["role"] for row in result.estimators] == ["gives the estimate", "agrees"]


@pytest.mark.parametrize(("name", "behavior", "quality"), [("gridworld", 1, 0), ("pendulum", 1, 0)])
def test_auto_declines_where_the_log_does_not_cover_the_target(name, behavior, quality):
    result = evaluate(
        *task(name, quality, behavior=behavior, episodes=40), "auto", 0.99, truth__enabled=False
    )
    assert (result.verdict["code"], result.interval) == ("cannot_answer", None)
    assert "unsupported" in codes(result)


def test_auto_notices_wrong_propensities():
    rng = np.random.default_rng(0)
    action = rng.integers(2, size=4000)
    bandit = pd.DataFrame({"state": 0, "action": action, "reward": action + rng.normal(size=4000)})
    honest, wrong = (
        evaluate(bandit.assign(propensity=p), constant(0.2, 0.8), "auto")
        for p in (0.5, np.where(action, 0.95, 0.05))
    )
    assert (honest.verdict["code"], wrong.verdict["code"]) == ("reliable", "disagreement")


@pytest.mark.long
def test_several_policies_are_ranked_with_paired_intervals():
    dataset = task("sepsis", episodes=5000)[0]
    policies = [offline_rl.load_policy("reference", dataset, quality=q) for q in (0.75, -0.8, 0.8)]
    result = evaluate(dataset, policies, "auto", 0.99)
    assert [row["policy"] for row in result.ranking] == [
        "reference(0.8)",
        "reference(0.75)",
        "logging policy",
        "reference(-0.8)",
    ]
    assert (result.metrics["rank_correlation"], result.metrics["regret_at_1"]) == (1, 0)
    first = result.ranking[0]
    assert first["differences"]["logging policy"]["interval"][0] > 0
    assert result.estimate == first["estimate"]
    assert np.ptp(first["differences"]["reference(0.75)"]["interval"]) < 0.5 * np.ptp(first["interval"])


def test_selection_metrics():
    metrics = selection_metrics([3, 2, 1, 0], [-6, -2, -4, -10])
    assert metrics == pytest.approx({"rank_correlation": 0.4, "regret_at_1": 0.5, "regret_at_3": 0})


@pytest.mark.long
def test_the_page_stands_alone_and_keeps_labels_as_text(client):
    label = "<script>alert(1)</script>"
    frame = vector_frame("episodic").query("state != 1 or action != 1")
    policy = offline_rl.load_policy(constant(0.5, 0.5), name="<b>bold</b>")
    dataset = offline_rl.load_dataset(frame.replace({"state": {1: label}, "next_state": {1: label}}))
    result = offline_rl.evaluate(dataset, [policy, constant(1.0, 0.0)], "auto", gamma=0.9, output="run")
    page = Path("run/report.html").read_text()
    assert "&lt;b&gt;bold" in page
    assert not re.search(r"<script|<b>|https?:", re.sub(r"base64,[^\"]*", "", page))
    assert "report.html" in [file.path for file in client.list_artifacts(result.mlflow_run_id)]
    offline_rl.evaluate(dataset, policy, "auto", gamma=0.9, output="one")
    assert "state &lt;script&gt;" in Path("one/report.html").read_text()
