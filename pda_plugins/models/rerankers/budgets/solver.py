"""Finding the prices at which lists meet a budget with the most expected hits.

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
from pda_plugins.models.rerankers.budgets.audience import Audience, total_miss
from pda_plugins.models.rerankers.budgets.charges import Charge
from pda_plugins.models.rerankers.budgets.limits import OF_USERS, Bounds, Budget, Limit
from pda_plugins.models.rerankers.budgets.market import Charged, Market, Prices, first_places
from pda_plugins.models.rerankers.budgets.targets import (
    OF_SPREAD,
    Rule,
    bounded,
    level_of,
    rule_for,
)

_ROUNDS, _FORCED_ROUNDS = 60, 20
_LEAST_STIFFNESS = 0.05  # of the chance of a list's last item
_HIGHEST_RATE = 1e7  # of the first one


class Solution(NamedTuple):
    """Lists that meet the budget or, failing that, come closest.

    `prices` are by rising k. There are none if the model's own lists meet the budget.
    """

    lists: Array
    prices: list[Prices]


def solve(items: Array, chances: Array, audience: Audience, budget: Budget) -> Solution:
    """Lists from the shortlists `items`. Only the limits that prices can meet are heeded.

    Where limits are for lists of different lengths, the first places are filled first.
    """
    limits, bounds = budget
    priced = [limit for limit in limits if limit.is_priced]

    def attempt(shares_limits: bool) -> Solution:
        market = Market.first(items, chances, audience, len(bounds.floors))
        chosen = items[:, :0]
        prices: list[Prices] = []
        for k in sorted(budget.lengths):
            market = market.up_to(k, chosen)
            due = {
                place: limit._replace(k=k)
                for place, limit in enumerate(limits)
                if limit.is_priced and (limit.k == k or (shares_limits and limit.k > k))
            }
            best = _best_round(market, due, _bounds_at(bounds, k))
            # An item that the audience cannot get has the usual price for everybody else.
            best.prices[~market.is_offered] = np.median(best.prices[market.is_offered])
            rates = [best.rates.get(place, 0.0) for place in range(len(limits))]
            chosen, prices = (
                market.best_first(best.chosen),
                [*prices, Prices(k, best.prices, rates, best.blur)],
            )
        return Solution(market.lists(chosen), prices)

    def miss(solution: Solution) -> float:
        return total_miss(audience.read_all(priced, bounds, solution.lists))

    own = Solution(first_places(items, budget.length), [])
    if miss(own) == 0:
        return own
    solution = attempt(shares_limits=False)
    if len(budget.lengths) > 1 and miss(solution) > 0:
        # The first places left too little room, so they take on the longer lists' limits too.
        return min(solution, attempt(shares_limits=True), key=miss)
    return solution


def _bounds_at(bounds: Bounds, k: int) -> Bounds:
    """Caps bind the first places of a list too, while floors can be met by the later ones."""
    floors = bounds.floors if k == bounds.k else np.zeros_like(bounds.floors)
    return Bounds(floors, bounds.caps if k <= bounds.k else floors + np.inf, k)


class _Round(NamedTuple):
    chosen: Array
    prices: Array
    rates: dict[int, float]
    blur: float
    miss: float
    expected_hits: float


def _best_round(market: Market, limits: dict[int, Limit], bounds: Bounds) -> _Round:
    rounds = _rounds(market, limits, bounds)
    best = next(rounds)
    if best.miss == 0:
        return best
    last_met = 0
    for number, latest in enumerate(rounds, 1):
        best = min(best, latest, key=lambda one: (one.miss, -one.expected_hits))
        if latest.miss == 0:
            last_met = number
        if number >= _ROUNDS and last_met >= 0.9 * _ROUNDS:
            break
    return best


def _rounds(market: Market, limits: dict[int, Limit], bounds: Bounds) -> Iterator[_Round]:
    """The first is without prices."""
    prices, blur = np.zeros(market.n_items), 0.0
    dials: dict[int, _Dial] = {}

    def outcome(chosen: Array) -> tuple[_Round, list[float]]:
        readings = market.audience.read_all(list(limits.values()), bounds, market.lists(chosen))
        rates = {place: dial.rate for place, dial in dials.items()}
        merit = (total_miss(readings), market.expected_hits(chosen))
        done = _Round(chosen, prices, rates, blur, *merit)
        return done, [reading.miss for reading in readings]

    latest, misses = outcome(market.choose(prices, []))
    yield latest

    best_chance, last_chance = _typical_chances(market, latest.chosen)
    for place, limit in limits.items():
        if limit.family in OF_USERS:
            dials[place] = _Dial(market.charge(limit), last_chance)
    rules = _rules(market, list(limits.values()), bounds)
    shares = np.zeros((len(rules), market.n_items))  # each rule's part of the prices
    crowding = level_of(np.arange(len(market.items) + 1) + 0.5)
    for calm, force in _schedule():
        for place, miss in zip(limits, misses, strict=False):
            if place in dials:
                dials[place].turn(miss > 0, least_step=0.1 * 0.001**calm)
        highest = max([best_chance, *(dial.typical_cost for dial in dials.values())])
        stiffness = highest * (_LEAST_STIFFNESS * last_chance / highest) ** calm if rules else 0
        target = level_of(market.exposure)
        for rule, share in zip(rules, shares, strict=True):
            demand = target + share / stiffness
            target = rule(demand, market.exposure)
            # A price that leapt would take many rounds to come back.
            share += np.clip(stiffness * (demand - target) - share, -stiffness, stiffness)
        prices, blur = shares.sum(axis=0), 3 * stiffness
        charged: Charged = [
            (dial.users_rates(calm), dial.charge) for dial in dials.values() if dial.rate
        ]
        pull = force * stiffness
        chosen = market.choose(prices - pull * target, charged, pull * crowding)
        latest, misses = outcome(chosen)
        yield latest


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


def _typical_chances(market: Market, chosen: Array) -> tuple[float, float]:
    """Of the best and of the last item of an unpriced list. They are the scale of all prices."""
    chances = np.take_along_axis(market.chances, chosen, axis=1) * (chosen >= 0)
    best = float(chances[:, 0].mean()) or 1.0
    return best, max(float(chances[:, -1].mean()), best / 1000)


def _rules(market: Market, limits: list[Limit], bounds: Bounds) -> list[Rule]:
    is_offered = market.is_offered
    of_spread = [limit for limit in limits if limit.family in OF_SPREAD]
    rules = [rule_for(limit, market.audience, is_offered) for limit in of_spread]
    if bounds.are_set:
        rules.append(
            partial(bounded, bounds.floors * is_offered, np.where(is_offered, bounds.caps, 0))
        )
    return rules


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
