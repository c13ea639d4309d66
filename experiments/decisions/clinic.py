"""Run as a module, it writes the manual's simulated clinic and prints its true values."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from offline_rl.arrays import Array

VISITS = 3
Rule = Callable[[Array], Array]
"""From the pain to the chance of the high dose."""


def usual(pain: Array) -> Array:
    return np.asarray(special.expit((pain - 5) / 4))


def simulate(rule: Rule, patients: int, sites: int, seed: int, leaving: bool) -> pd.DataFrame:
    """The high dose eases strong pain for good, and takes a point off that visit's score."""
    rng = np.random.default_rng(seed)
    site, age = rng.integers(sites, size=patients), rng.integers(30, 85, patients)
    level, pain = rng.normal(0, 0.5, sites)[site], rng.uniform(1, 9, patients).round(1)
    table, here = pd.DataFrame({"patient": np.arange(patients) + 1, "site": site + 101, "age": age}), age > 0
    for visit in range(1, VISITS + 1):
        high = rng.random(patients) < rule(pain)
        after = (pain * np.where(high, 0.5, 0.9) + rng.normal(0.5, 0.8, patients)).clip(0, 10).round(1)
        score = (10 - 0.6 * after - high - (age - 55) / 40 + level + rng.normal(0, 1, patients)).round(1)
        leaves = leaving & (visit < VISITS) & (rng.random(patients) < special.expit(pain / 2.5 - 3.5 - high))
        columns = {"pain": pain, "dose": np.where(high, "high", "low"), "score": score, "lost": 1 * leaves}
        stage = pd.DataFrame(columns).astype({"lost": "Int64"}).add_suffix(f"_{visit}")
        table, here, pain = table.join(stage[here]), here & ~leaves, after
    return table


def value(rule: Rule) -> float:
    return float(simulate(rule, 1_000_000, 500_000, 1, False).filter(like="score").sum(axis=1).mean())


if __name__ == "__main__":
    simulate(usual, 2400, 30, 0, True).to_csv(Path(__file__).parents[2] / "examples/clinic.csv", index=False)
    rules: dict[str, Rule] = {"the clinics' own": usual, "high from a pain of 4": lambda pain: pain >= 4}
    print({name: round(value(rule), 2) for name, rule in rules.items()})
