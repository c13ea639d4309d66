"""Fits a dynamics ensemble by likelihood, keeping each member at its best on held-out episodes."""

import copy
import math
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from offline_rl.checkpoints import Checkpointer
from offline_rl.config.composing import compose
from offline_rl.config.keys import TRAINING_GROUPS
from offline_rl.digests import code_version, digest
from offline_rl.errors import InputError
from offline_rl.files import workspace
from offline_rl.models.dynamics.ensemble import Dynamics
from offline_rl.models.dynamics.steps import Prediction, StepExamples, Steps
from offline_rl.problem import Fit, Problem
from offline_rl.randomness import seeded
from offline_rl.training.mlp import NetworkSettings
from offline_rl.training.networks.ensemble import evaluating
from offline_rl.training.objective import Objective
from offline_rl.training.parts import network_builder
from offline_rl.training.settings import Schedule, is_small

CHECKS = 40
LASSO = 2e-2
TINY = 1e-10
FORMAT = 1
REUSED = "The dynamics model was fitted by an earlier run on this log. force=true fits it again."


def step_examples(problem: Problem, members: int) -> StepExamples:
    spec, data = problem.spec, problem.data
    wide = not is_small(problem) and len(data) > 20_000 and not data.terminated.all()
    hidden = spec.model.hidden or [128 if wide else 64] * (3 if len(data) > 5_000 else 2)
    build, takes_widths = network_builder(spec, hidden)
    settings = NetworkSettings(hidden if takes_widths else (), spec.solver.batch_size, problem.device, build)
    return StepExamples(data, settings, members, spec.seed)


def dynamics_schedule(problem: Problem) -> Schedule:
    """More rows and columns support a more precise fit. One step needs little, since nothing compounds."""
    data, solver = problem.data, problem.spec.solver
    columns = min(max(data.observation_space.size + data.action_space.size, 6), 16)
    steps = min(math.sqrt(len(data)), 450) * 2 * columns * min(len(data) / 50_000, 1) ** 0.25
    if data.terminated.all():
        steps = min(steps, 600)
    rate = solver.learning_rate or 1e-2
    return Schedule(solver.steps or max(round(steps / 50) * 50, 250), rate, rate)


class DynamicsObjective(Objective):
    default_optimizer = "offline_rl.training.soap.Soap"
    model: StepExamples

    def __init__(self, problem: Problem, examples: StepExamples) -> None:
        super().__init__(problem, examples, dynamics_schedule(problem))
        self.network = examples.network()
        self.best = copy.deepcopy(self.network).requires_grad_(False).eval()
        self.best_score: Tensor
        self.register_buffer("best_score", torch.full((examples.members,), torch.inf))

    def losses(self, batch: Steps) -> dict[str, Tensor]:  # type: ignore[override]
        predicted = self.model.predict(self.network, batch.inputs)
        change, levels, reward, ending = _errors(predicted, batch)
        spread, going_on = predicted.log_spread.exp(), (batch.weight * (1 - batch.ended))[..., None]
        # β-NLL: weighting each term by its own σ keeps the fit from neglecting what is hard.
        emphasis = spread.detach() / spread.detach().mean(1, keepdim=True)
        likelihood = emphasis * (change / (2 * spread.square()) + predicted.log_spread)
        rate = self.model.ending_rate
        return {
            "state": (going_on * likelihood).mean(1).sum() + (going_on * levels).mean(1).sum(),
            # Only its mean is used, so every row counts alike, whatever its noise.
            "reward": (batch.weight * reward).mean(1).add(TINY).log().sum() / 2,
            "ending": (batch.weight * ending).mean(1).sum() / max(rate, TINY)
            + LASSO * self.network.hazard_reach(),
        }

    def report(self, batch: Steps) -> dict[str, Tensor]:  # type: ignore[override]
        errors = _mean_errors(self.model.predict(self.best, batch.inputs), batch)
        names = ("change_error", "level_loss", "reward_error", "ending_loss")
        return {f"heldout_{n}": error.mean() for n, error in zip(names, errors, strict=True) if error.numel()}

    def after_update(self) -> None:
        done, steps = self.updates + 1, self.schedule.steps
        if done * CHECKS // steps != self.updates * CHECKS // steps or done == 1:
            self._keep_the_better()

    @torch.no_grad()
    def _keep_the_better(self) -> None:
        batch = self.model.probe()
        with evaluating(self.network):
            change, levels, reward, ending = _mean_errors(
                self.model.predict(self.network, batch.inputs), batch
            )
        # The likelihood under one σ for each column, which a few overconfident rows cannot sway.
        squares = torch.cat([change, reward[:, None]], dim=1)
        score = (squares + TINY).log().sum(1) / 2 + levels.sum(1) + ending
        better = score <= self.best_score
        self.best_score.copy_(torch.where(better, score, self.best_score))
        self.best.take_members(self.network, better)


