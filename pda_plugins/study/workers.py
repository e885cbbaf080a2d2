"""A local worker process, which neither outlives its study nor answers Ctrl-C itself."""

import os
import signal
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from pda_plugins.study.cells import Cell, Failure, Fit
from pda_plugins.study.datasets import Dataset
from pda_plugins.study.work import run_cell

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LK_NUM_THREADS")
_held: dict[str, Dataset] = {}  # in the worker process


class Worker:
    """With a pool of its own, its crash costs no other cell. `sent` names the data that it has."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._pool: Any = None
        self.sent: str | None = None

    def submit(self, cell: Cell, dataset: Dataset) -> Future[Any]:
        """The future gives the cell's result, or None if the process needs the data again."""
        # Ctrl-C interrupts the main thread only, so it cannot leave a process half started.
        with ThreadPoolExecutor(1, initializer=_block_ctrl_c) as starter:
            return starter.submit(self._submit, cell, dataset).result()

    def _submit(self, cell: Cell, dataset: Dataset) -> Future[Any]:
        # Unlike multiprocessing, loky needs no `if __name__ == "__main__"` in the user's script.
        from loky import ProcessPoolExecutor

        if self._pool is None:
            limits = dict.fromkeys(_THREAD_LIMITS, str(self._threads))
            self._pool = ProcessPoolExecutor(
                1, initializer=_start, initargs=(os.getpid(),), env=limits
            )
        to_send = None if self.sent == cell.dataset else dataset
        self.sent = cell.dataset
        return self._pool.submit(_run_held, cell, to_send, self._threads)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
        self._pool = self.sent = None


def _block_ctrl_c() -> None:
    """A process inherits this from the thread that starts it, and so is deaf while it imports."""
    if sys.platform != "win32":
        from multiprocessing import resource_tracker

        from loky.backend import resource_tracker as lokys_tracker

        # Starting either of these later would lift the block.
        resource_tracker.ensure_running()
        lokys_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _start(study_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the study ends its workers itself
    threading.Thread(target=_end_with, args=(study_pid,), daemon=True).start()


def _end_with(study_pid: int) -> None:
    """A killed study must leave no worker behind. On Windows, an orphan keeps its parent's id."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        study = psutil.Process(study_pid)
        while study.is_running() and study.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _run_held(cell: Cell, dataset: Dataset | None, threads: int) -> Fit | Failure | None:
    if dataset is not None:
        _held.clear()  # cells come in order of their data set
        _held[cell.dataset] = dataset
    return run_cell(cell, _held[cell.dataset], threads) if cell.dataset in _held else None
