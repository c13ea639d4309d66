import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import offline_rl
from tests.helpers import EXPECTED, JOBS, VECTORS, expected_rows, vector_arguments

HERE = "hydra.run.dir=run"


def result_in(folder="run"):
    return json.loads(Path(folder, "result.json").read_text(), parse_constant=pytest.fail)


def test_a_run_writes_its_folder_and_its_mlflow_run(cli, client):
    status, out, err = cli(*vector_arguments(), "algorithm=dualdice", "divergence=kl", HERE)
    result = result_in()
    assert (status, err) == (0, "")
    assert "1.9263" in out
    assert result["mlflow_run_id"] in out
    assert (result["format"], result["true_value"], result["warnings"]) == (1, None, [])
    assert result["estimate_per_step"] == pytest.approx(0.1 * EXPECTED["episodic"]["value"])
    assert np.load("run/ratios.npy") == pytest.approx(expected_rows("episodic", "ratio"))
    assert offline_rl.load_result("run").interval == tuple(result["interval"])

    (run,) = client.search_runs(["1"], "params.divergence = 'kl' and params.model = 'table'")
    assert (run.info.run_id, run.info.status) == (result["mlflow_run_id"], "FINISHED")
    for name in ("estimate", "estimate_per_step", "behavior_value", "episodes", "transitions"):
        assert run.data.metrics[name] == result[name]
    assert run.inputs.dataset_inputs[0].dataset.digest == run.data.params["dataset_digest"]
    assert run.data.params["code_version"].startswith("0.")
    assert {file.path for file in client.list_artifacts(run.info.run_id)} >= {
        "config.yaml",
        "result.json",
        "ratios.npy",
    }


@pytest.mark.parametrize("algorithm", ["algorithm=fqe", "algorithm=cql"])
def test_curves_have_the_same_names_for_every_algorithm(cli, client, algorithm):
    cli(algorithm, "solver=gradient", "solver.steps=500", "dataset.episodes=20", HERE)
    result = result_in()
    for name in ("estimate", "true_value"):
        history = client.get_metric_history(result["mlflow_run_id"], name)
        assert len(history) >= 5
        assert max(point.step for point in history) == 500
        assert client.get_run(result["mlflow_run_id"]).data.metrics[name] == result[name]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["algorithm=fqe", "solver.stpes=3"], "Did you mean solver.steps"),
        (["algorithm=fqe", "+solver.stpes=3"], "Did you mean solver.steps"),
        (["algorithm=dualdyce"], "dualdice"),
        (["gamma=high"], "gamma='high'"),
        (["dataset=file", "dataset.path=absent.csv", "policy=columns"], "absent.csv does not exist"),
        (["experiment=mirror_prox"], "-m experiment=mirror_prox"),
        (["-m", "experiment=mirror_prox,sepsis"], "one experiment at a time"),
        (["tracking.uri=mlruns", "dataset.episodes=2"], "sqlite:///"),
        (["dataset.episodes=2", "device=cuda:99", "algorithm=fqe", "model=mlp"], "device=cuda"),
        (["model=mlp"], "such as algorithm=dualdice"),
    ],
)
def test_bad_input_gives_a_short_message(cli, arguments, message):
    status, _, err = cli(*arguments)
    assert status != 0
    assert message in err
    assert "Traceback" not in err
    assert len(err.splitlines()) <= 4


def test_paths_and_columns_may_hold_any_character(cli):
    name = "été (2024), a=b.csv"
    Path(name).write_text((VECTORS / "episodic_log.csv").read_text().replace("reward", "Gain (€)"))
    cli(*vector_arguments(), f"dataset.path={name}", "dataset.columns.reward=Gain (€)", HERE)
    assert result_in()["estimate"] == pytest.approx(EXPECTED["episodic"]["value"])


@pytest.mark.long
def test_a_finished_run_is_reused_until_something_changes(cli, client, monkeypatch):
    shutil.copy(VECTORS / "episodic_log.csv", "log.csv")
    Path("log.csv").chmod(0o644)
    arguments = [*vector_arguments(), "dataset.path=log.csv"]

    def run_id(*more):
        shutil.rmtree("run", ignore_errors=True)
        reused = "Reused" in cli(*arguments, *more, HERE).out
        return result_in()["mlflow_run_id"], reused

    first, _ = run_id()
    assert run_id() == (first, True)
    others = [run_id("gamma=0.8"), run_id("force=true")]
    assert run_id() == (others[-1][0], True)
    Path("log.csv").write_text(Path("log.csv").read_text().replace("-0.748", "-0.749"))
    others.append(run_id())
    monkeypatch.setattr("offline_rl.tracking.identity.code_version", lambda: "edited")
    others.append(run_id())
    assert not any(reused for _, reused in others)
    assert len(client.search_runs(["1"], JOBS)) == 5


def test_a_policy_whose_weights_changed_is_a_new_run(cli):
    Path("p.py").write_text(
        "import numpy as np\nrow = np.loadtxt('w.txt')\npolicy = lambda s: np.tile(row, (len(s), 1))\n"
    )
    estimates = []
    for weights in ("0.5 0.5", "0.1 0.9"):
        Path("w.txt").write_text(weights)
        cli(*vector_arguments(), "policy=python", "policy.path=p.py", HERE)
        estimates.append(result_in()["estimate"])
    assert estimates[0] != estimates[1]


