"""Runs the product and each peer in turn on one thread, and writes the tables of medians."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

from offline_rl.report.tables import as_markdown

ROOT = Path(__file__).resolve().parents[2]
ROUNDS = 3
Rows = Iterator[list[str]]


class Bench:
    def __init__(self, folder: Path, peers: Path) -> None:
        self._folder, self._peers = folder, peers
        self._environment = os.environ | dict.fromkeys(
            ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"
        )
        self._environment |= {"PYTHONPATH": str(ROOT), "MINARI_DATASETS_PATH": str(folder / "minari")}
        self._environment.pop("MLFLOW_TRACKING_URI", None)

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

    def command_seconds(self, *arguments: str) -> float:
        began = time.perf_counter()
        self._run(sys.executable, "-m", "offline_rl", *arguments)
        return time.perf_counter() - began


def against_peers(bench: Bench) -> Rows:
    yield ["work", "ours", "peer", "times faster", "target"]
    truth = bench.ask("product", "write_logs")

    def compare(
        theirs: Callable[[], float], ours: dict[str, tuple[Callable[[], float], str]], unit: str
    ) -> Rows:
        rounds = [[theirs(), *(measure() for measure, _ in ours.values())] for _ in range(ROUNDS)]
        for column, (label, (_, target)) in enumerate(ours.items(), start=1):
            ratio = median(r[0] / r[column] if unit == "s" else r[column] / r[0] for r in rounds)
            figures = (f"{median(r[i] for r in rounds):.4g} {unit}" for i in (column, 0))
            yield [label, *figures, f"{ratio:.1f}", target]

    def estimate(worker: str, **more: Any) -> Callable[[], float]:
        return lambda: float(
            bench.ask(worker, "seconds_to_estimate", path="cartpole.npz", truth=truth, **more)
        )

    def peer(worker: str, measure: str, path: str, hidden: list[int], steps: int) -> Callable[[], float]:
        return lambda: float(bench.ask(worker, measure, path=path, hidden=hidden, steps=steps))

    def ours(
        algorithm: str, path: str, hidden: list[int], steps: int, **settings: Any
    ) -> Callable[[], float]:
        shape = {"path": path, "hidden": hidden, "steps": steps}
        return lambda: float(bench.ask("product", "rate", algorithm=algorithm, settings=settings, **shape))

    label = "An estimate within 5% on CartPole, against d3rlpy's FQE"
    yield from compare(estimate("peer_d3rlpy"), {label: (estimate("product", settings={}), "50")}, "s")
    deep, full = [256] * 3, {"algorithm.gradient": "all_samples"}
    gradients = {
        "Continuous CQL, 3×256, one-sample gradient": (ours("cql", "wide.npz", deep, 200), "2.5"),
        "Continuous CQL, 3×256, full gradient": (ours("cql", "wide.npz", deep, 60, **full), "1"),
    }
    yield from compare(peer("peer_d3rlpy", "cql", "wide.npz", deep, 25), gradients, "/s")
    for width, target in ((64, "4"), (256, "2.5")):
        for algorithm, measure in (("cql", "discrete_cql"), ("fqe", "fqe")):
            work = {
                f"Discrete {algorithm.upper()}, 2×{width}": (
                    ours(algorithm, "cartpole.npz", [width] * 2, 3000),
                    target,
                )
            }
            yield from compare(peer("peer_d3rlpy", measure, "cartpole.npz", [width] * 2, 600), work, "/s")
    bare = {"solver.last_layer": False}
    networks = {
        "Neural DualDICE, 1×100, against SCOPE-RL": (
            ours("dualdice", "endless.npz", [100], 4000, **bare),
            "2.5",
        )
    }
    yield from compare(peer("peer_scope_rl", "dualdice", "endless.npz", [100], 1000), networks, "/s")


def on_its_own(bench: Bench) -> Rows:
    yield ["work", "measured", "target"]
    bench.ask("product", "write_logs")
    share = median(bench.ask("product", "overhead", path="cartpole.npz", steps=10_000) for _ in range(ROUNDS))
    yield ["Lightning, curves and MLflow over a bare loop (discrete CQL, 2×64)", f"{share:.0%}", "15%"]
    bench.command_seconds("dataset=taxi")
    for label, arguments, target in (
        ("--help", ["--help"], "1 s"),
        ("A misspelt key", ["algorithm.alpah=1"], "1 s"),
        ("An invalid combination", ["algorithm=fqe", "divergence=kl"], "1 s"),
        ("A whole exact run on Taxi, with its interval", ["dataset=taxi", "force=true"], "10 s"),
    ):
        yield [label, f"{median(bench.command_seconds(*arguments) for _ in range(ROUNDS)):.2f} s", target]
    bench.ask("scale", "write_log", path="large.npz", rows=10**6, states=None)
    bench.ask("scale", "write_large_minari", path="large.npz")
    first, *later = (bench.ask("scale", "open_large_minari") for _ in range(1 + ROUNDS))
    yield [
        "Reopening a Minari set of 1M transitions in 50,000 episodes",
        f"{median(later):.2f} s (first time {first:.0f} s)",
        "2 s",
    ]


def at_scale(bench: Bench) -> Rows:
    yield [
        "model",
        "transitions",
        "seconds",
        "peak GB",
        "with a tenth of the data",
        "growth in time",
        "in memory",
    ]
    for model, rows, states, settings in (
        ("table, 100,000 states, no interval", 10**7, 100_000, {"interval.enabled": False}),
        ("features (the default), 17 + 6 dimensions", 10**6, None, {}),
        ("mlp, 17 + 6 dimensions", 10**6, None, {"model": "mlp"}),
        (
            "neighbors, 17 + 6 dimensions, no interval",
            10**5,
            None,
            {"model": "neighbors", "interval.enabled": False},
        ),
    ):
        measured = []
        for size in (rows // 10, rows):
            bench.ask("scale", "write_log", path="log.npz", rows=size, states=states)
            measured.append(bench.ask("scale", "evaluation", path="log.npz", settings=settings))
        (small_time, small_peak), (seconds, peak) = measured
        growth = (f"{seconds / small_time:.1f}×", f"{peak / small_peak:.1f}×")
        yield [
            model,
            f"{rows:,}",
            f"{seconds:.1f}",
            f"{peak:.2f}",
            f"{small_time:.1f} s, {small_peak:.2f} GB",
            *growth,
        ]


PARTS = {"peers": against_peers, "alone": on_its_own, "scale": at_scale}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--peers", type=Path, default=ROOT / ".peers", help="folder of their venvs")
    parser.add_argument("--output", type=Path, default=ROOT / "experiments/results/speed")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            rows = []
            for row in PARTS[part](Bench(Path(folder), arguments.peers.absolute())):
                print(" | ".join(row), flush=True)
                rows.append(row)
        (arguments.output / f"{part}.md").write_text(as_markdown(rows) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
