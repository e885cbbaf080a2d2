"""Recall on validation rows: what every model chooses its epoch or its options by."""

from typing import TYPE_CHECKING

import numpy as np

from pda_plugins.data.arrays import Rows
from pda_plugins.data.errors import InputError, examples
from pda_plugins.data.ids import find
from pda_plugins.data.interactions import Interactions

if TYPE_CHECKING:
    from pda_plugins.models.base import Recommender

VALIDATION_K = 20


class Validator:
    """Gives a model's current Recall@20 over the validation users that training knows."""

    def __init__(self, model: "Recommender", validation: Interactions) -> None:
        from pda_plugins.engine.topk import Request

        train = model.train
        self._model = model
        self._wanted = validation.recoded(train.user_ids, train.item_ids)
        if not len(self._wanted.items):
            raise InputError(
                "No validation row has a user and an item that occur in training. Validation has "
                f"the users {examples(validation.user_ids)}; training, {examples(train.user_ids)}."
            )
        users = find(train.user_ids, validation.user_ids)
        self._sizes = validation.by_user.lengths[users >= 0]
        hidden = (train.by_user, Rows.empty(train.n_users))
        seed, threads = model.options.seed, model.options.threads
        self._request = Request(
            users[users >= 0],
            model.item_codes(),
            train.n_items,
            VALIDATION_K,
            hidden,
            seed,
            threads,
        )

    def recall(self) -> float:
        from pda_plugins.engine.lookup import among

        lists = self._model.rank(self._request).items
        hits = among(lists, self._request.users, self._wanted, self._request.n_items)
        return float(np.mean(hits.sum(axis=1) / self._sizes))
