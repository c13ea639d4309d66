"""Runs an update as a CUDA graph, so that its many small kernels cost one launch."""

from collections.abc import Callable

import torch

WARM_UP = 3


def replay_captured(update: Callable[[], None], count: int) -> None:
    """Make ``count`` updates. Capturing anew on each call picks up the current learning rates."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(min(count, WARM_UP)):
            update()
    torch.cuda.current_stream().wait_stream(side)
    if count > WARM_UP:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            update()  # Recorded, not run.
        for _ in range(count - WARM_UP):
            graph.replay()
