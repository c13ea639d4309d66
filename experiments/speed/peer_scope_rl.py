"""SCOPE-RL's side, run in its own environment."""

import numpy as np
from scope_rl.ope.weight_value_learning import DiscreteDiceStateActionWightValueLearning
from scope_rl.ope.weight_value_learning.function import DiscreteQFunction, DiscreteStateActionWeightFunction

from experiments.speed import shared


def dualdice(path: str, hidden: list[int], steps: int) -> float:
    with np.load(path) as file:
        states, actions, rewards = (file[name] for name in ("observations", "actions", "rewards"))
        length = int(file["timeouts"].argmax()) + 1
    shape = {"n_actions": 2, "state_dim": states.shape[1], "hidden_dim": hidden[0], "device": "cpu"}
    learner = DiscreteDiceStateActionWightValueLearning(
        q_function=DiscreteQFunction(**shape),
        w_function=DiscreteStateActionWeightFunction(**shape),
        gamma=shared.GAMMA,
        method="dual_dice",
        batch_size=shared.BATCH,
        device="cpu",
    )
    log = (length, states, actions, rewards, shared.target_probabilities(states))
    return shared.updates_per_second(
        lambda n: learner.fit(*log, n_steps=n, n_steps_per_epoch=n, random_state=0), steps
    )


if __name__ == "__main__":
    shared.serve({"dualdice": dualdice})
