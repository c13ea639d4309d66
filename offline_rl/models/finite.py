"""Exact evaluation on ``table`` and ``neighbors``, with a table's scores and held-out residuals."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from offline_rl.arrays import Array, divide
from offline_rl.checkpoints import Checkpointer
from offline_rl.data.empirical_mdp import FiniteModel, Table
from offline_rl.data.spaces import Situations
from offline_rl.errors import InvalidCombination
from offline_rl.estimate import Estimate, Scores, jackknife
from offline_rl.models import mirror_prox
from offline_rl.models.neighbors import Neighbors
from offline_rl.models.weights import to_first_order
from offline_rl.objectives import saddle
from offline_rl.objectives.chain import Chain, per_step
from offline_rl.objectives.evaluation import read_outs
from offline_rl.objectives.saddle import on_arrays
from offline_rl.problem import Fit, Problem
from offline_rl.training.trainable_table import learned_table


def fit_finite(problem: Problem, solve: Callable[[FiniteModel], Fit], biased: bool = False) -> Fit:
    """``solve`` on the route's finite MDP. Unless ``biased``, its solution is that MDP's value."""
    data, gamma = problem.data, problem.gamma
    neighbors = Neighbors(problem.log, problem.spec.model.k) if problem.route.model == "neighbors" else None
    model = neighbors.model(data, gamma) if neighbors else problem.table_model

    def checked(model: FiniteModel) -> Fit:
        model.chain.require_finite_return()
        refuse_zero_ratios(problem, model)
        return solve(model)

    def refit(weights: Array) -> float:
        resampled = problem.reweighted(weights)
        other = neighbors.model(resampled.data, gamma) if neighbors else resampled.table_model
        return checked(other).estimate if biased else other.chain.value  # A linear solve is quickest.

    fit = checked(model)
    if neighbors:
        following = (model.chain.policy @ model.chain.q)[: len(data)] * ~data.terminated
        fit = replace(
            fit,
            errors=data.rewards + gamma * following - model.per_row(model.chain.q),
            settings=fit.settings | {"model.k": neighbors.k},
            solve=None if biased else "exact value",
        )
    else:
        fit = replace(fit, errors=row_errors(problem.table, model.chain))
    if not problem.wants_interval:
        return fit
    if neighbors or biased:
        return replace(fit, scores=jackknife(problem.blocks, refit))
    estimate = table_estimate(problem)
    return replace(fit, scores=estimate.scores, bias=estimate.bias)


def refuse_zero_ratios(problem: Problem, model: FiniteModel) -> None:
    chosen = problem.spec.algorithm.divergence_in_use
    infinite = problem.divergence and problem.divergence.infinite_at_zero
    if chosen and infinite and (model.chain.occupancy <= saddle.ZERO_RATIO * model.mass).any():
        raise InvalidCombination(
            f"divergence={chosen.name} is infinite here, because the target never reaches some "
            "logged pairs. Use another divergence."
        )


def from_q(model: FiniteModel, q: Array) -> Fit:
    value = float(model.chain.start_pairs @ q)
    return Fit(value, {"primal": value}, q=model.per_row(q))


def from_players(model: FiniteModel, q: Array, ratio: Array, headline: str = "dual") -> Fit:
    values = saddle.chain_values(model.chain, model.mass, q)
    found = {name: float(value) for name, value in read_outs(values, torch.tensor(ratio)).items()}
    return Fit(found[headline], found, model.per_row(ratio), model.per_row(q))


def play_on_simplex(
    problem: Problem, game: mirror_prox.SimplexGame, describe: Callable[[Array, Array], dict[str, float]]
) -> tuple[Array, Array, int]:
    """``solver=mirror_prox``: the two players, and the number of steps."""
    solver, observer = problem.spec.solver, problem.observer
    steps, rate = solver.steps or mirror_prox.DEFAULT_STEPS, solver.learning_rate
    checkpointer = Checkpointer(observer.checkpoint, solver.checkpoint_seconds)
    x, d = mirror_prox.mirror_prox(game, steps, rate, solver.extragradient, describe, observer, checkpointer)
    return x, d, steps


def row_errors(table: Table, chain: Chain) -> Array:
    """r + γV(s′) − Q(s,a) for each row."""
    data = table.data
    following = _values(table, chain, data.next_obs) * ~data.terminated
    return np.asarray(data.rewards + chain.gamma * following - chain.q[table.row_pair])


def table_estimate(problem: Problem) -> Estimate:
    """Its bias bound is half of what the value would move, if unseen pairs acted like the usual action."""
    table, model = problem.table, problem.table_model
    chain = model.chain
    swing = table.process.state_sum((table.rarest - table.behavior) * chain.q)
    guess = float((chain.state_occupancy * model.guessed) @ swing) / per_step(chain.gamma)
    return Estimate(chain.value, _scores(problem, model, table.row_pair), abs(guess) / 2)


def to_first_order_on_table(problem: Problem) -> Fit:
    """The table's value, corrected under weights that need no Markov state."""
    data, table, chain = problem.data, problem.table, problem.table_model.chain
    chain.require_finite_return()
    logging, errors = table.evaluating(table.behavior, problem.gamma), row_errors(table, chain)
    assert problem.target.likelihood is not None
    ratios = np.where(table.row_pair < 0, 1, problem.target.likelihood / table.behavior[table.row_pair])
    weights = logging.per_row(logging.chain.occupancy / logging.mass) * to_first_order(data, ratios)
    by_row = data.mass * weights * errors / per_step(problem.gamma)
    return Fit(
        chain.value + float(by_row.sum()),
        {"primal": chain.value},
        weights,
        scores=Scores.of(data, problem.blocks, _values(table, chain, data.starts), by_row),
        bias=table_estimate(problem).bias,
        errors=errors,
    )


