"""Runs each measurement in a process of its own, on one thread."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from experiments.speed.shared import ANSWER

ROOT = Path(__file__).resolve().parents[2]
ROUNDS = 3
AVX2 = {"ATEN_CPU_CAPABILITY": "avx2"} | dict.fromkeys(
    ("ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS", "FBGEMM_ENABLE_INSTRUCTIONS"), "AVX2"
)
"""Keeps each of torch's four sets of kernels to what an older processor has."""

TURN = 0.25
"""Long enough that refilling the caches costs next to nothing."""

Rows = Iterator[list[str]]
Question = tuple[str, str, dict[str, Any]]
"""A worker, its measure, and that measure's arguments."""


def _answer(output: str) -> Any:
    return json.loads(output.rpartition(ANSWER)[2].splitlines()[0])


class Bench:
    def __init__(self, folder: Path, peers: Path) -> None:
        self._folder, self._peers = folder, peers
        self._environment = os.environ | dict.fromkeys(
            ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"
        )
        self._environment |= {"PYTHONPATH": str(ROOT), "MINARI_DATASETS_PATH": str(folder / "minari")}
        self._environment["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
        self._environment.pop("MLFLOW_TRACKING_URI", None)

    def keep_to_avx2(self) -> None:
        self._environment |= AVX2

    def _run(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command, cwd=self._folder, env=self._environment, capture_output=True, text=True
        )

    def _command(self, worker: str, measure: str, arguments: dict[str, Any]) -> list[str | Path]:
        is_peer = worker.startswith("peer_")
        python = self._peers / worker.removeprefix("peer_") / "bin/python" if is_peer else sys.executable
        return [python, "-m", f"experiments.speed.{worker}", measure, json.dumps(arguments)]

    def ask(self, worker: str, measure: str, **arguments: Any) -> Any:
        done = self._run(*self._command(worker, measure, arguments))
        assert done.returncode == 0, done.stderr
        return _answer(done.stdout)

    def in_turns(self, *questions: Question) -> list[Any]:
        """``ask`` for each, in turns of ``TURN`` seconds, so that the machine's drift meets all alike."""
        with ExitStack() as stack:
            outputs = [stack.enter_context(tempfile.TemporaryFile("w+")) for _ in questions]
            workers = []
            for question, output in zip(questions, outputs, strict=True):
                where: dict[str, Any] = {"cwd": self._folder, "env": self._environment}
                where |= {"stdout": output, "stderr": subprocess.STDOUT}
                worker = stack.enter_context(subprocess.Popen(self._command(*question), **where))
                stack.callback(worker.kill)
                worker.send_signal(signal.SIGSTOP)
                workers.append(worker)
            while running := [worker for worker in workers if worker.poll() is None]:
                for worker in running:
                    worker.send_signal(signal.SIGCONT)
                    time.sleep(TURN)
                    worker.send_signal(signal.SIGSTOP)
            answers = []
            for worker, output in zip(workers, outputs, strict=True):
                output.seek(0)
                assert worker.returncode == 0, output.read()
                answers.append(_answer(output.read()))
            return answers

    def command_seconds(self, *arguments: str, status: int = 0) -> float:
        began = time.perf_counter()
        done = self._run(sys.executable, "-m", "offline_rl", *arguments)
        assert done.returncode == status, done.stderr
        return time.perf_counter() - began
