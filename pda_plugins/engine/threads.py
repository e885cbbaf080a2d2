"""Running kernels side by side.

Kernels release the GIL and run on plain threads. Numba's own parallel loops use OpenMP, which
aborts a process that forks after using it, as RecBole's data loaders and tuners do.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numba

Run = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], list[Any]]


@contextmanager
def workers(threads: int | None) -> Iterator[Run]:
    """Give a `starmap` that returns a list, over this many threads (None: every usable core)."""
    threads = threads or numba.config.NUMBA_NUM_THREADS
    with ThreadPoolExecutor(threads) as pool:

        def run(task: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]) -> list[Any]:
            if min(threads, len(jobs)) <= 1:
                return [task(*job) for job in jobs]
            return list(pool.map(task, *zip(*jobs, strict=True)))

        yield run
