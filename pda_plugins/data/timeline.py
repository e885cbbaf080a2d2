"""Cutting time into stages."""

import logging

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import check_choice, check_count

DEFAULT_STAGES = 10
MAX_STAGES = 1_000
logger = logging.getLogger(__name__)


def cut_stages(times: Array, n_stages: int, stage_by: str = "time") -> Array:
    """The edges of `n_stages` equal spans of time, or of stages of equal size.

    Whole numbers that span no more than `n_stages` are stage numbers, and each is its own stage.
    """
    check_count("n_stages", n_stages, most=MAX_STAGES)
    check_choice("stage_by", stage_by, ("time", "size"))
    if stage_by == "size":
        return np.quantile(times, np.linspace(0, 1, n_stages + 1))
    first, last = times.min(), times.max()
    span = last - first + 1
    if 1 < span < 3 * n_stages and (times == np.round(times)).all():
        if span <= n_stages:
            return np.arange(first, last + 2, dtype=float)
        if n_stages > 1 and span % n_stages:
            message = "%d stages share %d time steps unevenly. n_stages=%d gives each its own."
            logger.warning(message, n_stages, span, span)
    return np.linspace(first, last, n_stages + 1)


def stage_of(times: Array, edges: Array) -> Array:
    """A time on an edge opens the later stage; the first and last stage have no outer bound."""
    return np.searchsorted(edges[1:-1], times, side="right").astype(np.uint16)


def is_lopsided(sizes: Array) -> bool:
    """Whether the last stage, or all before it, are almost empty, as stray times leave them."""
    return len(sizes) > 1 and bool(min(sizes[-1], sizes[:-1].sum()) < sizes.mean() / 20)
