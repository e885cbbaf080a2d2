"""Where cells run: in this process, in local processes, or on a Dask cluster.

Each executor yields cells with their results as they finish. A worker is sent each data set once,
and needs no file.
"""

import warnings
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any

from pda_plugins.data.errors import InputError, install_command
from pda_plugins.study.cells import Cell, Failure, Fit
from pda_plugins.study.datasets import Dataset
from pda_plugins.study.work import run_cell
from pda_plugins.study.workers import Worker

Finished = Iterator[tuple[Cell, Fit | Failure]]


def run_locally(
    cells: Sequence[Cell], datasets: Mapping[str, Dataset], workers: int | None, threads: int | None
) -> Finished:
    """Share `threads` (by default every core) among the workers. One worker is this process."""
    from loky import cpu_count

    cores = threads or cpu_count()
    workers = min(workers or cores, len(cells))
    if workers <= 1:
        for cell in cells:
            yield cell, run_cell(cell, datasets[cell.dataset], threads, progress=True)
        return
    pool, waiting = [Worker(max(cores // workers, 1)) for _ in range(workers)], deque(cells)
    running: dict[Future[Any], tuple[Worker, Cell]] = {}

    def start(worker: Worker) -> None:
        if waiting:
            cell = waiting.popleft()
            running[worker.submit(cell, datasets[cell.dataset])] = (worker, cell)

    warnings.filterwarnings("ignore", "A worker (stopped|was restarted)", module="loky")
    try:
        for worker in pool:
            start(worker)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker, cell = running.pop(future)
                try:
                    result = future.result()
                except BrokenExecutor:
                    result = Failure("Its process was killed, perhaps for lack of memory.")
                    worker.close()
                if result is None:  # loky replaces a process whose memory has grown
                    waiting.appendleft(cell)
                    worker.sent = None
                start(worker)
                if result is not None:
                    yield cell, result
    finally:
        for worker in pool:
            worker.close()


def run_on_dask(cells: Sequence[Cell], datasets: Mapping[str, Dataset], scheduler: str) -> Finished:
    """The scheduler keeps the data sets, and so can run a lost worker's cells again."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError(
            f"--scheduler needs Dask. In your clone, run: {install_command('dask')}"
        ) from None
    try:
        client = Client(scheduler, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        names = {cell.dataset for cell in cells}
        held = {name: client.submit(_itself, _Sealed(datasets[name]), pure=False) for name in names}
        futures = {
            client.submit(_run_on_worker, _Sealed(cell), held[cell.dataset], pure=False): cell
            for cell in cells
        }
        for future in as_completed(futures, loop=client.loop):
            try:
                result = future.result()
            except Exception as error:  # such as a cell that killed every worker that it met
                result = Failure(f"{type(error).__name__}: {error}")
            yield futures.pop(future), result


class _Sealed:
    """Keeps Dask from taking a dataclass apart in search of tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _itself(sealed: _Sealed) -> _Sealed:
    return sealed


def _run_on_worker(cell: _Sealed, dataset: _Sealed) -> Fit | Failure:
    from distributed import get_worker

    return run_cell(cell.content, dataset.content, get_worker().state.nthreads)
