"""A network: any ``nn.Module`` from inputs to outputs."""

from torch import Tensor, nn


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, width: int = 64, blocks: int = 1) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU()) for _ in range(blocks)
        )
        self.last = nn.Linear(width, outputs)

    def forward(self, inputs: Tensor) -> Tensor:
        activity = self.first(inputs)
        for block in self.blocks:
            activity = activity + block(activity)
        outputs: Tensor = self.last(activity)
        return outputs
