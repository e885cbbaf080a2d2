"""Recall on validation rows: what every model chooses its epoch or its options by."""

from typing import TYPE_CHECKING

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.data.errors import InputError, examples
from pda_plugins.data.ids import find
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.overlap import without_seen_pairs

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Request
    from pda_plugins.models.base import Recommender

VALIDATION_K = 20


def unseen_request(model: "Recommender", users: Array, k: int) -> "Request":
    """For the top `k` of all the items that each of these users lacks."""
    from pda_plugins.engine.topk import Request

    train, options = model.train, model.options
    hidden = (train.by_user, Rows.empty(train.n_users))
    items = model.item_codes()
    return Request(users, items, train.n_items, k, hidden, options.seed, options.threads)


class Validator:
    """Gives a model's current Recall@20 over the validation users that training knows."""

    def __init__(self, model: "Recommender", validation: Interactions) -> None:
        train = model.train
        self._model, self.rows = model, validation
        validation = without_seen_pairs("validation", validation, {"training": train}, "drop")
        self._wanted = validation.recoded(train.user_ids, train.item_ids)
        if not len(self._wanted.items):
            raise InputError(
                "No validation row has a user and an item that occur in training. Validation has "
                f"the users {examples(validation.user_ids)}; training, {examples(train.user_ids)}."
            )
        users = find(train.user_ids, validation.user_ids)
        self._sizes = validation.by_user.lengths[users >= 0]
        self._request = unseen_request(model, users[users >= 0], VALIDATION_K)

    def recall(self) -> float:
        return float(self.recalls().mean())

    def recalls(self) -> Array:
        """Of each validation user."""
        from pda_plugins.engine.lookup import among

        lists = self._model.rank(self._request).items
        hits = among(lists, self._request.users, self._wanted, self._request.n_items)
        return hits.sum(axis=1) / self._sizes
