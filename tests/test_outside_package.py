"""``examples/my_lab`` is only put on the path, and is then as good as what is built in."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import pandas as pd
import pytest

import offline_rl
from tests.helpers import JOBS, ROOT, constant, evaluate

LAB = ["--config-dir", "my_lab/conf", "dataset=thermostat", "gamma=0.8", "truth.episodes=100"]


@pytest.fixture(autouse=True)
def my_lab(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/my_lab", "my_lab")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    yield
    for name in [name for name in sys.modules if name.startswith("my_lab")]:
        del sys.modules[name]


@pytest.mark.long
def test_its_parts_are_swept_and_reported_beside_ours(cli):
    assert cli("-m", *LAB, "algorithm=clipped,dualdice", "seed=0,1").status == 0
    learners = ["algorithm=awr,cql", "network=residual", "network.width=16", "solver.steps=600"]
    assert cli("-m", *LAB, *learners, "truth.curve_points=0", "valuation.enabled=false").status == 0
    assert cli("--by", "algorithm", program="offline-rl-report").status == 0
    table = pd.read_csv("reports/offline_rl/table-1.csv").set_index("algorithm")
    assert table.runs.to_dict() == {"awr": 1, "clipped": 2, "cql": 1, "dualdice": 2}
    assert table.estimate[["clipped", "dualdice", "awr"]].tolist() == pytest.approx(
        table.true_value[["clipped", "dualdice", "awr"]].tolist(), rel=0.2
    )
    assert min(table.true_value[["awr", "cql"]]) > table.true_value["dualdice"]


@pytest.mark.long
def test_its_learner_resumes_after_a_kill(cli, client):
    arguments = [*LAB, "algorithm=awr", "network=residual", "solver.steps=2000", "truth.curve_points=0"]
    arguments.append("valuation.enabled=false")
    command = [sys.executable, "-m", "offline_rl", *arguments, "solver.checkpoint_seconds=0.2"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    while not list(Path().glob(".offline_rl/runs/*/0/checkpoint.pt")):
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.02)
    process.kill()
    process.communicate()
    (killed,) = client.search_runs(["1"], JOBS)
    assert killed.info.status == "RUNNING"
    cli(*arguments, "hydra.run.dir=resumed")
    cli(*arguments, "hydra.run.dir=straight", "force=true")
    resumed, straight = (offline_rl.load_result(folder) for folder in ("resumed", "straight"))
    assert resumed.mlflow_run_id == killed.info.run_id
    assert (resumed.estimate, resumed.policy.digest) == (straight.estimate, straight.policy.digest)


@pytest.mark.long
def test_a_run_is_reused_only_while_the_package_is_unchanged(cli):
    def reused():
        return "Reused" in cli(*LAB, "algorithm=clipped", "dataset.episodes=20", "hydra.run.dir=run").out

    assert [reused(), reused()] == [False, True]
    with Path("my_lab/residual.py").open("a") as file:
        file.write("EDITED = True\n")
    assert not reused()
    assert json.loads(Path("run/result.json").read_text())["interval"]


@pytest.mark.long
def test_its_methods_pass_the_checks_and_go_through_the_api_as_objects():
    from my_lab.awr import Awr
    from my_lab.clipped import ClippedImportance
    from my_lab.thermostat import make_task

    assert "resumes on continuous actions" in offline_rl.check_algorithm(Awr(), {"solver.steps": 500})
    assert "honours weights on vectors" in offline_rl.check_algorithm(ClippedImportance())
    log = offline_rl.load_dataset(make_task(), episodes=50, horizon=20)
    target = offline_rl.load_policy("reference", log)
    ours, theirs = (evaluate(log, target, method) for method in ("importance_sampling", ClippedImportance()))
    assert theirs.estimate == pytest.approx(ours.estimate)
    assert evaluate(log, target, ClippedImportance(), algorithm__cap=1).estimate < theirs.estimate


def test_a_registered_environment_is_a_task_with_exact_values_where_it_has_a_table():
    task = offline_rl.GymTask(
        "FrozenLake-v1", constant(0.25, 0.25, 0.25, 0.25), env_kwargs={"is_slippery": False}
    )
    log = offline_rl.load_dataset(task, episodes=2000)
    result = evaluate(log, constant(0.1, 0.4, 0.4, 0.1))
    assert log.transitions.steps.max() < gymnasium.spec("FrozenLake-v1").max_episode_steps
    assert result.true_value_stderr == 0
    assert result.estimate == pytest.approx(result.true_value)
    with pytest.raises(offline_rl.InputError, match="no target_policy"):
        offline_rl.load_policy("reference", log)
