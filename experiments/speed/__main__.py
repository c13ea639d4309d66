"""Measures the product, alone and in turn with each peer, and writes the tables."""

import argparse
import tempfile
from pathlib import Path

from experiments.speed.bench import ROOT, Bench
from experiments.speed.parts import PARTS
from offline_rl.report.tables import as_markdown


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
