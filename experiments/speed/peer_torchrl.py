"""TorchRL's losses with the whole update under ``torch.compile``, run in its own environment."""

from collections.abc import Callable
from typing import Any

import torch
from tensordict import TensorDict
from tensordict.nn import NormalParamExtractor, TensorDictModule
from torch import nn
from torchrl.modules import MLP, ProbabilisticActor, TanhNormal, ValueOperator
from torchrl.objectives import CQLLoss, IQLLoss, SoftUpdate, TD3BCLoss

from experiments.speed import shared


def _loss(algorithm: str, width: int, size: int, hidden: list[int]) -> Any:
    def network(inputs: int, outputs: int) -> Any:
        return MLP(inputs, outputs, num_cells=hidden, activation_class=nn.ReLU)

    critic = ValueOperator(network(width + size, 1), in_keys=["observation", "action"])
    if algorithm == "td3_bc":
        actor = TensorDictModule(nn.Sequential(network(width, size), nn.Tanh()), ["observation"], ["action"])
        return TD3BCLoss(actor, critic, bounds=(-1, 1), loss_function="l2")
    shape = nn.Sequential(network(width, 2 * size), NormalParamExtractor())
    actor = ProbabilisticActor(
        TensorDictModule(shape, ["observation"], ["loc", "scale"]),
        in_keys=["loc", "scale"],
        distribution_class=TanhNormal,
        distribution_kwargs={"safe_tanh": False},  # The safe one cannot be compiled.
    )
    if algorithm == "iql":
        value = ValueOperator(network(width, 1), in_keys=["observation"])
        return IQLLoss(actor, critic, value, temperature=3.0, expectile=0.7, loss_function="l2")
    return CQLLoss(actor, critic, target_entropy=-size, num_random=shared.SAMPLES, loss_function="l2")


def _update(algorithm: str, loss: Any) -> Callable[[TensorDict, bool], None]:
    loss.make_value_estimator(gamma=shared.GAMMA)
    optimizer, targets = torch.optim.Adam(loss.parameters(), 3e-4, fused=True), SoftUpdate(loss, tau=0.005)

    def update(batch: TensorDict, with_actor: bool) -> None:
        if algorithm == "td3_bc":
            total = loss.qvalue_loss(batch)[0] + (loss.actor_loss(batch)[0] if with_actor else 0)
        else:
            losses = loss(batch)
            total = sum(value for key, value in losses.items() if key.startswith("loss") and "bc" not in key)
        total.backward()
        optimizer.step()
        optimizer.zero_grad()
        if with_actor:
            targets.step()

    return update


def rate(path: str, hidden: list[int], steps: int, algorithm: str) -> float:
    torch.set_flush_denormal(True)
    states, actions, rewards, following, carried = map(torch.as_tensor, shared.transitions(path))
    ended = (carried == 0)[:, None]
    after = {"observation": following, "reward": rewards[:, None], "done": ended, "terminated": ended}
    rows = {"observation": states, "action": actions.clamp(-0.995, 0.995), "next": after}
    log = TensorDict(rows, batch_size=len(states))
    update = torch.compile(_update(algorithm, _loss(algorithm, states.shape[1], actions.shape[1], hidden)))

    def train(updates: int) -> None:
        for count in range(updates):
            update(log[torch.randint(len(log), (shared.BATCH,))], algorithm != "td3_bc" or count % 2 == 1)

    train(6)  # It compiles again once the optimiser has its state.
    return shared.updates_per_second(train, steps)


if __name__ == "__main__":
    shared.serve({"rate": rate})
