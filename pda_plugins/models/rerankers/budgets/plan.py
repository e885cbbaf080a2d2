"""What a model keeps of a budget: its audience's lists, and the prices for everybody else."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.ids import id_text
from pda_plugins.engine.topk import Request
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.rerankers.budgets.audience import Audience
from pda_plugins.models.rerankers.budgets.calibration import Shortlists, chances_of
from pda_plugins.models.rerankers.budgets.limits import Budget
from pda_plugins.models.rerankers.budgets.market import Prices, first_places, lists_at
from pda_plugins.models.rerankers.budgets.shortlisting import Shortlister, scores_by


@dataclass(frozen=True)
class Plan:
    """`lists` are those of the `users`, whose codes rise. `weights` calibrate the model's scores.

    At the right prices many users are torn between two items, and the budget needs some of them to
    take each. So the lists are kept, where prices alone would leave that to rounding.
    """

    budget: Budget
    users: Array
    lists: Array
    prices: list[Prices]
    weights: list[float]
    strangers_weights: list[float]
    shortlister: Shortlister

    def rows_of(self, users: Array) -> Array:
        """Each user's row of `lists`, or -1."""
        rows = np.searchsorted(self.users, users).clip(max=len(self.users) - 1)
        return np.where(self.users[rows] == users, rows, -1)

    def priced_lists(self, model: Recommender, request: Request) -> Array:
        """For users outside the audience, each by the prices alone."""
        seats, score = seats_of(model.audience.user_ids[request.users]), scores_by(model)
        shortlists = self.shortlister.shortlists(score, model, request, seats, self.budget)
        audience = Audience(model.log, request.users, model.audience.by_user)
        return self.chosen_from(shortlists, self.weights, audience, seats)

    def strangers_lists(self, model: Recommender, request: Request, user_ids: pd.Index) -> Array:
        """The same for users without a history, who like what is expected to be popular."""
        expected = model.expected_popularity()
        popular = np.asarray(model.log.item_counts if expected is None else expected, float)
        seats, shortlister = seats_of(user_ids), Shortlister(popular, np.ones(len(popular)))
        shortlists = shortlister.shortlists(
            lambda users: np.tile(popular, (len(users), 1)), model, request, seats, self.budget
        )
        no_profiles = request.hidden[0]
        audience = Audience(model.log, request.users, no_profiles)
        return self.chosen_from(shortlists, self.strangers_weights, audience, seats)

    def chosen_from(
        self, shortlists: Shortlists, weights: list[float], audience: Audience, seats: Array
    ) -> Array:
        if not self.prices:
            return first_places(shortlists.items, self.budget.length)
        # Among items whose prices are all but equal, users must not all take the cheapest.
        pairs = seats.view(np.uint64)[:, None] + shortlists.items.astype(np.uint64)
        luck = _at_random(pairs.ravel()).reshape(pairs.shape) * self.prices[-1].blur
        chances = chances_of(shortlists, weights) + luck.astype(np.float32)
        return lists_at(self.prices, self.budget.limits, shortlists.items, chances, audience)

    def lists_for(self, model: Recommender, request: Request) -> Array:
        """For any users of the model's log."""
        rows = self.rows_of(request.users)
        lists = self.lists[rows]
        if (rows < 0).any():
            others = replace(request, users=request.users[rows < 0])
            lists[rows < 0] = self.priced_lists(model, others)
        return lists

    def state(self) -> dict[str, Any]:
        return {
            "audience": self.users,
            "lists": self.lists,
            "prices": np.array([prices.of_items for prices in self.prices]),
            "rates": [(prices.k, prices.rates, prices.blur) for prices in self.prices],
            "weights": [self.weights, self.strangers_weights],
            "usual_scores": np.array([self.shortlister.means, self.shortlister.spreads]),
        }

    @classmethod
    def restored(cls, state: dict[str, Any], budget: Budget) -> Self:
        """Takes its own entries out of the state."""
        pairs = zip(state.pop("rates"), state.pop("prices"), strict=True)
        prices = [Prices(k, of_items, rates, blur) for (k, rates, blur), of_items in pairs]
        users, lists = state.pop("audience"), state.pop("lists")
        weights, strangers_weights = state.pop("weights")
        shortlister = Shortlister(*state.pop("usual_scores"))
        return cls(budget, users, lists, prices, weights, strangers_weights, shortlister)


def seats_of(user_ids: pd.Index) -> Array:
    """A number from 0 to 1 for each id, which does not depend on who else is asked for."""
    return _at_random(id_text(user_ids).to_numpy(object))


def _at_random(keys: Array) -> Array:
    return pd.util.hash_array(keys, categorize=False) / 2.0**64
