"""Where a neural DualDICE update spends its time."""

from collections.abc import Callable
from statistics import median

import torch

import offline_rl
from experiments.speed import shared
from offline_rl.methods.fit import pose
from offline_rl.methods.settings import network_settings
from offline_rl.methods.trained import build_game
from offline_rl.models.mlp_evaluation import EvaluationNetworks
from offline_rl.spec.config import compose

REPEATS, CALLS = 200, 20


def _microseconds(works: list[Callable[[], object]]) -> list[float]:
    """Timed in turn, so that the machine's changes of speed reach them all alike."""

    def once(work: Callable[[], object]) -> float:
        return shared.cpu_seconds(lambda: [work() for _ in range(CALLS)]) / CALLS * 1e6

    rounds = [[once(work) for work in works] for _ in range(REPEATS)]
    return [median(times) for times in zip(*rounds, strict=True)]


def dualdice(path: str, hidden: list[int]) -> dict[str, float]:
    torch.set_flush_denormal(True)
    spec = compose({"algorithm": "dualdice", "model": "mlp", "model.hidden": hidden})
    target = offline_rl.load_policy(shared.target_probabilities)
    problem = pose(spec, offline_rl.load_dataset(path).transitions, target)
    model = EvaluationNetworks(problem.log, problem.gamma, network_settings(problem))
    game, batch = build_game(problem, model, anchored=False), model.draw()
    network, inputs = game.critic.network, torch.cat([batch.states, batch.next_states, batch.starts])
    weights, parameters = list(network.parameters()), list(game.parameters())
    upstream = torch.ones_like(network(inputs))
    drawing, layers, gradient, update = _microseconds(
        [
            model.draw,
            lambda: torch.autograd.grad(network(inputs), weights, upstream),
            lambda: torch.autograd.grad(game.loss(batch), parameters, materialize_grads=True),
            game.update,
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
