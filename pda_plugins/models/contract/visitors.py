"""Serving people by their histories, whether or not the model has met them."""

import logging
import uuid
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError, examples
from pda_plugins.data.ids import find
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.contract.recommender import Recommender

logger = logging.getLogger(__name__)


def in_catalogue(history: Interactions, item_ids: pd.Index) -> Interactions:
    """The history in a model's item codes. Rows of other items go, but their users stay."""
    codes = find(item_ids, history.item_ids)
    if (codes < 0).any():
        unknown = history.item_ids[codes < 0]
        level = logging.WARNING if (codes < 0).all() else logging.INFO
        message = "The model does not know %s items of the history, and leaves them out: %s"
        logger.log(level, message, f"{len(unknown):,}", examples(unknown))
    recoded = replace(history, items=codes[history.items], item_ids=item_ids)
    return recoded.at(recoded.items >= 0).ordered


class StandIns(Recommender):
    """Serves visitors as certain users of another model, which is all that `score` can do."""

    def __init__(self, model: Recommender, visitors: Interactions, user_ids: pd.Index) -> None:
        vars(self).update(options=model.options, record=model.record)
        self._log, self._audience = model.log, visitors
        self._model, self._user_ids = model, user_ids

    @property
    def predicts_ratings(self) -> bool:
        return self._model.predicts_ratings

    def score(self, users: Any, items: Any = None) -> Array:
        model, names = self._model, self._user_ids[self.user_codes(users)]
        # A visitor with no known item has taught the model nothing, and gets what is popular.
        expected = model.expected_popularity()
        popular = model.log.item_counts if expected is None else expected
        scores = np.tile(popular[self.item_codes(items)].astype(float), (len(names), 1))
        is_learned = find(model.log.user_ids, names) >= 0
        if is_learned.any():
            scores[is_learned] = model.score(names[is_learned], items)
        return scores

    @classmethod
    def of(cls, model: Recommender, visitors: Interactions) -> "StandIns":
        """Any user will do if all get the same scores. Otherwise the model must learn them."""
        log = model.log
        if not model.personalised:
            return cls(model, visitors, log.user_ids[:1].repeat(visitors.n_users))
        if log.ratings is not None and visitors.ratings is None and model.predicts_ratings:
            raise InputError(f"{type(model).__name__} needs the ratings of a history.")
        logger.info("%s is trained again to learn these histories.", type(model).__name__)
        # Under names of their own, a visitor's rows do not mix with those of a known user.
        names = pd.Index([f"{uuid.UUID(int=n)} visitor" for n in range(visitors.n_users)])
        rows = replace(visitors, user_ids=names)
        if not len(rows):
            return cls(model, visitors, names)
        if log.ratings is not None and rows.ratings is None:
            rows = replace(rows, ratings=np.full(len(rows), np.median(log.ratings)))
        if log.timestamps is not None:  # as of now, so that they leave the model's clock alone
            rows = replace(rows, timestamps=np.full(len(rows), log.timestamps.max()))
        return cls(model.update(rows), visitors, names)
