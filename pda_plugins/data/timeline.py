"""Cutting time into stages."""

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError, check_choice, check_count

DEFAULT_STAGES = 10
MAX_STAGES = 1_000


def cut_stages(times: Array, n_stages: int, stage_by: str = "time") -> Array:
    """The `n_stages` + 1 edges of equal spans of time, or of stages of equal size."""
    check_count("n_stages", n_stages)
    check_choice("stage_by", stage_by, ("time", "size"))
    if n_stages > MAX_STAGES:
        raise InputError(f"n_stages is {n_stages:,}, and the limit is {MAX_STAGES:,}.")
    if stage_by == "size":
        return np.quantile(times, np.linspace(0, 1, n_stages + 1))
    return np.linspace(times.min(), times.max(), n_stages + 1)


def stage_of(times: Array, edges: Array) -> Array:
    """A time on an edge opens the later stage; the first and last stage have no outer bound."""
    return np.searchsorted(edges[1:-1], times, side="right").astype(np.uint16)


def is_lopsided(sizes: Array) -> bool:
    """Whether the last stage, or all before it, are almost empty, as stray times leave them."""
    return len(sizes) > 1 and bool(min(sizes[-1], sizes[:-1].sum()) < sizes.mean() / 20)
