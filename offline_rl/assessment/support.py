"""Where the target leaves the data."""

from typing import Any

import numpy as np
import torch

from offline_rl.core.arrays import Array, draw_columns, subsample
from offline_rl.data.spaces import Labels, Space
from offline_rl.mdp.chain import per_step
from offline_rl.methods.problem import Problem

GAPS_SHOWN = 10
PROBES = 500
LANDMARKS = 10_000


def table_gaps(problem: Problem) -> list[dict[str, Any]]:
    """The states in which most of the target's occupancy rests on a guess."""
    table, model, data = problem.table, problem.table_model, problem.data
    occupancy = model.chain.state_occupancy
    shares = occupancy * model.guessed / occupancy.sum()
    gaps = []
    for state in np.argsort(-shares)[:GAPS_SHOWN]:
        if shares[state] < 1e-9:
            break
        where = "states in which nothing was logged"
        if state != table.elsewhere:
            code = table.state_code[state]
            unseen = problem.target.by_state[code] > 0
            unseen[table.pair_action[table.pair_code == code]] = False
            actions = ", ".join(map(str, data.action_space.raw(np.flatnonzero(unseen))))
            label = data.observation_space.raw(np.array([code]))[0]
            where = f"state {label}, action {actions or 'that the log never names'}"
        gaps.append({"where": where, "share": float(shares[state])})
    return gaps


def distant_pairs(problem: Problem, ratios: Array) -> tuple[float, list[dict[str, Any]]]:
    """The share of the target's pairs that lie further from the log than its own outliers do."""
    data, log, rng = problem.data, problem.log, np.random.default_rng(0)
    arriving = problem.gamma * data.mass * np.nan_to_num(ratios).clip(0) * ~data.terminated
    chances = np.append(arriving, per_step(problem.gamma) * data.start_mass)
    picks = rng.choice(len(chances), PROBES, p=chances / chances.sum())
    rows, starts = picks[picks < len(data)], picks[picks >= len(data)] - len(data)
    choices = (log.next_choice[rows], log.start_choice[starts])
    actions = np.concatenate(
        [c.actions[np.arange(len(c.weights)), draw_columns(c.weights, rng)] for c in choices]
    )
    obs = np.concatenate([data.next_obs[rows], data.starts[starts]])

    landmarks = torch.tensor(log.pairs(subsample(len(data), LANDMARKS, rng)))
    own = torch.cdist(landmarks[subsample(len(landmarks), PROBES, rng)], landmarks)
    # The fifth nearest, since a pair's own episode supplies the first few.
    usual = own.topk(min(5, len(landmarks)), largest=False).values[:, -1].quantile(0.95).item()
    distances = torch.cdist(torch.tensor(log.encoder.pairs(obs, actions)), landmarks).amin(1).numpy()
    distant = distances > 1.5 * usual + 0.05

    def text(space: Space, value: Array) -> str:
        raw = space.raw(value[None])[0]
        return str(raw) if isinstance(space, Labels) else np.array2string(raw, precision=3, threshold=12)

    gaps = []
    for i in np.argsort(-distances)[: min(GAPS_SHOWN, distant.sum())]:
        where = f"state {text(data.observation_space, obs[i])}, action {text(data.action_space, actions[i])}"
        gaps.append({"where": where, "distance": float(distances[i])})
    return float(distant.mean()), gaps
