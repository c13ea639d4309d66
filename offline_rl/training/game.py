"""What every objective's LightningModule shares: how its players are updated."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from offline_rl.models.batches import Batch, TrainableModel
from offline_rl.policies.base import Policy
from offline_rl.training.adam import LeanAdam
from offline_rl.training.capture import replay_captured

FINAL_RATE = 1e-3
"""The learning rates end at this share of where they began."""


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float
    actor_rate: float
    cuda_graph: bool = False


class Game(LightningModule, ABC):
    """Every player descends one ``loss``; a maximiser's outputs enter it through ``ascend``.

    One backward pass thus makes a simultaneous update of all the players. A Lightning step makes
    many updates, because its fixed cost is about that of one.
    """

    model: TrainableModel
    saddle = False
    """Whether some player maximises. Momentum feeds a game's rotation, so it is then off."""

    def __init__(self, model: TrainableModel, schedule: Schedule) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.model, self.schedule = model, schedule
        self.updates = 0
        self.last_gradients: list[Tensor] = []
        self._adam: LeanAdam | None = None

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor: ...

    @abstractmethod
    def report(self, batch: Batch) -> dict[str, Tensor]:
        """Named scalars for the curves, among them ``estimate``."""

    def actor_parameters(self) -> list[nn.Parameter]:
        """Those that move at the actor's rate."""
        return []

    def after_update(self) -> None:
        """Whatever moves without a gradient, such as a target network."""

    def policy(self) -> Policy | None:
        return None

    def configure_optimizers(self) -> LeanAdam:
        if self._adam is None:
            actor = self.actor_parameters()
            others = [p for p in self.parameters() if p.requires_grad and all(p is not a for a in actor)]
            rates = [(others, self.schedule.rate), (actor, self.schedule.actor_rate)]
            self._trained = others + actor
            self._adam = LeanAdam(
                [{"params": group, "lr": rate, "initial_lr": rate} for group, rate in rates if group],
                betas=(0.0 if self.saddle else 0.9, 0.99 if self.model.whole_log else 0.999),
                eps=1e-12,  # Small enough for rewards in any unit.
                capturable=self.schedule.cuda_graph,
            )
        return self._adam

    def training_step(self, count: int) -> None:
        remaining = (1 + math.cos(math.pi * self.updates / self.schedule.steps)) / 2
        for group in self.configure_optimizers().param_groups:
            group["lr"] = group["initial_lr"] * max(remaining, FINAL_RATE)
        if self.schedule.cuda_graph:
            replay_captured(self.update, count)
        else:
            for _ in range(count):
                self.update()
        self.updates += count

    def update(self) -> None:
        optimizer = self.configure_optimizers()
        gradients = torch.autograd.grad(self.loss(self.model.draw()), self._trained, materialize_grads=True)
        if self.saddle and self.model.whole_log:
            gradients = self._optimistic(gradients)
        optimizer.descend(gradients)
        self.after_update()

    def _optimistic(self, gradients: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        """Extrapolating the gradient damps the rotation that makes descent-ascent diverge."""
        previous, self.last_gradients = self.last_gradients or gradients, list(gradients)
        return tuple(2 * new - old for new, old in zip(gradients, previous, strict=True))

    def snapshot(self) -> dict[str, Any]:
        on_gpu = self.device.type == "cuda"
        return {
            "updates": self.updates,
            "weights": self.state_dict(),
            "optimizer": self.configure_optimizers().state_dict(),
            "last_gradients": self.last_gradients,
            "random": torch.get_rng_state(),
            "cuda_random": torch.cuda.get_rng_state(self.device) if on_gpu else None,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.updates, self.last_gradients = state["updates"], state["last_gradients"]
        self.load_state_dict(state["weights"])
        self.configure_optimizers().load_state_dict(state["optimizer"])
        torch.set_rng_state(state["random"])
        if state["cuda_random"] is not None and self.device.type == "cuda":
            torch.cuda.set_rng_state(state["cuda_random"], self.device)
