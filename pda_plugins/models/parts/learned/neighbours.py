"""For each item, the items that came near it in its users' histories."""

import threading
from typing import Any

import numpy as np

from pda_plugins.engine.sequences import Reach, find_neighbours
from pda_plugins.models.parts.learned.sequences import Latest, Sequences
from pda_plugins.popularity.stages import Stages

_MOST_USERS = 200  # of an item; its latest stand for the rest
_WINDOW = 25  # places before and after
_HALF_LIVES = (3.0, 0.25)  # in stages, for the two kinds
_OLDEST = 10  # stages; what is older fades no further
_FALLING = (0.25, 0.5)
_BACKWARDS = (1.0, 0.8)


class Neighbours:
    """Two kinds of cosine between items: "came with", and "came soon after, lately".

    An item's neighbours are found when a user first needs them, so an update does not wait for all.
    """

    def __init__(self, sequences: Sequences, stages: Stages, size: int) -> None:
        self._arguments = sequences, stages, size
        n_items, clock = stages.log.n_items, sequences.clock
        self._items = np.empty((n_items, size), np.int32)
        self._likeness = np.empty((n_items, size, 2), np.float32)
        self._is_found = np.full(n_items, size == 0)
        self._own = threading.local()  # making room for sums would take longer than one list

        places = np.arange(-_WINDOW, _WINDOW + 1)[:, None]
        closeness = np.maximum(np.abs(places), 1.0) ** -np.array(_FALLING)
        closeness *= np.where(places < 0, _BACKWARDS, places > 0)
        self._settings = (
            sequences.by_item,
            sequences.by_user,
            _MOST_USERS,
            closeness.astype(np.float32),
            *clock.fading(stages, np.array(_HALF_LIVES), _OLDEST),
            ((stages.log.item_counts + 2) ** -0.5).astype(np.float32),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts empty. Frameworks hand their workers arrays that cannot be written to."""
        return type(self), self._arguments

    def of_histories(self, latest: Latest) -> Reach:
        """The first kind from all the latest items alike, and the second mostly from the last."""
        if not hasattr(self._own, "sums"):
            self._own.sums = np.zeros((len(self._items), 2), np.float32)
        rows, table = latest.rows, (self._items, self._likeness, self._own.sums)
        missing = np.unique(rows.items[~self._is_found[rows.items]])
        if len(missing):
            # Two threads may find the same item's at once, and then write the same values.
            find_neighbours(missing, *self._settings, *table)
            self._is_found[missing] = True
        lengths = np.repeat(rows.lengths, rows.lengths)
        weights = np.column_stack([lengths**-0.5, 1 / (latest.n_later + 2)]).astype(np.float32)
        return Reach(rows, weights, *table)
