"""Records the kernels that a function calls, and runs them again with no Python or autograd in between.

On a CPU those two take half of a small network's update. The replay is TorchScript, which torch has
deprecated, so it is used only after a trial has given the function's own results to the last bit.
"""

import itertools
import math
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

Function = Callable[[], Sequence[Tensor]]
FEWEST_UPDATES = 200
"""A recording costs what some 100 replays save."""

Differentiate = Callable[[], dict[str, Tensor]]
"""Gives each parameter its gradient on a fresh batch, and returns the losses."""
WARM_UP = 3
Closure = Callable[[], Tensor]
Losses = dict[str, Tensor]


class _Call(NamedTuple):
    kernel: Any
    arguments: Sequence[Any]
    keywords: dict[str, Any]
    result: Any


def replayed(function: Function, changed: Sequence[Tensor]) -> Function | None:
    """None if it cannot be replayed. ``changed`` is what it may write to; that and the generator are kept."""
    try:
        with warnings.catch_warnings(action="ignore"), _undone(changed):
            replay = _scripted(*_recorded(function))
            # On other random numbers than those of the recording.
            own, again = (_outcome(each, changed) for each in (function, replay))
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


def _outcome(function: Function, changed: Sequence[Tensor]) -> list[Tensor]:
    with _undone(changed):
        return [tensor.clone() for tensor in (*function(), *changed, torch.get_rng_state())]


@contextmanager
def _undone(changed: Sequence[Tensor]) -> Iterator[None]:
    earlier = [tensor.clone() for tensor in changed]
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        for tensor, value in zip(changed, earlier, strict=True):
            tensor.copy_(value)


class ReplayedGradients:
    """Holds a recording for each way through ``differentiate``."""

    def __init__(self, objective: nn.Module, differentiate: Differentiate) -> None:
        self._objective, self._differentiate = objective, differentiate
        self._ways: dict[Hashable, Differentiate] = {}

    def __call__(self, branches: Hashable, remaining: int) -> dict[str, Tensor]:
        if branches in self._ways:
            return self._ways[branches]()
        losses = self._differentiate()  # It also fills any cache, which must not be part of the recording.
        if remaining >= FEWEST_UPDATES:
            self._ways[branches] = self._record(list(losses)) or self._differentiate
        return losses

    def _record(self, names: list[str]) -> Differentiate | None:
        parameters = [each for each in self._objective.parameters() if each.requires_grad]
        present = [each.grad for each in parameters]
        moved = [each for each in parameters if each.grad is not None]
        resting = [each for each in parameters if each.grad is None]

        def flat() -> list[Tensor]:
            return [*self._differentiate().values(), *(each.grad for each in moved if each.grad is not None)]

        replay = replayed(
            flat, [each.detach() for each in (*self._objective.buffers(), *self._objective.parameters())]
        )
        for parameter, gradient in zip(parameters, present, strict=True):
            parameter.grad = gradient

        def differentiate() -> dict[str, Tensor]:
            assert replay is not None
            results = replay()
            for parameter, gradient in zip(moved, results[len(names) :], strict=True):
                parameter.grad = gradient
            for parameter in resting:
                parameter.grad = None
            return dict(zip(names, results, strict=False))

        return replay and differentiate


def replay_captured(
    differentiate: Callable[[], Losses],
    noted: Callable[[Losses], Tensor],
    update: Callable[[Closure], None],
    count: int,
    branches: Callable[[], Hashable],
) -> None:
    """Make ``count`` updates. A graph holds what Python decided, so it serves while ``branches`` stays."""
    first, run, graph = branches(), 0, None
    losses: Losses = {}

    def replay() -> Tensor:
        assert graph is not None
        graph.replay()
        return noted({name: loss.detach().clone() for name, loss in losses.items()})

    for _ in range(count):
        if (way := branches()) != first:
            first, run, graph = way, 0, None
        if run < WARM_UP:
            side = torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                update(lambda: noted(differentiate()))
            torch.cuda.current_stream().wait_stream(side)
        else:
            if graph is None:
                graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(graph):
                    losses = differentiate()  # Recorded, not run. Each replay refills its gradients.
            update(replay)
        run += 1
