"""python -m experiments.stochastic STUDY: runs what is missing of a study, and writes its table."""

import argparse
from itertools import count, islice
from pathlib import Path

import pandas as pd
import torch

from experiments.stochastic import corrections, runs, tables, trials
from experiments.stochastic.tasks import Task
from experiments.trust.tables import markdown

RESULTS = Path(__file__).parents[1] / "results" / "stochastic"
TASKS, REPEATED, LOGS, TIMED = 300, 10, 40, 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["tasks", "repeats", "times", "trials", "complications"])
    parser.add_argument("--first", type=int, help="the first task's seed; 1000 up for tuning")
    parser.add_argument("--output", type=Path, default=RESULTS, help="runs found there are not repeated")
    arguments = parser.parse_args()
    study, first, folder = arguments.study, arguments.first, arguments.output
    if first is None:  # The complications were developed on seeds below 3000.
        first = 3000 if study == "complications" else 0
    folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    file, earlier = folder / f"{study}.csv", folder / "repeats_b8193dc.csv"
    if study == "tasks":
        table = tables.coverage(runs.on_logs(range(first, first + TASKS), 1, file))
    elif study == "repeats":
        covered = islice((seed for seed in count(first) if Task(seed).covered), REPEATED)
        table = tables.sharpness(
            runs.on_logs(covered, LOGS, file), pd.read_csv(earlier) if earlier.exists() else None
        )
    elif study == "times":
        one_step = islice((seed for seed in count(first) if Task(seed).span == "one step"), TIMED // 3)
        timed = {
            "any kind, 15,000 rows": runs.on_logs(range(first, first + TIMED), 1, file, 15_000),
            "one step, 64,000 rows": runs.on_logs(one_step, 1, folder / "times_one_step.csv", 64_000),
        }
        table = pd.DataFrame(
            {"logs": name, "count": len(own), "median CPU seconds": own.cpu_seconds.median()}
            | {"most": own.cpu_seconds.max()}
            for name, own in timed.items()
        )
    elif study == "complications":
        table = corrections.table(first, folder / study)
    else:
        table = trials.table()
    text = markdown(table)
    (folder / f"{study}.md").write_text(text, encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
