"""IQL, TD3+BC and CQL as plain JAX, run in its own environment. All the updates are one jitted loop."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.lax import stop_gradient

from experiments.speed import shared

Tree = Any
ADAM, TARGET_RATE = optax.adam(3e-4), 0.005


def _network(key: Tree, sizes: list[int]) -> Tree:
    keys = jax.random.split(key, len(sizes) - 1)
    return [
        (jax.random.uniform(own, (rows, columns), minval=-1) / rows**0.5, jnp.zeros(columns))
        for own, (rows, columns) in zip(keys, pairwise(sizes), strict=True)
    ]


def _apply(network: Tree, rows: Tree) -> Tree:
    for weight, bias in network[:-1]:
        rows = jax.nn.relu(rows @ weight + bias)
    return rows @ network[-1][0] + network[-1][1]


def act(actor: Tree, states: Tree) -> Tree:
    return jnp.tanh(_apply(actor, states))


def _q(critics: Tree, states: Tree, actions: Tree) -> Tree:
    """One critic after the other, which is quicker on a CPU than ``vmap``."""
    return jnp.stack([_apply(each, jnp.hstack([states, actions]))[:, 0] for each in critics])


def _descend(state: Tree, names: tuple[str, ...], loss: Callable[[Tree], Tree]) -> Tree:
    gradients = jax.grad(lambda moved: loss(state | moved))({name: state[name] for name in names})
    for name in names:
        change, moments = ADAM.update(gradients[name], state[f"{name} moments"])
        state = state | {name: optax.apply_updates(state[name], change), f"{name} moments": moments}
    return state


def _follow(state: Tree, *names: str) -> Tree:
    return state | {
        f"target {name}": optax.incremental_update(state[name], state[f"target {name}"], TARGET_RATE)
        for name in names
    }


def _iql(state: Tree, batch: Tree, key: Tree, count: Tree) -> Tree:
    states, actions, rewards, following, carried = batch
    q = _q(state["target critics"], states, actions).min(0)
    backup = rewards + carried * _apply(state["value"], following)[:, 0]

    def loss(own: Tree) -> Tree:
        advantage = q - _apply(own["value"], states)[:, 0]
        weights = jnp.minimum(jnp.exp(3 * stop_gradient(advantage)), 100)
        misses = ((act(own["actor"], states) - actions) ** 2).sum(1)
        errors = ((_q(own["critics"], states, actions) - backup) ** 2).sum(0)
        return (jnp.abs(0.7 - (advantage < 0)) * advantage**2 + weights * misses + errors).mean()

    return _follow(_descend(state, ("value", "actor", "critics"), loss), "critics")


def td3_bc(state: Tree, batch: Tree, key: Tree, count: Tree, alpha: float = 2.5, climbed: int = 1) -> Tree:
    """The actor climbs the lowest of the first ``climbed`` critics."""
    states, actions, rewards, following, carried = batch
    noise = (0.2 * jax.random.normal(key, actions.shape)).clip(-0.5, 0.5)
    chosen = (act(state["target actor"], following) + noise).clip(-1, 1)
    backup = rewards + carried * _q(state["target critics"], following, chosen).min(0)

    def critic_loss(own: Tree) -> Tree:
        return ((_q(own["critics"], states, actions) - backup) ** 2).sum(0).mean()

    def actor_loss(own: Tree) -> Tree:
        taken = act(own["actor"], states)
        q = _q(own["critics"][:climbed], states, taken).min(0)
        return ((taken - actions) ** 2).mean() - alpha * q.mean() / stop_gradient(jnp.abs(q).mean())

    def move_actor(own: Tree) -> Tree:
        return _follow(_descend(own, ("actor",), actor_loss), "critics", "actor")

    return jax.lax.cond(count % 2, move_actor, lambda own: own, _descend(state, ("critics",), critic_loss))


def _sample(actor: Tree, states: Tree, key: Tree, draws: int) -> tuple[Tree, Tree]:
    """Actions [draws, batch, dimensions] of a tanh-Gaussian, and their log-densities."""
    mean, log_std = jnp.split(_apply(actor, states), 2, axis=1)
    noise, log_std = jax.random.normal(key, (draws, *mean.shape)), log_std.clip(-5, 1)
    actions = jnp.tanh(mean + jnp.exp(log_std) * noise)
    return actions, (jax.scipy.stats.norm.logpdf(noise) - log_std - jnp.log(1 + 1e-6 - actions**2)).sum(2)


def _cql(state: Tree, batch: Tree, key: Tree, count: Tree) -> Tree:
    states, actions, rewards, following, carried = batch
    keys, size = jax.random.split(key, 3), actions.shape[1]
    later, later_density = _sample(state["actor"], following, keys[0], shared.SAMPLES)
    backup = rewards + carried * _q(state["target critics"], following, later[0]).min(0)
    uniform = jax.random.uniform(keys[1], later.shape, minval=-1)

    def loss(own: Tree) -> Tree:
        drawn, density = _sample(own["actor"], states, keys[2], shared.SAMPLES)
        tried = jnp.concatenate([actions[None], uniform, later, stop_gradient(drawn)])
        q = _q(own["critics"], jnp.tile(states, (len(tried), 1)), tried.reshape(-1, size))
        q = q.reshape(2, len(tried), -1)
        densities = jnp.concatenate([jnp.full_like(density, -size * np.log(2)), later_density, density])
        gap = jax.nn.logsumexp(q[:, 1:] - stop_gradient(densities), axis=1) - q[:, 0]
        worth = _q(stop_gradient(own["critics"]), states, drawn[0]).min(0)
        actor = stop_gradient(jnp.exp(own["entropy"])) * density[0] - worth
        entropy = -own["entropy"] * stop_gradient(density[0] - size)
        return (((q[:, 0] - backup) ** 2 + 5 * gap).sum(0) + actor + entropy).mean()

    return _follow(_descend(state, ("actor", "critics", "entropy"), loss), "critics")


def first_state(key: Tree, width: int, size: int, hidden: list[int], actor_outputs: int) -> Tree:
    keys = jax.random.split(key, 4)
    first = {
        "actor": _network(keys[0], [width, *hidden, actor_outputs]),
        "critics": [_network(key, [width + size, *hidden, 1]) for key in keys[1:3]],
        "value": _network(keys[3], [width, *hidden, 1]),
        "entropy": jnp.zeros(()),
    }
    first |= {f"{name} moments": ADAM.init(each) for name, each in first.items()}
    return first | {f"target {name}": first[name] for name in ("actor", "critics")}


def trainer(update: Callable[..., Tree]) -> Callable[[Tree, Tree, Tree, int], Tree]:
    def train(state: Tree, log: Tree, seed: Tree, updates: int) -> Tree:
        def step(count: Tree, own: Tree) -> Tree:
            for_rows, key = jax.random.split(jax.random.fold_in(seed, count))
            rows = jax.random.randint(for_rows, (shared.BATCH,), 0, len(log[0]))
            return update(own, [each[rows] for each in log], key, count)

        return jax.lax.fori_loop(0, updates, step, state)

    jitted: Callable[[Tree, Tree, Tree, int], Tree] = jax.jit(train)
    return jitted


def rate(path: str, hidden: list[int], steps: int, algorithm: str) -> float:
    log = [jnp.asarray(each) for each in shared.transitions(path)]
    width, size, keys = log[0].shape[1], log[1].shape[1], jax.random.split(jax.random.key(0))
    first = first_state(keys[0], width, size, hidden, 2 * size if algorithm == "cql" else size)
    updates: dict[str, Callable[..., Tree]] = {"iql": _iql, "td3_bc": td3_bc, "cql": _cql}
    train = trainer(updates[algorithm])

    def checked(count: int) -> None:
        assert all(np.isfinite(each).all() for each in jax.tree.leaves(train(first, log, keys[1], count)))

    return shared.updates_per_second(checked, steps)


if __name__ == "__main__":
    shared.serve({"rate": rate})
