"""Evaluation by gradient, on ``table`` and ``mlp``."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from offline_rl.core.arrays import Array, chunks
from offline_rl.methods import finite, linear, lower_bound
from offline_rl.methods.problem import Fit, Problem
from offline_rl.methods.settings import network_settings, play, schedule
from offline_rl.models.batches import Batch, Candidates, EvaluationModel
from offline_rl.models.mlp import EvaluationNetworks, HiddenBasis, NetworkModel
from offline_rl.models.trainable_table import TrainableTable
from offline_rl.networks.layers import Perceptrons
from offline_rl.training import evaluation
from offline_rl.training.loop import measure

MOST_LAST_LAYER_FEATURES = 1_500


def fit_table(problem: Problem) -> Fit:
    table, exact = problem.table, problem.table_model
    finite.refuse_zero_ratios(problem, exact)
    model = TrainableTable(table, problem.gamma, table.at_pairs(problem.target.by_state), guess=True)
    game, settings = play(problem, lambda: _game(problem, model, anchored=False))
    with torch.no_grad():
        players = model.target_values(game.critic, model.probe())
        ratio = game.ratio(players)
    read_outs = measure(game)
    return Fit(
        read_outs.pop("estimate"),
        read_outs,
        None if ratio is None else exact.per_row(ratio.numpy()),
        exact.per_row(players[0].q.numpy()) if game.has_q else None,
        measures={"unsupported_share": exact.guessed_share, "exact_estimate": exact.chain.value},
        settings=settings,
    )


def fit_networks(problem: Problem) -> Fit:
    data, anchored = problem.data, problem.spec.solver.last_layer
    model = EvaluationNetworks(problem.log, problem.gamma, network_settings(problem))
    game, settings = play(problem, lambda: _game(problem, model, anchored))
    read_outs = measure(game)
    estimate, ratios = read_outs.pop("estimate"), None
    if "dual" in read_outs:
        ratios = over_rows(model, lambda batch: game.ratio(model.target_values(game.critic, batch)))
        estimate = read_outs["dual"] = float(data.mass @ (ratios * data.rewards)) / (1 - problem.gamma)
    if not anchored:
        return Fit(estimate, read_outs, ratios, settings=settings)
    solved = _solve_last_layer(problem, game, ratios)
    measures = solved.measures | {"estimate_before_last_layer": estimate}
    return replace(solved, measures=measures, settings=settings, refit=None)


def fit_lower_bound_table(problem: Problem) -> Fit:
    table, exact = problem.table, lower_bound.fit_exact(problem)
    alpha, pointwise = (exact.settings["algorithm.alpha"], exact.settings["algorithm.bound"] == "pointwise")
    assert isinstance(alpha, float)
    policy = table.at_pairs(problem.target.by_state)
    model = TrainableTable(table, problem.gamma, policy)
    mu = lower_bound.logged_mu(problem)[0]
    choice = (None, model.spread(torch.tensor(mu))[model.probe().states])
    shared = (model, schedule(problem), alpha, pointwise)
    game, settings = play(problem, lambda: evaluation.ConservativeEvaluationGame(*shared, lambda _: choice))
    value = measure(game)["estimate"] + table.pessimistic(problem.gamma, policy)[1]
    q = model.target_values(game.critic, model.probe())[0].q.detach().numpy()
    return replace(
        exact,
        estimate=value,
        read_outs={"primal": value},
        q=q[table.row_pair],
        measures=exact.measures | {"exact_estimate": exact.estimate},
        settings=exact.settings | settings,
    )


def fit_lower_bound_networks(problem: Problem) -> Fit:
    model = EvaluationNetworks(problem.log, problem.gamma, network_settings(problem))
    choose = model.chooser((problem.mu or problem.target).at_obs)
    alpha = problem.alpha(lower_bound.DEFAULT_ALPHA * problem.data.reward_scale)

    def mu(batch: Batch) -> Candidates:
        assert batch.rows is not None
        return choose(batch.rows)

    shared = (model, schedule(problem), alpha, problem.spec.algorithm.bound == "pointwise")
    game, settings = play(problem, lambda: evaluation.ConservativeEvaluationGame(*shared, mu))
    read_outs = measure(game)
    return Fit(read_outs.pop("estimate"), read_outs, settings={"algorithm.alpha": alpha, **settings})


def over_rows(model: NetworkModel, function: Callable[[Batch], Tensor | None]) -> Array:
    """A per-row function of a batch, over the whole log."""
    parts = []
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        for rows in chunks(len(model.data), 4096):
            indices = model.tensor(np.arange(rows.start, rows.stop))
            values = function(model.batch(indices, indices[:1] * 0))
            assert values is not None
            parts.append(values.cpu().numpy())
    return np.concatenate(parts).astype(float)


def _game(problem: Problem, model: EvaluationModel, anchored: bool) -> evaluation.EvaluationGame:
    algorithm, timing = problem.spec.algorithm, schedule(problem)
    if algorithm.objective == "lagrangian":
        return evaluation.LagrangianGame(model, timing, problem.lagrangian, anchored)
    if algorithm.objective == "fenchel":
        assert problem.divergence is not None
        return evaluation.FenchelGame(model, timing, problem.divergence, anchored)
    if algorithm.objective == "fqe":
        return evaluation.FittedQGame(model, timing)
    kind = evaluation.WeightGame if algorithm.objective == "mwl" else evaluation.QFunctionGame
    return kind(model, timing, algorithm.discriminator == "network", anchored)


def _solve_last_layer(problem: Problem, game: evaluation.EvaluationGame, ratios: Array | None) -> Fit:
    """Solves the minimax on the networks' hidden layers, emphasised by the ratio they learned.

    Gradient steps fix a ratio's shape long before its slow modes, on which the estimate depends.
    """
    data, network = problem.data, game.critic.network
    assert isinstance(network, Perceptrons)
    count = len(game.critic.units)
    usable = [m for m in range(count) if all(w[m].isfinite().all() for w in network.weights)]
    actions = data.action_space.size if data.discrete_actions else None
    basis = HiddenBasis(network, usable, actions)
    if basis.size > MOST_LAST_LAYER_FEATURES:
        basis = HiddenBasis(network, [count - 1], actions)
    history = [np.ones(len(data)) if ratios is None else linear.emphasis_from([ratios], data.mass)]
    ridge, rng = linear.default_ridge(problem), np.random.default_rng([problem.spec.seed, 7])
    for stiffness in (100, 10):
        emphasis = linear.emphasis_from(history, data.mass)
        pilot = linear.solve_member(problem, basis, emphasis, stiffness * ridge, rng)
        history.append(linear.emphasis_from([pilot.ratios], data.mass))
    emphasis = linear.emphasis_from(history, data.mass)
    return linear.combine(problem, [linear.solve_member(problem, basis, emphasis, ridge)])
