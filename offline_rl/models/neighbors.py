"""``model=neighbors``: the log as a finite MDP, in which any pair spreads over logged ones."""

import numpy as np
from scipy import sparse, special
from scipy.spatial import KDTree

from offline_rl.core.arrays import Array, chunks, divide
from offline_rl.data.transitions import Transitions
from offline_rl.mdp.chain import Chain
from offline_rl.models.moments import EncodedLog
from offline_rl.models.table import FiniteModel
from offline_rl.policies.target import Choice

SAMPLED_ACTIONS = 3
MOST_BALANCED_DIMENSIONS = 16
NEGLIGIBLE = 1e-12


class Neighbors:
    """Pairs are the log's distinct (s, a); states are the rows' next states, then the starts."""

    def __init__(self, log: EncodedLog, k: int | None) -> None:
        self._log = log
        data = log.data
        points, first, row_pair = np.unique(
            log.pairs(slice(None)), axis=0, return_index=True, return_inverse=True
        )
        self._row_pair = row_pair.ravel()
        if data.discrete_actions:  # A pair's neighbours took the same action.
            points, groups = log.states[first], data.actions[first]
        else:
            groups = np.zeros(len(points), dtype=np.int64)
        self.k = k or int(np.clip(2 * points.shape[1] + 2, 4, 16))
        members = {int(group): np.flatnonzero(groups == group) for group in np.unique(groups)}
        self._trees = {group: (KDTree(points[pairs]), pairs) for group, pairs in members.items()}
        self._counts = np.bincount(self._row_pair)
        self._spread = sparse.vstack(
            [
                self._spread_choice(log.next_states, log.next_choice, SAMPLED_ACTIONS),
                self._spread_choice(log.start_states, log.start_choice, None),
            ],
            format="csr",
        )

    def model(self, data: Transitions, gamma: float) -> FiniteModel:
        """The finite MDP under ``data``'s weights, which may differ from the log's own."""
        # A pair without weight stays, as a last resort for states that have no other neighbour.
        row_mass = np.maximum(data.mass, NEGLIGIBLE / len(data))
        mass = np.bincount(self._row_pair, row_mass)
        share = row_mass / mass[self._row_pair]
        entries = (share * ~data.terminated, (self._row_pair, np.arange(len(data))))
        policy = sparse.csr_array(self._spread.multiply(mass / self._counts))
        policy = sparse.csr_array(policy.multiply(1 / policy.sum(axis=1)[:, None]))
        chain = Chain(
            transition=sparse.csr_array(entries, shape=policy.shape[::-1]),
            policy=policy,
            reward=np.bincount(self._row_pair, share * data.rewards),
            start=np.append(np.zeros(len(data)), data.start_mass),
            gamma=gamma,
        )
        unlogged = np.append(self._log.next_unlogged, self._log.start_unlogged)
        return FiniteModel(chain, mass, self._row_pair, unlogged)

    def _spread_choice(self, states: Array, choice: Choice, most: int | None) -> sparse.csr_array:
        if self._log.data.discrete_actions:
            queries = [(group, states, choice.weights[:, group]) for group in self._trees]
        else:
            samples = self._log.encoder.actions(choice.actions[:, :most]).transpose(1, 0, 2)
            equal = np.full(len(states), 1 / len(samples))
            queries = [(0, np.hstack([states, actions]), equal) for actions in samples]
        rows, columns, entries = [], [], []
        for group, points, weights in queries:
            tree, pairs = self._trees[group]
            used = np.flatnonzero(weights > 0)
            for part in chunks(len(used), 20_000):
                nearest, shares = _interpolate(tree, points[used[part]], min(self.k, len(pairs)))
                rows.append(np.repeat(used[part], nearest.shape[1]))
                columns.append(pairs[nearest].ravel())
                entries.append((shares * weights[used[part], None]).ravel())
        where = (np.concatenate(rows), np.concatenate(columns))
        return sparse.csr_array((np.concatenate(entries), where), (len(states), len(self._counts)))


def _interpolate(tree: KDTree, points: Array, k: int) -> tuple[Array, Array]:
    """Each point's neighbours, with positive weights whose mean lies as near to it as they can.

    Plain averaging drifts towards wherever the log is dense, and γ compounds that drift.
    """
    distances, nearest = tree.query(points, range(1, k + 1), eps=0.5 if tree.m <= 8 else 2.0)
    offsets = divide(tree.data[nearest] - points[:, None], distances[:, -1:, None]).astype("f4")
    prior = -np.log((offsets**2).sum(axis=2) + 0.02)
    weights = special.softmax(prior, axis=1)
    tilt, slack = np.zeros((len(points), tree.m, 1), "f4"), np.float32(0.01)
    for _ in range(4 if tree.m <= MOST_BALANCED_DIMENSIONS else 0):
        weighted = (offsets * weights[..., None]).transpose(0, 2, 1)
        curvature = weighted @ offsets + slack * np.eye(tree.m, dtype="f4")
        tilt -= np.linalg.solve(curvature, weighted.sum(axis=2, keepdims=True) + slack * tilt)
        weights = special.softmax(prior + (offsets @ tilt)[..., 0], axis=1)
    weights = weights.astype(float) + 1e-9
    weights[distances[:, 0] < 1e-6, 1:] *= 1e-7  # A logged pair stands for itself.
    return nearest, weights / weights.sum(axis=1, keepdims=True)
