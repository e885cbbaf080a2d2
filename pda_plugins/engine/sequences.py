"""Kernels over histories in order of time: which items come near which."""

from typing import NamedTuple

import numpy as np
from numba import njit

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.engine.compiling import kernel
from pda_plugins.engine.elementary import quick_log
from pda_plugins.engine.heaps import replace_top

# An entry of a sequence holds a time above a code, so that entries sort by time.
CODE_BITS = 32
CODE_MASK = (1 << CODE_BITS) - 1
FADING_BITS = 12  # so many bits of a time make no difference to how far it has faded
f32, u32, u64 = np.float32, np.uint32, np.uint64


class Reach(NamedTuple):
    """Some users' `latest` items, with two `weights` each, and the table of all items' neighbours.

    A user's two sums for an item are those of weight * likeness, over their latest items. `sums`
    is room to add them up in: items x 2 zeros, which every kernel leaves as it finds them.
    """

    latest: Rows
    weights: Array
    neighbours: Array
    likeness: Array
    sums: Array

    @property
    def room(self) -> int:
        """The most neighbours that one of the users has."""
        return int(self.latest.lengths.max(initial=0)) * int(self.neighbours.shape[1])


@kernel(nogil=True)
def find_neighbours(
    sources: Array,
    by_item: Rows,
    by_user: Rows,
    most_users: int,
    closeness: Array,
    now: int,
    fading: Array,
    item_scales: Array,
    neighbours: Array,
    likeness: Array,
    sums: Array,
) -> None:
    """Write the rows of the `sources` in `neighbours` and in `likeness`, which is of two kinds.

    Each of a source's latest `most_users` adds to the items around it in their own sequence:
    `closeness[place, kind] * fading[age, kind] / sqrt(their length + 2)`. The middle place is the
    source's own. The sums are then scaled by both items' `item_scales`.
    """
    window, size, oldest = len(closeness) // 2, neighbours.shape[1], len(fading) - 1
    met = np.empty(most_users * len(closeness) + 1, u32)
    merits, best = np.empty((1, size)), np.empty((1, size), u64)
    for source in sources:
        first, end = by_item.starts[source], by_item.starts[source + 1]
        n_used, n_met = min(end - first, most_users), 0
        for entry in by_item.items[end - n_used : end]:
            user = entry & CODE_MASK
            start, stop = by_user.starts[user], by_user.starts[user + 1]
            place, length, own = start, stop - start, entry - user + source
            while length > 1:
                half = length // 2
                place += half * (by_user.items[u64(place + half)] <= own)
                length -= half
            weight = f32(1 / np.sqrt(stop - start + 2))
            for other in range(max(start, place - window), min(stop, place + window + 1)):
                near = by_user.items[u64(other)]
                item, offset = u32(near & CODE_MASK), u64(other - place + window)
                age = u64(min(abs(now - (near >> CODE_BITS)) >> FADING_BITS, oldest))
                met[u64(n_met)] = item
                n_met += (sums[item, 0] == 0) & (other != place)
                sums[item, 0] += weight * closeness[offset, 0] * fading[age, 0]
                sums[item, 1] += weight * closeness[offset, 1] * fading[age, 1]

        merits[:], best[:] = 0, source
        for item in met[:n_met]:
            merit = np.float64((sums[item, 0] + sums[item, 1]) * item_scales[item])
            if merit > merits[0, 0]:
                replace_top(merits, best, u64(0), size, merit, u64(item))
        source_scale = item_scales[source] * (end - first) / max(n_used, 1)
        for n, item in enumerate(best[0]):
            neighbours[source, n] = item
            for kind in range(2):
                likeness[source, n, kind] = sums[item, kind] * item_scales[item] * source_scale
        for item in met[:n_met]:
            sums[item, 0] = sums[item, 1] = 0


@njit(inline="always")
def _reach(reach: Reach, user: int, items: Array, found: Array) -> int:
    """Write the user's neighbours to `items` and their two sums to `found`, and count them.

    An item that is reached again stands there again, with sums of 0.
    """
    latest, weights, neighbours, likeness, sums = reach
    n_found = u64(0)
    for entry in range(latest.starts[user], latest.starts[user + 1]):
        source, first, second = u32(latest.items[entry]), weights[entry, 0], weights[entry, 1]
        for n in range(u64(neighbours.shape[1])):
            item = u32(neighbours[source, n])
            sums[item, 0] += first * likeness[source, n, 0]
            sums[item, 1] += second * likeness[source, n, 1]
            items[n_found] = item
            n_found += u64(1)
    for n in range(n_found):
        item = items[n]
        found[0, n], found[1, n] = sums[item, 0], sums[item, 1]
        sums[item, 0] = sums[item, 1] = 0
    return int(n_found)


@kernel(nogil=True, fastmath=True, error_model="numpy")
def add_nearness(block: Array, reach: Reach, room: int, faint: Array, weights: Array) -> None:
    """Add `weights[user, kind] * log(1 + sum / faint[kind])` to a users x items block."""
    items, found, gains = np.empty(room, u32), np.empty((2, room), f32), np.empty(room, f32)
    scales = f32(1) / faint[0], f32(1) / faint[1]
    for user in range(len(block)):
        n_found = _reach(reach, user, items, found)
        first, second = weights[user, 0], weights[user, 1]
        for n in range(u64(n_found)):
            gains[n] = first * quick_log(f32(1) + found[0, n] * scales[0])
            gains[n] += second * quick_log(f32(1) + found[1, n] * scales[1])
        for n in range(u64(n_found)):
            block[user, items[n]] += gains[n]


@kernel(nogil=True)
def likeness_at(wanted: Array, reach: Reach, room: int) -> Array:
    """The two sums for each user's `wanted` items."""
    sums, items = reach.sums, np.empty(room, u32)
    found, result = np.empty((2, room), f32), np.empty((*wanted.shape, 2), f32)
    for user in range(len(wanted)):
        n_found = _reach(reach, user, items, found)
        for n in range(n_found):
            sums[items[n], 0] += found[0, n]
            sums[items[n], 1] += found[1, n]
        for column, item in enumerate(wanted[user]):
            result[user, column, 0], result[user, column, 1] = sums[item, 0], sums[item, 1]
        for item in items[:n_found]:
            sums[item, 0] = sums[item, 1] = 0
    return result


@njit(inline="always")
def _time(rows: Rows, place: int) -> int:
    return int(rows.items[place] >> CODE_BITS)


@kernel(nogil=True)
def sum_visits(by_user: Rows, now: int, fading: Array, pause: int, n_items: int) -> Array:
    """Three sums over each item's users, who fade by `fading[age]` and are left out past its end.

    They are of 1, of the log of the item's place in the user's sequence, and of 1 over the number
    of items in that visit. A visit ends with a `pause`.
    """
    sums = np.zeros((n_items, 3))
    for user in range(len(by_user.starts) - 1):
        start, end = by_user.starts[user], by_user.starts[user + 1]
        while end > start and (now - _time(by_user, end - 1)) >> FADING_BITS < len(fading):
            first = end - 1
            while first > start and _time(by_user, first) - _time(by_user, first - 1) < pause:
                first -= 1
            for place in range(first, end):
                entry = by_user.items[place]
                weight = fading[
                    min(abs(now - (entry >> CODE_BITS)) >> FADING_BITS, len(fading) - 1)
                ]
                sums[entry & CODE_MASK, 0] += weight
                sums[entry & CODE_MASK, 1] += weight * np.log(f32(place - start + 1))
                sums[entry & CODE_MASK, 2] += weight / (end - first)
            end = first
    return sums
