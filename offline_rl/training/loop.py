"""Runs an objective through Lightning's Trainer."""

import logging
import tempfile
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint, ProgressBar
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment  # type: ignore[attr-defined]
from pytorch_lightning.utilities.exceptions import MisconfigurationException  # type: ignore[attr-defined]

from offline_rl import signals
from offline_rl.checkpoints import CHECKPOINT
from offline_rl.config.targets import TARGET
from offline_rl.errors import InputError, Warning, blame
from offline_rl.policies.network import NetworkPolicy
from offline_rl.policies.torch_module import TorchModule
from offline_rl.problem import NO_ESTIMATE, Fit
from offline_rl.progress import Observer, curve_due
from offline_rl.randomness import seeded
from offline_rl.training import parts
from offline_rl.training.mlp import NetworkSettings
from offline_rl.training.objective import Objective
from offline_rl.training.resume import Resume, take_up

TOO_HIGH = (
    "The critic probably feeds its own overestimates back. Keep its backups nearer the log: a higher "
    "algorithm.alpha for cql, xql or sql, a higher algorithm.penalty for mopo, a lower divergence.tau for "
    "iql, or a lower algorithm.reach for td3_bc and its relatives"
)
TOO_LOW = (
    "The updates are probably unstable, or a penalty swamps the rewards. Lower the learning rate, "
    "algorithm.target_rate or any weight given in the reward's units"
)

Valuer = Callable[[], float | None]


class CurveLogger(Logger):
    """Whatever is logged becomes a point of the run's curves."""

    def __init__(self, observer: Observer, valuer: Valuer | None = None) -> None:
        self._observer, self._valuer = observer, valuer

    # Both are empty, since ModelCheckpoint makes folders of them.
    @property
    def name(self) -> str:
        return ""

    @property
    def version(self) -> str:
        return ""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        values = {name: float(value) for name, value in metrics.items() if name != "epoch"}
        if self._valuer and "estimate" in values:
            values["own_estimate"] = values.pop("estimate")
            if self._observer.checkpoint and (value := self._valuer()) is not None:
                values["estimate"] = value
        self._observer.curve(int(step or 0), values)

    def log_hyperparams(self, params: dict[str, Any] | Namespace, *args: Any, **kwargs: Any) -> None:
        """A run's params are recorded before it trains."""


class Reports(Callback):
    """Logs the objective's report at the end of each epoch, where other callbacks can monitor it."""

    def __init__(self, objective: Objective) -> None:
        self._objective, self._observer = objective, objective.problem.observer

    def on_train_start(self, *_: Any) -> None:
        self._observer.advance(self._objective.updates, self._objective.schedule.steps)

    def on_train_batch_end(self, *_: Any) -> None:
        self.on_train_start()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        objective = self._objective
        before, steps = trainer.current_epoch * objective.schedule.epoch, objective.schedule.steps
        if (
            before
            and objective.report_points
            and not curve_due(before, objective.updates, steps, objective.report_points)
        ):
            return
        report = objective.measure()
        if "estimate" in report:
            objective.estimates[objective.updates] = report["estimate"]
            if objective.problem.spec.solver.stop_diverging:
                trainer.should_stop |= objective.has_diverged(report["estimate"])
                objective.keep_if_sound(report["estimate"])
        module.log_dict(report)
        # Whatever the observer learns of the truth goes to the records, and never to a callback.
        self._observer.inspect(objective.updates, report.get("estimate"), objective.policy)


def train(objective: Objective, valuer: Valuer | None = None) -> Fit:
    """Train, from the run's checkpoint if it has one. The fit holds the last report and the policy.

    With a ``valuer``, the run's estimate will be another method's. That one then makes the curve
    ``estimate``, where it can, and the objective's is called ``own_estimate``.
    """
    problem, spec = objective.problem, objective.problem.spec
    device = problem.device
    watched = spec.callbacks or spec.logger or spec.trainer or spec.scheduler.get(TARGET)
    objective.automatic_optimization = bool(watched)
    objective.to(device)
    _try_saving(objective)
    with _quiet_and_fast(), _flags_restored(), signals.deferred() as stops:
        resume = Resume(objective, stops)
        stored = resume.stored()
        if stored and stored["finished"]:
            objective.load_state_dict(stored["state_dict"])
            objective.on_load_checkpoint(stored)
        else:
            with tempfile.TemporaryDirectory() as scratch:
                path = problem.observer.checkpoint if stored else None
                if not stored and (continued := take_up(objective)):
                    path = Path(scratch, CHECKPOINT)
                    torch.save(continued, path)
                try:
                    _trainer(objective, resume, valuer).fit(objective, ckpt_path=path, weights_only=True)
                except MisconfigurationException as error:
                    raise InputError(f"Lightning refuses the callbacks or trainer keys: {error}") from error
    objective.to(device).eval()
    return _outcome(objective)


