"""Bias as users meet it: how popular their lists are, and how far from their own profiles."""

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.evaluation.judged import JudgedLists, defined_mean, ratio
from pda_plugins.popularity.drift import jensen_shannon
from pda_plugins.popularity.groups import TAIL

USER_GROUPS = ("niche", "diverse", "blockbuster")


def average_popularity(lists: JudgedLists) -> Array:
    """The list's mean popularity."""
    return lists.list_popularity


def popularity_lift(lists: JudgedLists) -> Array:
    """By how many percent the list's mean popularity exceeds the profile's."""
    return 100 * (ratio(lists.list_popularity, lists.profile_popularity) - 1)


def tail_share(lists: JudgedLists) -> Array:
    """The share of the list that lies in the tail."""
    return ratio(lists.list_thirds[:, TAIL], lists.lengths)


def popularity_deviation(lists: JudgedLists) -> Array:
    """Jensen-Shannon divergence of profile and list over head, middle and tail, in nats."""
    return jensen_shannon(lists.profile_thirds, lists.list_thirds)


def user_groups(lists: JudgedLists) -> Array:
    """Positions in USER_GROUPS, 20/60/20 by the profile's mean popularity; -1 with no profile."""
    order = lists.users_by_profile
    groups = np.full(len(lists.users), -1)
    groups[order] = np.searchsorted([0.2, 0.8], (np.arange(len(order)) + 0.5) / max(len(order), 1))
    return groups


def delta_gap(lists: JudgedLists) -> Array:
    """Per user group: the lists' mean popularity over the profiles', less 1."""
    groups = np.where(lists.lengths > 0, user_groups(lists), -1)
    listed, own = (
        np.array([defined_mean(values[groups == group]) for group in range(len(USER_GROUPS))])
        for values in (lists.list_popularity, lists.profile_popularity)
    )
    return ratio(listed, own) - 1
