"""Training a RecBole model without leaving a trace in the process or its working folder."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from recbole.trainer import trainer

from pda_plugins.adapter import seeded_globally, torch_seed, torch_threads


class _NoTensorBoard:
    def __getattr__(self, name: str) -> Any:
        return lambda *args, **kwargs: None


@contextmanager
def sandbox(config: Any, threads: int | None) -> Iterator[None]:
    """Does the work of RecBole's `init_seed` too, and undoes it afterwards."""
    with (
        tempfile.TemporaryDirectory() as folder,
        _replaced(trainer, "get_tensorboard", lambda logger: _NoTensorBoard()),
        warnings.catch_warnings(action="ignore", category=FutureWarning),
        torch_threads(threads),
        seeded_globally(config["seed"]),
        torch_seed(config["seed"], config["device"]),
        _repeatable_torch(config["reproducibility"], config["device"]),
    ):
        config["checkpoint_dir"] = folder
        yield


@contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    usual = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, usual)


@contextmanager
def _repeatable_torch(wanted: bool, device: torch.device) -> Iterator[None]:
    """On several threads, torch otherwise adds up the graph models' gradients in any order."""
    usual = torch.get_deterministic_debug_mode()
    if wanted and device.type == "cpu":
        torch.set_deterministic_debug_mode("warn")
    try:
        with (
            _replaced(torch.backends.cudnn, "deterministic", wanted),
            _replaced(torch.backends.cudnn, "benchmark", not wanted),
            _replaced(torch.utils.deterministic, "fill_uninitialized_memory", False),  # for speed
        ):
            yield
    finally:
        torch.set_deterministic_debug_mode(usual)
