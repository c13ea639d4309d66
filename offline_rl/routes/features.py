"""``model=features``: kernel fits in a row, each placed by the ratios of those before it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offline_rl.methods.problem import Fit, Problem
from offline_rl.models.kernels import KernelBasis
from offline_rl.routes.linear import (
    Form,
    Member,
    combine,
    default_ridge,
    emphasis_from,
    shares_of,
    solve_member,
)

MOST_KERNELS = 500

PILOTS = ((0.3, 100.0), (0.5, 10.0), (0.7, 1.0))
"""Kernels and ridge of the fits that only find the emphasis, relative to a member's."""

LARGE_LOG = 60_000
"""Above this many rows members differ little, and two serve in place of three."""

SETTLED = 0.03
"""While fits of growing size agree to this share of the value, more of them would add little."""


class _Fits:
    """The pilots and members so far."""

    def __init__(self, problem: Problem, fenchel: bool) -> None:
        self._fenchel = fenchel
        self._problem, self._rng = problem, np.random.default_rng([problem.spec.seed, 7])
        rows = len(problem.data)
        self.kernels = problem.spec.model.features or int(np.clip(rows // 20, 16, MOST_KERNELS))
        self.ridge = default_ridge(problem)
        self.most_members = 2 if rows > LARGE_LOG else 3
        self.pilots: list[Member] = []
        self.members: list[Member] = []

    @property
    def all(self) -> list[Member]:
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
            self.pilots.append(solve_member(problem, basis, emphasis, ridge, pilot=rng))
        else:
            self.members.append(solve_member(problem, basis, emphasis, ridge, fenchel=self._fenchel))
        problem.observer.advance(len(self.all), len(PILOTS) + self.most_members)

    @property
    def settled(self) -> bool:
        """Whether each fit has agreed with the one before."""
        values, data = np.array([each.solution.value for each in self.all]), self._problem.data
        if len(values) < 2:
            return False
        # The second scale keeps an offset in the rewards from hiding a difference.
        scale = min(abs(values[-1]), data.reward_scale * data.horizon(self._problem.gamma))
        return bool(np.abs(np.diff(values)).max() <= SETTLED * scale)

    def spread(self, fits: Sequence[Member]) -> float:
        shares, values = shares_of(fits, self._problem.data.mass), [each.solution.value for each in fits]
        return float(np.sqrt(shares @ (values - shares @ values) ** 2 * len(fits) / (len(fits) - 1)))


def fit_features(problem: Problem, form: Form) -> Fit:
    fits = _Fits(problem, form.fenchel)
    while len(fits.pilots) < len(PILOTS) and not fits.settled:
        fits.add(pilot=True)
    fits.add(pilot=False)
    while len(fits.members) < fits.most_members and not fits.settled:
        fits.add(pilot=False)
    fit = combine(problem, fits.members, form)
    # A lone member can only be held against the last pilot.
    spread = fits.spread(fits.all[-max(len(fits.members), 2) :])
    settings: dict[str, object] = {"model.features": fits.kernels, "model.ridge": fits.ridge}
    measures = fit.measures | {"model_spread": spread}
    return replace(fit, measures=measures, settings=settings, matches_default=not form.fenchel)
