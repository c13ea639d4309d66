"""Records the kernels that a function calls, and runs them again with no Python or autograd in between.

Those two take half of a small network's update on a CPU, and most of it on a GPU. The replay is TorchScript,
which torch has deprecated, or a CUDA graph. It is used only after a trial has given the function's own
results to the last bit.
"""

import itertools
import math
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from offline_rl.errors import InputError

CPU = torch.device("cpu")
Function = Callable[[], Sequence[Tensor]]
FEWEST_UPDATES = 200
"""A recording costs what some 100 replays save."""

Differentiate = Callable[[], dict[str, Tensor]]
"""Gives each parameter its gradient on a fresh batch, and returns the losses."""


class _Call(NamedTuple):
    kernel: Any
    arguments: Sequence[Any]
    keywords: dict[str, Any]
    result: Any


def replayed(function: Function, changed: Sequence[Tensor], device: torch.device = CPU) -> Function | None:
    """None if it cannot be replayed. ``changed`` is what it may write to; that and the generator are kept."""
    try:
        with warnings.catch_warnings(action="ignore"), _undone(changed, device):
            replay = _scripted(*_recorded(function)) if device == CPU else _captured(function, device)
            # On other random numbers than those of the recording.
            own, again = (_outcome(each, changed, device) for each in (function, replay))
    except Exception:  # Whatever fails here has the plain way to fall back on.
        return None
    return replay if all(torch.equal(*pair) for pair in zip(own, again, strict=True)) else None


def _recorded(function: Function) -> tuple[list[_Call], Sequence[Tensor]]:
    from torch.utils._python_dispatch import TorchDispatchMode

    calls: list[_Call] = []

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, kernel: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if _is_read_by_python(kernel, args):
                raise NotImplementedError(kernel)
            result = kernel(*args, **(kwargs or {}))
            calls.append(_Call(kernel, args, kwargs or {}, result))
            return result

    with Recorder():  # type: ignore[no-untyped-call]
        return calls, function()


def _is_read_by_python(kernel: Any, arguments: Sequence[Any]) -> bool:
    """Whether a number or a shape depends on the data, so that later calls may."""
    if kernel is torch.ops.aten.index.Tensor:
        return any(index is not None and index.dtype == torch.bool for index in arguments[1])
    return bool({torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(kernel.tags))


def _scripted(calls: list[_Call], outputs: Sequence[Tensor]) -> Function:
    names: dict[int, str] = {}
    inputs: list[Tensor] = []
    numbers = itertools.count()

    def written(value: Any) -> str:
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(written, value))}]"
        if isinstance(value, Tensor):
            if id(value) not in names:  # No kernel made it, so it is a weight or data.
                names[id(value)] = f"given{len(inputs)}"
                inputs.append(value)
            return names[id(value)]
        if isinstance(value, torch.device):
            return f"torch.device('{value}')"
        return f"float('{value}')" if isinstance(value, float) and not math.isfinite(value) else repr(value)

    lines, draws = [], []
    for kernel, arguments, keywords, result in calls:
        if kernel is torch.ops.aten.detach.default:
            names[id(result)] = written(arguments[0])
            continue
        listed = [*map(written, arguments), *(f"{key}={written(value)}" for key, value in keywords.items())]
        results = result if isinstance(result, list | tuple) else [result]
        made = [f"made{next(numbers)}" for _ in results]
        names.update(zip(map(id, results), made, strict=True))
        unpacked = made[0] if isinstance(result, Tensor) else "".join(f"{name}, " for name in made) or "_"
        lines.append(f"{unpacked} = torch.ops.{kernel.overloadpacket}({', '.join(listed)})")
        if torch.Tag.nondeterministic_seeded in kernel.tags:
            draws.append(results[0])  # One that nothing reads would be dropped, and shift all later ones.
    lines.append(f"return {written([*outputs, *draws])}")
    header = f"def run({', '.join(f'given{number}' for number in range(len(inputs)))}):"
    unit, count = torch.jit.CompilationUnit(), len(outputs)
    unit.define("\n    ".join([header, *lines]) + "\n", {"torch": torch}.get)
    script = unit.run

    def replay() -> Sequence[Tensor]:
        # The optimiser would fuse kernels, and round differently.
        with torch.no_grad(), torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
            results: Sequence[Tensor] = script(*inputs)
        return results[:count]

    return replay


