"""The matrix products of a large network on a CPU, by whichever library is quicker on this processor.

The choice goes by the kind of processor and not by a timing, so that a run repeats to the last digit.
"""

import torch
from torch import Tensor
from torch.nn import functional

THIN = 32
"""A product with a side shorter than this is bound by memory, whoever makes it."""


class Products:
    """Torch's own."""

    def layer(self, rows: Tensor, weight: Tensor, bias: Tensor, activation: str = "none") -> Tensor:
        drive = rows.mm(weight).add_(bias)  # addmm would first spread the bias over uncached memory.
        if activation == "swish":
            return functional.silu(drive, inplace=True)
        return drive.relu_() if activation == "relu" else drive

    def back(self, gradient: Tensor, weight: Tensor) -> Tensor:
        """The gradient of a layer's input."""
        return gradient * weight.T if gradient.shape[1] == 1 else gradient.mm(weight.T)

    def gather(self, total: Tensor, below: Tensor, gradient: Tensor, first: bool) -> None:
        """Adds the gradient of a layer's weights to ``total``, which the ``first`` call overwrites."""
        if gradient.shape[1] < THIN:  # Few columns take six times as long as few rows.
            total.copy_(gradient.T.mm(below).T) if first else total.add_(gradient.T.mm(below).T)
        else:
            total.addmm_(below.T, gradient, beta=0 if first else 1)


class FusedProducts(Products):
    """oneDNN's, which add the bias and the activation as they go. The operator is private to torch."""

    def layer(self, rows: Tensor, weight: Tensor, bias: Tensor | None, activation: str = "none") -> Tensor:
        result: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight.T, bias, activation, [], "")
        return result

    def back(self, gradient: Tensor, weight: Tensor) -> Tensor:
        if gradient.shape[1] < THIN:
            return super().back(gradient, weight)
        return self.layer(gradient, weight.T, None)

    def gather(self, total: Tensor, below: Tensor, gradient: Tensor, first: bool) -> None:
        if total.shape[1] < THIN:
            super().gather(total, below, gradient, first)
        else:
            part = self.layer(below.T, gradient, None)
            total.copy_(part) if first else total.add_(part)


def quickest() -> Products:
    # Torch's products are MKL's on x86, which uses AVX-512 on Intel's processors only.
    is_intel = str(torch.cpu.get_capabilities().get("cpu_name")).startswith("Intel")
    capability = torch.backends.cpu.get_cpu_capability()
    if capability == "AVX512" and not is_intel and _fused_works(torch.float32):
        return FusedProducts()
    return Products()


def halved() -> Products | None:
    """For bfloat16, if the processor has it."""
    has = torch.cpu.get_capabilities().get
    native = has("avx512_bf16") or has("amx_bf16")
    return FusedProducts() if native and _fused_works(torch.bfloat16) else None


def _fused_works(dtype: torch.dtype) -> bool:
    """Whether the operator exists here, and gives plain torch's results."""
    rows = torch.linspace(-1, 1, 16).view(4, 4)
    given = rows.to(dtype)
    try:
        return all(
            torch.allclose(
                FusedProducts().layer(given, given.flip(0), given[0], activation).float(),
                Products().layer(rows, rows.flip(0), rows[0], activation),
                atol=10 * torch.finfo(dtype).resolution,
            )
            for activation in ("none", "relu", "swish")
        )
    except (AttributeError, RuntimeError, TypeError):
        return False
