"""Bare updates made in other ways than the product's own, and the processor's limit on any of them."""

import importlib.util
import math
import sys
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

import offline_rl
from experiments.speed import awac, shared
from experiments.speed.bare import bare_update
from offline_rl.config.composing import compose
from offline_rl.training.fast.products import FusedProducts, Products
from offline_rl.training.networks.layers import Perceptrons


def _problem(path: str, hidden: list[int], settings: dict[str, Any]) -> offline_rl.Problem:
    torch.set_flush_denormal(True)
    spec = compose({"algorithm": "iql", "model": "mlp", "model.hidden": hidden, **settings})
    return offline_rl.Problem.of(spec, offline_rl.load_dataset(path).transitions)


def _rate(update: Callable[[], object], steps: int) -> float:
    def train(updates: int) -> None:
        for _ in range(updates):
            update()

    return shared.updates_per_second(train, steps)


def _plain_layers(network: Perceptrons, layers: list[tuple[Tensor, Tensor]], inputs: Tensor) -> Tensor:
    return torch.baddbmm(layers[-1][1], network._hidden(layers[:-1], inputs), layers[-1][0])


def iql(path: str, hidden: list[int], steps: int, compiled: bool) -> float:
    """By our replay, or as one graph of plain torch layers under ``torch.compile``."""
    problem = _problem(path, hidden, {"algorithm.temperature": 1 / 3})
    method: Any = problem.spec.algorithm
    objective = method.objective(problem)
    if compiled:
        objective.losses(objective.model.draw())  # It fills caches, whose locks cannot be compiled.
        Perceptrons._through = _plain_layers  # type: ignore[method-assign, assignment]
        objective._replay, objective.losses = None, torch.compile(objective.losses, fullgraph=True)
    return _rate(bare_update(objective), steps)


def own_method(path: str, hidden: list[int], steps: int, inside: bool) -> float:
    """The same file, as a user's module or as one of the package's."""
    found = importlib.util.spec_from_file_location("offline_rl.awac" if inside else "awac", awac.__file__)
    assert found and found.loader
    sys.modules[found.name] = module = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    return _rate(bare_update(module.Awac().objective(_problem(path, hidden, {}))), steps)


def best_product() -> float:
    """Operations a second, of the quickest square float32 product by either of torch's libraries."""
    rates = []
    for size in (256, 512, 1024):
        rows = torch.randn(size, size)
        for products in (Products(), FusedProducts()):
            product = partial(products.layer, rows, rows, rows[0])
            rates.append(2 * size**3 * _rate(product, 2**36 // size**3))
    return max(rates)


def operations(algorithm: str, hidden: list[int], width: int = 17, size: int = 6) -> float:
    """In the matrix products that one update cannot do without."""

    def forward(inputs: int, outputs: int) -> float:
        return 2 * shared.BATCH * sum(map(math.prod, pairwise([inputs, *hidden, outputs])))

    def trained(inputs: int, outputs: int) -> float:
        return 3 * forward(inputs, outputs) - 2 * shared.BATCH * inputs * hidden[0]

    q, critics = forward(width + size, 1), 2 * trained(width + size, 1)
    if algorithm == "iql":
        return 2 * q + critics + forward(width, 1) + trained(width, 1) + trained(width, size)
    if algorithm == "td3_bc":
        return 2 * q + critics + forward(width, size) + (trained(width, size) + 2 * q) / 2
    return 6 * q + (1 + 3 * shared.SAMPLES) * critics + forward(width, 2 * size) + trained(width, 2 * size)


if __name__ == "__main__":
    shared.serve({f.__name__: f for f in (iql, own_method, best_product)})
