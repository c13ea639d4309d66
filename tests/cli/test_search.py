import subprocess
import sys
from pathlib import Path

import optuna
import pytest
import yaml

from tests.helpers import JOBS, VECTORS

LOG = [
    "dataset=file",
    f"dataset.path={VECTORS / 'continuing_log.csv'}",
    "gamma=0.9",
    "valuation.enabled=false",
]
SEARCH = ["-m", "hydra/sweeper=optuna", "hydra.sweeper.direction=maximize", "algorithm=optidice", *LOG]
ALPHA = "algorithm.alpha=tag(log,interval(0.01,10))"


@pytest.mark.long
def test_a_killed_search_ends_with_all_its_trials_and_names_the_best(cli, client):
    arguments = [*SEARCH, ALPHA, "optimized_metric=estimate", "hydra.sweep.dir=sweep"]
    with subprocess.Popen(
        [sys.executable, "-um", "offline_rl", *arguments], stdout=subprocess.PIPE, text=True
    ) as first:
        next(line for line in first.stdout if line.startswith("[12]"))  # Past the sampler's random start.
        first.kill()
    status, out, err = cli(*arguments)
    assert (status, err) == (0, "")
    assert out.count(": reused.") >= 13
    runs = client.search_runs(["1"], JOBS)
    assert [run.info.status for run in runs] == ["FINISHED"] * 20

    (best,) = [run for run in runs if "best_trial" in run.data.tags]
    assert best.data.metrics["estimate"] == max(run.data.metrics["estimate"] for run in runs)
    found = yaml.safe_load(Path("sweep/optimization_results.yaml").read_text())
    assert found["best_params"] == {"algorithm.alpha": float(best.data.params["algorithm.alpha"])}
    assert f"Best of 20 trials: algorithm.alpha={best.data.params['algorithm.alpha']}" in " ".join(
        out.split()
    )
    (parent,) = {run.data.tags["mlflow.parentRunId"] for run in runs}
    assert client.get_run(parent).data.tags["best_run_id"] == best.info.run_id


@pytest.mark.long
def test_failed_and_skipped_trials_do_not_end_it_and_nothing_is_tried_twice(cli):
    paths = f"dataset.path={VECTORS / 'continuing_log.csv'},absent.csv"
    stored = ["hydra.sweeper.storage=sqlite:///trials.db", "hydra.sweeper.n_jobs=2"]
    status, out, _ = cli(*SEARCH, paths, "algorithm.alpha=-1,0.5,2", "optimized_metric=estimate", *stored)
    assert status == 1
    assert "ends after 6 trials" in out
    assert all(f"2 {fate}" in out for fate in ("finished", "failed", "skipped"))
    assert (
        optuna.load_study(study_name=None, storage="sqlite:///trials.db").best_params["algorithm.alpha"]
        == "0.5"
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([ALPHA], "needs optimized_metric"),
        (["optimized_metric=estimate"], "something to vary"),
        ([ALPHA, "optimized_metric=estimat"], "Did you mean estimate"),
        ([ALPHA, "optimized_metric=estimate", "hydra.sweeper.n_trials=0"], "hydra.sweeper.n_trials"),
    ],
)
def test_a_search_that_cannot_work_fails_at_once(cli, arguments, cause):
    status, out, err = cli(*SEARCH, *arguments)
    assert status == 1
    assert cause in " ".join(err.split())
    assert "[1]" not in out


@pytest.mark.long
def test_a_search_on_the_true_value_is_reported_as_online_tuning(cli):
    lake = ["algorithm=optidice", "dataset=frozen_lake", "dataset.episodes=50", "valuation.enabled=false"]
    space = "+hydra.sweeper.params={algorithm.alpha:'interval(0.1,1)'}"
    assert (
        cli(
            *SEARCH[:3], *lake, space.lstrip("+"), "optimized_metric=true_value", "hydra.sweeper.n_trials=2"
        ).err
        == ""
    )
    assert "online tuning" in cli(program="offline-rl-report").out


@pytest.mark.long
@pytest.mark.parametrize(("episodes", "doubted"), [(12, True), (2000, False)])
def test_a_winner_whose_value_is_in_doubt_is_called_so(cli, episodes, doubted):
    log = ["dataset=frozen_lake", f"dataset.episodes={episodes}", "algorithm.alpha=1,3"]
    status, out, _ = cli(*SEARCH[:4], *log, "optimized_metric=policy_value")
    assert status == 0
    assert ("may not be the best" in " ".join(out.split())) == doubted


@pytest.mark.long
def test_a_search_knows_which_way_its_metric_points_and_shares_a_storage(cli):
    search = [
        *SEARCH[:2],
        "algorithm=optidice",
        "dataset=frozen_lake",
        "dataset.episodes=200",
        "valuation.enabled=false",
    ]
    assert "hydra.sweeper.direction" in cli(*search, ALPHA, "optimized_metric=estimate").err
    search += ["optimized_metric=true_value", "hydra.sweeper.storage=sqlite:///trials.db"]
    search += ["hydra.sweeper.sampler._target_=optuna.samplers.BruteForceSampler"]
    for choices, study in (("1000,0.001", "offline_rl."), ("1000,100,0.001", "offline_rl-2.")):
        finished = cli(*search, f"algorithm.alpha={choices}")
        assert (finished.status, finished.err) == (0, "")
        assert "algorithm.alpha=0.001, with true_value" in finished.out
        assert f"Optuna study {study}" in finished.out
