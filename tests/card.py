"""A stand-in for a GPU. Its tensors hold real values, and refuse what a GPU's would: NumPy and the CPU's."""

from contextlib import contextmanager
from functools import partial

import pytest
import torch
from pytorch_lightning import Trainer
from pytorch_lightning.accelerators import CPUAccelerator
from pytorch_lightning.strategies import SingleDeviceStrategy
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

from offline_rl import Problem
from offline_rl.training import loop

CARD, CPU = torch.device("meta"), torch.device("cpu")
aten = torch.ops.aten
TAKE_CPU_TENSORS = (aten.copy_, aten.index, aten.index_put_, aten.index_put)


class OnCard(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        made = torch.Tensor._make_wrapper_subclass(
            cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device=CARD
        )
        made.held = held
        return made

    def __repr__(self):
        return f"OnCard({self.held})"

    def __reduce_ex__(self, protocol):
        """Checkpoints are read onto the CPU."""
        return self.held.__reduce_ex__(protocol)

    def __format__(self, how):
        return format(self.held, how)

    def tolist(self):
        return self.held.tolist()

    @classmethod
    def __torch_dispatch__(cls, kernel, types, args=(), kwargs=None):
        return _run(kernel, args, kwargs or {})


def _run(kernel, args, kwargs):
    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    on_card = any(isinstance(each, OnCard) for each in tensors)
    if not on_card and kwargs.get("device") != CARD:
        return kernel(*args, **kwargs)
    mixed = on_card and any(each.is_cpu and each.dim() for each in tensors)
    if mixed and kernel.overloadpacket not in TAKE_CPU_TENSORS:
        raise RuntimeError(f"{kernel} was given tensors on two devices.")
    if kernel is aten.index.Tensor and args[0].is_cpu:
        raise RuntimeError("A tensor on the CPU takes no indices from the card.")
    held, options = tree_map_only(OnCard, lambda each: each.held, (args, kwargs))
    result = kernel(*held, **(options | {"device": CPU} if "device" in options else options))
    if kwargs.get("device") == CPU or (kernel is aten.copy_.default and args[0].is_cpu):
        return result
    result = tree_map_only(torch.Tensor, OnCard, result)
    if result is None or not on_card:
        return result
    return return_and_correct_aliasing(kernel, args, kwargs, result)


class _Kernels(TorchDispatchMode):
    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        return _run(kernel, args, kwargs or {})


class _Literals(TorchFunctionMode):
    """For the meta device, torch would drop the values before any kernel is called."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.Tensor.new_tensor:
            like, *args = args
            function, kwargs = torch.tensor, {"dtype": like.dtype, "device": like.device} | kwargs
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == CARD:
            return function(*args, **kwargs | {"device": CPU}).to(CARD)
        return function(*args, **kwargs)


@contextmanager
def moving_in_place():
    """As on a GPU, parameters keep their identity when they move."""
    torch.__future__.set_swap_module_params_on_conversion(True)
    try:
        yield
    finally:
        torch.__future__.set_swap_module_params_on_conversion(False)


@contextmanager
def on_card():
    """Networks then train where ``device=auto`` would put them on a machine with a GPU."""
    plain, make = Problem.device.fget, partial(Trainer, accelerator="cpu")

    def device(problem):
        return CARD if problem.route.model == "mlp" and problem.route.solver == "gradient" else plain(problem)

    def trainer(accelerator, **arguments):
        return make(strategy=SingleDeviceStrategy(torch.device(accelerator)), **arguments)

    with moving_in_place(), pytest.MonkeyPatch.context() as patch, _Literals(), _Kernels():
        patch.setattr(Problem, "device", property(device))
        patch.setattr(CPUAccelerator, "setup_device", lambda *_: None)
        patch.setattr(loop, "Trainer", trainer)
        yield
