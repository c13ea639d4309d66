"""Evaluation with linear players on fixed features: ``model=features``, and an mlp's last layer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from offline_rl.core.arrays import Array
from offline_rl.core.errors import InputError
from offline_rl.data.blocks import Blocks
from offline_rl.mdp.chain import per_step
from offline_rl.methods.problem import Fit, Problem
from offline_rl.models.kernels import Basis
from offline_rl.models.moments import accumulate, instruments
from offline_rl.solvers.minimax import LinearMinimax

PILOT_ROWS, LONGEST_STAY = 40_000, 20
KEPT_FEATURES = 20_000_000
"""Up to so many numbers, features are kept for the ratios and not computed twice."""

RIDGE_ROWS = 1e-3
"""The default ridge counts as this many rows."""


class Form(NamedTuple):
    """Which players of the one linear minimax an objective has, and so what is read from it."""

    has_ratio: bool = True
    multiplier: tuple[bool, float] | None = None
    """Where the ratio plays against a Q: whether that Q sees the reward, and the ratio's penalty."""
    fenchel: bool = False
    """Whether the ratio is a function of Q's residual, and not a player."""


class Member:
    """One linear minimax, solved with the rows emphasised."""

    def __init__(
        self,
        problem: Problem,
        basis: Basis,
        emphasis: Array,
        ridge: float,
        blocks: Blocks,
        fenchel: bool = False,
    ) -> None:
        self._problem, self._basis, self._blocks = problem, basis, blocks
        small = len(emphasis) * basis.size <= KEPT_FEATURES and (problem.data.mass * emphasis).all()
        kept: list[tuple[Array, Array]] | None = [] if small else None
        moments = accumulate(problem.log, basis, problem.gamma, emphasis, blocks, fenchel, kept)
        self.game = LinearMinimax(moments, problem.gamma, ridge)
        self.solution = self.game.solve()
        weights = self.game.whitening @ self.solution.ratio
        self.ratios, implied = np.zeros(len(emphasis)), np.zeros(basis.size)
        for rows, tested in kept or instruments(problem.log, basis, problem.gamma, fenchel):
            tested = np.asarray(tested, float)
            self.ratios[rows] = tested @ weights
            implied += (problem.data.mass[rows] * emphasis[rows] ** 2 * self.ratios[rows]) @ tested
        self._ratio_moments = implied @ self.game.whitening

    def q_rows(self) -> tuple[Array, Array]:
        """Q at each row, and PQ."""
        log, weights = self._problem.log, self.game.whitening @ self.solution.q
        following = log.evaluate(self._basis, weights, log.next_states, log.next_choice)
        logged = log.evaluate(self._basis, weights, log.states, log.logged_choice)
        return logged, following * ~log.data.terminated

    def start_value(self, use_reward: bool, dual_weight: float) -> float:
        """E[Q₀] of the Lagrangian's multiplier, whose reward is α_R r − α_η η."""
        reward = use_reward * self.solution.reward - dual_weight * self._ratio_moments
        return float(self.solution.start @ self.game.q_for(self.solution, reward))

    def held_out(self) -> Array:
        """Bellman and flow residuals on a fifth of the blocks, weighted into units of return."""
        held = np.arange(self._blocks.count) % 5 == 0
        fitted = self.game.solve(1.0 * ~held)
        flow, reward, start = self.game.averages(1.0 * held)
        flown = fitted.ratio @ flow @ fitted.q
        step = per_step(self._problem.gamma)
        return np.asarray(np.array([fitted.ratio @ reward - flown, step * start @ fitted.q - flown]) / step)


def emphasis_from(ratios: Sequence[Array], mass: Array) -> Array:
    """Row weights near d^π/d^D.

    A projection weighted by the target's own occupancy is stable, and spends the features where
    the target goes. The floor keeps the rest of the log in view; the cap bounds the noise.
    """
    positive = np.nan_to_num(np.mean(ratios, axis=0)).clip(0)
    emphasis = np.minimum(positive / max(mass @ positive, 1e-300), 50) + 0.1
    return np.asarray(emphasis / (mass @ emphasis))


def default_ridge(problem: Problem) -> float:
    return problem.spec.model.ridge or RIDGE_ROWS / len(problem.data)


def solve_member(
    problem: Problem,
    basis: Basis,
    emphasis: Array,
    ridge: float,
    pilot: np.random.Generator | None = None,
    fenchel: bool = False,
) -> Member:
    """A ``pilot`` sees a random part of a large log, and keeps no blocks."""
    rows, blocks, seen = len(problem.data), problem.blocks, emphasis
    if pilot is not None:
        chance = np.minimum(PILOT_ROWS / rows * np.sqrt(emphasis) / np.sqrt(emphasis).mean(), 1)
        seen = emphasis * (pilot.random(rows) < chance) / chance if rows > PILOT_ROWS else emphasis
        blocks = Blocks.of(problem.data, 1, 0)
    member = Member(problem, basis, seen, ridge, blocks, fenchel)
    member.ratios *= emphasis
    return member


def shares_of(members: Sequence[Member], mass: Array) -> Array:
    """A member that is near a singularity has huge ratios, and counts for little."""
    shares = np.array([1 / max(float(mass @ member.ratios**2), 1e-300) for member in members])
    return np.asarray(shares / shares.sum())


def combine(problem: Problem, members: Sequence[Member], form: Form) -> Fit:
    """Averages the members."""
    data = problem.data
    shares = shares_of(members, data.mass)
    value = float(shares @ [member.solution.value for member in members])
    ratios = shares @ np.array([member.ratios for member in members])
    measures = {"unsupported_share": _unlogged_share(problem, ratios)}
    if problem.gamma == 1:
        measures["unfinished_share"] = _unfinished_share(problem, ratios)
    if problem.blocks.count >= 5:
        bellman, flow = members[int(shares.argmax())].held_out()
        measures |= {"heldout_bellman_residual": bellman, "heldout_flow_residual": flow}

    def residuals() -> Array:
        logged, following = np.tensordot(shares, [member.q_rows() for member in members], 1)
        return np.asarray(data.rewards + problem.gamma * following - logged)

    read_outs = {"dual" if form.has_ratio else "primal": value}
    if form.multiplier:
        starts = [member.start_value(*form.multiplier) for member in members]
        # The ratio meets the flow equation against every Q of these features.
        read_outs |= {"primal": float(shares @ starts), "combined": value}
    return Fit(
        value,
        read_outs,
        ratios,
        measures=measures,
        refit=lambda weights: float(shares @ [m.game.solve(weights).value for m in members]),
        residuals=residuals,
        reports_ratios=form.has_ratio,
    )


def _unfinished_share(problem: Problem, ratios: Array) -> float:
    """Without a discount every episode must end once, after a number of steps that the log can speak to."""
    data = problem.data
    if not data.terminated.any():
        raise InputError(
            "gamma=1 needs every episode to terminate, and none of the log's does. Use gamma below 1."
        )
    steps, endings = float(data.mass @ ratios), float(data.mass @ (ratios * data.terminated))
    longest = LONGEST_STAY * max(data.longest, data.horizon(1.0))
    return min(abs(1 - endings), 1.0) if 0.5 < steps < longest else 1.0


def _unlogged_share(problem: Problem, ratios: Array) -> float:
    data, log = problem.data, problem.log
    arriving = problem.gamma * data.mass * ratios.clip(0) * ~data.terminated
    starting = per_step(problem.gamma) * data.start_mass
    total = arriving.sum() + starting.sum()
    return float((arriving @ log.next_unlogged + starting @ log.start_unlogged) / total)
