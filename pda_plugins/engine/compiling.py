"""Compiling kernels once per machine."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's `njit(cache=True)`, except that it also works where no folder can be written to."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        compiled = njit(**options)(function)
        with suppress(RuntimeError):
            compiled.enable_caching()
        return compiled

    return compile_lazily
