"""Published tables: running a cell, its record, and the report that is rebuilt from records."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from offline_rl.cli.arguments import plan
from offline_rl.config.locations import RESULTS, study_file
from offline_rl.config.published import published_table
from offline_rl.tasks.maze import maze_arrays
from offline_rl.tracking.report.published import _figure, _remarks
from offline_rl.tracking.report.records import Outcome, Series, merged, read_records

MAZE = published_table(study_file("maze2d"))
SMALL = ("study.tiny=true", "model.hidden=[16]", "gamma=0.5")


def series(scores, updates=1_000_000, changed=(), finished=True, **settings):
    record = {"finished": finished, "updates": updates}
    runs = {seed: record | {"metrics": {"normalized_score": score}} for seed, score in enumerate(scores)}
    return Series("umaze/iql", list(changed), {"dataset": "maze2d"} | settings, runs)


@pytest.mark.parametrize(
    ("runs", "verdict"),
    [
        (series([45, 45.1, 45.2]), "agrees"),  # Within 3 points of 42.11.
        (series([45.1, 45.2, 45.3]), "differs"),
        (series([41, 47, 53]), "agrees"),  # 2 √(36/3 + 0.58²/4) = 6.95
        (series([43.2, 49.2, 55.2]), "differs"),
        (series([42, 42]), "unfinished"),
        (series([42] * 3, finished=False), "unfinished"),
        (series([42] * 3, updates=999_999), "shortened"),
        (series([42] * 3, changed=["algorithm.temperature=1"]), "other settings"),
        (series([42] * 3, dataset="file", **{"dataset.path": "maze2d-umaze-sparse-v1.hdf5"}), "agrees"),
        (series([42] * 3, dataset="file", **{"dataset.path": "mine.hdf5"}), "other log"),
    ],
)
def test_only_a_whole_cell_of_the_same_experiment_is_counted(runs, verdict):
    assert Outcome(MAZE, MAZE.cell("umaze", "iql"), runs).verdict == verdict


def test_an_unfinished_run_does_not_replace_a_finished_one():
    (kept,) = merged([series([1, 2])], [series([3], finished=False)])
    assert [run["metrics"]["normalized_score"] for run in kept.finished] == [1, 2]


@pytest.mark.parametrize(("device", "said"), [("cpu", False), ("cuda:1", True)])
def test_a_cell_from_a_gpu_says_so(device, said):
    runs = series([42] * 3)
    for run in runs.runs.values():
        run |= {"device": device, "code_version": "0.1.0"}
    remarks = _remarks(MAZE, [Outcome(MAZE, MAZE.cell("umaze", "iql"), runs)])
    assert any("GPU" in line and "umaze/iql" in line for line in remarks) == said


def arguments_of(*overrides):
    return [set(each.arguments) for each in plan(["-m", *overrides]).invocations]


def test_one_cell_and_its_cost_can_be_asked_for(cli):
    (only,) = arguments_of("experiment=locomotion_random", "study.cell=hopper/td3_bc")
    assert {"++algorithm.actor_weight=0.4", "algorithm.actor_weight=0.4"} & only
    assert {"seed=range(2)", "dataset.env=Hopper-v4", "solver.steps=1000000"} <= only
    assert len(arguments_of("experiment=maze2d", "study.cell=iql")) == 3

    status, out, _ = cli(
        "-m", "experiment=maze2d", "study.cell=umaze/iql", "solver.steps=500000", "study.cost=true"
    )
    assert status == 0
    assert f"{3 * MAZE.methods['iql'].cpu_minutes / 2:.1f}" in out
    assert not Path("multirun").exists()
    assert "umaze/iql" in cli("-m", "experiment=maze2d", "study.cell=umaze/ilq").err
    assert "published table" in cli("-m", "experiment=sepsis", "study.cost=true").err


def test_the_real_files_change_the_dataset_and_nothing_else(cli):
    def apart_from_the_log(found):
        return [
            {
                a
                for a in each
                if not a.startswith(
                    ("dataset=", "dataset.maze", "dataset.steps", "dataset.path", "study", "hydra")
                )
            }
            for each in found
        ]

    rebuilt, real = arguments_of("experiment=maze2d"), arguments_of("experiment=maze2d", "study.files=d4rl")
    assert apart_from_the_log(rebuilt) == apart_from_the_log(real)
    assert "dataset.path='d4rl/maze2d-large-sparse-v1.hdf5'" in real[-1]
    by_name = arguments_of("experiment=maze2d", "dataset=file", "dataset.path=a/maze2d-large-sparse-v1.hdf5")
    assert apart_from_the_log(by_name) == apart_from_the_log(real[-1:])
    assert (
        "study.cell=umaze or medium"
        in cli("-m", "experiment=maze2d", "dataset=file", "dataset.path=x.h5").err
    )


@pytest.mark.long
def test_a_report_is_rebuilt_from_its_records_alone(cli, tmp_path):
    with h5py.File("maze2d-umaze-sparse-v1.hdf5", "w") as file:
        file.update(maze_arrays("umaze", 1000, seed=0))
    for log in ((), (f"study.files={tmp_path}",)):
        assert (
            cli("-m", "experiment=maze2d", "study.cell=umaze/iql", "truth.episodes=2", *SMALL, *log).status
            == 0
        )
    assert cli("maze2d", program="offline-rl-report").status == 0
    folder = Path("reports/maze2d")
    written = {name: (folder / name).read_text() for name in ("report.md", "tables.tex", "table-1.csv")}
    assert "42.11 ± 0.58" in written["report.md"]
    assert "ours (rebuilt by D4RL's recipe)" in written["report.md"]
    assert "ours (maze2d-umaze-sparse-v1.hdf5)" in written["report.md"]
    assert "(unfinished, shortened, other settings)" in written["report.md"]
    assert "0 of the 0 that count" in written["report.md"]
    assert r"\toprule" in written["tables.tex"]
    assert pd.read_csv(folder / "table-1.csv").ours.nunique() == 1  # The same rows give the same policy.
    assert not any(str(tmp_path) in file.read_text() for file in folder.glob("records/*"))

    shutil.copytree(folder / "records", "elsewhere/maze2d/records")
    Path("mlflow.db").unlink()
    assert cli("maze2d", "--output", "elsewhere", program="offline-rl-report").status == 0
    assert {name: Path("elsewhere/maze2d", name).read_text() for name in written} == written
    assert Path("elsewhere/maze2d/figure-1.png").stat().st_size > 1000


def test_a_newer_record_is_refused(cli):
    Path("reports/maze2d/records").mkdir(parents=True)
    Path("reports/maze2d/records/a.jsonl").write_text(json.dumps({"format": 2}))
    assert "Upgrade offline_rl" in cli("maze2d", program="offline-rl-report").err


@pytest.mark.parametrize(
    "name", ["cobs", "maze2d", "locomotion_random", "adroit", "d4rl_locomotion", "cql_minari"]
)
def test_the_committed_report_is_that_of_the_committed_records(cli, name):
    assert cli(name, program="offline-rl-report").status == 0
    for file in ("report.md", "tables.tex"):
        assert Path("reports", name, file).read_text() == (RESULTS / name / file).read_text()


@pytest.mark.parametrize("cell", ["near/pdwis", "long/fqe", "far/wis", "far/naive"])
def test_a_cobs_cell_repeats_its_record(cli, cell):
    assert cli("-m", "experiment=cobs", f"study.cell={cell}", "seed=3", "hydra.sweep.dir=out").status == 0
    found = json.loads(Path("out/0/result.json").read_text())["metrics"]["relative_mse"]
    (stored,) = (each for each in read_records(RESULTS / "cobs") if each.cell == cell)
    assert found == pytest.approx(stored.runs[3]["metrics"]["relative_mse"], rel=1e-4)


def test_all_18_bracketed_cobs_cells_are_in_their_bands():
    table, records = published_table(study_file("cobs")), {s.cell: s for s in read_records(RESULTS / "cobs")}
    outcomes = [Outcome(table, cell, records[cell.name]) for cell in table.all_cells() if cell.figure.band]
    assert [each.verdict for each in outcomes] == ["agrees"] * 18
    assert np.all([len(each.values) == 20 for each in outcomes])


def test_a_score_that_rounds_to_zero_has_no_sign():
    assert _figure(Outcome(MAZE, MAZE.cell("umaze", "iql"), series([-0.04]))) == "0.0"
