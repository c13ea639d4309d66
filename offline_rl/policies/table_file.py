"""A policy table as a CSV file with ``state,action,probability``."""

from pathlib import Path

import numpy as np
import pandas as pd

from offline_rl.core.errors import InputError
from offline_rl.core.files import staged
from offline_rl.data import limits
from offline_rl.data.cells import escape_formula, unescape_formula
from offline_rl.data.sheet import BLANK, Layout, Sheet
from offline_rl.data.spaces import Labels
from offline_rl.policies.table import TablePolicy

ROUNDING = 0.0201
"""How far from 1 a state's probabilities may sum, as when typed with two decimals."""


def table_layout(decimal: str | None = None, encoding: str = "utf-8") -> Layout:
    return Layout(("state", "action").__contains__, "probability".__eq__, decimal, encoding)


def read_table_policy(sheet: Sheet) -> TablePolicy:
    spaces, codes = [], []
    for name in ("state", "action"):
        column = sheet.require(name)
        space, (found,) = sheet.labels(column)
        if (found == BLANK).any():
            sheet.refuse(column, found == BLANK, "it needs a value")
        spaces.append(Labels(tuple(map(unescape_formula, space.labels))))
        codes.append(found)
    states, actions = spaces
    limits.require_within(sheet.name, states.size * actions.size, limits.MAX_PAIRS, "states × actions")
    column = sheet.require("probability")
    chances = sheet.numbers(column)
    if (outside := (chances < 0) | (chances > 1 + 1e-9)).any():
        sheet.refuse(column, outside, "it must lie between 0 and 1")
    if (repeated := pd.Series(codes[0] * actions.size + codes[1]).duplicated().to_numpy()).any():
        sheet.refuse(sheet.require("action"), repeated, "this state lists it twice")

    probabilities = np.zeros((states.size, actions.size))
    probabilities[codes[0], codes[1]] = chances
    totals = probabilities.sum(axis=1)
    if (wrong := np.abs(totals - 1) > ROUNDING).any():
        state = int(wrong.argmax())
        raise InputError(
            f"{sheet.name}: the probabilities of state {states.labels[state]!r} sum to "
            f"{totals[state]:.4g}, not 1."
        )
    return TablePolicy(sheet.name, states, actions, probabilities / totals[:, None])


def write_table_policy(policy: TablePolicy, path: Path) -> None:
    states, actions = np.nonzero(policy.probabilities)
    frame = pd.DataFrame(
        {
            "state": [escape_formula(policy.states.labels[state]) for state in states],
            "action": [escape_formula(policy.actions[action]) for action in actions],
            "probability": policy.probabilities[states, actions],
        }
    )
    with staged(path) as draft:
        frame.to_csv(draft, index=False)
