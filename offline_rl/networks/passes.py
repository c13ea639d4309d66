"""One member's forward pass over one block of rows, with what its backward pass needs."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from offline_rl.networks.products import Products

UNITS_AT_ONCE = 16
"""Products are quickest on whole vector registers."""

Layers = Sequence[tuple[Tensor, Tensor]]


def output_layer(hidden: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Transposed, since few columns take six times as long as few rows."""
    return torch.addmm(bias[:, None], weight.T.contiguous(), hidden.T).T


class Pass:
    def __init__(self, rows: Tensor, layers: Layers, smooth: bool, products: Products) -> None:
        self._smooth, self._products = smooth, products
        self._activities = [rows]
        self._weights: list[Tensor] = []
        self._drives: list[Tensor] = []
        for weight, bias in layers[:-1]:
            self._add_hidden(weight, bias)
        self.output = self._add_output(*layers[-1])

    def _add_hidden(self, weight: Tensor, bias: Tensor) -> None:
        drive = self._products.layer(self._activities[-1], weight, bias, "none" if self._smooth else "relu")
        self._keep(weight, drive)

    def _keep(self, weight: Tensor, drive: Tensor) -> None:
        self._weights.append(weight)
        self._drives.append(drive)
        self._activities.append(functional.silu(drive) if self._smooth else drive)

    def _add_output(self, weight: Tensor, bias: Tensor) -> Tensor:
        self._weights.append(weight)
        return output_layer(self._activities[-1], weight, bias)

    def back(self, gradient: Tensor, totals: Layers | None, first: bool) -> Tensor:
        """Adds to the layers' gradients in ``totals``, and returns that of the first layer's drive."""
        for depth in reversed(range(len(self._weights))):
            if totals:
                weight, bias = totals[depth]
                self._products.gather(weight, self._activities[depth], gradient, first)
                torch.sum(gradient, 0, out=bias) if first else bias.add_(gradient.sum(0))
            if depth:
                gradient, drive = self._products.back(gradient, self._weights[depth]), self._drives[depth - 1]
                if self._smooth:
                    torch.ops.aten.silu_backward.grad_input(gradient, drive, grad_input=gradient)
                else:
                    torch.ops.aten.threshold_backward.grad_input(gradient, drive, 0, grad_input=gradient)
        return gradient

    def to_inputs(self, gradient: Tensor) -> Tensor:
        """From what ``back`` returned to the gradient of the rows."""
        return self._weights[0].mm(gradient.T).T


class LivePass(Pass):
    """Leaves out the ReLU units that are silent on the whole block: they add only zeros, either way.

    CQL's candidates at one state silence much the same units, so that is often a third of a deep layer.
    """

    def __init__(self, rows: Tensor, layers: Layers, smooth: bool, products: Products) -> None:
        self._live: list[Tensor | None] = [None]
        super().__init__(rows, layers, smooth, products)

    def _add_hidden(self, weight: Tensor, bias: Tensor) -> None:
        super()._add_hidden(_among(weight, 0, self._live[-1]), bias)

    def _keep(self, weight: Tensor, drive: Tensor) -> None:
        self._live.append(live := _live_units(drive))
        super()._keep(_among(weight, 1, live), _among(drive, 1, live))

    def _add_output(self, weight: Tensor, bias: Tensor) -> Tensor:
        return super()._add_output(_among(weight, 0, self._live[-1]), bias)

    def back(self, gradient: Tensor, totals: Layers | None, first: bool) -> Tensor:
        if not totals:
            return super().back(gradient, None, first)
        parts = [(each.new_empty(each.shape), each.new_empty(each.shape[1])) for each in self._weights]
        gradient = super().back(gradient, parts, first=True)
        for layer, own, inputs, units in zip(totals, parts, self._live, [*self._live[1:], None], strict=True):
            for total, part, rows in zip(layer, own, (inputs, None), strict=True):
                _add_at(total.zero_() if first else total, part, rows, units)
        return gradient


def _live_units(activity: Tensor) -> Tensor | None:
    """Filled up with silent ones to a round number. None stands for all."""
    silent = activity.sum(0) == 0
    spare = min(int(silent.sum()), len(silent) - 1) // UNITS_AT_ONCE * UNITS_AT_ONCE
    return silent.argsort(stable=True)[:-spare] if spare else None


def _among(values: Tensor, axis: int, units: Tensor | None) -> Tensor:
    return values if units is None else values.index_select(axis, units)


def _add_at(total: Tensor, part: Tensor, rows: Tensor | None, columns: Tensor | None) -> None:
    if columns is not None:
        whole = total if rows is None else part.new_zeros(len(part), total.shape[1])
        part = whole.scatter_add_(-1, columns.expand_as(part), part)
    if rows is not None:
        total.index_add_(0, rows, part)
    elif columns is None:
        total.add_(part)
