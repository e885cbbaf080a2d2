"""A trained LensKit scorer as one of our recommenders."""

from typing import Any

import numpy as np
from lenskit.data import Dataset, ItemList, RecQuery
from lenskit.pipeline.components import component_inputs

from pda_lenskit.catalogue import predicts_ratings, serves_histories
from pda_lenskit.dataset import to_log
from pda_lenskit.scorer import CoreScorer
from pda_plugins.adapter import (
    Array,
    FrameworkScores,
    InputError,
    Interactions,
    Recommender,
    run_starts,
)


def as_recommender(scorer: Any, data: Dataset) -> "LensKitScores":
    """A scorer that LensKit trained on `data`."""
    scores = LensKitScores()
    log = to_log(data, keep_refusals=predicts_ratings(scorer))
    scores.attach(log)
    scores.use(scorer, log.user_ids.to_numpy(), log.item_ids.to_numpy())
    return scores


class LensKitScores(FrameworkScores):
    """LensKit scores, given each user's history as a pipeline would; the core ranks."""

    def use(self, scorer: Any, user_ids: Array, item_ids: Array) -> None:
        """The ids are those that the scorer knows each of our codes by."""
        self._scorer, self._user_ids, self._item_ids = scorer, user_ids.tolist(), item_ids
        self._takes_query = "query" in component_inputs(scorer)
        if isinstance(scorer, CoreScorer) and hasattr(scorer, "core"):
            self.use_core(scorer.core)

    def serving(self, visitors: Interactions) -> Recommender:
        scorer = self._scorer
        if not serves_histories(scorer):
            return super().serving(visitors)
        needs_ratings = predicts_ratings(scorer) or getattr(scorer.config, "use_ratings", False)
        if needs_ratings and visitors.ratings is None:
            raise InputError(f"{type(scorer).__name__} needs the ratings of a history.")
        model = self.with_audience(visitors)
        model._user_ids = [None] * visitors.n_users
        return model

    def framework_scores(self, users: Array, items: Array) -> Array:
        candidates = self._item_list(items)
        scores = np.empty((len(users), len(candidates)), np.float32)
        for row, user in enumerate(users.tolist()):
            scores[row] = self._score_user(user, candidates)
        return scores

    def score_pairs(self, users: Array, items: Array) -> Array:
        if self._core is not None:
            return super().score_pairs(users, items)
        order, scores = np.argsort(users, kind="stable"), np.empty(len(users))
        for rows in np.split(order, run_starts(users[order])[1:]):
            asked, places = np.unique(items[rows], return_inverse=True)
            scores[rows] = self._score_user(int(users[rows[0]]), self._item_list(asked))[places]
        return scores

    def _score_user(self, user: int, candidates: ItemList) -> Array:
        if not self._takes_query:
            return self._scorer(items=candidates).scores()
        train = self.audience.distinct
        own = slice(*train.by_user.starts[user : user + 2])
        if own.start == own.stop:  # a visitor with none of the training items
            return np.full(len(candidates), np.nan)
        fields = {} if train.ratings is None else {"rating": train.ratings[own]}
        history = self._item_list(train.items[own], **fields)
        query = RecQuery(user_id=self._user_ids[user], history_items=history)
        return self._scorer(query=query, items=candidates).scores()

    def _item_list(self, codes: Array, **fields: Array) -> ItemList:
        return ItemList(item_ids=self._item_ids[codes], **fields)
