"""UserKNN, with every option that Daniil et al. found to decide its popularity bias."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.growth import Growth
from pda_plugins.data.ids import find
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.contract.options import Options
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.parts.incremental import Incremental

if TYPE_CHECKING:
    from pda_plugins.engine.neighbours import Profiles, Sparse
    from pda_plugins.engine.topk import Ranking, Request

_BLOCK_USERS = 16


class UserKNNOptions(Options):
    max_nbrs: int = Field(50, ge=1, lt=2**31, description="The most neighbours for one item")
    min_nbrs: int = Field(1, ge=0, description="With fewer an item has no score; 0 gives the mean")
    min_sim: float = Field(0.0, ge=-1, le=1, description="The lowest cosine of a neighbour")
    similarity_over: Literal["all", "common"] = Field(
        "all", description="Norms over all of each user's items (LensKit), or common ones (Cornac)"
    )
    center: bool = Field(True, description="Subtract each user's mean from explicit ratings")
    feedback: Literal["explicit", "implicit"] = Field(
        "explicit", description="Predict ratings, or ignore them and sum similarities"
    )

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.min_nbrs > self.max_nbrs:
            raise ValueError(f"min_nbrs exceeds max_nbrs ({self.max_nbrs}), so nothing would score")
        return self


class UserKNN(Incremental):
    """User-based nearest neighbours: mean + sum(sim * deviation) / sum(|sim|).

    For each item, the sums run over its `max_nbrs` raters of highest signed similarity, among those
    of at least `min_sim`. With implicit feedback the score is sum(sim).
    """

    options_class: ClassVar[type[Options]] = UserKNNOptions
    depends_on_seed = False
    uses_validation = False
    _visitors: tuple["Profiles", Array]

    @property
    def predicts_ratings(self) -> bool:
        return bool(self.options.feedback == "explicit")

    def attach(self, log: Interactions, validation: Interactions | None = None) -> None:
        super().attach(log, validation)
        vars(self).pop("_index", None)

    def take_in(self, growth: Growth) -> None:
        """There is nothing to train: the neighbours are found in the log as it stands."""
        vars(self).pop("_index", None)
        self.learn(self.train, None)

    def serving(self, visitors: Interactions) -> Recommender:
        from pda_plugins.engine.neighbours import Profiles, Sparse

        pairs, places = visitors.distinct, self._index[3]
        if self.predicts_ratings and pairs.ratings is None:
            raise InputError("UserKNN predicts ratings, so a history needs a column of ratings.")
        values, means, norms = self._deviations(pairs.users, pairs.ratings, pairs.n_users)
        model = self.with_audience(visitors)
        rows = Sparse(pairs.by_user.starts, places[pairs.items], values)
        # Someone whom the log knows must not be their own neighbour.
        model._visitors = Profiles(rows, means, norms), find(self.log.user_ids, pairs.user_ids)
        return model

    def _queries(self) -> tuple["Profiles", Array]:
        """The audience's profiles, and the code that each of them has in the log."""
        if self._audience is None:
            return self._index[0], np.arange(self.log.n_users, dtype=np.int32)
        return self._visitors

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        from pda_plugins.engine.neighbours import USER_BITS

        check_ratings(self.options.feedback, self.options.center, train.ratings)
        if train.n_users > 1 << USER_BITS:
            raise InputError(f"UserKNN takes at most {1 << USER_BITS:,} users.")
        self._index  # noqa: B018  (built now, as part of the fit)

    @cached_property
    def _index(self) -> tuple["Profiles", "Sparse", Array, Array]:
        """Profiles, each item's raters, the items from the rarest on, and their places there."""
        from scipy.sparse import csr_array

        from pda_plugins.engine.neighbours import Profiles, Sparse

        train = self.train
        items = np.argsort(train.item_counts, kind="stable").astype(np.int32)
        places = np.argsort(items).astype(np.int32)
        values, means, norms = self._deviations(train.users, train.ratings, train.n_users)
        shape = (train.n_users, train.n_items)
        by_item = csr_array((values, places[train.items], train.by_user.starts), shape).tocsc()
        rows, raters = (
            Sparse(m.indptr.astype(np.int64), m.indices.astype(np.int32), m.data)
            for m in (by_item.tocsr(), by_item)
        )
        return Profiles(rows, means, norms), raters, items, places

    def _deviations(
        self, users: Array, ratings: Array | None, n_users: int
    ) -> tuple[Array, Array, Array]:
        explicit = self.predicts_ratings and ratings is not None
        values = np.array(ratings, float) if explicit else np.ones(len(users))
        means = np.zeros(n_users)
        if explicit and self.options.center:
            means = np.bincount(users, values, n_users) / np.maximum(
                np.bincount(users, None, n_users), 1
            )
        deviations = values - means[users]
        deviations[np.abs(deviations) < 1e-12 * np.abs(values)] = 0  # rounding in the mean
        return deviations, means, np.sqrt(np.bincount(users, deviations**2, n_users))

    def _score(self, queries: "Profiles", asked: Array, selves: Array, out: Array) -> Array:
        from pda_plugins.engine.neighbours import Rule, score_users

        users, raters, items, _ = self._index
        options = self.options
        common, implicit = options.similarity_over == "common", not self.predicts_ratings
        rule = Rule(options.max_nbrs, options.min_nbrs, float(options.min_sim), common, implicit)
        score_users(queries, asked, selves, users, raters, items, rule, out)
        return out

    def score(self, users: Any, items: Any = None) -> Array:
        from pda_plugins.engine.threads import workers

        codes, columns = self.block_codes(users)[0], self.item_codes(items)
        scores = np.empty((len(codes), self.train.n_items))
        profiles, selves = self._queries()
        blocks = (slice(n, n + _BLOCK_USERS) for n in range(0, len(codes), _BLOCK_USERS))
        with workers(self.options.threads) as run:
            run(self._score, [(profiles, codes[b], selves[codes[b]], scores[b]) for b in blocks])
        return scores if items is None else scores[:, columns]

    def score_history(self, items: Any, ratings: Array | None = None, user: Any = None) -> Array:
        """Scores of all training items for someone with this history, who need not be in training.

        If they are, `user` keeps them from being their own neighbour.
        """
        from pda_plugins.engine.neighbours import Profiles, Sparse

        codes = find(self.train.item_ids, items)
        if not len(codes) or (self.predicts_ratings and ratings is None):
            return np.full(self.train.n_items, np.nan)
        values, means, norms = self._deviations(np.zeros(len(codes), int), ratings, 1)
        known = codes >= 0
        row = Sparse(np.array([0, known.sum()]), self._index[3][codes[known]], values[known])
        own = np.full(1, -1, np.int32) if user is None else find(self.train.user_ids, [user])
        out = np.empty((1, self.train.n_items))
        return self._score(Profiles(row, means, norms), np.zeros(1, np.int32), own, out)[0]

    def rank(self, request: "Request") -> "Ranking":
        from pda_plugins.engine.topk import rank_scores

        (profiles, selves), n_items = self._queries(), self.log.n_items

        def score(users: Array) -> Array:
            scores = self._score(profiles, users, selves[users], np.empty((len(users), n_items)))
            return scores if len(request.candidates) == n_items else scores[:, request.candidates]

        return rank_scores(request, score, self.tie_width, threaded_block=_BLOCK_USERS)


def check_ratings(feedback: str, center: bool, ratings: Array | None) -> None:
    """Refuse ratings from which explicit feedback could find no neighbour."""
    if feedback == "explicit" and (ratings is None or (center and np.ptp(ratings) == 0)):
        problem = "has none" if ratings is None else "has only one value"
        raise InputError(
            f"UserKNN predicts ratings, and the data {problem}. Name the column with rating= "
            "(--rating), or set feedback='implicit'."
        )
