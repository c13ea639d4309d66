"""Learners that are trained by gradient, on ``table`` and ``mlp``."""

from dataclasses import replace

from offline_rl.methods import planning
from offline_rl.methods.problem import Fit, Problem
from offline_rl.methods.settings import network_settings, play, schedule
from offline_rl.models.batches import LearningModel
from offline_rl.models.mlp_learning import LearningNetworks
from offline_rl.models.trainable_table import TrainableTable
from offline_rl.objectives.evaluation import Lagrangian
from offline_rl.policies.table import TablePolicy
from offline_rl.training import control
from offline_rl.training.conservative import Conservatism, ConservativeGame
from offline_rl.training.game import Game
from offline_rl.training.loop import measure

# CQL's default α and temperature, in units of the reward's spread. A table is confined to logged
# actions already, so it needs less. A low temperature keeps a discrete policy's backup near the optimal one.
CQL_ON_TABLE = (0.5, 0.01)
CQL_DISCRETE = (4.0, 0.1)
CQL_CONTINUOUS = (1.0, 1.0)


def fit_learner(problem: Problem) -> Fit:
    """On ``mlp``, the estimate is the game's own; ``methods.fit`` may evaluate the policy afresh."""
    on_table, is_cql = problem.spec.model.name == "table", problem.spec.algorithm.objective == "cql"
    model: LearningModel
    if on_table:
        model = TrainableTable(problem.table, problem.gamma)
    else:
        model = LearningNetworks(problem.data, problem.gamma, network_settings(problem))
    game, settings = play(problem, lambda: build_game(problem, model))
    report, policy = measure(game), game.policy()
    own = report.pop("estimate", float("nan"))
    if isinstance(game, ConservativeGame):
        settings |= {
            "algorithm.alpha": game.settings.alpha,
            "algorithm.temperature": game.settings.temperature,
        }
    elif problem.divergence:
        settings["algorithm.alpha"] = planning.divergence_weight(problem)
    if is_cql:
        own += problem.table.pessimistic(problem.gamma)[1] if on_table else 0
        return Fit(own, {"primal": own}, policy=policy, measures=report, settings=settings)
    if not isinstance(policy, TablePolicy):
        return Fit(own, policy=policy, measures=report | {"own_estimate": own}, settings=settings)
    fit = planning.judge(problem, problem.table.at_pairs(policy.probabilities))
    measures = fit.measures | {"game_objective": report.get("objective", fit.measures["objective"])}
    return replace(fit, measures=measures, settings=fit.settings | settings)


def build_game(problem: Problem, model: LearningModel) -> Game:
    algorithm, timing, divergence = problem.spec.algorithm, schedule(problem), problem.divergence
    if algorithm.objective == "bc":
        return control.CloningGame(model, timing)
    if algorithm.objective == "cql":
        return ConservativeGame(model, timing, _conservatism(problem))
    if divergence is None:
        return control.SaddleGame(model, timing, Lagrangian())
    alpha = planning.divergence_weight(problem)
    if algorithm.objective == "optidice":
        return control.OptiGame(model, timing, divergence, alpha)
    if algorithm.form == "saddle":
        return control.SaddleGame(model, timing, Lagrangian(dual_weight=alpha, divergence=divergence))
    return control.AlgaeGame(model, timing, divergence, alpha)


def _conservatism(problem: Problem) -> Conservatism:
    algorithm, data = problem.spec.algorithm, problem.data
    on_table = problem.spec.model.name == "table"
    defaults = CQL_ON_TABLE if on_table else CQL_DISCRETE if data.discrete_actions else CQL_CONTINUOUS
    alpha, temperature = (data.reward_scale * default for default in defaults)
    return Conservatism(
        alpha=problem.alpha(alpha),
        regularizer=problem.spec.regularizer.name,
        divergence=problem.divergence,
        temperature=algorithm.temperature or temperature,
        threshold=algorithm.threshold,
        optimal_backup=algorithm.backup == "optimal",
        one_sample=algorithm.gradient != "all_samples",
        samples=algorithm.samples or 10,
    )
