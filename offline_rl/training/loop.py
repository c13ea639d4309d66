"""Runs a game through Lightning's Trainer, with curves, checkpoints and clean stops."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment  # type: ignore[attr-defined]

from offline_rl.core import signals
from offline_rl.core.arrays import chunks
from offline_rl.solvers.checkpoints import Checkpointer
from offline_rl.solvers.progress import CURVE_POINTS, Observer, curve_due
from offline_rl.training.game import Game

MOST_UPDATES_A_STEP = 50
MOST_CAPTURED_UPDATES_A_STEP = 500

SomeGame = TypeVar("SomeGame", bound=Game)


def train(
    build: Callable[[], SomeGame],
    seed: int,
    device: torch.device,
    observer: Observer,
    checkpoint_seconds: float,
) -> SomeGame:
    """Build the game under ``seed`` and play it out, from the observer's checkpoint if it exists."""
    checkpointer = Checkpointer(observer.checkpoint, checkpoint_seconds)
    with seeded(seed, device), _quiet_and_fast():
        game = build().to(device)
        if state := checkpointer.load():
            game.restore(state)
        steps = game.schedule.steps
        most = MOST_CAPTURED_UPDATES_A_STEP if game.schedule.cuda_graph else MOST_UPDATES_A_STEP
        parts = chunks(steps, max(1, min(most, steps // CURVE_POINTS)))
        counts = [part.stop - part.start for part in parts if part.start >= game.updates]
        with signals.deferred() as stops:
            trainer = Trainer(
                accelerator=device.type,
                devices=[device.index or 0] if device.type == "cuda" else 1,
                max_epochs=1,
                logger=False,
                enable_checkpointing=False,
                enable_progress_bar=False,
                enable_model_summary=False,
                callbacks=[_Watcher(game, observer, checkpointer, stops)],
                # Otherwise Lightning takes over requeueing and ranks inside a Slurm job.
                plugins=[LightningEnvironment()],
            )
            if counts:
                trainer.fit(game, counts)
    return game.to(device)


def measure(game: Game) -> dict[str, float]:
    """The game's report on its model's probe, without disturbing the training's random stream."""
    with torch.no_grad(), seeded(0, game.device):
        return {name: float(value) for name, value in game.report(game.model.probe()).items()}


class _Stopped(Exception):
    """Leaves the Trainer; ``signals.deferred`` then delivers the signal that caused it."""


class _Watcher(Callback):
    def __init__(self, game: Game, observer: Observer, checkpointer: Checkpointer, stops: list[int]) -> None:
        self._game, self._observer, self._checkpointer, self._stops = (game, observer, checkpointer, stops)
        self._reported = game.updates

    def on_train_batch_end(self, *_: Any) -> None:
        game, total = self._game, self._game.schedule.steps
        self._observer.advance(game.updates, total)
        if curve_due(self._reported, game.updates, total):
            self._observer.curve(game.updates, measure(game), game.policy())
        self._reported = game.updates
        stopping = bool(self._stops)
        self._checkpointer.save(game.snapshot, now=stopping or game.updates == total)
        if stopping:
            raise _Stopped

    def on_exception(self, *_: Any) -> None:
        # Lightning raises on SIGTERM between steps, when every update is whole.
        if self._stops:
            self._checkpointer.save(self._game.snapshot, now=True)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        # Not torch.manual_seed, which takes a millisecond and reseeds every other device too.
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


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
