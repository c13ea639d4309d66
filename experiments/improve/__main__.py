"""python -m experiments.improve STUDY: runs what is missing of a study, and writes its table."""

import argparse
from pathlib import Path

import torch

from experiments.improve import budgets, control, generated
from experiments.trust.tables import markdown

RESULTS = Path(__file__).parents[1] / "results" / "improve"
COUNTS = {"generated": generated.TASKS, "budgets": budgets.LOGS, "balance": 5, "cheetah": 2, "replay": 3}
COUNTS["plants"] = 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=COUNTS)
    parser.add_argument("--first", type=int, default=6000, help="the first seed; 1000 up for tuning")
    parser.add_argument("--count", type=int, help="of tasks or seeds")
    parser.add_argument(
        "--networks", action="store_true", help="generated: add the learners that take minutes"
    )
    parser.add_argument("--output", type=Path, default=RESULTS, help="runs found there are not repeated")
    arguments = parser.parse_args()
    study, folder = arguments.study, arguments.output
    seeds = range(arguments.first, arguments.first + (arguments.count or COUNTS[study]))
    folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    file = folder / f"{study}.csv"
    if study == "generated":
        table = generated.table(seeds, arguments.networks, file)
    elif study == "budgets":
        table = budgets.table(seeds, file)
    elif study == "balance":
        table = control.table("InvertedPendulum-v5", ["mopo"], seeds, file)
    elif study == "plants":
        table = control.against_peers(seeds, file)
    elif study == "cheetah":
        table = control.in_the_time_of("mopo", "HalfCheetah-v4", control.MODEL_FREE, seeds, file)
    else:
        table = control.against_cloning(seeds, file)
    text = markdown(table)
    (folder / f"{study}.md").write_text(text, encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
