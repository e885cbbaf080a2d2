"""Refusing a job that cannot fit, before it starts."""

from pathlib import Path

from pda_plugins.data.errors import InputError, check_count

MAX_ROWS = 2_000_000_000  # codes and row positions have 32 bits
MAX_K = MAX_ROWS  # a huge k asks for all items, and the lists are held to the free memory
_NOT_WORTH_ASKING = 1 << 27
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_k(k: object) -> None:
    check_count("k", k, most=MAX_K)


def check_rows(n_rows: int, source: object) -> None:
    if n_rows > MAX_ROWS:
        raise InputError(f"{source} has {n_rows:,} rows, and the limit is {MAX_ROWS:,}.")


def check_memory(n_bytes: float, job: str, remedy: str) -> None:
    if n_bytes > _NOT_WORTH_ASKING and n_bytes > (free := free_memory()):
        raise InputError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            f"free. {remedy}"
        )


def free_memory() -> int:
    """The bytes that the machine, its container and `ulimit -v` leave to this process."""
    import psutil

    process = psutil.Process()
    room = [psutil.virtual_memory().available + psutil.swap_memory().free]
    if psutil.LINUX:
        if (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            room.append(cap - process.memory_info().vms)
        if _CONTAINER_LIMIT.is_file() and (text := _CONTAINER_LIMIT.read_text().strip()) != "max":
            room.append(int(text) - process.memory_info().rss)
    return max(min(room), 0)
