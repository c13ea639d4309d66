"""``improve`` on generated tasks, beside each single learner at its defaults."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import offline_rl
from experiments.improve.records import recorded
from experiments.stochastic.tasks import Task
from offline_rl.config.candidates import name_and_settings

TASKS, USUAL_ROWS, TRUTH_ROWS = 60, 15_000, 150_000
QUICK = {False: ("fqi model=splines", "fqi model=trees"), True: ("fqi", "fqi algorithm.support=0.01")}
NETWORKS = {False: ("iql", "cql"), True: ("iql", "td3_bc")}


def task_of(seed: int) -> Task:
    """Every other one has the usual number of rows, and the rest from 500 to 50,000."""
    return Task(seed, USUAL_ROWS if seed % 2 else None)


def cases(seeds: Sequence[int], networks: bool) -> Iterator[dict[str, Any]]:
    for task in map(task_of, seeds):
        for learner in NETWORKS[task.continuous] if networks else ("improve", *QUICK[task.continuous]):
            yield {"task": task.seed, "learner": learner}


def run(task: int, learner: str, history: int | None = None) -> dict[str, Any]:
    drawn, (name, settings) = task_of(task), name_and_settings(learner)
    settings["valuation.enabled"] = name == "improve"
    log, began = offline_rl.load_dataset(drawn.log(), history=history), time.process_time()
    gamma = 0.99 if drawn.span == "one step" else drawn.gamma  # Networks refuse 1 without a horizon.
    result = offline_rl.learn(log, name, gamma=gamma, horizon=drawn.horizon, settings=settings)
    seconds, gain = time.process_time() - began, result.gain or {}
    assert result.policy
    if (
        result.policy.terms and history is None
    ):  # A needless correction. The truth is simulated without earlier rows.
        return run(task, learner, 0) | {"without_history": True}
    true_gain, logged = drawn.true_gain(result.policy, TRUTH_ROWS)
    low, high = gain.get("interval") or (np.nan, np.nan)
    return (
        {"rows": drawn.rows, "continuous": drawn.continuous, "logged": logged, "true_gain": true_gain}
        | {"gain": gain.get("estimate"), "low": low, "high": high, "cpu_seconds": seconds}
        | {"chosen": result.settings.get("algorithm"), "decision": (result.decision or {}).get("code")}
        | {"verdict": (result.policy_value or {}).get("verdict")}
    )


def table(seeds: Sequence[int], networks: bool, file: Path) -> pd.DataFrame:
    runs = recorded(cases(seeds, networks), run, file).query("task in @seeds")
    singles = runs[runs.learner != "improve"]
    own = (
        runs[runs.learner == "improve"].set_index("task").assign(best=singles.groupby("task").true_gain.max())
    )
    kinds = {"all": own, "discrete": own[~own.continuous], "continuous": own[own.continuous]}
    figures = pd.DataFrame({name: _figures(rows, singles) for name, rows in kinds.items()})
    return figures.reset_index(names="")


def _figures(own: pd.DataFrame, singles: pd.DataFrame) -> dict[str, Any]:
    answered, adopted = own.dropna(subset="low"), own[own.decision == "adopt"]
    usual, possible = own[own.rows == USUAL_ROWS], own[own.best > 0]
    clear = usual[usual.true_gain > 0.1 * usual.logged.abs()]

    def share(found: "pd.Series[bool]") -> str:
        return f"{found.sum()} of {len(found)}"

    return {
        "tasks": len(own),
        "single learners compared": ", ".join(singles[singles.task.isin(own.index)].learner.unique()),
        "share of the best one's gain, mean": f"{(possible.true_gain / possible.best).mean():.1%}",
        "over 1% worse than the log": int((own.true_gain < -0.01 * own.logged.abs()).sum()),
        "the interval holds the gain": share(answered.true_gain.between(answered.low, answered.high)),
        "adopted, and truly better": share(adopted.true_gain > 0),
        "adopted, of gains over 10% on 15,000 rows": share(clear.decision == "adopt"),
        "CPU seconds on 15,000 rows, median": f"{usual.cpu_seconds.median():.0f}",
        "most": f"{usual.cpu_seconds.max():.0f}",
    }
