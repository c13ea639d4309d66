"""Evaluation by gradient, on ``table`` and ``mlp``."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from offline_rl.core.arrays import Array, chunks
from offline_rl.mdp.chain import per_step
from offline_rl.methods.problem import Fit
from offline_rl.models.batches import Batch
from offline_rl.models.mlp import NetworkModel
from offline_rl.networks.randomness import seeded
from offline_rl.routes import finite
from offline_rl.routes.last_layer import solve_last_layer
from offline_rl.routes.linear import Form
from offline_rl.training.evaluation import EvaluationObjective
from offline_rl.training.loop import train


def fit_trained(objective: EvaluationObjective, form: Form) -> Fit:
    """``form`` is the objective's with linear players, for the solve on an mlp's last layer."""
    return _on_table(objective) if objective.model.whole_log else _on_networks(objective, form)


def _on_table(objective: EvaluationObjective) -> Fit:
    exact, model = objective.problem.table_model, objective.model
    finite.refuse_zero_ratios(objective.problem, exact)
    trained = train(objective)
    with torch.no_grad():
        players = model.target_values(objective.critic, model.probe())
        ratio = objective.ratio(players)
    return Fit(
        trained.estimate,
        trained.measures,
        None if ratio is None else exact.per_row(ratio.numpy()),
        exact.per_row(players[0].q.numpy()) if objective.has_q else None,
        measures={"unsupported_share": exact.guessed_share, "exact_estimate": exact.chain.value},
        settings=trained.settings,
        q_is_value=ratio is None,
    )


def _on_networks(objective: EvaluationObjective, form: Form) -> Fit:
    problem, model, data = objective.problem, objective.model, objective.problem.data
    assert isinstance(model, NetworkModel)
    trained = train(objective)
    estimate, read_outs, ratios = trained.estimate, trained.measures, None
    if "dual" in read_outs:
        ratios = _over_rows(model, lambda rows: objective.ratio(model.target_values(objective.critic, rows)))
        estimate = read_outs["dual"] = float(data.mass @ (ratios * data.rewards)) / per_step(problem.gamma)
    if not problem.spec.solver.last_layer:
        return Fit(estimate, read_outs, ratios, settings=trained.settings)
    solved = solve_last_layer(problem, objective.critic, ratios, form)
    measures = solved.measures | {"estimate_before_last_layer": estimate}
    return replace(solved, measures=measures, settings=trained.settings, refit=None)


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
