"""Item popularity stage by stage."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.limits import check_memory
from pda_plugins.data.reading import Data, read_interactions
from pda_plugins.data.strays import trusted_times
from pda_plugins.data.timeline import DEFAULT_STAGES, cut_stages, is_lopsided, stage_of

logger = logging.getLogger(__name__)
# Its stages hold a shallow copy of their log, so that the log itself can be freed.
_known: "WeakKeyDictionary[Interactions, dict[int | None, Stages]]" = WeakKeyDictionary()


@dataclass(frozen=True)
class Stages:
    """A log's distinct `pairs`, their `times`, and the `edges` of the stages that they fall in.

    Stray times have been moved into the period in which the log ran.
    """

    pairs: Interactions
    times: Array
    edges: Array

    @classmethod
    def of(cls, log: Interactions, n_stages: int | None = None) -> "Stages":
        """Cut `n_stages` stages or, if that is None, take those of the split that made the log."""
        # Every model and evaluation of one split asks for the same stages.
        known = _known.setdefault(log, {})
        if n_stages not in known:
            known[n_stages] = cls._cut(replace(log.distinct), n_stages)
        return known[n_stages]

    @classmethod
    def _cut(cls, pairs: Interactions, n_stages: int | None) -> Self:
        times = trusted_times(pairs.times("Popularity by stage"))
        if n_stages is None and pairs.stage_edges is not None:
            return cls(pairs, times, pairs.stage_edges)
        n_stages = n_stages or DEFAULT_STAGES
        stages = cls(pairs, times, cut_stages(times, n_stages))
        sizes = stages.counts.sum(axis=1)
        if is_lopsided(sizes) and times.min() < times.max():
            logger.warning(
                "Equal spans of time would hold %s rows. Using stages of equal size.",
                ", ".join(map(str, sizes)),
            )
            return cls(pairs, times, cut_stages(times, n_stages, "size"))
        return stages

    def __len__(self) -> int:
        return len(self.edges) - 1

    @cached_property
    def of_pairs(self) -> Array:
        """The stage of each pair."""
        return stage_of(self.times, self.edges)

    @cached_property
    def counts(self) -> Array:
        """Stages x items: each item's new users in each stage."""
        n_items = self.pairs.n_items
        job = f"Counting {n_items:,} items in {len(self):,} stages"
        check_memory(32 * len(self) * n_items, job, "Lower n_stages, or raise min_count.")
        cells = self.of_pairs.astype(np.int64) * n_items + self.pairs.items
        return np.bincount(cells, minlength=len(self) * n_items).reshape(len(self), n_items)

    @cached_property
    def popularity(self) -> Array:
        """The counts over their stage's largest. Not smoothed: an absent item has exactly 0."""
        return over_largest(self.counts)

    @cached_property
    def latest(self) -> int:
        """The last stage that has rows."""
        return int(self.of_pairs.max())

    @cached_property
    def latest_shares(self) -> Array:
        """Each item's users in the latest stage over all users in it."""
        users = np.bincount(self.pairs.users[self.of_pairs == self.latest])
        return self.counts[self.latest] / np.count_nonzero(users)

    @cached_property
    def ages(self) -> Array:
        """The time from each pair to the latest one, in lengths of the latest stage."""
        length = self.edges[self.latest + 1] - self.edges[self.latest]
        return (self.times.max() - self.times) / (length or 1)


def over_largest(values: Array) -> Array:
    """Scale each row to a maximum of 1. A row of zeros stays so."""
    largest = values.max(axis=-1, keepdims=True)
    return values / np.where(largest > 0, largest, 1)


def stage_popularity(data: Data, n_stages: int | None = None) -> pd.DataFrame:
    """Items x stages, numbered from 1: an item's count over the stage's largest count."""
    stages = Stages.of(read_interactions(data), n_stages)
    return pd.DataFrame(
        stages.popularity.T,
        index=stages.pairs.item_ids.rename("item"),
        columns=pd.RangeIndex(1, len(stages) + 1, name="stage"),
    )
