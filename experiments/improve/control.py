"""Learners on logs of control tasks, scored in their environments."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import offline_rl
from experiments import collect_logs, peer_scores
from experiments.improve import plants
from experiments.improve.records import recorded
from offline_rl.collect import collect_dataset
from offline_rl.config.candidates import name_and_settings
from offline_rl.data.minari_store import folder_of

FILTERED = ("bc algorithm.best_share=0.1", "bc algorithm.best_share=0.1 solver.steps=30000")
CONTINUOUS = (
    *("td3_bc", "rebrac", "td3_awr", "iql", "sql", "xql", "cql"),
    *("mopo", "fqi", "algaedice", "optidice"),
)
MODEL_FREE = (*(name for name in CONTINUOUS if name != "mopo"), "lagrangian_pg")
PEERS, PEER_UPDATES, EPISODES = ("d3rlpy td3_bc", "d3rlpy iql"), 10_000, 20
TIMING_UPDATES = 300, 3000
RANDOM_STEPS = {"InvertedPendulum-v5": 20_000, "HalfCheetah-v4": 200_000} | dict.fromkeys(plants.IDS, 50_000)


def run(log: str, learner: str, seed: int) -> dict[str, Any]:
    """``log`` is an environment, for random actions in it, or else a replay log's id."""
    if log in RANDOM_STEPS:
        dataset = offline_rl.load_dataset("random_actions", env=log, steps=RANDOM_STEPS[log], seed=seed)
    else:
        recipe = next(each for each in collect_logs.replay() if each.dataset_id == log)
        fresh = log.replace("-v0", f"-{seed}-v0")  # Defaults were developed on the log of seed 0.
        if not folder_of(fresh).exists():
            collect_dataset(**recipe._replace(dataset_id=fresh)._asdict(), seed=seed)
        dataset = offline_rl.load_dataset(fresh)
    logged = {"log_return": dataset.returns.mean()}
    if learner in PEERS:
        scores = peer_scores.learned(dataset, learner.split()[1], PEER_UPDATES, seed)
        return logged | {"return_greedy": scores["return"], "cpu_seconds": scores["cpu_seconds"]}
    name, settings = name_and_settings(learner)
    settings |= {"valuation.enabled": name == "improve", "truth.episodes": EPISODES, "force": True}
    settings["truth.curve_points"] = 0  # Their rollouts would count as the learner's time.
    result = offline_rl.learn(dataset, name, seed=seed, settings=settings)
    found = {key: result.metrics.get(key) for key in ("return_greedy", "normalized_score", "cpu_seconds")}
    return (
        logged
        | found
        | {
            "chosen": result.settings.get("algorithm"),
            "decision": (result.decision or {}).get("code"),
        }
    )


def _runs(
    logs: Sequence[str],
    learners: Sequence[str],
    seeds: Sequence[int],
    file: Path,
    measure: Callable[..., dict[str, Any]] = run,
) -> pd.DataFrame:
    cases = ({"log": log, "learner": each, "seed": s} for s in seeds for log in logs for each in learners)
    return recorded(cases, measure, file)


def table(
    log: str,
    learners: Sequence[str],
    seeds: Sequence[int],
    file: Path,
    measure: Callable[..., dict[str, Any]] = run,
) -> pd.DataFrame:
    return pd.DataFrame(
        {"log": log, "learner": learner, "returns": ", ".join(f"{each:.0f}" for each in own.return_greedy)}
        | {"mean": own.return_greedy.mean(), "CPU seconds, most": own.cpu_seconds.max()}
        for learner, own in _runs([log], learners, seeds, file, measure).groupby("learner")
    )


def against_cloning(seeds: Sequence[int], file: Path) -> pd.DataFrame:
    """Scores on fresh replay logs. Filtered cloning gets the better of two lengths of training."""
    logs, learners = [each.dataset_id for each in collect_logs.replay()], ["improve", *FILTERED]
    runs = _runs(logs, learners, seeds, file).set_index(["log", "seed"]).sort_index()
    own = runs[runs.learner == "improve"]
    cloned = runs[runs.learner != "improve"].normalized_score.groupby(["log", "seed"]).max()
    columns = {"improve": own.normalized_score, "filtered bc": cloned, "ratio": own.normalized_score / cloned}
    columns |= {"chosen": own.chosen, "decision": own.decision, "CPU minutes": own.cpu_seconds / 60}
    return pd.DataFrame(columns).reset_index()


def against_peers(seeds: Sequence[int], file: Path) -> pd.DataFrame:
    """Each learner's gain over the random log, as a share of the better peer's."""
    learners = [*PEERS, *CONTINUOUS]
    runs = _runs(plants.IDS, learners, seeds, file)
    runs["gain"] = runs.return_greedy - runs.log_return
    gains = runs.pivot_table("gain", "learner", "log").loc[learners, plants.IDS]
    return (gains / gains.loc[list(PEERS)].max()).map("{:.0%}".format).reset_index()


def in_the_time_of(
    first: str, log: str, others: Sequence[str], seeds: Sequence[int], file: Path
) -> pd.DataFrame:
    """Each of the ``others`` makes as many updates as fit into the CPU time of ``first``. fqi makes none."""

    def measure(log: str, learner: str, seed: int) -> dict[str, Any]:
        if learner in (first, "fqi"):
            return run(log, learner, seed)
        allowed = pd.read_csv(file).query("learner == @first and seed == @seed").cpu_seconds.item()
        short, long = (run(log, f"{learner} solver.steps={n}", seed)["cpu_seconds"] for n in TIMING_UPDATES)
        updates = TIMING_UPDATES[0] + round((allowed - short) / (long - short) * np.ptp(TIMING_UPDATES))
        return run(log, f"{learner} solver.steps={updates}", seed) | {"updates": updates}

    return table(log, [first, *others], seeds, file, measure)
