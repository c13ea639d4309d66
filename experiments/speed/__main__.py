"""Measures the product, alone and in turn with each peer, and rewrites the tables in the manual."""

import argparse
import tempfile
from pathlib import Path

from experiments.speed.bench import ROOT, Bench
from experiments.speed.parts import PARTS
from offline_rl.report.tables import as_markdown


def publish(page: Path, part: str, table: str) -> None:
    """Replace what stands between the page's two marks for ``part``."""
    mark = f"<!-- {part} -->"
    before, _, after = page.read_text(encoding="utf-8").split(mark)
    page.write_text(f"{before}{mark}\n\n{table}\n\n{mark}{after}", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--peers", type=Path, default=ROOT / ".peers", help="folder of their venvs")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/speed.md", help="the page to update")
    arguments = parser.parse_args()
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            rows = []
            for row in PARTS[part](Bench(Path(folder), arguments.peers.absolute())):
                print(" | ".join(row), flush=True)
                rows.append(row)
        publish(arguments.page, part, as_markdown(rows))


if __name__ == "__main__":
    main()
