"""``auto`` on tasks with one complication, with two, and with none."""

from collections.abc import Iterator
from itertools import combinations, count, islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from experiments.stochastic import runs
from experiments.stochastic.complications import KINDS, OVER_STEPS, Complicated
from experiments.stochastic.tables import MEASURED, held

ALONE, PAIRED, CLEAN = 50, 10, 150


def table(first: int, folder: Path) -> pd.DataFrame:
    """Each kind has tasks of its own. Widths and times are over those of a run that tests for nothing."""
    folder.mkdir(exist_ok=True)
    seeds, rows = count(first), []
    singles = {kind: _on(seeds, (kind,), ALONE, folder) for kind in KINDS}
    pairs = pd.concat(_on(seeds, kinds, PAIRED, folder) for kinds in combinations(KINDS, 2))
    for name, own in (singles | {"pairs": pairs, "clean": _on(seeds, (), CLEAN, folder)}).items():
        answered = own[own.verdict != "cannot_answer"]
        wrong = (
            (own.verdict == "reliable")
            & (own.gain_low * own.true_gain < 0)
            & (own.gain_low * own.gain_high > 0)
        )
        rows.append(
            {
                "kind": name,
                "tasks": len(own),
                "answered": len(answered) / len(own),
                "corrected": own.corrected.mean(),
            }
            | {f"{each} held": held(answered, each) for each in MEASURED}
            | {"gain held, untested": own.plain_held[own.plain_width.notna()].astype(float).mean()}
            | {"reliable, wrong sign": int(wrong.sum())}
            | {"width": np.nanmedian((own.gain_high - own.gain_low) / own.plain_width)}
            | {"time": own.cpu_seconds.sum() / own.plain_seconds.sum()}
        )
    return pd.DataFrame(rows)


def _on(seeds: Iterator[int], kinds: tuple[str, ...], tasks: int, folder: Path) -> pd.DataFrame:
    drawn = (Complicated(seed, kinds) for seed in seeds)
    suited = (task for task in drawn if task.covered and (task.length > 1 or not OVER_STEPS & set(kinds)))
    return runs.recorded(
        islice(suited, tasks), 1, folder / f"{'_'.join(kinds) or 'clean'}.csv", _with_and_without
    )


def _with_and_without(task: Complicated, number: int) -> dict[str, object]:
    with patch("offline_rl.adjustment.tested", lambda spec, dataset, cache: dataset):
        plain = runs.run(task, number)[0]
    row, result = runs.run(task, number)
    return row | {
        "corrected": bool(result.corrections)
        or bool({"not_markov", "confounded"} & {w.code for w in result.warnings}),
        "plain_width": plain["gain_high"] - plain["gain_low"],
        "plain_held": plain["gain_low"] <= plain["true_gain"] <= plain["gain_high"],
        "plain_seconds": plain["cpu_seconds"],
    }
