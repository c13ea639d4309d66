"""d3rlpy's IQL and TD3+BC on the Hopper log of the `replay` study, with its updates, seeds and rollouts."""

import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
import torch

import offline_rl
from experiments.speed.bench import ROOT, Bench
from experiments.speed.product import save_for_peers
from experiments.trust.tables import markdown
from offline_rl.arrays import Array
from offline_rl.data.dataset import Dataset
from offline_rl.tasks.truth import Environment

LOG, UPDATES, SEEDS, EPISODES = "offline_rl/hopper/replay-v0", 30_000, range(3), 20
RUNS = ROOT / "experiments/results/replay_d3rlpy/runs.csv"


def exported(file: Path) -> Callable[[Array], Array]:
    network = torch.jit.load(file)
    return lambda observations: network(torch.tensor(observations, dtype=torch.float32)).detach().numpy()


def learned(log: Dataset, algorithm: str, steps: int, seed: int) -> dict[str, float]:
    """The scores of d3rlpy's policy, and its CPU seconds."""
    with tempfile.TemporaryDirectory() as name:
        save_for_peers((folder := Path(name)) / "log.npz", log.transitions)
        run = {"path": "log.npz", "algorithm": algorithm, "seed": seed, "steps": steps}
        seconds = Bench(folder, ROOT / ".peers").ask("peer_d3rlpy", "learn", **run)
        policy = offline_rl.load_policy(exported(folder / "policy.pt"), log)
    return Environment(log, EPISODES).scores(policy) | {"cpu_seconds": seconds}


def main() -> None:
    torch.set_num_threads(1)
    log = offline_rl.load_dataset(LOG)
    rows: list[Any] = pd.read_csv(RUNS).to_dict("records") if RUNS.exists() else []
    RUNS.parent.mkdir(exist_ok=True)
    done = {(row["seed"], row["algorithm"]) for row in rows}
    for seed, algorithm in sorted(set(product(SEEDS, ("iql", "td3_bc"))) - done):
        scores = learned(log, algorithm, UPDATES, seed)
        rows.append({"algorithm": algorithm, "seed": seed, "steps": UPDATES, **scores})
        pd.DataFrame(rows).to_csv(RUNS, index=False, float_format="%.5g")
    table = (
        pd.DataFrame(rows)
        .groupby("algorithm")
        .agg(
            score=("normalized_score", "mean"),
            deviation=("normalized_score", "std"),
            seconds=("cpu_seconds", "mean"),
        )
    )
    table.columns = pd.Index(["normalised score", "its standard deviation", "CPU seconds"])
    text = markdown(table.reset_index())
    RUNS.with_name("report.md").write_text(text, encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
