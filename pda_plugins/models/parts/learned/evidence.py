"""All that a learned ranking knows at one moment, as traits of items, of users and of pairs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from pda_plugins.data.arrays import Array
from pda_plugins.data.growth import Growth
from pda_plugins.data.interactions import Interactions
from pda_plugins.engine.sequences import Reach, sum_visits
from pda_plugins.models.parts.habits import Habits
from pda_plugins.models.parts.interest import Vectors
from pda_plugins.models.parts.learned.neighbours import Neighbours
from pda_plugins.models.parts.learned.sequences import Clock, Sequences
from pda_plugins.models.parts.low_rank import LowRank
from pda_plugins.popularity.stages import Stages

_HALF_LIVES = {  # in stages
    "count 1/256": 1 / 256,
    "count 1/16": 1 / 16,
    "count 1": 1,
    "count 1/64": 1 / 64,
    "recent": 1 / 4,
}
# All are logs. "pause" is the time since the item's last row. "visits" shares each recent visit
# among its items, and "place" says how far into their histories its recent users were.
ITEM_TRAITS = ("visits", *_HALF_LIVES, "count", "age", "pause", "place")
# The logs of the length of a user's history and of the time since it ended, and then three traits
# of their latest items.
USER_TRAITS = ("length", "pause", "recent", "count", "age")
_OF_LATEST_ITEMS = [ITEM_TRAITS.index(name) for name in USER_TRAITS[2:]]
_N_LATEST = 64
_PSEUDO_COUNT, _PSEUDO_VISITS = 0.2, 0.05
_MOMENT, _OLDEST_VISIT = 1 / 256, 3  # stages
_HABIT_HALF_LIFE = 2.0  # stages
_FAINT_HABIT = 0.1  # a decayed count below this adds little
_SHORT_VECTOR = 0.1  # of the median length; a shorter vector's direction is mostly noise


class Profiles(NamedTuple):
    """Of some users. `vectors` is users x 2 x factors: of all their items, and of the latest."""

    is_known: Array
    traits: Array
    vectors: Array
    reach: Reach


@dataclass(frozen=True)
class Evidence:
    """`stages` holds the log. The users are its own, or the `visitors`.

    `habits` is None unless repeats count. `by_cosine` is false only in model files of formats 1
    and 2, whose vectors count with their lengths.
    """

    stages: Stages
    low_rank: Vectors
    sequences: Sequences
    n_neighbours: int
    habits: Habits | None
    by_cosine: bool = True
    visitors: Interactions | None = None
    visits: Sequences | None = None

    @classmethod
    def of(cls, stages: Stages, low_rank: Vectors, n_neighbours: int, repeats: bool) -> Self:
        sequences = Sequences.of(stages.log, Clock.of(stages))
        habits = _habits(stages.log, stages) if repeats else None
        return cls(stages, low_rank, sequences, n_neighbours, habits)

    def after(self, growth: Growth, stages: Stages, by_stage: bool) -> Self:
        """With new rows, and the `stages` that have moved on with them."""
        assert isinstance(self.low_rank, LowRank)
        if len(growth.rows):
            counts = stages.counts_in(stages.latest) if by_stage else growth.log.item_counts
            low_rank = self.low_rank.after(growth, counts / counts.sum())
        else:
            low_rank = self.low_rank.widened(growth.log)
        return replace(
            self,
            stages=stages,
            low_rank=low_rank,
            sequences=self.sequences.after(growth),
            habits=self.habits and self.habits.after(growth, stages.period.last),
        )

    def of_visitors(self, visitors: Interactions, training_stages: Stages) -> Self:
        assert isinstance(self.low_rank, LowRank)
        evidence = replace(
            self,
            low_rank=self.low_rank.of_visitors(visitors, training_stages),
            habits=self.habits and _habits(visitors, self.stages),
            visitors=visitors,
            visits=Sequences.of(visitors, self.sequences.clock),
        )
        for name in ("item_traits", "item_scales", "neighbours"):
            vars(evidence)[name] = getattr(self, name)
        return evidence

    @property
    def audience(self) -> Interactions:
        return self.stages.log if self.visitors is None else self.visitors

    def _log_ages(self, times: Array) -> Array:
        # A time after the end of the log is a stray's, or a visitor's who is there just now.
        period = self.stages.period
        return np.log(self.stages.ages(np.clip(times, period.first, period.last)) + _MOMENT)

    @cached_property
    def item_traits(self) -> Array:
        """Items x ITEM_TRAITS."""
        stages, log, sequences = self.stages, self.stages.log, self.sequences
        counts, clock = log.item_counts, sequences.clock
        # A stray, whose date lies after the end of the log, does not say that an item is in use.
        items = np.arange(log.n_items)
        last_times = sequences.last_times(sequences.by_item, items, until=stages.period.last)
        now, fading = clock.fading(stages, np.array([_HALF_LIVES["recent"]]), _OLDEST_VISIT)
        pause = int(_MOMENT * stages.length / clock.tick)
        sums = sum_visits(sequences.by_user, now, fading.ravel(), pause, log.n_items)
        users, places, visits = sums.T
        traits = (
            np.log(visits + _PSEUDO_VISITS),
            *(np.log(stages.decayed(h) + _PSEUDO_COUNT) for h in _HALF_LIVES.values()),
            np.log(np.maximum(counts, _PSEUDO_COUNT)),
            self._log_ages(sequences.arrivals()),
            self._log_ages(last_times),
            (places + places.sum() / (users.sum() or 1)) / (users + 1),
        )
        return np.stack(traits, axis=1, dtype=np.float32)

    @cached_property
    def item_scales(self) -> Array:
        """What brings each item's vector to a length of about 1."""
        vectors = self.low_rank.items
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        if not (self.by_cosine and lengths.any()):
            return np.ones_like(lengths)
        return 1 / (lengths + _SHORT_VECTOR * np.median(lengths[lengths > 0]))

    @cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours(self.sequences, self.stages, self.n_neighbours)

    def profiles(self, users: Array) -> Profiles:
        sequences, starts = self.visits or self.sequences, self.audience.by_user.starts
        lengths, latest = starts[users + 1] - starts[users], sequences.latest(users, _N_LATEST)
        weights = (1 / (latest.n_later + 2)).astype(np.float32)
        shape = (len(users), self.stages.log.n_items)
        lately = csr_array((weights, latest.rows.items, latest.rows.starts), shape)

        pauses = np.full(len(users), np.nan)
        if self.audience.timestamps is not None:
            pauses = self._log_ages(sequences.last_times(sequences.by_user, users, np.inf))
        of_items = (lately @ self.item_traits)[:, _OF_LATEST_ITEMS]
        of_items /= np.maximum(lately.sum(axis=1), 1e-9)[:, None]
        traits = np.column_stack([np.log1p(lengths), pauses, of_items]).astype(np.float32)

        vectors = np.stack([self.low_rank.users[users], lately @ self.low_rank.items], axis=1)
        if self.by_cosine:
            vectors /= np.maximum(np.linalg.norm(vectors, axis=2, keepdims=True), 1e-12)
        return Profiles(lengths > 0, traits, vectors, self.neighbours.of_histories(latest))

    def own_traits(self, places: Array) -> Array:
        """Of these entries of `by_user`: how often the user had it, a 1, and how long ago."""
        assert self.habits is not None
        often, ago = np.log1p(self.habits.counts[places] / _FAINT_HABIT), np.zeros(len(places))
        if self.audience.timestamps is not None:
            ago = self._log_ages(self.audience.last_times[places])
        return np.stack([often, np.ones(len(places)), ago], axis=1, dtype=np.float32)


def _habits(rows: Interactions, stages: Stages) -> Habits:
    return Habits.of(rows, _HABIT_HALF_LIFE * stages.length, stages.period.last)
