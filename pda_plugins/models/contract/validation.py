"""Recall on validation rows: what every model chooses its epoch or its options by."""

from typing import TYPE_CHECKING

import numpy as np

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.data.errors import InputError, examples
from pda_plugins.data.ids import find
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.overlap import held_apart

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Request
    from pda_plugins.models.contract.recommender import Recommender

VALIDATION_K = 20


def usual_request(model: "Recommender", users: Array, k: int) -> "Request":
    """For each of these users' top `k`, without their own items unless repeats count."""
    from pda_plugins.engine.topk import Request

    audience, options = model.audience, model.options
    nothing = Rows.empty(audience.n_users)
    hidden = (nothing if model.record.task.repeats else audience.by_user, nothing)
    items = model.item_codes()
    return Request(users, items, len(items), k, hidden, options.seed, options.threads)


class Validator:
    """Gives a model's current Recall@20 over the validation users that training knows."""

    def __init__(
        self, model: "Recommender", validation: Interactions, most_users: int | None = None
    ) -> None:
        log = model.log
        self._model, self.rows = model, validation
        if not model.record.task.repeats:
            validation = held_apart("validation", validation, {"training": log}, repeats=False)
        self.wanted = validation.recoded(log.user_ids, log.item_ids)
        if not len(self.wanted.items):
            raise InputError(
                "No validation row has a user and an item that occur in training. Validation has "
                f"the users {examples(validation.user_ids)}; training, {examples(log.user_ids)}."
            )
        users = find(log.user_ids, validation.user_ids)
        known = np.flatnonzero(users >= 0)
        if most_users is not None and len(known) > most_users:
            known = known[np.linspace(0, len(known) - 1, most_users).astype(int)]
        self.sizes = validation.by_user.lengths[known]
        self.request = usual_request(model, users[known], VALIDATION_K)

    def recall(self) -> float:
        return float(self.recalls().mean())

    def recalls(self) -> Array:
        """Of each validation user."""
        from pda_plugins.engine.lookup import among

        lists = self._model.rank(self.request).items
        hits = among(lists, self.request.users, self.wanted, self.request.n_items)
        return hits.sum(axis=1) / self.sizes
