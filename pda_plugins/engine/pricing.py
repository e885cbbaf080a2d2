"""Choosing lists from shortlists by value less price, one user after another."""

from typing import NamedTuple

import numpy as np
from numba import njit

from pda_plugins.data.arrays import Array
from pda_plugins.engine.compiling import kernel


class Offers(NamedTuple):
    """What users can choose from, with a row for each user.

    `items` is -1 where there is none, and `values` has the worth of each. An item is in one of
    the `groups`, and a user's j-th item of a group costs `group_costs[user, group, j]` more, which
    must not fall with j.
    """

    items: Array
    values: Array
    groups: Array
    group_costs: Array


@kernel(nogil=True)
def choose_in_turn(
    offers: Offers, prices: Array, surcharges: Array, exposure: Array, chosen: Array
) -> None:
    """Let each user in turn give their items back and choose anew.

    An item that stands in n other lists costs its price plus `surcharges[n]`. `chosen` has each
    user's columns of the offers, best first and then -1. It changes in place, as `exposure` does.
    """
    items, values, groups, group_costs = offers
    n_groups, k = group_costs.shape[1], chosen.shape[1]
    costs = prices + surcharges[exposure]
    best, columns = np.empty((n_groups, k)), np.empty((n_groups, k), np.int32)
    sizes, taken = np.zeros(n_groups, np.int64), np.zeros(n_groups, np.int64)
    floors = np.empty(n_groups)
    for user in range(len(items)):
        taken[:], floors[:] = 0, np.inf
        for column in chosen[user]:
            if column >= 0:
                item = items[user, column]
                exposure[item] -= 1
                costs[item] = prices[item] + surcharges[exposure[item]]
                group = groups[item]
                taken[group] += 1
                floors[group] = min(floors[group], values[user, column] - costs[item])
        # Nothing that gains less than the old list's worst item can enter the new one.
        least = np.inf if chosen[user, k - 1] >= 0 else -np.inf
        for group in range(n_groups):
            if taken[group]:
                least = min(least, floors[group] - group_costs[user, group, taken[group] - 1])

        sizes[:], taken[:], floors[:] = 0, 0, least if n_groups == 1 else -np.inf
        for column in range(items.shape[1]):
            item = items[user, column]
            if item < 0:
                continue
            net, group = values[user, column] - costs[np.uint32(item)], groups[np.uint32(item)]
            if net >= floors[group]:
                _insert(best, columns, sizes, group, net, column)
                last = sizes[group] - 1
                if best[group, last] - group_costs[user, group, last] < least:
                    floors[group], sizes[group] = best[group, last], last

        for rank in range(k):
            winner, highest = -1, -np.inf
            for group in range(n_groups):
                if taken[group] < sizes[group]:
                    net = best[group, taken[group]] - group_costs[user, group, taken[group]]
                    if net > highest:
                        winner, highest = group, net
            chosen[user, rank] = -1
            if winner >= 0:
                chosen[user, rank] = columns[winner, taken[winner]]
                taken[winner] += 1
                item = items[user, chosen[user, rank]]
                exposure[item] += 1
                costs[item] = prices[item] + surcharges[exposure[item]]


@njit(inline="always")
def _insert(best: Array, columns: Array, sizes: Array, group: int, net: float, column: int) -> None:
    """Keep a group's best offers in order. Among equals, the earlier stays ahead."""
    k = best.shape[1]
    if sizes[group] < k or net > best[group, k - 1]:
        place = min(sizes[group], k - 1)
        while place > 0 and best[group, place - 1] < net:
            best[group, place] = best[group, place - 1]
            columns[group, place] = columns[group, place - 1]
            place -= 1
        best[group, place], columns[group, place] = net, column
        sizes[group] = min(sizes[group] + 1, k)
