"""Peak memory of a job, on Linux."""

import multiprocessing
import re
from collections.abc import Callable
from pathlib import Path


def peak_gigabytes(job: Callable[[], object]) -> float:
    """The most memory that a new process holds while it runs the job, imports included."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_run, [job])


def _run(job: Callable[[], object]) -> float:
    job()
    return own_peak_gigabytes()


def own_peak_gigabytes() -> float:
    # Unlike getrusage, this does not inherit the parent's peak.
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e9
