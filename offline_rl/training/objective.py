"""The LightningModule that every trained method's objective is built on."""

import copy
import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.optim.lr_scheduler import ReduceLROnPlateau

from offline_rl.errors import InputError
from offline_rl.policies.base import Policy
from offline_rl.problem import Problem
from offline_rl.randomness import seeded
from offline_rl.thresholds import MATERIAL
from offline_rl.training import parts
from offline_rl.training.adam import Adam
from offline_rl.training.batches import Batch
from offline_rl.training.fast.replay import ReplayedGradients
from offline_rl.training.fast.stateless import is_transparent
from offline_rl.training.gradients import Gradients
from offline_rl.training.networks.ensemble import evaluating
from offline_rl.training.settings import Schedule, model_for, schedule, uses_small_defaults

SomeModule = TypeVar("SomeModule", bound=nn.Module)
BURST = 50
RUNAWAY = 10
"""A critic has diverged when it is so many times the largest possible value beyond it."""

AVERAGED_UPDATES = 50
"""An epoch's logged losses are means over its last updates."""


class Objective(LightningModule, ABC):
    """All players move at once, by one optimiser. ``global_step`` counts those updates.

    A Lightning step makes one update. Its fixed cost equals a small network's, though, so when
    nothing of the user's watches the steps, ``train`` turns automatic optimisation off, and a step
    makes a burst of updates. Both ways give the same numbers.
    """

    saddle = False
    """Whether some player maximises. Momentum feeds a game's rotation, so it is then off."""

    report_points: int | None = None
    """The most epochs that end with a report, where one is costly."""

    stops_diverging = False
    """Whether training ends once the reported ``estimate`` is far beyond what the rewards allow."""

    default_optimizer = parts.ADAM
    """The class that ``optimizer=auto`` stands for."""

    def __init__(self, problem: Problem, model: Any = None, plan: Schedule | None = None) -> None:
        """``model`` needs ``draw``, ``probe`` and ``whole_log``. By default both follow from the route."""
        super().__init__()
        if problem.route.solver != "gradient":
            raise InputError(
                f"algorithm={problem.spec.algorithm.name} trains an objective, so its class needs "
                'routes such as {"mlp": ("gradient",)}.'
            )
        self.problem, self.schedule = problem, plan or schedule(problem)
        self.model: Any = model or model_for(problem)
        """A ``LearningModel`` for a learner, and an ``EvaluationModel`` for an estimator."""
        self.updates = 0
        """``global_step``, in a form that is quick to read."""
        self.plain = problem.spec.solver.plain
        self.estimates: dict[int, float] = {}
        """As reported so far, by the number of updates."""
        self.sound: tuple[int, dict[str, Tensor]] | None = None
        """The number of updates and the weights, when the estimate last lay within what the rewards allow."""
        self._modest = uses_small_defaults(problem)
        self._lagged: list[tuple[nn.Module, nn.Module, float, int]] = []
        self._latest: dict[str, Tensor] = {}
        self._recent: deque[dict[str, Tensor]] = deque(maxlen=AVERAGED_UPDATES)

    @abstractmethod
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Scalars to minimise. One that is named after an attribute moves that attribute alone."""

    def report(self, batch: Batch) -> dict[str, Tensor]:
        """Scalars for the curves, on a large fixed batch. The last ``estimate`` is the method's own."""
        return {}

    def policy(self) -> Policy | None:
        return None

    def actor_parameters(self) -> list[nn.Parameter]:
        """Those that move at the actor's rate: by default, of the attribute ``actor``."""
        actor = getattr(self, "actor", None)
        return list(actor.parameters()) if isinstance(actor, nn.Module) else []

    def lagged_copy(self, online: SomeModule, rate: float, every: int = 1) -> SomeModule:
        """A target network, which moves ``rate`` of the way to ``online`` after ``every`` updates."""
        lagged = copy.deepcopy(online).requires_grad_(False).eval()
        self._lagged.append((lagged, online, rate, every))
        return lagged

    def resting(self) -> list[nn.Parameter]:
        """Those that sit this update out. Any other that no loss reaches still moves by its momentum."""
        return []

    def branches(self) -> Hashable:
        """What ``losses`` and ``resting`` decide by the number of updates. Only built-in classes need to."""
        return None

    def after_update(self) -> None:
        """Whatever else moves without a gradient."""

    def penalty(self) -> float:
        """The most that the objective adds to a step's reward, or takes off it."""
        return 0.0

    def has_diverged(self, estimate: float, times: float = RUNAWAY) -> bool:
        if not self.stops_diverging or self.model.whole_log:
            return False
        data, gamma = self.problem.data, self.problem.gamma
        low, high = data.value_range(gamma)
        slack = times * (max(-low, high, data.reward_scale) + self.penalty() * self.problem.lookahead)
        return not low - slack <= estimate <= high + slack

    def keep_if_sound(self, estimate: float) -> None:
        if self.stops_diverging and not self.model.whole_log and not self.has_diverged(estimate, MATERIAL):
            self.sound = self.updates, {name: value.clone() for name, value in self.state_dict().items()}

    def measure(self) -> dict[str, float]:
        """``report`` on the model's probe, without disturbing the training's random stream."""
        with torch.no_grad(), evaluating(self), seeded(0, self.device):
            return {name: float(value) for name, value in self.report(self.model.probe()).items()}

    def differentiate(self) -> Tensor:
        """Give every parameter its gradient on a fresh batch. Returns the total loss."""
        if self._replay:
            return self._noted(self._replay(self.branches(), self.schedule.steps - self.updates))
        return self._noted(self._differentiated())

    def finish_update(self) -> None:
        with torch.no_grad():
            for lagged, online, rate, every in self._followers:
                if (self.updates + 1) % every == 0:
                    lagged.lerp_(online, rate) if rate < 1 else lagged.copy_(online)
        self.after_update()
        self.updates += 1

    # Lightning's hooks.

    def configure_optimizers(self) -> Any:
        others, actor = self._groups
        # An actor that follows no critic needs no rate of its own.
        rates = self.schedule.rate, self.schedule.actor_rate if others else self.schedule.rate
        groups = [
            {"params": group, "lr": rate, "name": name}
            for name, group, rate in zip(("critic", "actor"), (others, actor), rates, strict=True)
            if group
        ]
        betas = (0.0 if self.saddle else 0.9, 0.99 if self.model.whole_log else 0.999)
        optimizer = parts.optimizer(self.problem.spec, groups, betas, self.default_optimizer)
        scheduler = parts.scheduler(self.problem.spec, optimizer, self.schedule.steps)
        if scheduler is None:
            return optimizer
        when = {"monitor": "loss"} if isinstance(scheduler, ReduceLROnPlateau) else {"interval": "step"}
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, **when}}

    def train_dataloader(self) -> range:
        """Only a count: batches are drawn on the device, where the log is."""
        return range(math.ceil(self.schedule.epoch / self._burst))

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        return self.model.draw() if self.automatic_optimization else batch

    def training_step(self, batch: Batch) -> Tensor | None:
        if not self.automatic_optimization:
            self._make_burst()
            return None
        self._latest = self.losses(batch)
        total = self._noted(self._latest)
        # Logging a scalar takes as long as an update, so it waits until the loggers will be written.
        if not self.updates or (self.updates + 1) % self.trainer.log_every_n_steps == 0:  # type: ignore[attr-defined]
            self.log_dict(_titled(self._recent[-1]), batch_size=1)
        return total

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        losses, self._latest = self._latest, {}
        self._gradients.assign(losses, self.resting())

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        super().optimizer_step(*args, **kwargs)
        self.finish_update()

    def on_train_epoch_end(self) -> None:
        names = dict.fromkeys(name for losses in self._recent for name in losses)
        means = {name: torch.stack([r[name] for r in self._recent if name in r]).mean() for name in names}
        self._recent.clear()
        # Lightning's loggers take "step" as the position of what is logged with it.
        self.log_dict({**_titled(means), "step": float(self.updates)})

    def on_train_end(self) -> None:
        # Lightning next moves the weights to the CPU, and a CUDA graph holds their old addresses.
        vars(self).pop("_replay", None)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["previous_gradients"] = self._gradients.previous
        checkpoint |= {"plain": self.plain, "estimates": self.estimates, "modest": self._modest}
        checkpoint["sound"] = None if checkpoint.get("finished") and not self._ran_away else self.sound
        checkpoint["scale_states"] = self.problem.spec.model.scale_states

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.updates, self._gradients.previous = checkpoint["global_step"], checkpoint["previous_gradients"]
        # Where a checkpoint does not say, it is from when every game was plain.
        self.plain, self.estimates = checkpoint.get("plain", True), checkpoint.get("estimates", {})
        self.sound = checkpoint.get("sound")

    @property
    def _ran_away(self) -> bool:
        return self.updates in self.estimates and self.has_diverged(self.estimates[self.updates])

    @property
    def _burst(self) -> int:
        return 1 if self.automatic_optimization else BURST

    def _make_burst(self) -> None:
        step = _lean_step(self.optimizers())
        scheduler: Any = self.lr_schedulers()
        epoch_end = min((self.current_epoch + 1) * self.schedule.epoch, self.schedule.steps)
        for _ in range(min(self._burst, epoch_end - self.updates)):
            step(self.differentiate)
            if scheduler:
                scheduler.step()
            self.finish_update()

    def _differentiated(self) -> dict[str, Tensor]:
        losses = self.losses(self.model.draw())
        self._gradients.assign(losses, self.resting())
        return losses

    @cached_property
    def _replay(self) -> ReplayedGradients | None:
        if self.model.whole_log or self.device.type not in ("cpu", "cuda"):
            return None
        required = self.problem.spec.solver.cuda_graph
        suits = required or is_transparent(self)
        return ReplayedGradients(self, self._differentiated, required) if suits else None

    def _noted(self, losses: dict[str, Tensor]) -> Tensor:
        if not isinstance(losses, dict) or not losses:
            raise InputError(f"{type(self).__name__}.losses must return a dict of named scalars.")
        self._recent.append(detached := {name: loss.detach() for name, loss in losses.items()})
        first, *rest = detached.values()
        return sum(rest, first)

    @cached_property
    def _groups(self) -> tuple[list[nn.Parameter], list[nn.Parameter]]:
        actor = [p for p in self.actor_parameters() if p.requires_grad]
        return [p for p in self.parameters() if p.requires_grad and all(p is not a for a in actor)], actor

    @cached_property
    def _gradients(self) -> Gradients:
        others, actor = self._groups
        return Gradients(self, others + actor, optimistic=self.saddle and self.model.whole_log)

    @cached_property
    def _followers(self) -> list[tuple[Tensor, Tensor, float, int]]:
        """Listed at the first update, when the buffers are on their device. Those are copied whole."""
        followers: list[tuple[Tensor, Tensor, float, int]] = []
        for lagged, online, rate, every in self._lagged:
            weights = zip(lagged.parameters(), online.parameters(), strict=True)
            followers += [(*pair, rate, every) for pair in weights]
            followers += [
                (*pair, 1.0, every) for pair in zip(lagged.buffers(), online.buffers(), strict=True)
            ]
        return followers


def _lean_step(wrapped: Any) -> Callable[[Callable[[], Tensor]], object]:
    """Lightning's hooks around a step cost a small network a tenth of it, and in a burst nothing listens.

    The two calls that count ``global_step`` are private, so without them the step goes the public way.
    """
    before, after = (vars(wrapped).get(name) for name in ("_on_before_step", "_on_after_step"))
    if not before or not after:
        return lambda closure: wrapped.step(closure)

    optimizer = wrapped.optimizer

    def step(closure: Callable[[], Tensor]) -> None:
        before()
        if type(optimizer) is Adam:
            closure()
            optimizer.descend()
        else:
            optimizer.step(closure)
        after()

    return step


def _titled(losses: dict[str, Tensor]) -> dict[str, Tensor]:
    titled = {f"{name}_loss": loss for name, loss in losses.items()}
    return titled | {"loss": torch.stack(list(losses.values())).sum()} if losses else {}