def _errors(predicted: Prediction, batch: Steps) -> tuple[Tensor, ...]:
    """Of the change, the levels, the reward and the ending: squared errors, or cross-entropies."""
    levels = [
        functional.cross_entropy(logits.mT, codes, reduction="none")
        for logits, codes in zip(predicted.levels, batch.levels.unbind(-1), strict=True)
    ]
    return (
        (predicted.change - batch.change).square(),
        torch.stack(levels, dim=-1) if levels else predicted.change[..., :0],
        (predicted.reward - batch.reward).square(),
        functional.binary_cross_entropy_with_logits(predicted.ending, batch.ended, reduction="none"),
    )


def _mean_errors(predicted: Prediction, batch: Steps) -> tuple[Tensor, ...]:
    change, levels, reward, ending = _errors(predicted, batch)
    going_on = (batch.weight * (1 - batch.ended))[..., None]
    of_states = ((going_on * error).sum(1) / going_on.sum(1).clamp(min=TINY) for error in (change, levels))
    change, levels = of_states
    return change, levels, (batch.weight * reward).mean(1), (batch.weight * ending).mean(1)


def dynamics_for(problem: Problem, members: int) -> tuple[Dynamics, Fit]:
    """The model, and the record of its training."""
    spec = problem.spec
    solver = spec.solver.model_dump(exclude={"checkpoint_seconds"})
    key = digest(
        "dynamics", problem.data.digest, spec.seed, members, spec.model.hidden, solver, code_version()
    )
    # No digest covers a user's own parts, and their callbacks are there to see training happen.
    own_parts = any(getattr(spec, group) for group in TRAINING_GROUPS)
    path = None if own_parts else workspace() / "dynamics" / f"{key}.pt"
    with seeded(problem.seed, problem.device):  # The key stands for one model, whoever asks first.
        return problem.cache.once(key, lambda: _made(problem, members, path))


def default_dynamics(problem: Problem, members: int) -> Dynamics:
    """As ``algorithm=model_based`` fits it, whatever method the problem is for."""
    method = compose({"algorithm": "model_based"}).algorithm
    return dynamics_for(problem.using(method, "mlp"), members)[0]


def _made(problem: Problem, members: int, path: Path | None) -> tuple[Dynamics, Fit]:
    from offline_rl.training.loop import train

    examples, file = step_examples(problem, members), Checkpointer(path, 0, FORMAT)
    with suppress(InputError):  # A damaged file costs only a new fit.
        if not problem.spec.force and (stored := file.load()):
            network = examples.network()
            network.load_state_dict(stored["weights"])
            record = Fit(measures=stored["measures"], settings=stored["settings"], notes=(REUSED,))
            return Dynamics(examples, network), record
    objective = DynamicsObjective(problem, examples)
    record = train(objective)
    state = {"weights": objective.best.state_dict(), "measures": record.measures, "settings": record.settings}
    with suppress(OSError):  # So does a workspace that cannot be written.
        file.save(lambda: state, now=True)
    return Dynamics(examples, objective.best), record
