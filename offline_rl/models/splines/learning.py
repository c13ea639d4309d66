"""The policy that comes of fitted Q iteration on ``model=splines``, as a small network that can be saved."""

import warnings
from itertools import count

import numpy as np

from offline_rl.arrays import Array, subsample
from offline_rl.data.encoding import Scaling
from offline_rl.data.observed import Observed
from offline_rl.data.spaces import Vectors
from offline_rl.models.splines.action_range import STRIDES, ActionRange
from offline_rl.models.splines.basis import pair_basis
from offline_rl.models.splines.fitted_q import optimal_q
from offline_rl.models.trees import learning, tree_graph
from offline_rl.models.trees.tree_log import TreeLog
from offline_rl.policies.network import NetworkPolicy, ReluLayers
from offline_rl.policies.target import Choice
from offline_rl.problem import Fit, Problem, Regrets

MOST_CELLS, IMITATED, WIDTHS, EPOCHS = 80_000_000, 20_000, (96, 48), 20
EDGE = 0.99
"""Of the actions' range, within which tanh can reach."""


def iterate_q(problem: Problem, support: float, depth: int | None) -> Fit:
    data = problem.data
    scaling = Scaling.standard(data.observation_space, data.obs)
    most = MOST_CELLS // pair_basis(problem).size
    log = TreeLog.for_fitting(data, scaling, np.ones(len(data), dtype=bool), problem.seed, most)
    return (
        _among_labels(problem, log, support, depth)
        if data.discrete_actions
        else _in_range(problem, log, support)
    )


def _among_labels(problem: Problem, log: TreeLog, support: float, depth: int | None) -> Fit:
    basis, logging = pair_basis(problem), log.propensities()
    usable = learning.usable_actions(logging.apart(log.points), log.allowed, support)
    codes = basis.codes(Choice.of(np.arange(problem.data.action_space.size))).T
    weights = optimal_q(problem, log, lambda effects: np.where(usable, effects @ codes, -np.inf).max(axis=1))

    def q(states: Array) -> Array:
        level, effects = basis.split(basis.expanded(states), weights)
        return np.asarray(level[:, None] + effects @ codes)

    states = _varied(problem, log)
    values = q(states)
    layers = _imitation(log.scaling(states), values - values.mean(axis=1, keepdims=True), problem.seed)
    rows = subsample(len(log), learning.SAMPLE, np.random.default_rng(problem.seed))
    worth = learning.against_best(q(log.states[rows]), usable[rows])
    graph = tree_graph.graph_of_layers(layers, logging, support)
    return learning.greedy_fit(problem, log, graph, q, rows, worth, depth)


def _in_range(problem: Problem, log: TreeLog, support: float) -> Fit:
    data, basis, allowed = problem.data, pair_basis(problem), ActionRange(problem, log.rows, support)
    space, features, rounds = data.action_space, basis.expanded(log.states)[0], count()
    assert isinstance(space, Vectors)
    departures: Array | None = None

    def added(effects: Array, actions: Array) -> Array:
        return np.asarray(np.einsum("nc,nc->n", effects, basis.codes(Choice.of(actions))))

    def best(effects: Array) -> Array:
        """Each round takes the last one's search a stride further."""
        nonlocal departures
        turn = next(rounds) % (len(STRIDES) - 1)
        departures, _, highest = allowed.best(
            features, lambda a: added(effects, a), departures, slice(turn, turn + 1)
        )
        return highest

    weights, states = optimal_q(problem, log, best), _varied(problem, log)
    expanded = basis.expanded(states)
    effects = basis.split(expanded, weights)[1]
    actions = allowed.best(expanded[0], lambda tried: added(effects, tried))[1]
    layers = _imitation(
        log.scaling(states), np.arctanh(space.scaled(actions).clip(-EDGE, EDGE)), problem.seed
    )
    layers[-1] = np.pad(layers[-1][0], ((0, 0), (0, space.size))), np.pad(layers[-1][1], (0, space.size))
    policy = learning.greedy_policy(problem, log.scaling, ReluLayers(layers))

    def q(states: Array, own: NetworkPolicy = policy) -> Array:
        level, effects = basis.split(basis.expanded(states), weights)
        return np.asarray(level + added(effects, own.act(Observed.of(data.observation_space, states))))

    starts = subsample(len(data.starts), learning.SAMPLE, np.random.default_rng(0))
    estimate = float(np.average(q(data.starts[starts]), weights=data.start_mass[starts] + 1e-300))
    rows = subsample(len(log), learning.SAMPLE, np.random.default_rng(problem.seed))
    effects = basis.split(basis.expanded(log.states[rows]), weights)[1]
    effects *= (log.weights[rows] / log.weights[rows].sum() * data.horizon(problem.gamma))[:, None]
    regrets = Regrets(
        Observed.of(data.observation_space, log.states[rows]), space, lambda a: -added(effects, a)
    )
    return Fit(estimate, {"primal": estimate}, policy=policy, regrets=regrets)


def _varied(problem: Problem, log: TreeLog) -> Array:
    """Logged states, and crossings of them. The network would learn a small log's by heart."""
    rng = np.random.default_rng(problem.seed)
    own, other = (log.states[rng.integers(len(log.states), size=IMITATED)] for _ in range(2))
    crossed = (rng.random(own.shape) < 0.3) & (np.arange(IMITATED) >= max(len(log), IMITATED // 3)).reshape(
        -1, *[1] * (own.ndim - 1)
    )
    return np.where(crossed, other, own)


def _imitation(points: Array, answers: Array, seed: int) -> list[tuple[Array, Array]]:
    from sklearn.neural_network import MLPRegressor  # A slow import.

    center, unit = answers.mean(axis=0), float(answers.std(axis=0).mean()) + 1e-30
    wanted = ((answers - center) / unit).astype(np.float32)
    network = MLPRegressor(
        hidden_layer_sizes=WIDTHS,
        alpha=1e-3,
        batch_size=250,
        learning_rate_init=5e-3,
        max_iter=EPOCHS,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore"):  # It stops at so many epochs by design.
        network.fit(points, wanted if wanted.shape[1] > 1 else wanted[:, 0])
    *hidden, (weight, bias) = zip(network.coefs_, network.intercepts_, strict=True)
    return [*hidden, ((unit * weight).astype(np.float32), (unit * bias + center).astype(np.float32))]
