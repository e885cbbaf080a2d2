"""A fitted Cornac model as one of our recommenders."""

from contextlib import suppress
from typing import Any

import numpy as np
from cornac.data import Dataset
from cornac.exception import ScoreException

from pda_cornac.dataset import ids_of, to_log
from pda_cornac.models import CoreModel
from pda_plugins import InputError
from pda_plugins.adapter import FrameworkScores
from pda_plugins.data.arrays import Array
from pda_plugins.data.ids import find


def as_recommender(model: Any, train_set: Dataset | None = None) -> "CornacScores":
    """A model that Cornac fitted. One that was loaded from a file needs its `train_set`."""
    train_set = train_set or getattr(model, "train_set", None)
    if train_set is None:
        raise InputError("Fit the Cornac model first, or pass the train_set that it was fitted on.")
    scores = CornacScores()
    scores.attach(to_log(train_set))
    scores.use(model, train_set)
    return scores


class CornacScores(FrameworkScores):
    """Cornac scores; the core hides seen items, breaks ties and takes the top k."""

    def use(self, model: Any, train_set: Dataset) -> None:
        """Score with `model`, which was fitted on `train_set`: the same rows as `self.train`."""
        self._model = model
        chosen = getattr(model, "best_model", model)  # of a parameter search
        self._core = chosen.core if isinstance(chosen, CoreModel) else None
        # A model that predicts ratings also knows the items that were only ever rated 0.
        self._same_items = self._core is None or self._core.train.n_items == self.train.n_items
        self._user_indices = find(ids_of(train_set.uid_map), self.train.user_ids)
        self._item_indices = find(ids_of(train_set.iid_map), self.train.item_ids)

    def score(self, users: Any, items: Any = None) -> Array:
        if (core := self._core) is not None:  # which can say "no score", as Cornac cannot
            if items is None and not self._same_items:
                items = self.train.item_ids
            return core.score(users, items)
        rows, columns = self.block_codes(users, items)
        rows, columns = self._user_indices[rows], self._item_indices[columns]
        scores = np.full((len(rows), len(columns)), np.nan)
        for row, user in enumerate(rows.tolist()):
            # Cornac's own ranking would turn this error into constant scores.
            with suppress(ScoreException):
                scores[row] = np.ravel(self._model.score(user))[columns]
        return scores
