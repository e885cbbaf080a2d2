"""Searching for the prices at which a market's lists meet limits with the most expected hits.

This is the alternating direction method of multipliers. In each round, the limits on the spread of
exposure set a target for every item, and an item's price moves by `stiffness` times the gap between
its level and the target's. Then users choose in turn, and pay the same `stiffness` for going beyond
a target, so that they do not all rush to one cheap item. The stiffness falls from round to round.
A limit on a mean over users has one rate, which rises while it is missed and falls while it is met.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.models.rerankers.budgets.audience import Reading, total_miss
from pda_plugins.models.rerankers.budgets.charges import Charge
from pda_plugins.models.rerankers.budgets.limits import OF_USERS, Bounds, Limit
from pda_plugins.models.rerankers.budgets.market import Charged, Market, Prices
from pda_plugins.models.rerankers.budgets.targets import Rule, bounded, level_of, rule_for

_ROUNDS, _FORCED_ROUNDS = 60, 20
_LEAST_STIFFNESS = 0.05  # of the chance of a list's last item
_HIGHEST_RATE = 1e7  # of the first one


class Round(NamedTuple):
    chosen: Array
    prices: Prices
    miss: float
    expected_hits: float


def best_round(market: Market, limits: list[Limit | None], bounds: Bounds) -> Round:
    """The best one within the limits, or else the closest. A limit of None has a rate of 0."""
    search = _Search(market, limits, bounds)
    best = search.first
    if best.miss == 0:
        return best
    last_met = 0
    for number, (calm, force) in enumerate(_schedule(), 1):
        latest = search.next_round(calm, force)
        best = min(best, latest, key=lambda one: (one.miss, -one.expected_hits))
        if latest.miss == 0:
            last_met = number
        if number >= _ROUNDS and last_met >= 0.9 * _ROUNDS:
            break
    return best


def _schedule() -> Iterator[tuple[float, float]]:
    """For each round: how calm it is, up to 1, and how many times harder users are held to targets.

    Lists that are nearly within the budget are forced into it. If that fails, the prices have
    further to go, and the search starts over from where they are, with larger steps.
    """
    for start in (0, -0.2):
        for calm in np.linspace(start, 1, _ROUNDS):
            yield calm, 1
        for doublings in range(1, _FORCED_ROUNDS + 1):
            yield 1, 2**doublings


class _Search:
    """Its `first` round has no prices."""

    def __init__(self, market: Market, limits: list[Limit | None], bounds: Bounds) -> None:
        self._market, self._bounds, self._n_rates = market, bounds, len(limits)
        self._limits = {place: limit for place, limit in enumerate(limits) if limit is not None}
        self._dials: dict[int, _Dial] = {}
        self._readings: dict[int, Reading] = {}
        no_prices = np.zeros(market.n_items)
        self.first = self._measured(market.choose(no_prices, []), no_prices, 0.0)

        # The chances of an unpriced list's best and last items are the scale of all prices.
        chances = market.chances_of(self.first.chosen)
        self._best_chance = float(chances[:, 0].mean()) or 1.0
        self._last_chance = max(float(chances[:, -1].mean()), self._best_chance / 1000)

        self._rules: list[Rule] = []
        for place, limit in self._limits.items():
            if limit.family in OF_USERS:
                self._dials[place] = _Dial(market.charge(limit), self._last_chance)
            else:
                self._rules.append(rule_for(limit, market.audience, market.is_offered))
        if bounds.are_set:
            floors, caps = (np.where(market.is_offered, b, 0) for b in (bounds.floors, bounds.caps))
            self._rules.append(partial(bounded, floors, caps))
        self._shares = np.zeros((len(self._rules), market.n_items))  # each rule's part of a price

    def next_round(self, calm: float, force: float) -> Round:
        market, stiffness = self._market, self._stiffness(calm)
        charged: Charged = []
        for place, dial in self._dials.items():
            dial.turn(self._readings[place].miss > 0, least_step=0.1 * 0.001**calm)
            if dial.rate:
                charged.append((dial.users_rates(calm), dial.charge))

        target = level_of(market.exposure)
        for rule, share in zip(self._rules, self._shares, strict=True):
            demand = target + share / stiffness
            target = rule(demand, market.exposure)
            # A price that leapt would take many rounds to come back.
            share += np.clip(stiffness * (demand - target) - share, -stiffness, stiffness)

        prices, pull = self._shares.sum(axis=0), force * stiffness
        crowding = level_of(np.arange(len(market.items) + 1) + 0.5)
        chosen = market.choose(prices - pull * target, charged, pull * crowding)
        if market.is_offered.any():  # what the audience cannot get has the usual price for others
            prices[~market.is_offered] = np.median(prices[market.is_offered])
        return self._measured(chosen, prices, stiffness)

    def _stiffness(self, calm: float) -> float:
        if not self._rules:
            return 0.0
        highest = max([self._best_chance, *(dial.typical_cost for dial in self._dials.values())])
        return highest * (_LEAST_STIFFNESS * self._last_chance / highest) ** calm

    def _measured(self, chosen: Array, of_items: Array, stiffness: float) -> Round:
        market, limits = self._market, self._limits
        readings = market.audience.read_all([*limits.values()], self._bounds, market.lists(chosen))
        self._readings = dict(zip(limits, readings, strict=False))  # those of bounds come last
        rates = [self._dials[n].rate if n in self._dials else 0.0 for n in range(self._n_rates)]
        prices = Prices(market.k, of_items, rates, blur=3 * stiffness)
        expected_hits = float(market.chances_of(chosen).sum(dtype=float))
        return Round(chosen, prices, total_miss(readings), expected_hits)


class _Dial:
    """The rate of one charge. Its steps grow while they go one way, and halve when they turn."""

    def __init__(self, charge: Charge, first_cost: float) -> None:
        self.charge, self.rate = charge, 0.0
        self._scale = float(np.abs(charge.costs).mean()) or 1.0
        self._first_rate = first_cost / self._scale
        self._step, self._was_missed = 1.0, True
        self._random = np.random.default_rng(0)

    @property
    def typical_cost(self) -> float:
        return self.rate * self._scale

    def users_rates(self, calm: float) -> Array:
        """A little apart, so that users who are alike do not all give way at once.

        Among few users, each round then also tries another way to use up the budget.
        """
        n_users = len(self.charge.costs)
        apart = max(min(3 / n_users, 0.1) * (1 - calm) ** 2, 0.001)
        return self.rate * self._random.uniform(1 - apart, 1 + apart, n_users)

    def turn(self, is_missed: bool, least_step: float) -> None:
        if not self.rate:
            self.rate = self._first_rate if is_missed else 0.0
            return
        step = self._step * (1.3 if is_missed == self._was_missed else 0.5)
        self._step, self._was_missed = min(max(step, least_step), 1.0), is_missed
        rate = self.rate * np.exp(self._step if is_missed else -self._step)
        self.rate = float(min(rate, _HIGHEST_RATE * self._first_rate))
