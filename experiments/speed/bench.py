"""Runs each measurement in a process of its own, on one thread."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
ROUNDS = 3
AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
"""Keeps each of torch's three sets of kernels to what an older processor has."""

Rows = Iterator[list[str]]


class Bench:
    def __init__(self, folder: Path, peers: Path) -> None:
        self._folder, self._peers = folder, peers
        self._environment = os.environ | dict.fromkeys(
            ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"
        )
        self._environment |= {"PYTHONPATH": str(ROOT), "MINARI_DATASETS_PATH": str(folder / "minari")}
        self._environment.pop("MLFLOW_TRACKING_URI", None)

    def keep_to_avx2(self) -> None:
        self._environment |= AVX2

    def _run(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command, cwd=self._folder, env=self._environment, capture_output=True, text=True
        )

    def ask(self, worker: str, measure: str, **arguments: Any) -> Any:
        is_peer = worker.startswith("peer_")
        python = self._peers / worker.removeprefix("peer_") / "bin/python" if is_peer else sys.executable
        done = self._run(python, "-m", f"experiments.speed.{worker}", measure, json.dumps(arguments))
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    def command_seconds(self, *arguments: str, status: int = 0) -> float:
        began = time.perf_counter()
        done = self._run(sys.executable, "-m", "offline_rl", *arguments)
        assert done.returncode == status, done.stderr
        return time.perf_counter() - began