def _captured(function: Function, device: torch.device) -> Function:
    """Each replay refills the same outputs."""
    side, graph = torch.cuda.Stream(device), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream(device))
    with torch.cuda.stream(side):  # Libraries set themselves up on their first use of a stream.
        mixed = any(map(_involves_the_cpu, _recorded(function)[0]))
    torch.cuda.current_stream(device).wait_stream(side)
    if mixed:  # A capture that fails midway can leave the generator unusable, so it is not begun.
        raise NotImplementedError("A graph holds only the GPU's work.")
    with torch.cuda.device(device), torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
        outputs = [each.detach() for each in function()]

    def replay() -> Sequence[Tensor]:
        graph.replay()
        return outputs

    return replay


def _involves_the_cpu(call: _Call) -> bool:
    from torch.utils._pytree import tree_leaves

    tensors = (each for each in tree_leaves(call[1:]) if isinstance(each, Tensor))
    # torch.tensor copies from the CPU before any kernel is seen.
    return call.kernel is torch.ops.aten.lift_fresh.default or any(each.is_cpu for each in tensors)


def _outcome(function: Function, changed: Sequence[Tensor], device: torch.device) -> list[Tensor]:
    with _undone(changed, device):
        results = function()
        generator = torch.get_rng_state() if device == CPU else torch.cuda.get_rng_state(device)
        return [tensor.clone() for tensor in (*results, *changed, generator)]


@contextmanager
def _undone(changed: Sequence[Tensor], device: torch.device) -> Iterator[None]:
    earlier = [tensor.clone() for tensor in changed]
    try:
        with torch.random.fork_rng(devices=[] if device == CPU else [device]):
            yield
    finally:
        for tensor, value in zip(changed, earlier, strict=True):
            tensor.copy_(value)


class ReplayedGradients:
    """Holds a recording for each way through ``differentiate``."""

    def __init__(self, objective: nn.Module, differentiate: Differentiate, required: bool) -> None:
        self._objective, self._differentiate, self._required = objective, differentiate, required
        self._ways: dict[Hashable, Differentiate] = {}

    def __call__(self, branches: Hashable, remaining: int) -> dict[str, Tensor]:
        if branches in self._ways:
            return self._ways[branches]()
        # This fills any cache, which must not be part of the recording. Its autograd graph must not outlive
        # it, or the weights would stay tied to a stream that cannot be captured.
        losses = {name: loss.detach() for name, loss in self._differentiate().items()}
        if remaining >= FEWEST_UPDATES:
            if not (recording := self._record(list(losses))) and self._required:
                raise InputError(
                    "solver.cuda_graph=true, but no graph repeats this update exactly. It may read a number "
                    "in Python, use the CPU, or add in no fixed order. Leave the option out."
                )
            self._ways[branches] = recording or self._differentiate
        return losses

    def _record(self, names: list[str]) -> Differentiate | None:
        parameters = [each for each in self._objective.parameters() if each.requires_grad]
        present = [each.grad for each in parameters]
        moved = [each for each in parameters if each.grad is not None]
        resting = [each for each in parameters if each.grad is None]

        def flat() -> list[Tensor]:
            return [*self._differentiate().values(), *(each.grad for each in moved if each.grad is not None)]

        held = [each.detach() for each in (*self._objective.buffers(), *self._objective.parameters())]
        device = parameters[0].device
        replay = replayed(flat, held, device)
        for parameter, gradient in zip(parameters, present, strict=True):
            parameter.grad = gradient

        def differentiate() -> dict[str, Tensor]:
            assert replay is not None
            results = replay()
            for parameter, gradient in zip(moved, results[len(names) :], strict=True):
                parameter.grad = gradient
            for parameter in resting:
                parameter.grad = None
            losses = results if device == CPU else torch.stack([*results[: len(names)]])  # A copy, to keep.
            return dict(zip(names, losses, strict=False))

        return replay and differentiate
