"""Users who choose from their shortlists at given prices."""

from typing import NamedTuple

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.engine.pricing import Offers, choose_in_turn
from pda_plugins.models.rerankers.budgets.audience import Audience, exposure_of
from pda_plugins.models.rerankers.budgets.charges import Charge, charge_for
from pda_plugins.models.rerankers.budgets.limits import Limit

Charged = list[tuple[Array | float, Charge]]  # each charge with its rate, or a rate for each user


class Prices(NamedTuple):
    """For the places of a list up to `k`: each item's price, and each limit's rate of charge.

    The items' prices are exact to about `blur`.
    """

    k: int
    of_items: Array
    rates: list[float]
    blur: float


class Market:
    """Each user fills a list up to `k`, after the items `taken`, from `items` with `chances`."""

    def __init__(
        self, items: Array, chances: Array, audience: Audience, n_items: int, k: int, taken: Array
    ) -> None:
        self.items, self.chances, self.audience = items, chances, audience
        self.n_items, self.k, self.taken = n_items, k, taken
        self.exposure = exposure_of(taken, n_items)
        self.is_offered = self.exposure + exposure_of(items, n_items) > 0
        self._chosen = np.full((len(items), k - taken.shape[1]), -1, np.int32)

    @classmethod
    def first(cls, items: Array, chances: Array, audience: Audience, n_items: int) -> "Market":
        """One in which nothing is chosen yet, for `up_to`."""
        return cls(items, chances, audience, n_items, 0, items[:, :0])

    def up_to(self, k: int, chosen: Array) -> "Market":
        """The market for the next places, once these columns are chosen in this one."""
        left = self.items.copy()
        users, places = np.nonzero(chosen >= 0)
        left[users, chosen[users, places]] = -1
        return Market(left, self.chances, self.audience, self.n_items, k, self.lists(chosen))

    def charge(self, limit: Limit) -> Charge:
        return charge_for(limit, self.audience, self.items, self.n_items, self.k, self.taken)

    def choose(self, prices: Array, charged: Charged, surcharges: Array | None = None) -> Array:
        """Each user's columns, by chance less price and each charge at its rate.

        An item that n other users have chosen costs `surcharges[n]` more.
        """
        values, groups = self.chances, np.zeros(self.n_items, np.int8)
        group_costs = np.zeros((len(values), 1, self._chosen.shape[1]), np.float32)
        for rate, charge in charged:
            costs = (np.asarray(rate, np.float32) * charge.costs.T).T
            if charge.groups is None:
                values = values - costs
            else:
                groups, group_costs = charge.groups, group_costs + costs
        if surcharges is None:
            surcharges = np.zeros(len(values) + 1)
        offers = Offers(self.items, values, groups, group_costs)
        choose_in_turn(offers, prices, surcharges, self.exposure, self._chosen)
        return self._chosen.copy()

    def best_first(self, chosen: Array) -> Array:
        """No limit cares for the order within these places, so the likeliest items lead."""
        order = np.lexsort((chosen, -self.chances_of(chosen), chosen < 0))
        return np.take_along_axis(chosen, order, axis=1)

    def lists(self, chosen: Array) -> Array:
        items = np.where(chosen >= 0, np.take_along_axis(self.items, chosen, axis=1), -1)
        return np.hstack([self.taken, items])

    def chances_of(self, chosen: Array) -> Array:
        return np.take_along_axis(self.chances, chosen, axis=1) * (chosen >= 0)


def first_places(items: Array, k: int) -> Array:
    """The lists without any prices, since a shortlist starts with the model's own best items."""
    lists = items[:, :k]
    return np.pad(lists, ((0, 0), (0, k - lists.shape[1])), constant_values=-1)


def lists_at(
    prices: list[Prices], limits: list[Limit], items: Array, chances: Array, audience: Audience
) -> Array:
    """The lists of users who take the prices as they are, each without regard to the others."""
    market, chosen = Market.first(items, chances, audience, len(prices[0].of_items)), items[:, :0]
    for k, of_items, rates, _ in prices:
        market = market.up_to(k, chosen)
        pairs = zip(rates, limits, strict=True)
        charged: Charged = [(rate, market.charge(limit)) for rate, limit in pairs if rate]
        chosen = market.best_first(market.choose(of_items, charged))
    return market.lists(chosen)
