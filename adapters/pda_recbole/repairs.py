"""What RecBole 1.2 needs to run on today's NumPy, SciPy, torch and hyperopt.

Each repair applies only where its fault is present, and all but two stay inside RecBole's modules:
NumPy gets back the aliases that RecBole would add itself, and SciPy one private method.
"""

import builtins
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

_CHECKPOINT_READERS = ("trainer", "convncf", "nais", "neumf", "ract", "s3rec", "kd_dagfm")
_GRAPH_MODELS = ("gcmc", "lightgcn", "ncl", "ngcf", "spectralcf", "kgin", "mcclk")


class _Overlay:
    """A module as one of RecBole's modules sees it: with some names replaced."""

    def __init__(self, module: ModuleType, **replaced: Any) -> None:
        vars(self).update(replaced, _module=module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)


def _need_kmeans(*_: Any, **__: Any) -> None:
    raise ImportError("LDiffRec needs kmeans_pytorch: pip install kmeans-pytorch")


# Ray 2.6 does not import beside NumPy 2, and RecBole only uses it to report to a Ray Tune run,
# which then cannot exist. RecBole 1.2.0 also imports kmeans_pytorch without requiring it.
_STAND_INS: dict[str, tuple[str, dict[str, Any]]] = {
    "recbole.quick_start.quick_start": (
        "ray.tune",
        {"tune": SimpleNamespace(report=lambda **_: None)},
    ),
    "recbole.model.general_recommender.ldiffrec": ("kmeans_pytorch", {"kmeans": _need_kmeans}),
}


@contextmanager
def importable(name: str) -> Iterator[None]:
    """While the module `name` loads, stand in for a package that it imports and that is broken."""
    if name not in _STAND_INS or _imports(_STAND_INS[name][0]):
        yield
        return
    package = _STAND_INS[name][0].partition(".")[0]
    before = sys.modules.get(package)
    sys.modules[package] = stand_in = ModuleType(package)
    vars(stand_in).update(_STAND_INS[name][1])
    try:
        yield
    finally:
        del sys.modules[package]
        if before is not None:
            sys.modules[package] = before


def _imports(name: str) -> bool:
    path = list(sys.path)
    try:
        importlib.import_module(name)
    except (ImportError, AttributeError):
        sys.path[:] = path  # Ray puts its own copies of other packages first
        return False
    return True


def repair(module: ModuleType) -> None:
    """Mend one of RecBole's modules, just after it has loaded."""
    name = module.__name__.rpartition(".")[2]
    if module.__name__ == "recbole":
        _restore_numpy_aliases()
    elif name == "configurator" and "float_" not in vars(sys.modules["numpy"]):
        module.Config.compatibility_settings = lambda self: None
    elif name == "collector":
        _keep_plain_values(module)
    elif name == "hyper_tuning":
        _use_generators(module)
    elif name in _GRAPH_MODELS:
        _restore_dok_update()
    elif name in _CHECKPOINT_READERS and "torch" in vars(module) and _loads_weights_only():
        vars(module)["torch"] = _trusting_torch()
    elif module.__name__ == "recbole.quick_start.quick_start" and _loads_weights_only():
        _trust_local_import(module, "load_data_and_model")


def _restore_numpy_aliases() -> None:
    import numpy as np

    aliases = {"int": np.int_, "float": np.float64, "complex": np.complex128}
    for alias, kind in (aliases | {"object": np.object_, "str": np.str_}).items():
        vars(np).setdefault(alias, kind)


def _restore_dok_update() -> None:
    from scipy.sparse import dok_matrix

    if not hasattr(dok_matrix, "_update"):
        dok_matrix._update = lambda self, entries: self._dict.update(entries)


def _loads_weights_only() -> bool:
    import torch

    return bool(torch.__version__ >= "2.6")


def _trusting_torch() -> _Overlay:
    """RecBole's checkpoints hold its pickled Config, which torch.load refuses by default."""
    import torch

    return _Overlay(torch, load=partial(torch.load, weights_only=False))


def _trust_local_import(module: ModuleType, name: str) -> None:
    """Give the trusting torch to a function that imports torch in its own body."""
    function, torch = getattr(module, name), _trusting_torch()

    def importer(package: str, *args: Any) -> Any:
        return torch if package == "torch" else builtins.__import__(package, *args)

    # A function keeps the builtins that its module had when the function was made.
    scope = vars(module)
    usual, scope["__builtins__"] = scope["__builtins__"], vars(builtins) | {"__import__": importer}
    scope[name] = FunctionType(function.__code__, scope, name, function.__defaults__)
    scope["__builtins__"] = usual


def _keep_plain_values(module: ModuleType) -> None:
    """In 1.2.1, `get_data_struct` calls `.cpu()` on counts, so its popularity metrics crash."""
    stock = module.Collector.get_data_struct
    if "cpu" not in stock.__code__.co_names:
        return

    def get_data_struct(self: Any) -> Any:
        held = self.data_struct._data_dict
        plain = {key: held.pop(key) for key in list(held) if not hasattr(held[key], "cpu")}
        struct = stock(self)
        held.update(plain)
        struct._data_dict.update(plain)
        return struct

    module.Collector.get_data_struct = get_data_struct


def _use_generators(module: ModuleType) -> None:
    """The exhaustive search hands hyperopt a RandomState, and from 0.2.6 it needs a Generator."""
    np = module.np

    def random_state(seed: int) -> Any:
        from importlib.metadata import version

        is_old = version("hyperopt").split(".")[:3] <= ["0", "2", "5"]
        return np.random.RandomState(seed) if is_old else np.random.default_rng(seed)

    vars(module)["np"] = _Overlay(np, random=_Overlay(np.random, RandomState=random_state))
