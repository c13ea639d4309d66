"""What a policy within a budget truly spends on the customer simulator."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import offline_rl
from experiments.decisions import customers
from experiments.improve.records import recorded

LOGS, EPISODES, BUDGETS = 20, 5000, (5.0, 10.0, 15.0)


def run(seed: int, budget: float) -> dict[str, Any]:
    log = offline_rl.load_dataset(
        customers.simulate(EPISODES, seed), columns=customers.COLUMNS | {"outcomes": "cost"}
    )
    settings, began = {"budget.cost": budget, "valuation.enabled": False}, time.process_time()
    result = offline_rl.learn(log, "fqi", gamma=1, horizon=customers.MONTHS, seed=seed, settings=settings)
    return {
        "cpu_seconds": time.process_time() - began,
        "multiplier": result.budgets[0]["multiplier"],
        "true_cost": customers.true_value(result.policy, of="cost"),
        "true_gain": customers.true_value(result.policy) - customers.true_value(customers.logging_rule),
    }


def table(seeds: Sequence[int], file: Path) -> pd.DataFrame:
    runs = recorded(({"seed": seed, "budget": BUDGETS[seed % len(BUDGETS)]} for seed in seeds), run, file)
    runs = runs.assign(miss=runs.true_cost / runs.budget - 1)
    return pd.DataFrame(
        {"budget": budget, "logs": len(own), "within 5%": int((own.miss.abs() <= 0.05).sum())}
        | {"largest miss": f"{max(own.miss, key=abs):+.1%}", "true gain": own.true_gain.mean()}
        | {"multiplier": own.multiplier.mean(), "CPU seconds": own.cpu_seconds.median()}
        for budget, own in runs.groupby("budget")
    )
