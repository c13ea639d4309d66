"""Batches for a learner in which most steps come from short rollouts in learned dynamics."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn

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
COLUMNS = ("states", "actions", "reward", "stopping", "next_states")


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
        for name in COLUMNS:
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
            for name in COLUMNS
        }
        weight, expect = self._equal_weights(size), (1 - joined["stopping"]).mul
        return replace(logged, **joined, weight=weight, expect=expect, rows=None)  # type: ignore[arg-type]

    def refresh(
        self, part: int, policy: Policy, length: int, penalty: float, rng: np.random.Generator
    ) -> None:
        """Rollouts begin in logged states. One that ends makes way for a new one."""
        data, space, steps = self.data, self.data.action_space, []
        assert isinstance(space, Vectors)
        count = -(-REFRESHED_ROWS // length)
        obs, ended = data.obs[np.zeros(count, int)], np.ones(count, dtype=bool)
        for _ in range(length):
            fresh = self._cumulative.searchsorted(rng.random(ended.sum())).clip(max=len(data) - 1)
            obs[ended] = data.obs[fresh]
            seen = Observed.of(data.observation_space, obs)
            actions = policy.act(seen, rng)
            (following, reward, ending), disagreement = self.dynamics.step_by_any(obs, actions, rng)
            if seen.stage is not None:
                ending = np.maximum(ending, seen.stage + 1 == data.stages)
            paid = reward - penalty * disagreement
            steps.append(
                (self._scaling(obs), space.scaled(actions)[:, None], paid, ending, self._scaling(following))
            )
            obs, ended = following, rng.random(count) < ending
        for name, values in zip(COLUMNS, zip(*steps, strict=True), strict=True):
            stored = getattr(self.simulated, name)[part * REFRESHED_ROWS : (part + 1) * REFRESHED_ROWS]
            stored.copy_(self.tensor(np.concatenate(values)[:REFRESHED_ROWS]))
