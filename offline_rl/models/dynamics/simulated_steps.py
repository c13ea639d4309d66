"""Batches for a learner in which most steps come from rollouts in learned dynamics."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from offline_rl.arrays import Array
from offline_rl.data.observed import Observed
from offline_rl.data.spaces import Vectors
from offline_rl.data.transitions import Transitions
from offline_rl.models.dynamics.ensemble import Dynamics
from offline_rl.policies.base import Policy
from offline_rl.training.batches import Batch
from offline_rl.training.mlp import NetworkSettings
from offline_rl.training.mlp_learning import LearningNetworks

REFRESHES, REFRESHED_ROWS = 10, 5000
"""The simulated steps are replaced one part at a time."""


class Rollouts(NamedTuple):
    longest: int
    drift: float
    """A rollout is given up once the members' disagreements along it add up to more."""
    penalty: float
    backup_steps: int


class Stretches(NamedTuple):
    """A batch's columns, by time and rollout."""

    states: Array
    actions: Array
    reward: Array
    stopping: Array
    next_states: Array


class SimulatedSteps(LearningNetworks):
    def __init__(
        self,
        data: Transitions,
        gamma: float,
        settings: NetworkSettings,
        dynamics: Dynamics,
        logged_share: float,
    ) -> None:
        super().__init__(data, gamma, settings)
        self.dynamics, self._logged = dynamics, round(logged_share * settings.batch_size)
        self._cumulative, self.simulated = np.cumsum(data.mass), nn.Module()
        for name in Stretches._fields:
            like = getattr(self.probe(), name)
            self.simulated.register_buffer(name, like.new_zeros(REFRESHES * REFRESHED_ROWS, *like.shape[1:]))

    def draw(self) -> Batch:
        size, device = self.settings.batch_size, self.settings.device
        logged = self.batch(self._rows(max(self._logged, 1)), self._start_rows(2))
        rows = torch.randint(REFRESHES * REFRESHED_ROWS, (size - self._logged,), device=device)
        joined = {
            name: torch.cat(
                [getattr(logged, name)[: self._logged], getattr(self.simulated, name).index_select(0, rows)]
            )
            for name in Stretches._fields
        }
        weight, expect = self._equal_weights(size), (1 - joined["stopping"]).mul
        return replace(logged, **joined, weight=weight, expect=expect, rows=None)  # type: ignore[arg-type]

    def refresh(self, part: int, policy: Policy, rollouts: Rollouts, rng: np.random.Generator) -> None:
        steps, restarts = self._simulated(policy, rollouts, rng)
        steps = looking_ahead(steps, restarts, self.gamma, rollouts.backup_steps)
        for name, values in steps._asdict().items():
            stored = getattr(self.simulated, name)[part * REFRESHED_ROWS : (part + 1) * REFRESHED_ROWS]
            stored.copy_(self.tensor(values.reshape(-1, *stored.shape[1:])[:REFRESHED_ROWS]))

    def _simulated(
        self, policy: Policy, rollouts: Rollouts, rng: np.random.Generator
    ) -> tuple[Stretches, Array]:
        """Rollouts begin in logged states. Also marks where one ended, and made way for a new one."""
        data, space, steps, restarts = self.data, self.data.action_space, [], []
        assert isinstance(space, Vectors)
        count = -(-REFRESHED_ROWS // rollouts.longest)
        obs, ended, drift = data.obs[np.zeros(count, int)], np.ones(count, dtype=bool), np.zeros(count)
        for _ in range(rollouts.longest):
            fresh = self._cumulative.searchsorted(rng.random(ended.sum())).clip(max=len(data) - 1)
            obs[ended], drift[ended] = data.obs[fresh], 0.0
            seen = Observed.of(data.observation_space, obs)
            actions = policy.act(seen, rng)
            (following, reward, ending), disagreement = self.dynamics.step_by_any(obs, actions, rng)
            if seen.stage is not None:
                ending = np.maximum(ending, seen.stage + 1 == data.stages)
            paid = reward - rollouts.penalty * disagreement
            steps.append((self._scaling(obs), space.scaled(actions), paid, ending, self._scaling(following)))
            drift += disagreement
            obs, ended = following, (rng.random(count) < ending) | (drift > rollouts.drift)
            restarts.append(ended)
        return Stretches(*map(np.stack, zip(*steps, strict=True))), np.stack(restarts)


def looking_ahead(steps: Stretches, restarts: Array, gamma: float, most: int) -> Stretches:
    """Each step is joined to those that follow it in its rollout, ``most`` in all.

    The policy itself made them, so nothing needs reweighting. The further discount counts as stopping.
    """
    joins = ~restarts
    joins[-1] = False
    joined, kept = steps, gamma * (1 - steps.stopping)
    for _ in range(most - 1):
        reward, stopping, last = (np.roll(column, -1, axis=0) for column in joined[2:])
        joined = steps._replace(
            reward=np.where(joins, steps.reward + kept * reward, steps.reward),
            stopping=np.where(joins, 1 - kept * (1 - stopping), steps.stopping),
            next_states=np.where(joins[..., None], last, steps.next_states),
        )
    return joined
