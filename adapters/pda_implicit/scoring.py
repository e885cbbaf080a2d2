"""A fitted model of the implicit library as one of our recommenders."""

from typing import Any

import numpy as np
from implicit.cpu.matrix_factorization_base import MatrixFactorizationBase
from implicit.nearest_neighbours import ItemItemRecommender
from scipy.sparse import csr_matrix

from pda_plugins.adapter import (
    Array,
    Composed,
    FrameworkScores,
    InputError,
    Interactions,
    Ranking,
    Request,
    Vectors,
    as_ids,
    find,
)


def as_recommender(
    model: Any, user_items: Any, user_ids: Any = None, item_ids: Any = None
) -> "ImplicitScores":
    """A model that implicit fitted on the sparse matrix `user_items`.

    `user_ids` and `item_ids` name its rows and columns. By default their numbers do.
    """
    user_items = csr_matrix(user_items)
    _check_fitted_on(model, user_items.shape)
    n_users, n_items = user_items.shape
    user_ids, item_ids = _ids(user_ids, n_users, "user_ids"), _ids(item_ids, n_items, "item_ids")
    entries = user_items.tocoo()
    log = Interactions.from_codes(entries.row, entries.col, user_ids, item_ids)
    # implicit takes a weight below 0 for a dislike, and hides that item from the user too.
    if (entries.data <= 0).any():
        log = log.rated_from(0, is_liked=entries.data > 0)
    scores = ImplicitScores()
    scores.attach(log)
    scores.use(model, user_items, find(user_ids, log.user_ids), find(item_ids, log.item_ids))
    return scores


def _check_fitted_on(model: Any, shape: tuple[int, int]) -> None:
    if isinstance(model, ItemItemRecommender):
        learned = {"items": model.similarity}
    elif isinstance(model, MatrixFactorizationBase):
        learned = {"users": model.user_factors, "items": model.item_factors}
    else:
        raise InputError(
            f"{type(model).__name__} is none of implicit's factor or neighbour models for the "
            "CPU. For a model on a GPU, pass model.to_cpu()."
        )
    sizes = {"users": shape[0], "items": shape[1]}
    for side, array in learned.items():
        if array is None:
            raise InputError("Fit the implicit model first.")
        if array.shape[0] != sizes[side]:
            raise InputError(
                f"The model has {array.shape[0]:,} {side}, and user_items has {sizes[side]:,}. "
                "Pass the users x items matrix that it was fitted on."
            )


def _ids(given: Any, size: int, name: str) -> Any:
    ids = as_ids(np.arange(size) if given is None else given)
    if len(ids) != size or not ids.is_unique:
        raise InputError(f"To match user_items, {name} must hold {size:,} different ids.")
    return ids


class _Factors(Composed):
    """Vectors that implicit learned, ranked as those of our own models are."""

    def __init__(self, log: Interactions, users: Array, items: Array) -> None:
        super().__init__()
        self.attach(log)
        self._interest = Vectors(users.astype(np.float32), items.astype(np.float32))


class ImplicitScores(FrameworkScores):
    """The scores are implicit's. The core hides seen items, breaks ties and takes the top k."""

    _factors: _Factors | None = None

    def use(self, model: Any, user_items: csr_matrix, rows: Array, columns: Array) -> None:
        """Score with `model`. Our users and items are these rows and columns of its matrix."""
        if isinstance(model, ItemItemRecommender):
            self._histories, self._similarity = user_items[rows], model.similarity[:, columns]
        else:
            vectors = model.user_factors[rows], model.item_factors[columns]
            self._factors = _Factors(self.log, *vectors)

    def framework_scores(self, users: Array, items: Array) -> Array:
        if self._factors is not None:
            return self._factors.vectors.match(users, items)
        # As in implicit's lists, an item that is no neighbour of the user's has no score.
        reached = (self._histories[users] @ self._similarity).tocoo()
        scores = np.full(reached.shape, np.nan)
        scores[reached.row, reached.col] = reached.data
        return scores[:, items]

    def rank(self, request: Request) -> Ranking:
        return super().rank(request) if self._factors is None else self._factors.rank(request)
