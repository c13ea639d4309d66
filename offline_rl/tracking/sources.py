"""A digest of the code, outside this package, that a run's classes and functions come from."""

import ast
import inspect
import sys
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from types import CodeType
from typing import Any

from offline_rl.config.targets import TARGET, resolve
from offline_rl.digests import digest, digest_files
from offline_rl.files import is_installed

PLAIN = (str, int, float, type(None))
NOT_THE_USERS = ("offline_rl", "pydantic", "torch", "pytorch_lightning", "lightning_fabric", "sklearn")


def code_digest(config: Mapping[str, Any]) -> str:
    """What cannot be hashed in full gets a new digest each time, so that nothing is reused for it."""
    parts, is_whole = _sources(config, ("offline_rl",))
    return digest(*parts) if is_whole else uuid.uuid4().hex


def user_code_version(config: Mapping[str, Any]) -> str | None:
    """Unlike the digest, it stays the same while a script's or a notebook's code does."""
    parts = _sources(config, NOT_THE_USERS)[0]
    return digest(*parts) if parts[0] else None


def _sources(config: Mapping[str, Any], skipped: tuple[str, ...]) -> tuple[list[list[str]], bool]:
    """The digests of the code and the packages' versions, and whether those are all that it depends on."""
    files, versions, unfiled, is_whole = set[Path](), set[str](), set[str](), True
    for thing in _code_in(config):
        importable = inspect.isclass(thing) or inspect.isfunction(thing)
        is_whole &= importable and "<" not in thing.__qualname__ and thing.__module__ != "__main__"
        thing = thing if importable else type(thing)
        for module in {part.__module__ for part in getattr(thing, "__mro__", [thing])}:
            package = module.partition(".")[0]
            if package in skipped or package in sys.stdlib_module_names:
                continue
            if file := getattr(sys.modules.get(module), "__file__", None):
                versions.add(str(getattr(sys.modules.get(package), "__version__", "")))
                _gather(package, files)
                files.add(Path(file))
            else:
                is_whole = False
                unfiled.update(
                    _compiled([thing, *getattr(sys.modules.get(module), "__dict__", {}).values()], module)
                )
    on_disk = (digest_files([file]) for file in files if file.is_file())
    return [sorted([*on_disk, *unfiled]), sorted(versions)], is_whole


def _compiled(things: Iterable[Any], module: str) -> Iterator[str]:
    """A digest of each function and method that a module without a file, such as a notebook, defines."""

    def of(code: CodeType) -> str:
        constants = [of(each) if isinstance(each, CodeType) else repr(each) for each in code.co_consts]
        return digest(code.co_code.hex(), code.co_names, constants)

    for thing in things:
        if (inspect.isclass(thing) or inspect.isfunction(thing)) and thing.__module__ == module:
            members = vars(thing).values() if inspect.isclass(thing) else [thing]
            yield from (of(each.__code__) for each in members if inspect.isfunction(each))


def _code_in(value: Any, key: str = "") -> Iterator[Any]:
    if isinstance(value, Mapping):
        for name, item in value.items():
            if name == TARGET and item is not None:
                yield resolve(item, key)
            else:
                yield from _code_in(item, f"{key}.{name}".lstrip("."))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _code_in(item, key)
    elif not isinstance(value, (*PLAIN, Path)):
        yield value


def _gather(package: str, files: set[Path]) -> None:
    """All the files of a module or package that is not installed, and of any such that they import."""
    found = None
    with suppress(ValueError):  # A module that was made at run time has no spec.
        found = None if package == "offline_rl" else find_spec(package)
    if found is None:
        return
    own = [path for folder in found.submodule_search_locations or () for path in Path(folder).rglob("*.py")]
    for file in own or ([Path(found.origin)] if found.origin and found.origin.endswith(".py") else []):
        if file not in files and not is_installed(file):
            files.add(file)
            for name in _imports(file):
                _gather(name, files)


def _imports(file: Path) -> Iterator[str]:
    with suppress(SyntaxError):  # A broken file beside the others is never run.
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]
