"""Fitted Q iteration on ``model=trees``, and the policy that comes of it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from offline_rl.arrays import Array, subsample
from offline_rl.data.conditions import Wording, split_columns
from offline_rl.data.encoding import Scaling
from offline_rl.data.observed import Observed
from offline_rl.data.spaces import Labels
from offline_rl.models.trees import short_rule, tree_graph
from offline_rl.models.trees.boosting import Propensities
from offline_rl.models.trees.evaluation import regressor_of
from offline_rl.models.trees.fitted_q import TreeQ, fit_q
from offline_rl.models.trees.tree_log import TRACE, TreeLog, at_last_stage
from offline_rl.policies.base import Policy
from offline_rl.policies.network import Forward, NetworkPolicy, OnnxGraph
from offline_rl.policies.table import TablePolicy
from offline_rl.problem import Fit, Problem, Regrets

SAMPLE = 20_000
IMITATED = "The policy is a forest that imitates the fitted Q's choices, so that it can be saved as data."


def iterate_q(problem: Problem, support: float, depth: int | None) -> Fit:
    data, own = problem.data, regressor_of(problem)
    scaling = Scaling.standard(data.observation_space, data.obs)
    log = TreeLog.for_fitting(data, scaling, np.ones(len(data), dtype=bool), problem.seed)
    logging, rounds = log.propensities(), problem.spec.model.rounds or log.rounds(problem.gamma)
    usable = usable_actions(logging.apart(log.points), log.allowed, support)

    def best(values: Array) -> Array:
        return np.asarray(np.where(usable, values, -np.inf).max(axis=1))

    q = fit_q(log, best, None, problem.gamma, own, rounds, TRACE, problem.observer.advance)
    rows = subsample(len(log), SAMPLE, np.random.default_rng(problem.seed))
    worth = against_best(q(log.points[rows], log.last[rows]), usable[rows])
    graph = _exact_graph(log, q, logging, support, rows, worth) if own is None else None
    fit = greedy_fit(
        problem,
        log,
        graph or tree_graph.imitation(log.points[rows], worth),
        lambda states: q(scaling(states), at_last_stage(data, states)),
        rows,
        worth,
        depth,
    )
    return replace(fit, settings={"model.rounds": rounds}, notes=() if graph or depth else (IMITATED,))


def greedy_fit(
    problem: Problem,
    log: TreeLog,
    graph: OnnxGraph,
    q: Callable[[Array], Array],
    rows: Array,
    worth: Array,
    depth: int | None,
) -> Fit:
    """Of the ``graph``'s policy, or of a short rule. ``worth`` is each action's at the ``rows``."""
    data, policy = problem.data, greedy_policy(problem, log.scaling, graph)
    starts = subsample(len(data.starts), SAMPLE, np.random.default_rng(0))
    states = data.starts[starts]
    values = (q(states) * policy.act(Observed.of(data.observation_space, states))).sum(axis=1)
    estimate = float(np.average(values, weights=data.start_mass[starts] + 1e-300))
    weights = log.weights[rows] / log.weights[rows].sum() * data.horizon(problem.gamma)
    seen = Observed.of(data.observation_space, log.states[rows])
    regrets = Regrets(seen, data.action_space, lambda chances: -(chances * worth).sum(axis=1) * weights)
    if not depth:
        return Fit(estimate, {"primal": estimate}, policy=policy, regrets=regrets)
    rule, lines = _distilled(problem, log, rows, worth, depth)
    return Fit(estimate - regrets.of(rule), policy=rule, regrets=regrets, rule=lines, undistilled=policy)


def usable_actions(chances: Array, allowed: Array, support: float) -> Array:
    """The allowed actions that the log supports, or else the likeliest of them."""
    chances = np.where(allowed, chances, -1)
    return np.asarray(chances >= np.minimum(chances.max(axis=1, keepdims=True), support))


def against_best(q: Array, usable: Array) -> Array:
    """Against the best usable action. Any other is put well below the usable ones."""
    regret = np.where(usable, q - np.where(usable, q, -np.inf).max(axis=1, keepdims=True), 0)
    return np.where(usable, regret, regret.min(axis=1, keepdims=True) + 3 * (regret.min(axis=1).mean() or -1))


def _exact_graph(
    log: TreeLog, q: TreeQ, logging: Propensities, support: float, rows: Array, worth: Array
) -> OnnxGraph | None:
    """None if this scikit-learn keeps its trees in another way."""
    space, last_stage = log.data.observation_space, np.zeros(log.points.shape[1] + 1)
    if log.data.stages and isinstance(space, Labels):
        last_stage[:-1] = at_last_stage(log.data, np.arange(space.size))
    elif log.data.stages:
        column = space.size - 1
        last_stage[[column, -1]] = (
            log.scaling.spread[column],
            log.scaling.center[column] - (log.data.stages - 1.5),
        )
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        graph = tree_graph.graph_of_q(q, logging, support, last_stage)
        chosen = np.where(log.allowed[rows], graph(log.points[rows]), -np.inf).argmax(axis=1)
        if (worth[np.arange(len(rows)), chosen] > 1e-3 * worth.min()).mean() > 0.99:
            return graph
    return None


def greedy_policy(problem: Problem, scaling: Scaling, graph: Forward) -> NetworkPolicy:
    spaces = problem.data.observation_space, problem.data.action_space
    return NetworkPolicy("learned", *spaces, scaling.center, scaling.spread, graph, (0.0, 0.0), greedy=True)


def _distilled(
    problem: Problem, log: TreeLog, rows: Array, worth: Array, depth: int
) -> tuple[Policy, tuple[str, ...]]:
    """Where its action is not allowed, a rule takes the first that is, in one order for all its branches."""
    space, actions = problem.data.observation_space, problem.data.action_space
    assert isinstance(actions, Labels)
    allowed, weights = log.allowed[rows], log.weights[rows, None]
    order = np.argsort(-(weights * worth).sum(axis=0))
    fallback = order[allowed[:, order].argmax(axis=1)]
    worth = np.where(allowed, worth, worth[np.arange(len(rows)), fallback][:, None])
    points = split_columns(space, log.states[rows])
    rule, wording = short_rule.best_rule(points, weights * worth, depth), Wording(space)
    lines = [
        f"{f'If {wording(bounds)}' if bounds else 'Always'}: {actions.labels[action]}"
        for bounds, action in short_rule.branches(rule)
    ]
    if restricted := set(space.context.restricted) & {
        actions.labels[a] for _, a in short_rule.branches(rule)
    }:
        ranked = [actions.labels[action] for action in order if {actions.labels[action]} != restricted]
        count = next(
            (n + 1 for n, label in enumerate(ranked) if label not in space.context.restricted), len(ranked)
        )
        others = "the first allowed of " * (count > 1) + ", ".join(map(str, ranked[:count]))
        lines.append(f"Where {' or '.join(sorted(map(str, restricted)))} is not allowed: {others}")
    graph = tree_graph.graph_of_trees([short_rule.as_tree(rule, -np.argsort(order))], points.shape[1])
    if isinstance(space, Labels):
        every = np.arange(space.size)
        scores = np.where(
            Observed.of(space, every).mask(actions.labels), graph(split_columns(space, every)), -np.inf
        )
        choices = np.eye(actions.size)[scores.argmax(axis=1)]
        return TablePolicy("learned", space, actions, choices, problem.data.action_shares), tuple(lines)
    unscaled = replace(
        log.scaling, center=0 * log.scaling.center, spread=np.where(np.isinf(log.scaling.spread), np.inf, 1)
    )
    return greedy_policy(problem, unscaled, graph), tuple(lines)
