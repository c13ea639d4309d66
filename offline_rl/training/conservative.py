"""Conservative Q-learning, for every regularizer and divergence."""

import copy
import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from offline_rl.models.batches import Batch, LearningModel
from offline_rl.objectives import conservative
from offline_rl.objectives.divergences import Divergence
from offline_rl.objectives.evaluation import temporal_difference
from offline_rl.policies.base import Policy
from offline_rl.training.control import CLONING_SHARE
from offline_rl.training.game import Game, Schedule
from offline_rl.training.learner_policies import Critics, ImpliedPolicy, LearnerPolicy, SoftActor


@dataclass(frozen=True)
class Conservatism:
    alpha: float
    regularizer: str
    divergence: Divergence | None
    temperature: float
    threshold: float | None
    optimal_backup: bool
    one_sample: bool
    samples: int


class ConservativeGame(Game):
    """Q minimises ½ E_D[(Q − BQ_old)²] + α (max_μ {E_μ[Q] − τ D_f(μ‖ρ)} − E_D[Q]).

    The bracket is the conservative gap. With a threshold, α maximises α (gap − threshold).
    """

    model: LearningModel

    def __init__(self, model: LearningModel, schedule: Schedule, settings: Conservatism) -> None:
        super().__init__(model, schedule)
        self.settings = settings
        discrete = model.data.discrete_actions
        self.critic = model.critic([model.value_scale()] * (1 if discrete else 2))
        self.lagged = copy.deepcopy(self.critic).requires_grad_(False)
        shared = (model, Critics(self.critic, self.lagged), settings.optimal_backup, settings.temperature)
        self.learner: LearnerPolicy = (
            ImpliedPolicy(*shared) if discrete else SoftActor(*shared, settings.samples)
        )
        self.log_alpha_gain = nn.Parameter(torch.zeros(()), settings.threshold is not None)
        # A short run needs a quick target for values to travel the horizon several times over.
        self.lag_rate = (
            1.0 if model.whole_log else min(max(4 / (1 - model.gamma) / schedule.steps, 0.005), 0.1)
        )
        self._followers = list(zip(self.lagged.parameters(), self.critic.parameters(), strict=True))

    @property
    def alpha(self) -> Tensor:
        return self.settings.alpha * (3 * self.log_alpha_gain).clamp(max=math.log(1e4)).exp()

    def actor_parameters(self) -> list[nn.Parameter]:
        return list(self.learner.parameters())

    def loss(self, batch: Batch) -> Tensor:
        cloning = self.updates < CLONING_SHARE * self.schedule.steps
        return self.critic_loss(batch) + self.learner.loss(batch, cloning)

    def critic_loss(self, batch: Batch) -> Tensor:
        if not self.settings.alpha:
            return self._td(batch, self.critic((batch.states, batch.actions))[0][..., 0])
        logged, gap = self.gap(batch)
        if self.settings.threshold is None:
            return self._td(batch, logged) + self.settings.alpha * gap.sum()
        tuning = -self.log_alpha_gain * (gap.detach().mean() - self.settings.threshold)
        return self._td(batch, logged) + self.alpha.detach() * gap.sum() + tuning

    def gap(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Q at the logged actions, and the conservative gap, for each critic."""
        settings = self.settings
        with torch.no_grad():
            actions, prior = self.learner.propose(batch, settings.regularizer)
        if actions is None:
            q = self.critic.outputs(batch.states)
            logged = q.gather(2, batch.actions[None])
        elif not settings.one_sample:
            logged, q = self.critic((batch.states, batch.actions), (batch.states, actions))
        else:
            q = self.critic.score(batch.states, actions)
        highest, mu = conservative.inner_maximum(q, prior, settings.divergence, settings.temperature)
        if actions is not None and settings.one_sample:
            # Each critic has its own μ*, and so its own draw.
            picks = conservative.draw(mu)[..., None].expand(-1, -1, -1, actions.shape[2])
            drawn = actions.expand(len(q), -1, -1, -1).gather(2, picks)
            both = self.critic.at_own(batch.states, torch.cat([batch.actions.expand_as(drawn), drawn], 2))
            logged, own = both[..., :1], both[..., 1]
            highest = highest + (own - own.detach())
        return logged[..., 0], (highest - logged[..., 0]) @ batch.weight

    def _td(self, batch: Batch, logged: Tensor) -> Tensor:
        with torch.no_grad():
            next_q = batch.expect(self.learner.next_value(batch.next_states))
        return temporal_difference(self.model.pack(batch, logged, next_q, next_q.new_zeros(()))).sum()

    @torch.no_grad()
    def after_update(self) -> None:
        for lagged, online in self._followers:
            lagged.lerp_(online, self.lag_rate)

    def report(self, batch: Batch) -> dict[str, Tensor]:
        actions, weights = self.learner.choose(batch.starts)
        q = self.critic((batch.starts, actions))[0].amin(0)
        sample = self.model.draw()  # Scoring candidates for all of the probe would be slow.
        logged, gap = self.gap(sample)
        return {
            "estimate": (q * weights).sum(1) @ batch.start_weight,
            "conservative_gap": gap.mean(),
            "alpha": self.alpha,
            "td_loss": self._td(sample, logged) / len(logged),
        }

    def policy(self) -> Policy:
        return self.learner.export()
