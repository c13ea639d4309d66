"""Samples that releases wrote. They must keep opening, so they are never edited."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import offline_rl
from offline_rl.checkpoints import Checkpointer
from offline_rl.config.composing import parse
from offline_rl.config.targets import resolve
from offline_rl.tracking.delivery import Uploader
from offline_rl.tracking.journal import Journal
from tests.helpers import ROOT

STORED = ROOT / "tests/stored/format_1"
ANSWERS = json.loads((STORED / "answers.json").read_text())
SECOND = ROOT / "tests/stored/format_2"
CONFIGS = yaml.safe_load((SECOND / "configs.yaml").read_text())
LEARNED = json.loads((SECOND / "answers.json").read_text())


@pytest.mark.parametrize("name", ["table", "network"])
def test_results_and_policies(name):
    result = offline_rl.load_result(STORED / name / "outputs")
    assert result.estimate == ANSWERS[name]["estimate"]
    actions = result.policy.as_greedy()(np.array(ANSWERS[name]["states"]))
    assert actions == pytest.approx(np.array(ANSWERS[name]["actions"]), abs=1e-5)


def test_checkpoints_and_journals(client):
    folder = shutil.copytree(STORED / "network", Path("runs/key/0"))
    assert Checkpointer(folder / "checkpoint.pt", 0).load()["updates"] == 10
    assert Uploader(Journal(folder), client.tracking_uri).deliver()
    (run,) = client.search_runs(["1"])
    assert run.data.metrics["estimate"] == ANSWERS["network"]["estimate"]


def test_a_newer_format_is_refused_by_name():
    folder = shutil.copytree(STORED / "table/outputs/policy", Path("policy"))
    (folder / "policy.json").write_text('{"format": 4}')
    with pytest.raises(offline_rl.InputError, match="format 4"):
        offline_rl.load_policy(folder)


@pytest.mark.parametrize("path", CONFIGS)
def test_each_class_path_of_a_stored_config_leads_to_its_class(path):
    spec = parse(CONFIGS[path], [])
    named = [getattr(spec, group).get("_target_") for group in ("network", "optimizer", "scheduler")]
    named += [type(spec.algorithm), getattr(spec.algorithm.divergence_in_use, "path", None)]
    named += ["offline_rl.training.adam.Adam", "offline_rl.training.schedules.Cosine"]  # The defaults.
    assert path.rpartition(".")[2] in {resolve(each, "a part").__name__ for each in named if each}


def test_a_run_of_the_second_format_opens_and_so_does_its_mlflow_model():
    import mlflow.pyfunc

    result, states = offline_rl.load_result(SECOND / "run"), np.array(LEARNED["states"])
    assert result.estimate == LEARNED["estimate"]
    assert result.policy(states) == pytest.approx(np.array(LEARNED["actions"]), abs=1e-5)
    served = mlflow.pyfunc.load_model(str(SECOND / "model")).predict(states.astype(np.float32))
    assert pd.DataFrame(served).to_numpy() == pytest.approx(np.array(LEARNED["actions"]), abs=1e-5)


@pytest.mark.long
def test_its_checkpoint_is_trained_on_under_its_own_config(cli):
    shutil.copytree(SECOND / "run", "earlier")
    stored = ["--config-path", Path("earlier").absolute(), "--config-name", "config", "hydra.run.dir=later"]
    assert (
        cli(*stored, "solver.start_from=earlier", "solver.steps=1", "solver.actor_learning_rate=1e-9").status
        == 0
    )
    actions = offline_rl.load_result("later").policy(np.array(LEARNED["states"]))
    assert actions == pytest.approx(np.array(LEARNED["actions"]), abs=1e-4)
