"""Each user's items and each item's users, in the order in which they last met."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from pda_plugins.data.arrays import Array, Rows, run_starts, sort_with_order
from pda_plugins.data.growth import Growth
from pda_plugins.data.interactions import Interactions
from pda_plugins.engine.sequences import CODE_BITS, CODE_MASK, FADING_BITS
from pda_plugins.popularity.stages import Stages

_TICKS_PER_STAGE = 2**20
_LAST_TICK = 2**31 - 1
_FAINTEST = 40  # halvings; single precision is slow and inexact near its end


class Clock(NamedTuple):
    """Times as whole ticks, within a thousand stages of the end of a log."""

    tick: float
    origin: float

    @classmethod
    def of(cls, stages: Stages) -> Self:
        # A power of two, so that a log which has grown or was loaded ticks at the same times.
        tick = 2.0 ** round(math.log2(stages.length / _TICKS_PER_STAGE))
        return cls(tick, stages.period.last // tick - _LAST_TICK // 2)

    def ticks(self, times: Array) -> Array:
        return np.clip(np.floor(times / self.tick) - self.origin, 0, _LAST_TICK).astype(np.int64)

    def fading(self, stages: Stages, half_lives: Array, oldest: float) -> tuple[int, Array]:
        """The tick of now, and ages x half-lives as the kernels look them up. All is in stages."""
        ages = np.arange(0, oldest, self.tick * 2**FADING_BITS / stages.length)
        weights = np.exp2(-np.minimum(ages[:, None] / half_lives, _FAINTEST))
        return int(self.ticks(np.array(stages.period.last))), weights.astype(np.float32)

    def entries(self, times: Array, codes: Array) -> Array:
        return self.ticks(times) << CODE_BITS | codes

    def times(self, entries: Array) -> Array:
        return ((entries >> CODE_BITS) + self.origin) * self.tick


class Latest(NamedTuple):
    """Some users' latest items, with how many of their items came later than each.

    Items of one time, as in a basket, share the mean of their places.
    """

    rows: Rows
    n_later: Array


@dataclass(frozen=True)
class Sequences:
    """The `items` of both tables are entries: a time and the code of an item, or of a user."""

    clock: Clock
    by_user: Rows
    by_item: Rows

    @classmethod
    def of(cls, log: Interactions, clock: Clock) -> Self:
        """Without timestamps, all rows are of one time."""
        users, items = log.by_user.pairs_of(np.arange(log.n_users))
        times = np.zeros(len(users)) if log.timestamps is None else log.last_times
        return cls(
            clock,
            _sorted_rows(users, clock.entries(times, items), log.n_users),
            _sorted_rows(items, clock.entries(times, users), log.n_items),
        )

    def after(self, growth: Growth) -> Self:
        """The same as `of` would give for the grown log, without sorting the old rows."""
        before, log, clock = growth.before, growth.log, self.clock
        pairs = run_starts(growth.places)
        users, items = growth.rows.users[pairs], growth.rows.items[pairs]
        times = log.last_times[growth.places[pairs]]
        old_places, again = before.by_user.locate(users, items)
        old_times = before.last_times[old_places[again]]

        def moved(rows: Rows, owners: Array, codes: Array, n_owners: int) -> Rows:
            if again.any():
                gone = rows.locate(owners[again], clock.entries(old_times, codes[again]))[0]
                gone_before = np.searchsorted(np.sort(gone), rows.starts)
                rows = Rows(rows.starts - gone_before, np.delete(rows.items, gone))
            new = _sorted_rows(owners, clock.entries(times, codes), n_owners)
            places = rows.locate(np.sort(owners), new.items)[0]
            starts = rows.padded(n_owners).starts + new.starts
            return Rows(starts, np.insert(rows.items, places, new.items))

        return replace(
            self,
            by_user=moved(self.by_user, users, items, log.n_users),
            by_item=moved(self.by_item, items, users, log.n_items),
        )

    def last_times(self, rows: Rows, owners: Array, until: float) -> Array:
        """Of these owners in one of the two tables; minus infinity for those with no entry yet."""
        bound = self.clock.entries(np.full(len(owners), until), np.array(CODE_MASK))
        times, ends = np.full(len(owners), -np.inf), rows.starts[owners + 1]
        has_later = ends > rows.starts[owners]
        has_later[has_later] = rows.items[ends[has_later] - 1] > bound[has_later]
        ends[has_later] = rows.locate(owners[has_later], bound[has_later])[0]
        has_any = ends > rows.starts[owners]
        times[has_any] = self.clock.times(rows.items[ends[has_any] - 1])
        return times

    def arrivals(self) -> Array:
        """When each item came, or infinity. The first fiftieth of its rows may have false dates."""
        lengths, times = self.by_item.lengths, np.full(len(self.by_item.lengths), np.inf)
        places = (self.by_item.starts[:-1] + lengths // 50)[lengths > 0]
        times[lengths > 0] = self.clock.times(self.by_item.items[places])
        return times

    def latest(self, users: Array, most: int) -> Latest:
        ends = self.by_user.starts[users + 1]
        lengths = np.minimum(ends - self.by_user.starts[users], most)
        starts = np.append(0, np.cumsum(lengths))
        n_later = np.repeat(starts[1:] - 1, lengths) - np.arange(starts[-1])
        entries = self.by_user.items[np.repeat(ends - 1, lengths) - n_later]
        owners = np.repeat(np.arange(len(users)), lengths)
        ties = run_starts(owners << CODE_BITS | entries >> CODE_BITS)
        sizes = np.diff(ties, append=len(entries))
        shared = np.repeat(n_later[ties] - (sizes - 1) / 2, sizes)
        return Latest(Rows(starts, (entries & CODE_MASK).astype(np.int32)), shared)


def _sorted_rows(owners: Array, entries: Array, n_owners: int) -> Rows:
    if not len(owners):
        return Rows(np.zeros(n_owners + 1, np.int64), entries)
    by_time = np.argsort(entries)
    sorted_owners, order = sort_with_order(owners[by_time].astype(np.int64))
    return Rows(np.searchsorted(sorted_owners, np.arange(n_owners + 1)), entries[by_time[order]])
