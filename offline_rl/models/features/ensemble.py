"""``model=features``: kernel fits in a row, each placed by the ratios of those before it.

A member always has the full number of kernels, because smaller fits can agree and share a bias.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from filelock import FileLock

from offline_rl.checkpoints import Checkpointer
from offline_rl.digests import code_version, digest
from offline_rl.errors import Warning
from offline_rl.estimate import Scores
from offline_rl.models.features.linear import (
    Form,
    Member,
    Solved,
    combine,
    default_ridge,
    emphasis_from,
    shares_of,
    solve_pilot,
)
from offline_rl.models.features.linked import solve_linked
from offline_rl.objectives.kernels import KernelBasis
from offline_rl.problem import Fit, Problem
from offline_rl.thresholds import MATERIAL

REUSED = "An earlier job of this sweep made the same solve, so it was not computed again."
MOST_KERNELS = 500

PILOTS = ((0.3, 100.0), (0.5, 10.0), (0.7, 1.0))
"""Kernels and ridge of the fits that only find the emphasis, relative to a member's."""

LARGE_LOG = 60_000
"""Above this many rows members differ little, and two serve in place of three."""

SETTLED = 0.03
"""While fits of growing size agree to this share of the value, more of them would add little."""


class Ensemble(NamedTuple):
    members: list[Solved]
    spread: float
    reused: bool = False


def solved_once(problem: Problem, form: Form, solve: Callable[[], Ensemble]) -> Ensemble:
    """A job that needs a solve which another is making blocks until that one ends."""
    if problem.is_refit:
        return solve()
    spec = problem.spec
    players = (form.fenchel, form.positive, form.normalize, form.curved and spec.algorithm.divergence_in_use)
    key = digest(problem.key, problem.target.policy.digest, players, spec.model, problem.wants_interval)
    if (folder := problem.cache.sweep_folder) is None:
        return problem.cache.once(("solve", key, problem.target), solve)
    path = folder / digest(key, code_version())
    file = Checkpointer(path.with_suffix(".pt"), 0)
    with FileLock(path.with_suffix(".lock")):
        if stored := file.load():
            return Ensemble([_restored(each) for each in stored["members"]], stored["spread"], reused=True)
        made = solve()
        file.save(
            lambda: {"members": [_state(each) for each in made.members], "spread": made.spread}, now=True
        )
    return made


def _state(member: Solved) -> dict[str, Any]:
    return vars(member) | {
        "basis": vars(member.basis),
        "ratios": torch.from_numpy(member.ratios),
        "q_weights": torch.from_numpy(member.q_weights),
        "scores": member.scores and member.scores.influences.tolist(),
    }


def _restored(state: dict[str, Any]) -> Solved:
    basis = object.__new__(KernelBasis)
    vars(basis).update(state["basis"])
    state = state | {name: state[name].numpy() for name in ("ratios", "q_weights")}
    state.update(basis=basis, scores=state["scores"] and Scores(np.array(state["scores"])))
    return Solved(**state)


class _Fits:
    """The pilots and members so far."""

    def __init__(self, problem: Problem, form: Form) -> None:
        self._form = form
        self._problem, self._rng = problem, np.random.default_rng([problem.spec.seed, 7])
        self.kernels, self.ridge = _kernels(problem), default_ridge(problem)
        self.most_members = 2 if len(problem.data) > LARGE_LOG else 3
        self.pilots: list[Solved] = []
        self.members: list[Solved] = []

    @property
    def all(self) -> list[Solved]:
        return self.pilots + self.members

    def add(self, pilot: bool) -> None:
        problem, data, rng = self._problem, self._problem.data, self._rng
        size, stiffness = PILOTS[len(self.pilots)] if pilot else (1.0, 1.0)
        recent = [each.ratios for each in self.all[-3:]]
        emphasis = emphasis_from(recent, data.mass) if recent else np.ones(len(data))
        chances = data.mass * np.sqrt(emphasis)
        centers = rng.choice(len(data), max(int(size * self.kernels), 4), p=chances / chances.sum())
        basis, ridge = KernelBasis(problem.log.pairs(centers), rng), stiffness * self.ridge
        if pilot:
            self.pilots.append(solve_pilot(problem, basis, emphasis, ridge, rng))
        elif self._form.linked:
            self.members.append(solve_linked(problem, basis, emphasis, ridge, self._form))
        else:
            member = Member(problem, basis, emphasis, ridge, problem.blocks, self._form)
            self.members.append(member.solved(problem.wants_interval))
        problem.observer.advance(len(self.all), len(PILOTS) + self.most_members)

    @property
    def settled(self) -> bool:
        """Whether each fit has agreed with the one before."""
        values, data = np.array([each.value for each in self.all]), self._problem.data
        if len(values) < 2:
            return False
        # The second scale keeps an offset in the rewards from hiding a difference.
        scale = min(abs(values[-1]), data.reward_scale * data.horizon(self._problem.gamma))
        return bool(np.abs(np.diff(values)).max() <= SETTLED * scale)

    def spread(self, fits: Sequence[Solved]) -> float:
        shares, values = shares_of(fits, self._problem.data.mass), [each.value for each in fits]
        return float(np.sqrt(shares @ (values - shares @ values) ** 2 * len(fits) / (len(fits) - 1)))


def _solve(problem: Problem, form: Form) -> Ensemble:
    fits = _Fits(problem, form)
    while len(fits.pilots) < len(PILOTS) and not fits.settled:
        fits.add(pilot=True)
    fits.add(pilot=False)
    while len(fits.members) < fits.most_members and not fits.settled:
        fits.add(pilot=False)
    # A lone member can only be held against the last pilot.
    return Ensemble(fits.members, fits.spread(fits.all[-max(len(fits.members), 2) :]))


def _kernels(problem: Problem) -> int:
    return problem.spec.model.features or int(np.clip(len(problem.data) // 20, 16, MOST_KERNELS))


def _title(problem: Problem, form: Form) -> str:
    """Objectives with the same title have the same solve."""
    chosen, name = problem.spec.algorithm.divergence_in_use, "linear"
    if chosen and form.curved:
        name = " ".join([chosen.name, *map(str, chosen.arguments.values())])
    signed = form.divergence is None or form.divergence.signed
    words = ["normalised"] * form.normalize + ["positive"] * (form.positive and signed)
    return " ".join([*words, name, "Fenchel dual" if form.fenchel else "minimax"])


def fit_features(problem: Problem, form: Form) -> Fit:
    ensemble = solved_once(problem, form, lambda: _solve(problem, form))
    fit = combine(problem, ensemble.members, form)
    spread = ensemble.spread / problem.value_scale(fit.estimate)
    message = (
        f"Fits with different features differ by about {spread:.0%}. "
        "Raise model.features or model.ridge, or log more episodes."
    )
    return replace(
        fit,
        bias=2 * ensemble.spread,
        warnings=(*fit.warnings, Warning("unstable", message)) if spread > MATERIAL else fit.warnings,
        measures=fit.measures | {"model_spread": ensemble.spread},
        settings={"model.features": _kernels(problem), "model.ridge": default_ridge(problem)},
        notes=(REUSED,) * ensemble.reused,
        solve=_title(problem, form),
    )
