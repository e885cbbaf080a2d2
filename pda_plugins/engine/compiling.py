"""Compiling kernels once per machine."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_ENGINE_VERSION = hashlib.sha256(_SOURCES).hexdigest()[:12]


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's `njit(cache=True)`, except that it also works where no folder can be written to."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        # Numba notices a change to a kernel's own file, but not to a function that it calls from
        # another. It names its cache files after the function, so this makes it notice both.
        function.__qualname__ += f"_{_ENGINE_VERSION}"
        compiled = njit(**options)(function)
        with suppress(RuntimeError):
            compiled.enable_caching()
        return compiled

    return compile_lazily
