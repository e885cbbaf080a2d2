"""Running kernels side by side.

Kernels release the GIL and run on plain threads. Numba's own parallel loops use OpenMP, which
aborts a process that forks after using it, as RecBole's data loaders and tuners do.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

import numba
import scipy.linalg  # noqa: F401  (loads the BLAS that Numba calls, so that it can be limited)
from threadpoolctl import ThreadpoolController

Starmap = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], list[Any]]


def n_threads(threads: int | None) -> int:
    """None stands for every usable core."""
    return int(threads or numba.config.NUMBA_NUM_THREADS)


@contextmanager
def workers(threads: int | None) -> Iterator[Starmap]:
    """Give a `starmap` that returns a list, over this many threads."""
    threads = n_threads(threads)
    with ThreadPoolExecutor(threads) as pool:

        def run(task: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]) -> list[Any]:
            if min(threads, len(jobs)) <= 1:
                return [task(*job) for job in jobs]
            return list(pool.map(task, *zip(*jobs, strict=True)))

        yield run


def one_blas_thread() -> AbstractContextManager[Any]:
    """For products inside our own threads, which BLAS would otherwise spread again."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
