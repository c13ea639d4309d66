"""Logs on which a plain estimate is confidently wrong, each with its true value."""

import numpy as np
import pandas as pd


def always(action):
    return lambda observations: np.full(len(observations), action)


def fatigue(people=1500, seed=0):
    """A message adds 1 today and takes 1.5 tomorrow. Over six days, always sending gains −0.75."""
    rng = np.random.default_rng(seed)
    sent = rng.integers(2, size=(people, 6))
    reward = 5 + sent - 1.5 * np.pad(sent, ((0, 0), (1, 0)))[:, :-1] + rng.normal(size=sent.shape)
    return pd.DataFrame(
        {
            "episode": np.repeat(np.arange(people), 6),
            "step": np.tile(np.arange(6), people),
            "age": np.repeat(rng.integers(20, 70, people), 6),
            "place": rng.choice(["home", "work"], sent.size),
            "action": sent.ravel(),
            "reward": reward.ravel().round(2),
        }
    )


def ramp_up(seed=0, rows=12_000):
    """A page that loses 0.03 is rolled out while sales rise. Showing it to all gains −0.015."""
    rng = np.random.default_rng(seed)
    day = np.sort(rng.integers(60, size=rows))
    new = rng.random(rows) < 0.1 + 0.8 * day / 59
    return pd.DataFrame(
        {
            "date": (np.datetime64("2024-10-01") + day).astype(str),
            "device": rng.choice(["phone", "desk"], rows),
            "visits": rng.poisson(3, rows),
            "action": np.where(new, "new", "old"),
            "reward": 1 * (rng.random(rows) < 0.15 + 0.35 * day / 59 - 0.03 * new),
        }
    )


def stores(seed=0):
    """A promotion that does nothing is randomised among 40 stores."""
    rng = np.random.default_rng(seed)
    store, promoted, level = np.repeat(np.arange(40), 100), rng.permutation(40) % 2, rng.normal(size=40)
    return pd.DataFrame(
        {
            "store_id": store,
            "age": rng.integers(20, 70, 4000),
            "tier": rng.choice(["a", "b"], 4000),
            "action": promoted[store],
            "reward": (10 + level[store] + rng.normal(0, 2, 4000)).round(2),
        }
    )


def visits(leaves, people=3000, seed=0):
    """The well score 1 and the ill 0. Treating at all four visits is worth 2.456, and the log 1.97."""
    rng, parts = np.random.default_rng(seed), []
    here, well, age = np.arange(people), rng.random(people) < 0.5, rng.integers(30, 80, people)
    for visit in range(1, 5):
        drug = 1 * (rng.random(len(here)) < np.where(well, 0.4, 0.6))
        score = (well + rng.normal(0, 0.5, len(here))).round(2)
        lost = (rng.random(len(here)) < leaves(well, drug, score)) & (visit < 4)
        status = np.where(well, "well", "ill")
        columns = {"age": age[here], "status": status, "drug": drug, "score": score, "censored": 1 * lost}
        parts.append(pd.DataFrame({"id": here, "visit": visit, **columns}))
        here, well = here[~lost], (rng.random(len(here)) < 0.1 + 0.6 * well + 0.2 * drug)[~lost]
    return pd.concat(parts).sort_values(["id", "visit"], ignore_index=True)


def frail(seed=0, rows=3000):
    """Outcomes go unrecorded more often for the frail and treated. Treating all is worth 2."""
    rng = np.random.default_rng(seed)
    weak, action = rng.random(rows) < 0.5, rng.integers(2, size=rows)
    reward = 2 - 2 * weak + action + rng.normal(size=rows)
    reward[rng.random(rows) < np.where(weak, 0.3 + 0.3 * action, 0.1)] = np.nan
    return pd.DataFrame({"frail": weak, "x": rng.normal(size=rows), "action": action, "reward": reward})


def jobs(seed=0):
    """A short job takes a day and pays 1. A long one takes five and pays 2."""
    rng = np.random.default_rng(seed)
    long = rng.random((100, 40)) < 0.5
    days = np.where(long, 5, 1)
    return pd.DataFrame(
        {
            "episode": np.repeat(np.arange(100), 40),
            "date": (np.datetime64("2024-01-01") + (days.cumsum(axis=1) - days).ravel()).astype(str),
            "state": rng.choice(["a", "b"], 4000),
            "action": np.where(long, "long", "short").ravel(),
            "reward": (1 + long + rng.normal(0, 0.2, long.shape)).ravel().round(2),
            "duration": days.ravel(),
        }
    )


def holds(interval, truth):
    return interval[0] <= truth <= interval[1]
