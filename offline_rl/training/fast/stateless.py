"""Whether a module's Python does the same at every update, so that a recording of its kernels stands for it.

A user's class qualifies if its source can neither change nor reach any Python state. Whatever is not known
to be safe counts against it, which costs only speed.
"""

import ast
import builtins
import inspect
import re
import textwrap
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import torch
from pydantic import BaseModel
from torch import Tensor, nn

TRUSTED = re.compile(r"(offline_rl|torch|pytorch_lightning|lightning_fabric|math|abc|typing)(\..*)?")
HOOKS = re.compile(r"(_global)?_(forward|backward)(_pre)?_hooks")
PURE_BUILTINS = {
    *("abs", "all", "any", "bool", "dict", "enumerate", "float", "int", "isinstance", "len", "list", "map"),
    *("max", "min", "range", "reversed", "round", "sorted", "str", "sum", "super", "tuple", "zip"),
}
CLOCKS = {"updates", "global_step", "current_epoch", "trainer", "optimizers", "lr_schedulers", "estimates"}
ESCAPES = re.compile(
    r"tolist|numpy|observer|cache|data|requires_grad_|train|eval|(register|set|manual)_.*|__.*"
)
"""Attributes through which values leave the recording, or state changes behind it."""

LOGGING = {"log_dict", "print", "logger", "loggers"}


def is_transparent(objective: nn.Module) -> bool:
    everywhere = [hooks for name, hooks in vars(nn.modules.module).items() if HOOKS.fullmatch(name)]
    on_weights = [each._backward_hooks for each in objective.parameters()]
    return not any([*everywhere, *on_weights]) and all(map(_is_plain, objective.modules()))


def _is_plain(module: nn.Module) -> bool:
    own = vars(module)
    if "forward" in own or any(hooks for name, hooks in own.items() if HOOKS.fullmatch(name)):
        return False
    if not all(_is_trusted(value) for value in own.values() if inspect.isroutine(value)):
        return False
    return _is_trusted(type(module)) or _Reading(module).of_class(type(module))


def _is_trusted(thing: Any) -> bool:
    name = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    return bool(TRUSTED.fullmatch(name or ""))


class _Reading:
    def __init__(self, module: nn.Module) -> None:
        self._module, self._seen = module, set[int]()

    def of_class(self, kind: type) -> bool:
        """All its methods count, since any may change what another reads. Only ``__init__`` is over."""
        for part in kind.__mro__:
            if part is object or _is_trusted(part):
                continue
            for name, member in vars(part).items():
                function = (
                    member.fget if isinstance(member, property) else getattr(member, "__func__", member)
                )
                if (
                    name != "__init__"
                    and isinstance(function, FunctionType)
                    and not self._of_function(function)
                ):
                    return False
        return True

    def _is_constant(self, value: Any) -> bool:
        """A tensor is read afresh by every replay, and a module is read in its turn."""
        if isinstance(value, tuple | frozenset):
            return all(map(self._is_constant, value))
        if isinstance(value, BaseModel):
            return bool(value.model_config.get("frozen")) and self._is_constant(tuple(dict(value).values()))
        if isinstance(value, nn.Module):
            return any(value is each for each in self._module.modules())
        if isinstance(value, Tensor):  # A trial undoes what it wrote to these, and to nothing else.
            return any(value is each for each in (*self._module.parameters(), *self._module.buffers()))
        if isinstance(value, bool | int | float | str | torch.dtype | torch.device | None):
            return True
        function = getattr(value, "__func__", value)
        if isinstance(function, FunctionType) and not _is_trusted(function):
            return getattr(value, "__self__", self._module) is self._module and self._of_function(function)
        return _is_trusted(value)

    def _of_function(self, function: Callable[..., Any]) -> bool:
        function = inspect.unwrap(function) if _is_trusted_wrapper(function) else function
        if id(function) in self._seen:
            return True
        self._seen.add(id(function))
        try:
            body = ast.parse(textwrap.dedent(inspect.getsource(function.__code__)))
        except (OSError, SyntaxError):
            return False
        definition = body.body[0]
        if not isinstance(definition, ast.FunctionDef):
            return False
        nodes = [node for statement in definition.body for node in ast.walk(statement)]
        local = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        local |= {node.arg for node in ast.walk(definition) if isinstance(node, ast.arg)}
        known = function.__globals__ | dict(inspect.getclosurevars(function).nonlocals)
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        return self._is_constant(defaults) and all(self._of_node(node, local, known) for node in nodes)

    def _of_node(self, node: ast.AST, local: set[str], known: dict[str, Any]) -> bool:
        if isinstance(node, ast.Global | ast.Nonlocal | ast.Import | ast.ImportFrom):
            return False
        if isinstance(node, ast.Name) and node.id not in local:
            if node.id in known:
                return self._is_constant(known[node.id])
            error = getattr(builtins, node.id, None)
            return node.id in PURE_BUILTINS or (isinstance(error, type) and issubclass(error, Exception))
        if not isinstance(node, ast.Attribute):
            return True
        of_problem = isinstance(node.value, ast.Attribute) and node.value.attr == "problem"
        escapes = ESCAPES.fullmatch(node.attr) and not (of_problem and node.attr == "data")
        if not isinstance(node.ctx, ast.Load) or escapes or node.attr in CLOCKS | LOGGING:
            return False
        if node.attr == "log" and isinstance(node.value, ast.Name) and node.value.id == "self":
            return False
        # Whatever it is read from here, an attribute of this name may be that of any of the modules.
        held = (inspect.getattr_static(module, node.attr, None) for module in self._module.modules())
        return all(
            isinstance(each, property | staticmethod | classmethod) or self._is_constant(each)
            for each in held
        )


def _is_trusted_wrapper(function: Callable[..., Any]) -> bool:
    """Such as ``torch.no_grad()`` makes."""
    return hasattr(function, "__wrapped__") and bool(TRUSTED.fullmatch(function.__globals__["__name__"]))
