"""What was written against the first release, or stored by it, holds. The samples are never edited."""

import gzip
import json
from pathlib import Path

import pandas as pd
import pytest

from tests.helpers import ROOT
from tests.stored.release import program

STORED = ROOT / "tests/stored/release"
ANSWERS = json.loads((STORED / "answers.json").read_text())


@pytest.mark.parametrize("case", program.CASES)
def test_a_program_gives_the_same_results(case):
    wanted, found = ANSWERS[case], program.answer(case)
    # Processors round float32 differently, and training magnifies that.
    tolerance = {"mirror_prox": 1e-6, "gradient": 1e-2}.get(found["settings"].get("solver"), 1e-8)
    for part in ("numbers", "settings"):
        for name, value in wanted[part].items():
            if isinstance(value, float):
                value = pytest.approx(value, rel=tolerance, abs=tolerance / 10, nan_ok=True)
            assert found[part][name] == value, name
    for part in ("warnings", "estimators", "verdict"):
        assert found[part] == wanted[part]


def test_its_mlflow_runs_are_reported_and_a_rerun_takes_their_place(cli):
    Path("mlflow.db").write_bytes(gzip.decompress((STORED / "mlflow.db.gz").read_bytes()))

    def report():
        assert cli(program="offline-rl-report").status == 0
        return pd.read_csv("reports/offline_rl/table-1.csv").set_index("algorithm")[["estimate", "runs"]]

    stored = report()
    assert stored.runs.to_dict() == dict.fromkeys(["bestdice", "cql", "cql_eval", "dualdice", "optidice"], 2)
    assert stored.estimate["dualdice"] == pytest.approx((0.20782 + 0.25338) / 2, abs=1e-5)
    log = ["dataset=frozen_lake", "dataset.episodes=60", "dataset.store=false"]
    assert cli("-m", "algorithm=dualdice,bestdice,cql_eval,optidice", *log).status == 0
    assert cli("algorithm=cql", "solver.steps=100", *log).status == 0
    pd.testing.assert_frame_equal(report(), stored, rtol=1e-3)
