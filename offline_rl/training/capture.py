"""Runs a loss and its gradient as a CUDA graph, so that their many small kernels cost one launch."""

from collections.abc import Callable

import torch
from torch import Tensor

WARM_UP = 3
Closure = Callable[[], Tensor]


def replay_captured(differentiate: Closure, update: Callable[[Closure], None], count: int) -> None:
    """Make ``count`` updates. Capturing anew on each call picks up any change in what Python decides."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(min(count, WARM_UP)):
            update(differentiate)
    torch.cuda.current_stream().wait_stream(side)
    if count <= WARM_UP:
        return
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = differentiate()  # Recorded, not run. Each replay refills the gradients that it assigned.

    def replay() -> Tensor:
        graph.replay()
        return loss

    for _ in range(count - WARM_UP):
        update(replay)
