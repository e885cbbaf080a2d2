"""A hash of the code behind a cell. An edit changes it, where no version number would change."""

import ast
import hashlib
import importlib.util
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

from pda_plugins import plugins
from pda_plugins.study.spec import ModelSpec

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def code_digest(spec: ModelSpec) -> str:
    """Of our own code, this model's, and that of every metric, forecast and backbone."""
    parts = [_package_digest("pda_plugins")]
    supplied = [metric.compute for metric in plugins.registered("metric").values()]
    supplied += [*plugins.registered("forecast").values(), *plugins.registered("backbone").values()]
    for layer in spec.layers:
        if layer.framework is None:
            supplied += plugins.lookup("model", layer.name).__mro__
        else:
            bridge = plugins.lookup("framework", layer.framework).bridge
            parts.append(_package_digest(_package_of(bridge)))

    packages = set()
    for thing in supplied:
        thing = getattr(thing, "func", thing)  # of a functools.partial
        package = _package_of(getattr(thing, "__module__", None) or "builtins")
        if package != "pda_plugins" and package not in sys.stdlib_module_names:
            packages.add(package)
            # A notebook's class has no file, and a file may have changed since it was imported.
            parts += _loaded_code(thing)
    parts += [_digest(_with_local_imports(_source_files(name))) for name in sorted(packages)]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def _package_of(module: str) -> str:
    return module.partition(".")[0]


@cache
def _package_digest(package: str) -> str:
    return _digest(_source_files(package))


def _digest(files: list[Path]) -> str:
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).hexdigest()


def _source_files(package: str) -> list[Path]:
    """All Python files of a top-level package or module; none if it is not on disk."""
    if package in sys.modules:
        module = sys.modules[package]
        folders, file = getattr(module, "__path__", None), getattr(module, "__file__", None)
    elif found := importlib.util.find_spec(package):
        folders, file = found.submodule_search_locations, found.origin
    else:
        return []
    if folders:
        return sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
    return [Path(file)] if file and file.endswith(".py") and Path(file).is_file() else []


def _with_local_imports(files: list[Path]) -> list[Path]:
    """These files, and those that they import from outside the installed libraries."""
    found, looked_up = list(files), {"pda_plugins"}
    for path in found:  # which grows as we go
        for package in _imports(path):
            if package not in looked_up and not _is_library(package):
                found += [file for file in _source_files(package) if file not in found]
            looked_up.add(package)
    return found


def _imports(path: Path) -> Iterator[str]:
    with suppress(SyntaxError):  # such a file cannot be part of what runs
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (_package_of(alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield _package_of(node.module)


def _is_library(package: str) -> bool:
    if package in sys.stdlib_module_names:
        return True
    with suppress(ValueError):  # a module that was made in memory has no spec
        if found := importlib.util.find_spec(package):
            places = found.submodule_search_locations or [found.origin or ""]
            return any(place.startswith(_LIBRARIES) for place in places)
    return False


def _loaded_code(thing: Any) -> Iterator[str]:
    """The instructions and constants of a function, or of a class's own members."""
    if isinstance(thing, CodeType):
        yield f"{thing.co_code.hex()} {thing.co_names}"
        for constant in thing.co_consts:
            yield from _loaded_code(constant)
    elif inspect.isfunction(thing):
        for part in (thing.__code__, *(thing.__defaults__ or ())):
            yield from _loaded_code(part)
    elif inspect.isclass(thing):
        for member in vars(thing).values():
            if not inspect.isclass(member):
                yield from _loaded_code(
                    getattr(member, "fget", getattr(member, "__func__", member))
                )
    elif isinstance(thing, str | int | float):
        yield repr(thing)
    elif isinstance(thing, tuple):
        for part in thing:
            yield from _loaded_code(part)
