"""The published cell of TD3+BC on random HalfCheetah steps, with no code of the package.

It tells a difference due to the simulator from one due to our learner, log or scoring.
It runs in JAX's environment: ``make peer-td3-bc``.
"""

import argparse
from functools import partial
from typing import Any

import gymnasium
import jax
import numpy as np

from experiments.speed import peer_jax, shared

STEPS, SCORED_EVERY, EPISODES = 1_000_000, 20_000, 10
RANDOM_RETURN, EXPERT_RETURN = -280.178953, 12135.0
CLONING_WEIGHT = 0.001
"""On the squared error summed over the action's dimensions, as in the ReBRAC paper."""

act = jax.jit(peer_jax.act)


def random_log(env: gymnasium.Env[Any, Any], seed: int) -> list[Any]:
    env.action_space.seed(seed)
    rows, state = [], env.reset(seed=seed)[0]
    for _ in range(STEPS):
        action = env.action_space.sample()
        following, reward, _, truncated, _ = env.step(action)
        rows.append((state, action, reward, following, shared.GAMMA))
        state = env.reset()[0] if truncated else following
    return [jax.numpy.asarray(np.array(column, np.float32)) for column in zip(*rows, strict=True)]


def score(env: gymnasium.Env[Any, Any], actor: Any) -> float:
    total = 0.0
    for _ in range(EPISODES):
        state, truncated = env.reset()[0], False
        while not truncated:
            state, reward, _, truncated, _ = env.step(np.asarray(act(actor, state)))
            total += float(reward)
    return 100 * (total / EPISODES - RANDOM_RETURN) / (EXPERT_RETURN - RANDOM_RETURN)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    env = gymnasium.make("HalfCheetah-v4")
    log, (for_weights, for_updates) = random_log(env, seed), jax.random.split(jax.random.key(seed))
    width, size = log[0].shape[1], log[1].shape[1]
    state = peer_jax.first_state(for_weights, width, size, [256, 256], size)
    train = peer_jax.trainer(partial(peer_jax.td3_bc, alpha=1 / (CLONING_WEIGHT * size), climbed=2))
    print("updates,score")
    for done in range(0, STEPS, SCORED_EVERY):
        state = train(state, log, jax.random.fold_in(for_updates, done), SCORED_EVERY)
        print(f"{done + SCORED_EVERY},{score(env, state['actor']):.2f}", flush=True)


if __name__ == "__main__":
    main()
