"""``auto`` at its defaults on generated tasks. It uses the public interface, so any release can run it."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

import offline_rl
from experiments.stochastic.tasks import Task

Drawn = TypeVar("Drawn", bound=Task)


def on_logs(seeds: Iterable[int], logs: int, file: Path, rows: int | None = None) -> pd.DataFrame:
    return recorded(
        (Task(seed, rows) for seed in seeds), logs, file, lambda task, number: run(task, number)[0]
    )


def recorded(
    tasks: Iterable[Drawn], logs: int, file: Path, measure: Callable[[Drawn, int], dict[str, Any]]
) -> pd.DataFrame:
    """A row for each log of each task. Those that ``file`` has are not run again."""
    seeds = []
    done = {(row.task, row.log) for row in pd.read_csv(file).itertuples()} if file.exists() else set()
    for task in tasks:
        seeds.append(task.seed)
        for number in range(logs):
            if (task.seed, number) not in done:
                row = pd.DataFrame([measure(task, number)])
                row.to_csv(file, mode="a", header=not file.exists(), index=False, float_format="%.6g")
    found = pd.read_csv(file)
    return found[found.task.isin(seeds) & (found.log < logs)]


def run(task: Task, number: int) -> tuple[dict[str, Any], offline_rl.Result]:
    frame = task.log(number)
    options = {"blanks": "missing"} if frame.reward.hasnans else {}
    log, began = offline_rl.load_dataset(frame, **options), time.process_time()
    result = offline_rl.evaluate(
        log, task.target(number), "auto", gamma=task.gamma, horizon=task.horizon, settings={"force": True}
    )
    seconds, gain = time.process_time() - began, result.gain or {"estimate": np.nan, "interval": None}
    found = {"task": task.seed, "log": number, **task.kind, **task.truth, "method": result.method}
    found |= {"verdict": (result.verdict or {})["code"], "cpu_seconds": seconds}
    for name, estimate, interval in (
        ("value", result.estimate, result.interval),
        ("gain", gain["estimate"], gain["interval"]),
    ):
        low, high = interval or (np.nan, np.nan)
        found |= {name: estimate, f"{name}_low": low, f"{name}_high": high}
    return found, result