def table_logging_value(problem: Problem) -> Estimate:
    """The logging policy is itself estimated, so a row's error is from its state's value."""
    table = problem.table
    model = table.evaluating(table.behavior, problem.gamma)
    states = np.append(table.process.pair_state, -1)[table.row_pair]
    return Estimate(model.chain.value, _scores(problem, model, states))


def _scores(problem: Problem, model: FiniteModel, cells: Array) -> Scores:
    """The table has fitted a mean to each of the ``cells``, so their errors are scaled back up.

    A cell of one row shows no error at all. It is given the usual one, with a random sign.
    """
    data, table, chain = problem.data, problem.table, model.chain
    counted, cells = cells >= 0, cells.clip(0)
    outcomes = row_errors(table, chain) + chain.q[table.row_pair]
    errors = outcomes - divide(np.bincount(cells, data.mass * outcomes), np.bincount(cells, data.mass))[cells]
    counts = np.bincount(cells, counted)[cells]
    errors *= counted * np.sqrt(divide(counts, counts - 1).clip(0))
    lone, repeated = counted & (counts == 1), counted & (counts > 1)
    if lone.any() and repeated.any():
        space = data.observation_space  # Pooled stages hold copies of a row, which must share its sign.
        labels = space.table[data.obs[lone], 0] if isinstance(space, Situations) else data.obs[lone]
        pairs = np.unique(labels * data.action_space.size + data.actions[lone], return_inverse=True)[1]
        signs = np.random.default_rng(0).choice([-1, 1], pairs.max() + 1)[pairs]
        errors[lone] = signs * np.sqrt(np.mean(errors[repeated] ** 2))
    weights = data.mass * model.per_row(chain.occupancy / model.mass) / per_step(chain.gamma)
    return Scores.of(data, problem.blocks, _values(table, chain, data.starts), weights * errors)


def held_out_residuals(problem: Problem) -> dict[str, float]:
    """On a fifth of the episodes, of a table fitted to the rest, in units of return.

    The Bellman residual is weighted by the ratio, and the flow residual is tested against Q.
    """
    held = np.arange(problem.blocks.count) % 5 == 0
    if problem.blocks.count < 5 or problem.gamma == 1:
        return {}
    rest, test = problem.reweighted(1.0 * ~held), problem.reweighted(1.0 * held).data
    if not (test.weights.any() and rest.data.weights.any()):
        return {}
    table, model = rest.table, rest.table_model
    chain, data = model.chain, problem.data
    pair_of = np.full(len(problem.table.mass), -1)
    known = table.row_pair >= 0
    pair_of[problem.table.row_pair[known]] = table.row_pair[known]
    pairs = pair_of[problem.table.row_pair]
    weights = test.mass * (pairs >= 0) * divide(chain.occupancy, model.mass)[pairs]
    errors = row_errors(table, chain) + chain.q[table.row_pair] - chain.q[pairs]
    step = per_step(problem.gamma)
    flow = step * test.start_mass @ _values(table, chain, data.starts) + weights @ (errors - data.rewards)
    return {
        "heldout_bellman_residual": float(weights @ errors) / step,
        "heldout_flow_residual": float(flow) / step,
    }


def _values(table: Table, chain: Chain, codes: Array) -> Array:
    values = chain.policy @ chain.q
    return np.asarray(np.pad(values, (0, table.elsewhere + 1 - len(values)))[table.state_of_code[codes]])


def judge(problem: Problem, policy: Array, alpha: float = 0.0) -> Fit:
    """A policy over the table's pairs, valued in the MDP in which nothing unseen pays."""
    table, gamma = problem.table, problem.gamma
    process, outside = table.pessimistic(gamma)
    chain = process.under(policy, gamma)
    value, ratio = chain.value + outside, chain.occupancy / table.mass
    measures = {"objective": per_step(gamma) * value}
    if problem.divergence:
        measures["objective"] -= alpha * float(table.mass @ on_arrays(problem.divergence.f, ratio))
    learned = learned_table(table, policy)
    return Fit(value, {"dual": value}, ratio[table.row_pair], chain.q[table.row_pair], learned, measures)
