"""A plugin that adds a model, a metric and a forecast."""

import numpy as np

import pda_plugins as pda


class LeastPop(pda.Recommender):
    """The items with the fewest users."""

    def learn(self, train, validation):
        self.rarity = 1 / train.item_counts

    def score(self, users, items=None):
        return np.tile(self.rarity[self.item_codes(items)], (len(self.user_codes(users)), 1))


def novelty(lists):
    return lists.list_sum(-np.log2(lists.popularity)) / np.where(
        lists.lengths, lists.lengths, np.nan
    )


@pda.hookimpl
def pda_models():
    return {"LeastPop": LeastPop}


@pda.hookimpl
def pda_metrics():
    return {"Novelty": pda.Metric(novelty, higher_is_better=True)}


@pda.hookimpl
def pda_forecasts():
    return {"last_two": lambda stages, settings: stages.counts[-2:].sum(axis=0)}
