"""A table for gradient training. Every batch holds all pairs, with expectations already taken."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from offline_rl.arrays import Array
from offline_rl.data.empirical_mdp import Table
from offline_rl.data.observed import Observed
from offline_rl.data.spaces import Labels
from offline_rl.objectives.values import Values
from offline_rl.policies.table import TablePolicy
from offline_rl.training.batches import Batch, Choices, EvaluationModel, LearningModel
from offline_rl.training.networks.actors import Categorical
from offline_rl.training.networks.exported import network_of, outputs_of
from offline_rl.training.networks.layers import Lookup


class TrainableTable(EvaluationModel, LearningModel):
    """Evaluates ``policy``, given over the table's pairs; without one, it serves a learner.

    What the log lacks is guessed if ``guess`` is set, and is otherwise worth the table's floor.
    """

    whole_log = True
    barred: Tensor

    def __init__(self, table: Table, gamma: float, policy: Array | None = None, guess: bool = False) -> None:
        self.table, self.data, self.gamma = table, table.data, gamma
        self._shape = (table.elsewhere, table.data.action_space.size)
        self._pairs = (torch.tensor(table.process.pair_state), torch.tensor(table.pair_action))
        self.barred = self.spread(torch.zeros(len(table.mass), dtype=torch.float64), -torch.inf)
        process = table.process if guess else table.pessimistic(gamma, policy)[0]
        links = process.transition.tocoo()
        source, arrival = (torch.tensor(ends, dtype=torch.int64) for ends in links.coords)
        chance, state_mass = torch.tensor(links.data), torch.tensor(table.state_mass[:-1])
        start = torch.tensor(process.start)

        def expect(values: Tensor) -> Tensor:
            if guess:  # An unseen state restarts from the log's states.
                values = torch.cat([values, (values @ state_mass)[..., None]], dim=-1)
            total = values.new_zeros(*values.shape[:-1], len(table.mass))
            return total.index_add(-1, source, values.index_select(-1, arrival) * chance)

        states = torch.arange(table.elsewhere)
        self._batch = Batch(
            states=self._pairs[0],
            actions=self._pairs[1][:, None],
            reward=torch.tensor(process.reward),
            weight=torch.tensor(table.mass),
            stopping=torch.tensor(np.clip(1 - process.transition.sum(axis=1), 0, 1)),
            next_states=states,
            expect=expect,
            starts=states,
            start_weight=start[:-1] + start[-1] * state_mass if guess else start,
            logged_outcomes={
                name: self._by_pair(values) for name, values in (self.data.outcomes or {}).items()
            },
        )
        if policy is not None:
            self._choice = self.spread(torch.tensor(table.completed(policy)[0] if guess else policy))
            self._batch = replace(self._batch, target=Choices(*[(None, self._choice)] * 2))

    def _by_pair(self, by_row: Array) -> Tensor:
        table, logged = self.table, self.table.row_pair >= 0
        return torch.tensor(
            np.bincount(table.row_pair[logged], (self.data.mass * by_row)[logged]) / table.mass
        )

    def spread(self, at_pairs: Tensor, otherwise: float = 0.0) -> Tensor:
        """States × actions."""
        return at_pairs.new_full(self._shape, otherwise).index_put(self._pairs, at_pairs)

    def draw(self) -> Batch:
        return self._batch

    def probe(self) -> Batch:
        return self._batch

    def network(self, members: int, of_actions: bool) -> Lookup:
        return Lookup(self._shape[0], self._shape[1] if of_actions else 1, members)

    def actor(self) -> Categorical:
        network = self.network(1, of_actions=True)
        network.entries.data[0] = self.spread(torch.tensor(self.table.behavior).log())
        return Categorical(network, self.barred)

    def logged_values(self) -> Tensor:
        table = self.table
        q = table.pessimistic(self.gamma)[0].under(table.behavior, self.gamma).q
        return torch.tensor(
            np.bincount(table.process.pair_state, table.behavior * q)[table.process.pair_state]
        )

    def export(self, network: nn.Module, greedy: bool = False) -> TablePolicy:
        network = network_of(network, greedy)
        if isinstance(network, Lookup):
            logits = network.entries.detach()[0] + self.barred
        else:
            logits = outputs_of(network, torch.arange(self._shape[0]), self._shape[1:]) + self.barred
        if greedy:
            return learned_table(self.table, self.table.process.greedy(logits[self._pairs].numpy()))
        return learned_table(self.table, logits.softmax(1)[self._pairs].numpy())

    def kernel(self, batch: Batch) -> tuple[int, Callable[[Tensor], Values]]:
        def function(weights: Tensor) -> Values:
            at_pairs = weights / batch.weight.sqrt()
            at_states = (self.spread(at_pairs) * self._choice).sum(1)
            return self.pack(batch, at_pairs, batch.expect(at_states), at_states @ batch.start_weight)

        return len(batch.weight), function


def learned_table(table: Table, policy: Array) -> TablePolicy:
    """States in which nothing was logged follow the log's overall action frequencies."""
    data = table.data
    assert isinstance(data.observation_space, Labels)
    assert isinstance(data.action_space, Labels)
    fallback = np.bincount(table.pair_action, table.mass, data.action_space.size)
    rows = np.tile(fallback, (data.observation_space.size, 1))
    rows = Observed.of(data.observation_space, np.arange(len(rows))).restrict(rows, data.action_space.labels)
    rows[table.state_code] = 0
    rows[table.pair_code, table.pair_action] = policy
    return TablePolicy("learned", data.observation_space, data.action_space, rows, fallback)
