"""A fitted Cornac model as one of our recommenders."""

from contextlib import suppress
from typing import Any

import numpy as np
from cornac.data import Dataset
from cornac.exception import ScoreException

from pda_cornac.core_model import CoreModel
from pda_cornac.dataset import ids_of, to_log
from pda_plugins.adapter import Array, FrameworkScores, InputError, find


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
        if isinstance(chosen, CoreModel):  # whose core can say "no score", as Cornac cannot
            self.use_core(chosen.core)
        self._user_indices = find(ids_of(train_set.uid_map), self.train.user_ids)
        self._item_indices = find(ids_of(train_set.iid_map), self.train.item_ids)

    def framework_scores(self, users: Array, items: Array) -> Array:
        rows, columns = self._user_indices[users], self._item_indices[items]
        scores = np.full((len(rows), len(columns)), np.nan)
        for row, user in enumerate(rows.tolist()):
            # Cornac's own ranking would turn this error into constant scores.
            with suppress(ScoreException):
                scores[row] = np.ravel(self._model.score(user))[columns]
        return scores
