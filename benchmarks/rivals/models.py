"""DecayPop, ALS, item neighbours and EASE, each on rows that fade with age."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_matrix

import pda_plugins as pda
from pda_implicit.bridge import ImplicitModel
from pda_plugins.data.arrays import Array
from pda_plugins.engine.topk import Ranking, Request, rank_scores
from pda_plugins.popularity.stages import Stages

DAY = 86_400
FAINTEST = 2.0**-12  # a row that has faded below this is left out of training
MOST_NEIGHBOURS = 100_000_000  # of all items together, so that they fit into memory
_TIE_BREAK = 1e-200  # so small that it only orders the items whose score is 0

# From the users' histories, as a sparse matrix, to a block of scores.
Match = Callable[[csr_matrix], Array]


def _weights(ages: Array, half_life: float | None) -> Array:
    return np.ones(len(ages)) if half_life is None else np.exp2(ages / (-half_life * DAY))


def faded(log: pda.Interactions, half_life: float | None) -> csr_matrix:
    """Users x items. A pair's weight halves every `half_life` days since its latest row."""
    starts, items = log.by_user
    weights = _weights(log.last_times.max() - log.last_times, half_life)
    return csr_matrix((weights, items, starts), (log.n_users, log.n_items), copy=True)


def histories(log: pda.Interactions, users: Array, half_life: float | None) -> csr_matrix:
    """The same for these users, with ages that count from each user's own latest row."""
    owners, places = log.by_user.places_of(users)
    times = log.last_times[places]
    latest = np.full(len(users), -np.inf)
    np.maximum.at(latest, owners, times)
    weights = _weights(latest[owners] - times, half_life)
    return csr_matrix((weights, (owners, log.by_user.items[places])), (len(users), log.n_items))


class RivalOptions(pda.Options):
    """Half-lives are in days, and None fades nothing."""

    half_life: float | None = None  # of the training rows
    history_half_life: float | None = None  # of the rows of the user who is served
    fallback_half_life: float | None = None  # of DecayPop


class Rival(pda.Recommender):
    """Learns from faded rows, and scores a user's faded history.

    DecayPop serves new users. It also orders the items that the model cannot reach from a history,
    which fill a list that would be short.
    """

    options_class = RivalOptions
    uses_validation = False

    @abstractmethod
    def learn_match(self, rows: csr_matrix) -> Match:
        """`rows` has a column for each item that is kept, as have the histories and the scores."""

    def kept_items(self, rows: csr_matrix) -> Array:
        return np.flatnonzero(rows.getnnz(axis=0))

    def learn(self, train: pda.Interactions, validation: pda.Interactions | None) -> None:
        self._popularity = faded(self.log, self.options.fallback_half_life).sum(axis=0).A1
        rows = faded(self.log, self.options.half_life)
        rows.data[rows.data < FAINTEST] = 0
        rows.eliminate_zeros()
        self._items = self.kept_items(rows)
        self._match = self.learn_match(rows[rows.getnnz(axis=1) > 0][:, self._items])

    def expected_popularity(self) -> Array:
        return self._popularity

    def _kept_scores(self, users: Array) -> Array:
        own = histories(self.log, users, self.options.history_half_life)[:, self._items]
        return self._match(own) + _TIE_BREAK * self._popularity[self._items]

    def score(self, users: Any, items: Any = None) -> Array:
        rows, columns = self.block_codes(users, items)
        scores = np.full((len(rows), self.log.n_items), np.nan)
        scores[:, self._items] = self._kept_scores(rows)
        return scores[:, columns]

    def rank(self, request: Request) -> Ranking:
        if len(request.candidates) < self.log.n_items:
            return self.rank_by_score(request)
        candidates = self._items.astype(request.candidates.dtype)
        return rank_scores(replace(request, candidates=candidates), self._kept_scores)

    def _trained_by_implicit(self, name: str, settings: dict[str, Any], rows: csr_matrix) -> Any:
        options = self.options
        model = ImplicitModel(name, settings, seed=options.seed, threads=options.threads)
        return model.trained_on(rows)


class ALSOptions(RivalOptions):
    factors: int = 64
    regularization: float = 0.01
    alpha: float = 1.0
    iterations: int = 15


class ALS(Rival):
    """implicit's ALS. A pair's confidence is `alpha` times its weight."""

    options_class = ALSOptions

    def learn_match(self, rows: csr_matrix) -> Match:
        settings = self.options.model_dump(exclude=set(RivalOptions.model_fields))
        model = self._trained_by_implicit("ALS", settings, rows)

        def match(own: csr_matrix) -> Array:
            return model.recalculate_user(np.arange(own.shape[0]), own) @ model.item_factors.T

        return match


class NeighbourOptions(RivalOptions):
    similarity: str = "BM25"
    K: int = 20
    K1: float = 1.2  # this and B are BM25's alone
    B: float = 0.75


class ItemNeighbours(Rival):
    """One of implicit's item neighbour models, which `similarity` names."""

    options_class = NeighbourOptions

    def learn_match(self, rows: csr_matrix) -> Match:
        name = self.options.similarity
        settings = self.options.model_dump(include={"K", "K1", "B"} if name == "BM25" else {"K"})
        settings["K"] = min(settings["K"], MOST_NEIGHBOURS // rows.shape[1])
        similarity = self._trained_by_implicit(name, settings, rows).similarity
        return lambda own: (own @ similarity).toarray()


class EASEOptions(RivalOptions):
    regularization: float = 500.0
    max_items: int = 4_000


class EASE(Rival):
    """EASE (Steck 2019), on the `max_items` items with the most weight.

    With P the inverse of X'X + regularization * I, item i adds -P[i, j] / P[j, j] to another, j.
    """

    options_class = EASEOptions

    def kept_items(self, rows: csr_matrix) -> Array:
        items = super().kept_items(rows)
        heaviest_first = np.argsort(-rows.sum(axis=0).A1[items], kind="stable")
        return np.sort(items[heaviest_first[: self.options.max_items]])

    def learn_match(self, rows: csr_matrix) -> Match:
        rows = rows.astype(np.float32)
        gram = (rows.T @ rows).toarray(order="F")
        gram[np.diag_indices_from(gram)] += self.options.regularization
        factor, failed = lapack.spotrf(gram, overwrite_a=True)
        if failed:
            raise pda.InputError("EASE needs more regularization on these rows.")
        upper = lapack.spotri(factor, overwrite_c=True)[0]
        weights = np.add(upper, upper.T, order="C")
        weights /= -np.diag(upper)
        np.fill_diagonal(weights, 0)
        return lambda own: own.astype(np.float32) @ weights


_CLASSES = {
    "ALS": ALS,
    "Item neighbours": ItemNeighbours,
    "BM25 neighbours": ItemNeighbours,
    "EASE": EASE,
}


def build_rival(name: str, options: dict[str, Any], log: pda.Interactions) -> pda.Recommender:
    """The rival, to be fitted on `log`. DecayPop counts its half-life in that log's stages."""
    if name == "DecayPop":
        return pda.DecayPop(half_life=options["half_life"] * DAY / Stages.of(log).length, threads=1)
    return _CLASSES[name](**options, threads=1)
