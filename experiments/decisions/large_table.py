"""The commands on a CSV of a million rows with 30 mixed columns: CPU time and peak memory."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.decisions import customers

ROWS, FURTHER_COLUMNS = 1_000_000, 30 - len(customers.OBSERVED)
TARGET = """
import numpy as np

def policy(table):
    return np.where(table.allowed_call & (table.logins < 3) & (table.plan != "basic"), "call", "none")
"""


def write_log(path: Path) -> list[str]:
    """The further columns are noise: numbers with and without blanks, categories and flags."""
    log, rng = customers.simulate(ROWS // 8, 0).head(ROWS), np.random.default_rng(0)
    levels = np.array([f"kind {number}" for number in range(8)])
    makers = (
        lambda: rng.normal(size=ROWS).round(3),
        lambda: levels[rng.integers(8, size=ROWS)],
        lambda: np.where(rng.random(ROWS) < 0.1, np.nan, rng.gamma(2, 50, ROWS).round(2)),
        lambda: rng.random(ROWS) < 0.3,
    )
    further = {f"extra {number}": makers[number % 4]() for number in range(FURTHER_COLUMNS)}
    log.assign(**further).to_csv(path, index=False)
    return [*customers.OBSERVED, *further]


def measured(folder: str, module: str, *arguments: str) -> dict[str, float]:
    command = [sys.executable, "-c", f"from offline_rl.cli.{module} import main; main()", *arguments]
    environment = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return {"CPU s": usage.ru_utime + usage.ru_stime, "peak GB": usage.ru_maxrss * 1024 / 1e9}


def table() -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child's peak memory starts from its parent's.
        writer = f"from {__name__} import *; print(json.dumps(write_log(Path('log.csv'))))"
        root = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
        observed = subprocess.check_output([sys.executable, "-c", writer], cwd=folder, env=root, text=True)
        (Path(folder) / "target.py").write_text(TARGET, encoding="utf-8")
        columns = customers.COLUMNS | {"obs": json.dumps(json.loads(observed))}
        log = ["dataset=file", "dataset.path=log.csv", "gamma=1", f"horizon={customers.MONTHS}"]
        log += [f"dataset.columns.{role}={name}" for role, name in columns.items()]
        commands = {
            "algorithm=auto": ("main", *log, "algorithm=auto", "policy=python", "policy.path=target.py"),
            "algorithm=fqi, without its valuation": (
                *("main", *log, "algorithm=fqi", "valuation.enabled=false", "hydra.run.dir=learned"),
            ),
            "offline-rl-act, with that policy": ("act", "learned", "log.csv", "--output", "acted.csv"),
        }
        return pd.DataFrame([{"command": name} | measured(folder, *own) for name, own in commands.items()])