def _trainer(objective: Objective, resume: Resume, valuer: Valuer | None) -> Trainer:
    problem, device = objective.problem, objective.device
    spec, observer = problem.spec, problem.observer
    own: list[Callback] = parts.callbacks(spec)
    arguments: dict[str, Any] = parts.trainer_arguments(spec)
    if problem.is_refit:  # It must stop as the main fit does, but leave no files.
        own = [callback for callback in own if not isinstance(callback, Checkpoint)]
        arguments |= {"enable_checkpointing": False, "profiler": None}
    defaults: dict[str, Any] = {
        "enable_checkpointing": any(isinstance(callback, Checkpoint) for callback in own),
        "enable_progress_bar": any(isinstance(callback, ProgressBar) for callback in own),
        "enable_model_summary": False,
        "default_root_dir": observer.folder,
    }
    with blame("trainer"):
        return Trainer(
            accelerator=device.type,
            devices=[device.index or 0] if device.type == "cuda" else 1,
            max_steps=objective.schedule.steps,
            max_epochs=-1,
            logger=[
                *([] if problem.is_refit else parts.loggers(spec, observer.folder)),
                CurveLogger(observer, valuer),
            ],
            # The report comes before any callback reads it, and a checkpoint after all have acted.
            callbacks=[Reports(objective), *own, resume],
            # Otherwise Lightning takes over requeueing and ranks inside a Slurm job.
            plugins=[LightningEnvironment()],
            **(defaults | arguments),
        )


def _try_saving(objective: Objective) -> None:
    """A recorded run ends by saving its policy, so a network that cannot be saved is refused now."""
    users = objective.problem.spec.network or not type(objective).__module__.startswith("offline_rl.")
    if users and objective.problem.observer.checkpoint:
        with seeded(0, objective.device):
            policy = objective.policy()
            if isinstance(policy, NetworkPolicy) and isinstance(policy.network, TorchModule):
                assert policy.network.graph


def _outcome(objective: Objective) -> Fit:
    report, model = objective.measure(), objective.model
    settings: dict[str, object] = {
        "solver.steps": objective.updates,
        "solver.learning_rate": objective.schedule.rate,
        "device": str(objective.device),
    }
    if isinstance(networks := getattr(model, "settings", None), NetworkSettings) and networks.hidden:
        settings["model.hidden"] = list(networks.hidden)
    estimate = report.pop("estimate", NO_ESTIMATE)
    fit = Fit(estimate, policy=objective.policy(), measures=report, settings=settings)
    if estimate is NO_ESTIMATE or not objective.has_diverged(estimate):
        return fit
    ended, kept = {"diverged_at": objective.updates, "diverged_estimate": estimate}, ""
    if objective.sound:
        ended["policy_from_update"], weights = objective.sound
        objective.load_state_dict(weights)
        report = objective.measure()
        fit = replace(fit, estimate=report.pop("estimate"), policy=objective.policy())
        kept = f"The policy is the last sound one, from update {objective.sound[0]:,}. "
    message = (
        f"Training ended after {objective.updates:,} updates, when the critic had diverged. {kept}"
        f"{TOO_HIGH if estimate > 0 else TOO_LOW}. network=layer_norm often helps."
    )
    return replace(fit, measures=report | ended, warnings=(Warning("diverged", message),))


@contextmanager
def _quiet_and_fast() -> Iterator[None]:
    silenced = logging.root.manager.disable
    logging.disable(logging.WARNING)
    torch.set_flush_denormal(True)  # Adam's moments of idle units decay into slow subnormals.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        torch.set_flush_denormal(False)
        logging.disable(silenced)


@contextmanager
def _flags_restored() -> Iterator[None]:
    """A Trainer sets these for the whole process."""
    strict = torch.are_deterministic_algorithms_enabled()
    lenient, tuned = torch.is_deterministic_algorithms_warn_only_enabled(), torch.backends.cudnn.benchmark
    try:
        yield
    finally:
        if (strict, lenient) != (
            torch.are_deterministic_algorithms_enabled(),
            torch.is_deterministic_algorithms_warn_only_enabled(),
        ):
            torch.use_deterministic_algorithms(strict, warn_only=lenient)
        torch.backends.cudnn.benchmark = tuned
