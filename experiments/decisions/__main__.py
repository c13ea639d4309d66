"""python -m experiments.decisions STUDY: runs a study, and writes its table."""

import argparse
from pathlib import Path

import torch

from experiments.decisions import gains, large_table, open_bandit, selection
from experiments.trust.tables import markdown

RESULTS = Path(__file__).parents[1] / "results" / "decisions"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["gains", "selection", "open_bandit", "large_table"])
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=range(40), help="of the logs; 100 up for tuning"
    )
    parser.add_argument("--output", type=Path, default=RESULTS, help="logs found there are not repeated")
    arguments = parser.parse_args()
    study, folder = arguments.study, arguments.output
    folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    if study in ("gains", "selection"):
        module = gains if study == "gains" else selection
        table = module.summary(module.runs(arguments.seeds, folder / f"{study}.csv"))
    else:
        table = {"open_bandit": open_bandit.table, "large_table": large_table.table}[study]()
    text = markdown(table)
    (folder / f"{study}.md").write_text(text, encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
