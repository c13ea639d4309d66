"""Learners on logs of control tasks, scored in their environments."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import offline_rl
from experiments import collect_logs
from experiments.improve.records import recorded, settings_of
from offline_rl.collect import collect_dataset
from offline_rl.data.minari_store import folder_of

FILTERED = "bc algorithm.best_share=0.1"
MODEL_FREE = ("td3_bc", "rebrac", "td3_awr", "iql", "sql", "xql", "cql")
RANDOM_STEPS = {"InvertedPendulum-v5": 20_000, "HalfCheetah-v4": 200_000}


def run(log: str, learner: str, seed: int) -> dict[str, Any]:
    """``log`` is an environment, for random actions in it, or else a replay log's id."""
    if log in RANDOM_STEPS:
        dataset = offline_rl.load_dataset("random_actions", env=log, steps=RANDOM_STEPS[log], seed=seed)
    else:
        if not folder_of(log).exists():
            collect_dataset(
                **next(each for each in collect_logs.replay() if each.dataset_id == log)._asdict()
            )
        dataset = offline_rl.load_dataset(log)
    name, settings = settings_of(learner)
    settings |= {"valuation.enabled": name == "improve", "truth.episodes": 20, "force": True}
    result = offline_rl.learn(dataset, name, seed=seed, settings=settings)
    found = {key: result.metrics.get(key) for key in ("return_greedy", "normalized_score", "cpu_seconds")}
    return found | {
        "chosen": result.settings.get("algorithm"),
        "decision": (result.decision or {}).get("code"),
    }


def table(logs: Iterable[str], learners: Sequence[str], seeds: Sequence[int], file: Path) -> pd.DataFrame:
    cases = (
        {"log": log, "learner": each, "seed": seed} for log in logs for seed in seeds for each in learners
    )
    return pd.DataFrame(
        {"log": log, "learner": learner, "returns": ", ".join(f"{each:.0f}" for each in own.return_greedy)}
        | {"mean": own.return_greedy.mean(), "CPU seconds, most": own.cpu_seconds.max()}
        for (log, learner), own in recorded(cases, run, file).groupby(["log", "learner"])
    )
