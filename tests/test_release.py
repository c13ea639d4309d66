"""What was written against the first release, or stored by it, holds. The samples are never edited."""

import gzip
import json
import math
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

from offline_rl import Problem
from offline_rl.config.composing import compose, parse
from offline_rl.fitting import fit
from offline_rl.progress import Observer
from tests.helpers import ROOT, task
from tests.stored.release import program

STORED = ROOT / "tests/stored/release"
ANSWERS = json.loads((STORED / "answers.json").read_text())
CHECKPOINTS = json.loads((STORED / "checkpoints/answers.json").read_text())
EXACT = ("estimate", "true_value", "behavior_value", "primal", "dual", "combined", "objective")


@pytest.mark.long
@pytest.mark.parametrize("case", program.CASES)
def test_a_program_still_runs_and_its_exact_answers_stand(case):
    """Trained numbers, intervals and auto's panel may improve."""
    wanted, found = ANSWERS[case], program.answer(case)
    assert math.isfinite(found["numbers"]["estimate"])
    assert found["numbers"].keys() >= wanted["numbers"].keys() & {*EXACT, "interval_low", "interval_high"}
    assert found["settings"].keys() >= wanted["settings"].keys()
    if found["settings"].get("solver", "exact") == "exact" and "'auto'" not in case:
        for name, value in wanted["numbers"].items():
            if name in EXACT or name.startswith("root mean square"):
                assert found["numbers"][name] == pytest.approx(value, rel=1e-8, abs=1e-9), name


def test_its_mlflow_runs_are_reported_and_a_rerun_takes_their_place(cli):
    Path("mlflow.db").write_bytes(gzip.decompress((STORED / "runs.sqlite.gz").read_bytes()))

    def report():
        assert cli(program="offline-rl-report").status == 0
        return pd.read_csv("reports/offline_rl/table-1.csv").set_index("algorithm")[["estimate", "runs"]]

    stored = report()
    assert stored.runs.to_dict() == dict.fromkeys(["bestdice", "cql", "dualdice"], 2)
    assert stored.estimate["dualdice"] == pytest.approx((0.20782 + 0.25338) / 2, abs=1e-5)
    log = ["dataset=frozen_lake", "dataset.episodes=60", "dataset.store=false"]
    assert cli("-m", "algorithm=dualdice,bestdice", *log).status == 0
    assert cli("algorithm=cql", "solver.steps=100", *log).status == 0
    pd.testing.assert_frame_equal(report(), stored, rtol=1e-3)


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_its_checkpoints_resume_to_its_results(name):
    """Each was stopped halfway. Under another seed, only the checkpoint can lead to the stored answer."""
    case, observer, steps = CHECKPOINTS[name], Observer(), []
    observer.checkpoint = Path(shutil.copy(STORED / f"checkpoints/{name}.pt", "checkpoint.pt"))
    observer.checkpoint.chmod(0o644)
    observer.curve = lambda step, values: steps.append(step)
    dataset, policy = task(case["task"], episodes=60, horizon=30)
    resumed = fit(Problem.of(compose(case["settings"] | {"seed": 5}), dataset.transitions, policy, observer))
    assert resumed.estimate == pytest.approx(case["estimate"], rel=1e-4)
    assert min(steps) > 100


def test_its_checkpoint_is_continued_by_a_new_run():
    case = CHECKPOINTS["cql"]
    Path("earlier").mkdir()
    shutil.copy(STORED / "checkpoints/cql.pt", "earlier/checkpoint.pt")
    spec = compose(case["settings"] | {"seed": 5, "solver.continue_from": "earlier"})
    continued = fit(Problem.of(spec, task(case["task"], episodes=60, horizon=30)[0].transitions))
    assert continued.estimate == pytest.approx(case["estimate"], rel=1e-4)


def test_a_config_that_it_saved_is_still_read():
    stored = ROOT / "tests/stored/format_1/table/outputs"
    config = yaml.safe_load((stored / "config.yaml").read_text())
    spec = parse(config, [])
    assert spec.algorithm.name == config["algorithm"]["name"]
    assert spec.notes == ()


def test_the_image_may_copy_all_that_it_copies():
    lines = (ROOT / "docker/Dockerfile").read_text().splitlines()
    copied = {
        word for line in lines if line.startswith("COPY") for word in line.split()[1:-1] if word[0] != "-"
    }
    assert {f"!{name}" for name in copied} <= set(
        (ROOT / "docker/Dockerfile.dockerignore").read_text().split()
    )