@pytest.mark.long
def test_a_sweep_outlives_failures_and_skips(cli, client):
    log = VECTORS / "episodic_log.csv"
    arguments = [
        *vector_arguments()[2:],
        "dataset=file",
        f"dataset.path=absent.csv,{log}",
        "algorithm=fqe,mwl,state_ratio",
    ]
    status, out, err = cli("-m", *arguments, "hydra.sweep.dir=sweep")
    assert status == 1
    assert "3 failed, 2 finished, 1 skipped" in out
    assert "absent.csv does not exist" in err
    assert json.loads(Path("sweep/5/status.json").read_text())["status"] == "skipped"
    assert (
        sorted(run.info.status for run in client.search_runs(["1"], JOBS))
        == ["FAILED"] * 3 + ["FINISHED"] * 2
    )
    assert cli("-m", *vector_arguments(), "algorithm=fqe,dualdice", "divergence=kl").status == 0


@pytest.mark.long
@pytest.mark.parametrize(
    "arguments",
    [
        ["algorithm=bestdice", "divergence=power", "divergence.p=1.5", "dataset=frozen_lake", "gamma=0.9"],
        ["algorithm=fqe", "dataset=cartpole", "model.hidden=[8]", "solver.steps=60", "truth.episodes=2"],
        ["algorithm=cql", "dataset=frozen_lake", "solver.steps=60", "optimizer=radam", "scheduler=constant"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_saved_config_reproduces_its_run(cli, arguments):
    cli(*arguments, "dataset.episodes=30", "seed=3", HERE)
    replay = ["--config-path", Path("run").absolute(), "--config-name", "config", "hydra.run.dir=again"]
    status, out, err = cli(*replay, "force=true")
    assert (status, err, "Reused" in out) == (0, "", False)
    assert result_in("again")["estimate"] == result_in()["estimate"]
    assert Path("again/config.yaml").read_text() == Path("run/config.yaml").read_text()


@pytest.mark.long
@pytest.mark.parametrize(
    ("arguments", "fates", "ran"),
    [
        (["algorithm=fqe,dualdice", "algorithm.alpha=1,2"], "3 finished", ["dualdice", "dualdice", "fqe"]),
        (["algorithm=fqe,dualdice", "algorithm.alpha=2"], "2 finished", ["dualdice", "fqe"]),
        (["algorithm=fqe,dualdice", "algorithm.alpah=1,2"], "4 skipped", []),
    ],
)
def test_an_algorithm_that_lacks_anothers_option_runs_once(cli, client, arguments, fates, ran):
    out = cli("-m", *vector_arguments(), *arguments, "hydra.sweep.dir=sweep").out
    assert f"jobs: {fates}." in out
    assert "++" not in out
    assert len(list(Path("sweep").glob("*/result.json"))) == len(ran)
    if ran:
        assert sorted(run.data.params["algorithm"] for run in client.search_runs(["1"], JOBS)) == ran


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", "import offline_rl"],
        ["-m", "offline_rl", "--help"],
        ["-m", "offline_rl", "model=features"],
        ["-m", "offline_rl", "algorithm=cql", "algorithm.alpha=-1"],
        ["-m", "offline_rl", "algorithm=auto", "model=mlp"],
    ],
)
def test_quick_answers_do_not_import_torch(arguments):
    modules = imported_by(*arguments)
    assert "offline_rl" in modules
    assert not modules & {"torch", "mlflow", "numpy"}


@pytest.mark.long
def test_an_exact_solve_does_not_import_lightning(client):
    modules = imported_by("-m", "offline_rl", *vector_arguments(), HERE)
    assert "mlflow" in modules
    assert "pytorch_lightning" not in modules
    assert result_in()["mlflow_run_id"]


EXACT_CALLS = """
import sys, numpy as np, pandas as pd, offline_rl

grid = offline_rl.load_dataset("gridworld", episodes=50, store=False)
offline_rl.evaluate(grid, offline_rl.load_policy("reference", grid))
for learner in ("algaedice", "control_lp", "fqi", "improve", "optidice"):
    offline_rl.learn(grid, learner)
rng, rows = np.random.default_rng(0), np.arange(600)
noise = {"obs_0": rng.normal(size=600), "action": rng.integers(2, size=600), "reward": rng.normal(size=600)}
frame = pd.DataFrame({"episode": rows // 3, "step": rows % 3, **noise})
offline_rl.learn(offline_rl.load_dataset(frame), gamma=0.9)
print(*sys.modules)
"""


@pytest.mark.long
def test_exact_learners_and_python_calls_do_not_import_lightning():
    done = subprocess.run([sys.executable, "-c", EXACT_CALLS], capture_output=True, text=True, check=True)
    modules = done.stdout.split()
    assert "offline_rl.models.splines.learning" in modules
    assert "pytorch_lightning" not in modules
