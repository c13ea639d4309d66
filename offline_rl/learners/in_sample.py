"""Learners whose critic never leaves the log: IQL, XQL and SQL are one objective with three divergences."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, Literal

from offline_rl.spec.method import TRAINED, Learner, Route, Routes
from offline_rl.spec.values import DivergenceOption, DivergenceSpec, Positive, Rate

if TYPE_CHECKING:
    from offline_rl.methods.problem import Fit, Problem
    from offline_rl.training.objective import Objective

ALPHA, TEMPERATURE = 1.0, 0.3
"""The defaults, in units of the spread of Q − V, which is measured as training goes."""

SPREAD_RATE = 0.01


class InSample(Learner):
    routes: ClassVar[Routes] = TRAINED
    reward_options: ClassVar[tuple[str, ...]] = ("alpha", "temperature")

    divergence: DivergenceOption = DivergenceSpec.named("expectile")
    alpha: Positive | None = None
    extraction: Literal["auto", "advantage", "ratio", "gradient"] = "auto"
    temperature: Positive | None = None
    reach: Positive | None = None
    target_rate: Rate | None = None

    def _extraction(self, route: Route) -> str:
        if self.extraction != "auto":
            return self.extraction
        return "advantage" if route.discrete_actions or self.temperature else "gradient"

    def idle(self, route: Route) -> dict[str, str]:
        extraction, idle = self._extraction(route), {}
        climbs = extraction == "gradient" and not route.discrete_actions
        when = f"with algorithm.extraction={extraction} on such actions"
        if not climbs:
            idle["algorithm.reach"] = when
        if extraction == "ratio":
            idle["algorithm.temperature"] = when
        return idle

    def fit(self, problem: Problem) -> Fit:
        from offline_rl.routes.learned_policy import fit_policy

        chosen = self._for_log(problem)
        return fit_policy(chosen.objective(problem), chosen, ("extraction", "target_rate", "reach"))

    def _for_log(self, problem: Problem) -> InSample:
        """With the options that were left open filled in, except those that follow the advantages."""
        from offline_rl.models.action_freedom import default_reach
        from offline_rl.training.settings import target_rate

        climbs = "algorithm.reach" not in self.idle(problem.route)
        chosen = {
            "extraction": self._extraction(problem.route),
            "target_rate": self.target_rate or target_rate(problem),
            "reach": self.reach or (default_reach(problem.data, in_sample=True) if climbs else None),
        }
        return self.model_copy(update=chosen)

    def objective(self, problem: Problem) -> Objective:
        import torch
        from torch import Tensor, nn

        from offline_rl.models.batches import Batch
        from offline_rl.networks.actors import Categorical
        from offline_rl.objectives.in_sample import advantage_weight, optimal_ratio, state_dual
        from offline_rl.training.control import GreedyObjective
        from offline_rl.training.extraction import anchored_ascent, pull_within, weighted_cloning

        assert problem.divergence is not None
        options, divergence = self._for_log(problem), problem.divergence
        least_spread = 1e-6 * problem.data.reward_scale

        class InSampleObjective(GreedyObjective):
            """Q is fitted to r + γV(s′), and V minimises E_D[V + α f₊*((Q̄ − V)/α + f′(1))].

            Q̄ is the lower of the lagged critics. The policy is read off afterwards, and moves neither.
            """

            def __init__(self) -> None:
                super().__init__(problem)
                self.critic = self.model.q_function(1 if self.model.whole_log else 2)
                self.lagged = self.lagged_copy(self.critic, options.target_rate or 1.0)
                self.value = self.model.value_function()
                self.spread = nn.Buffer(torch.tensor(problem.data.reward_scale))

            def losses(self, batch: Batch) -> dict[str, Tensor]:
                with torch.no_grad():
                    q = self.lagged.at(batch.states, batch.actions).amin(0)
                    target = batch.reward + problem.gamma * batch.expect(self.value.at(batch.next_states)[0])
                v = self.value.at(batch.states)[0]
                advantage = q - v.detach()
                spread = (batch.weight @ advantage.square()).sqrt().clamp(min=least_spread)
                self.spread.lerp_(spread.float(), SPREAD_RATE)
                alpha = options.alpha or ALPHA * self.spread
                errors = self.critic.at(batch.states, batch.actions) - target
                return {
                    "bellman": errors.square().sum(0) @ batch.weight / 2,
                    "dual": batch.weight @ (state_dual(q, v, divergence, alpha) - q),
                    "policy": self.policy_loss(batch, advantage, alpha),
                }

            def policy_loss(self, batch: Batch, advantage: Tensor, alpha: Tensor | float) -> Tensor:
                actor, temperature = self.actor, options.temperature or TEMPERATURE * self.spread
                if options.extraction == "ratio":
                    return weighted_cloning(actor, batch, optimal_ratio(advantage, divergence, alpha))
                if options.extraction == "advantage":
                    return weighted_cloning(actor, batch, advantage_weight(advantage, temperature))
                if isinstance(actor, Categorical):
                    q = self.lagged.outputs(batch.states)[0] / temperature
                    gain = (actor.logits(batch.states).softmax(1) * (q - q.mean(1, keepdim=True))).sum(1)
                    return self.cloning_loss(batch, batch.weight) - batch.weight @ gain
                assert options.reach
                # Where the log mixes policies, its plain mean action lies between them, and is no anchor.
                weights = batch.weight * advantage_weight(advantage, temperature)
                return anchored_ascent(
                    actor,
                    replace(batch, weight=weights / weights.sum().clamp(min=1e-30)),
                    lambda actions: self.lagged.at(batch.states, actions).amin(0),
                    pull_within(options.reach),
                )

            def report(self, batch: Batch) -> dict[str, Tensor]:
                starting = self.value.at(batch.starts)[0] @ batch.start_weight
                return {"estimate": starting, "advantage_spread": self.spread}

        return InSampleObjective()
