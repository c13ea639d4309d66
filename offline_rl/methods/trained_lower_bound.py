"""``cql_eval`` by gradient, on ``table`` and ``mlp``."""

from dataclasses import replace

import torch

from offline_rl.methods import lower_bound
from offline_rl.methods.problem import Fit, Problem
from offline_rl.methods.settings import network_settings, play, schedule
from offline_rl.models.batches import Batch, Candidates
from offline_rl.models.mlp_evaluation import EvaluationNetworks
from offline_rl.models.trainable_table import TrainableTable
from offline_rl.training import evaluation
from offline_rl.training.loop import measure


def fit_table(problem: Problem) -> Fit:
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


def fit_networks(problem: Problem) -> Fit:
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
