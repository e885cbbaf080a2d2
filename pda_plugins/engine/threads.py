"""Running kernels side by side.

Kernels release the GIL and run on plain threads. Numba's own parallel loops use OpenMP, which
aborts a process that forks after using it, as RecBole's data loaders and tuners do.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numba

Run = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]


@contextmanager
def workers(threads: int | None) -> Iterator[Run]:
    """Give a `map` that returns a list, over this many threads (None: every usable core)."""
    threads = threads or numba.config.NUMBA_NUM_THREADS
    with ThreadPoolExecutor(threads) as pool:

        def run(task: Callable[[Any], Any], jobs: Iterable[Any]) -> list[Any]:
            jobs = list(jobs)
            return list((map if min(threads, len(jobs)) <= 1 else pool.map)(task, jobs))

        yield run
