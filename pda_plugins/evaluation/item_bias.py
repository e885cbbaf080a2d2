"""Bias as items meet it: how exposure is spread over the training items."""

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.profile import correlation
from pda_plugins.evaluation.judged import JudgedLists, defined_mean, ratio
from pda_plugins.popularity.groups import TAIL, TENTHS, item_groups
from pda_plugins.popularity.inequality import entropy_of, gini_of


def popularity_correlation(lists: JudgedLists) -> float:
    """Pearson's correlation of popularity and times recommended."""
    return correlation(lists.popularity, lists.exposure)


def recommendation_rate(lists: JudgedLists) -> Array:
    """The share of recommendations in each of ten groups of equal total popularity."""
    groups = item_groups(lists.popularity, TENTHS, lists.item_places)
    return ratio(np.bincount(groups, lists.exposure, len(TENTHS) + 1), lists.exposure.sum())


def recommendation_rate_spread(lists: JudgedLists) -> float:
    """The standard deviation of the ten recommendation rates."""
    return float(recommendation_rate(lists).std())


def coverage(lists: JudgedLists) -> float:
    """The share of items that are ever recommended."""
    return float((lists.exposure > 0).mean())


def tail_coverage(lists: JudgedLists) -> float:
    """The share of tail items that are ever recommended."""
    return defined_mean(lists.exposure[lists.thirds == TAIL] > 0)


def gini(lists: JudgedLists) -> float:
    """Inequality of exposure: 0 when all items get the same, 1 - 1/n when one gets all."""
    return gini_of(lists.exposure)


def entropy(lists: JudgedLists) -> float:
    """Shannon entropy of exposure, in nats."""
    return entropy_of(lists.exposure)


def statistical_parity(lists: JudgedLists) -> float:
    """How unequal the chances of head and tail candidates are to be recommended."""
    tail, listed = lists.thirds == TAIL, lists.lengths > 0
    candidates = np.bincount(tail, minlength=2) * float(listed.sum())
    if not lists.repeats:
        owned = lists.profile_thirds[listed].sum(axis=0)
        candidates -= [lists.user_sum(lists.hidden, group)[listed].sum() for group in (~tail, tail)]
        candidates -= [owned.sum() - owned[TAIL], owned[TAIL]]
    return _relative_spread(np.bincount(tail, lists.exposure, 2), candidates)


def equal_opportunity(lists: JudgedLists) -> float:
    """How unequal the chances of head and tail test items are to be recommended."""
    tail = lists.thirds == TAIL
    hits = np.bincount(tail[lists.hit_items], minlength=2)
    return _relative_spread(hits, np.bincount(tail[lists.relevant.items], minlength=2))


def _relative_spread(successes: Array, chances: Array) -> float:
    rates = ratio(successes, chances)
    return float(ratio(rates.std(), rates.mean()))
