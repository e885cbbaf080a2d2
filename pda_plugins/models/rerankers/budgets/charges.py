"""Limits on a mean over users' lists, each as what an item adds to a user's figure."""

from typing import NamedTuple

import numpy as np

from pda_plugins.data.arrays import Array, padded
from pda_plugins.engine.lookup import sum_by_user
from pda_plugins.models.rerankers.budgets.audience import Audience
from pda_plugins.models.rerankers.budgets.limits import Limit
from pda_plugins.popularity.drift import divergence_terms
from pda_plugins.popularity.groups import HEAD, MIDDLE, TAIL


class Charge(NamedTuple):
    """A cost for each of the users' offers or, if items have `groups`, for each of a group."""

    costs: Array
    groups: Array | None = None


def charge_for(
    limit: Limit, audience: Audience, items: Array, n_items: int, k: int, taken: Array
) -> Charge:
    """For lists of `k` that start with the items `taken`, and go on with some of `items`."""
    lengths = np.clip((items >= 0).sum(axis=1) + (taken >= 0).sum(axis=1), 1, k)
    weights = np.full(len(items), -limit.sign, float)
    if limit.family == "UPD":
        groups = padded(audience.thirds(limit), n_items, MIDDLE)
        costs = _deviations(audience, groups, lengths, k, taken) * weights[:, None, None]
        return Charge(costs.astype(np.float32), groups)
    by_item = audience.popularity(limit)
    if limit.family == "APLT":
        by_item = audience.thirds(limit) == TAIL
    if limit.family == "PL":
        own = sum_by_user(audience.profiles, audience.users, by_item)
        weights *= 100 * audience.profiles.lengths[audience.users] / np.where(own > 0, own, np.inf)
    by_user = (weights / lengths).astype(np.float32)
    return Charge(padded(by_item.astype(np.float32), n_items)[items] * by_user[:, None])


def _deviations(audience: Audience, groups: Array, lengths: Array, k: int, taken: Array) -> Array:
    """Users x groups x items: by how much one more item of a group raises a user's UPD."""
    sizes = audience.profiles.lengths[audience.users]
    steps = []
    for group in (HEAD, MIDDLE, TAIL):
        is_member = groups == group
        own = sum_by_user(audience.profiles, audience.users, is_member.astype(float))
        so_far = (is_member[taken] & (taken >= 0)).sum(axis=1)
        counts = so_far[:, None] + np.arange(k - taken.shape[1] + 1)
        terms = divergence_terms((own / np.maximum(sizes, 1))[:, None], counts / lengths[:, None])
        steps.append(np.diff(terms) * (sizes > 0)[:, None])
    return np.stack(steps, axis=1)
