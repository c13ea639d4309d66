"""Where a neural DualDICE update spends its time."""

from collections.abc import Callable
from statistics import median

import torch

import offline_rl
from experiments.speed import shared
from offline_rl.estimators.auto import DEFAULT_ESTIMATOR
from offline_rl.spec.config import compose

REPEATS, CALLS = 200, 20


def bare_update(objective: offline_rl.Objective) -> Callable[[], None]:
    """One update, with no Trainer around it."""
    optimizer = objective.configure_optimizers()["optimizer"]

    def update() -> None:
        optimizer.step(objective.differentiate)
        objective.finish_update()

    return update


def _microseconds(works: list[Callable[[], object]]) -> list[float]:
    """Timed in turn, so that the machine's changes of speed reach them all alike."""

    def once(work: Callable[[], object]) -> float:
        return shared.cpu_seconds(lambda: [work() for _ in range(CALLS)]) / CALLS * 1e6

    rounds = [[once(work) for work in works] for _ in range(REPEATS)]
    return [median(times) for times in zip(*rounds, strict=True)]


def dualdice(path: str, hidden: list[int]) -> dict[str, float]:
    torch.set_flush_denormal(True)
    spec = compose({"model": "mlp", "model.hidden": hidden, "solver.plain": True})
    target = offline_rl.load_policy(shared.target_probabilities)
    problem = offline_rl.Problem.of(spec, offline_rl.load_dataset(path).transitions, target)
    game = DEFAULT_ESTIMATOR.objective(problem)
    model, batch = game.model, game.model.draw()
    network, inputs = game.critic.network, torch.cat([batch.states, batch.next_states, batch.starts])
    weights, parameters = list(network.parameters()), list(game.parameters())
    upstream = torch.ones_like(network(inputs))
    drawing, layers, gradient, update = _microseconds(
        [
            model.draw,
            lambda: torch.autograd.grad(network(inputs), weights, upstream),
            lambda: torch.autograd.grad(game.losses(batch)["lagrangian"], parameters, materialize_grads=True),
            bare_update(game),
        ]
    )
    return {
        "drawing the batch": drawing,
        "both networks, forward and backward": layers,
        "the objective, forward and backward": gradient - layers,
        "Adam, and the rest": update - gradient - drawing,
    }


if __name__ == "__main__":
    shared.serve({"dualdice": dualdice})
