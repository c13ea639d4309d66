"""Evaluation by gradient, on ``table`` and ``mlp``."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from offline_rl.core.arrays import Array, chunks
from offline_rl.methods import finite
from offline_rl.methods.last_layer import solve_last_layer
from offline_rl.methods.problem import Fit, Problem
from offline_rl.methods.settings import network_settings, play, schedule
from offline_rl.models.batches import Batch, EvaluationModel
from offline_rl.models.mlp import NetworkModel
from offline_rl.models.mlp_evaluation import EvaluationNetworks
from offline_rl.models.trainable_table import TrainableTable
from offline_rl.training import evaluation
from offline_rl.training.loop import measure, seeded


def fit_table(problem: Problem) -> Fit:
    table, exact = problem.table, problem.table_model
    finite.refuse_zero_ratios(problem, exact)
    model = TrainableTable(table, problem.gamma, table.at_pairs(problem.target.by_state), guess=True)
    game, settings = play(problem, lambda: build_game(problem, model, anchored=False))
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
    game, settings = play(problem, lambda: build_game(problem, model, anchored))
    read_outs = measure(game)
    estimate, ratios = read_outs.pop("estimate"), None
    if "dual" in read_outs:
        ratios = _over_rows(model, lambda batch: game.ratio(model.target_values(game.critic, batch)))
        estimate = read_outs["dual"] = float(data.mass @ (ratios * data.rewards)) / (1 - problem.gamma)
    if not anchored:
        return Fit(estimate, read_outs, ratios, settings=settings)
    solved = solve_last_layer(problem, game, ratios)
    measures = solved.measures | {"estimate_before_last_layer": estimate}
    return replace(solved, measures=measures, settings=settings, refit=None)


def _over_rows(model: NetworkModel, function: Callable[[Batch], Tensor | None]) -> Array:
    """A per-row function of a batch, over the whole log."""
    parts = []
    with torch.no_grad(), seeded(0, model.settings.device):
        for rows in chunks(len(model.data), 4096):
            indices = model.tensor(np.arange(rows.start, rows.stop))
            values = function(model.batch(indices, indices[:1] * 0))
            assert values is not None
            parts.append(values.cpu().numpy())
    return np.concatenate(parts).astype(float)


def build_game(problem: Problem, model: EvaluationModel, anchored: bool) -> evaluation.EvaluationGame:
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
