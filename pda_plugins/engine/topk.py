"""Full-catalogue top-k in blocks of users. No users x items matrix is ever made."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.data.errors import InputError
from pda_plugins.data.limits import check_memory
from pda_plugins.engine.compiling import kernel
from pda_plugins.engine.heaps import Heaps, drain, new_heaps, offer, offer_own
from pda_plugins.engine.threads import one_blas_thread, workers

_BLOCK_USERS = 256
_FEW_USERS = 16  # for so few, putting the items in order costs more than it saves
_TILE_ITEMS = 512  # a tile of products stays in a core's cache
BLOCK_SCORES = 1 << 22
_BYTES_PER_ENTRY = 48  # in a ranking, and in the table that is made of it
_NO_WEIGHTS = np.empty(0)
# Offsets ride along as one more factor. A tiny one for users leaves their norms as they are.
_OFFSET_FACTOR = np.float32(2**-10)

Fill = Callable[[Array, Heaps], None]
# From users to pairs whose scores are exceptions: the user's position, the item and the score.
OwnScores = Callable[[Array], tuple[Array, Array, Array]]


class Ranking(NamedTuple):
    """A row per user, best first. `items` is -1 past the end of a short list."""

    items: Array
    scores: Array
    cut_in_tie: Array


@dataclass(frozen=True)
class Request:
    """The top `k` of the `candidates` for each of the `users`, without their `hidden` items."""

    users: Array
    candidates: Array
    n_items: int
    k: int
    hidden: tuple[Rows, Rows]
    tie_seed: int | None  # None: the lowest of `item_places` wins or, without them, the lowest code
    threads: int | None
    item_places: Array = field(default_factory=lambda: np.empty(0, np.int32))

    @property
    def columns(self) -> Array | slice:
        """What picks the candidates from an array by item, without a copy if they are all items."""
        return slice(None) if len(self.candidates) == self.n_items else self.candidates

    def blank_ranking(self) -> Ranking:
        shape = (len(self.users), max(min(self.k, len(self.candidates)), 1))
        job = f"Making lists of {shape[1]:,} items for {shape[0]:,} users"
        check_memory(_BYTES_PER_ENTRY * shape[0] * shape[1], job, "Lower k, or take fewer users.")
        return Ranking(np.empty(shape, np.int32), np.empty(shape), np.empty(shape[0], bool))

    def run(self, block_size: int, threads: int | None, fill: Fill) -> Ranking:
        ranking = self.blank_ranking()
        n_users, k = ranking.items.shape
        tie_seed = -1 if self.tie_seed is None else self.tie_seed

        def rank_block(block: slice) -> None:
            users = self.users[block]
            heaps = new_heaps(users, k + 1, self.n_items, self.hidden, tie_seed, self.item_places)
            fill(users, heaps)
            drain(heaps, *(output[block] for output in ranking))

        with workers(threads) as run:
            run(rank_block, [(slice(n, n + block_size),) for n in range(0, n_users, block_size)])
        return ranking


def rank_scores(
    request: Request,
    score: Callable[[Array], Array],
    tie_width: float = 0.0,
    threaded_block: int | None = None,
    never: float | None = None,
) -> Ranking:
    """Rank by `score(users)`, a users x candidates block, rounded to multiples of `tie_width`.

    `score` is called from this thread alone, unless `threaded_block` gives its users per call.
    If it gives all hidden items the lowest score, `never`, and no NaN, ranking is faster.
    """

    def fill(users: Array, heaps: Heaps) -> None:
        block = np.asarray(score(users))
        if block.shape != (len(users), len(request.candidates)):
            expected = f"{len(users)} users x {len(request.candidates)} items"
            raise InputError(f"The model's score gave shape {block.shape} for {expected}.")
        block = np.ascontiguousarray(block, np.float32 if block.dtype == np.float32 else np.float64)
        if never is not None:
            _raise_floors(heaps, block, never)
        offer(heaps, np.arange(len(users)), block, request.candidates, _NO_WEIGHTS, tie_width)

    if threaded_block:
        return request.run(threaded_block, request.threads, fill)
    return request.run(max(BLOCK_SCORES // max(len(request.candidates), 1), 1), 1, fill)


def _raise_floors(heaps: Heaps, block: Array, never: float) -> None:
    """Start each heap just below a score that enough items reach, so that few others enter it."""
    size = heaps.scores.shape[1]
    n_groups = max(4 * size, _TILE_ITEMS)
    width = block.shape[1] // n_groups * n_groups
    if width:
        highest = block[:, :width].reshape(len(block), -1, n_groups).max(axis=1)
        reached = np.partition(highest, -size, axis=1)[:, -size, None]
        heaps.scores[:] = np.where(reached > never, np.nextafter(reached, -np.inf), -np.inf)


def rank_factors(
    request: Request,
    user_vectors: Array,
    item_vectors: Array,
    weights: Array | None = None,
    offsets: Array | None = None,
    own: OwnScores | None = None,
) -> Ranking:
    """Rank by the dot product, or by `ELU'(dot) * weight`, or by `dot + offset`.

    Items are met in order of the highest score that they could reach. That fills the heaps with
    good items early, and lets a user stop once no item that is left could enter their list.
    """
    offer_exceptions = _offering(request, own)
    if len(request.users) <= _FEW_USERS:
        columns = request.columns
        vectors = item_vectors[columns]

        def fill_directly(users: Array, heaps: Heaps) -> None:
            offer_exceptions(users, heaps)
            dots = user_vectors[users] @ vectors.T
            if offsets is not None:
                dots += offsets[columns]
            scale = _NO_WEIGHTS if weights is None else weights[columns]
            offer(heaps, np.arange(len(users)), dots, request.candidates, scale, 0.0)

        return request.run(_FEW_USERS, 1, fill_directly)

    norms = np.linalg.norm(item_vectors, axis=1)[request.candidates].astype(np.float64)
    # Cauchy-Schwarz: score <= floor + |user| * reach.
    floor = np.zeros(len(norms)) if weights is None else weights[request.candidates]
    reach = norms if weights is None else norms * floor
    if offsets is not None:
        floor = offsets[request.candidates].astype(np.float64)
        floor += np.abs(floor) * 1e-6  # room for rounding
        item_vectors = np.column_stack([item_vectors, offsets / _OFFSET_FACTOR])
    typical_user = np.linalg.norm(user_vectors[:: len(user_vectors) // 1000 + 1], axis=1).mean()
    order = np.argsort(-(floor + typical_user * reach), kind="stable")
    items = request.candidates[order]
    still_to_come = [np.maximum.accumulate(a[order][::-1])[::-1].copy() for a in (floor, reach)]
    catalogue = (item_vectors[items], items, _NO_WEIGHTS if weights is None else weights[items])

    def fill(users: Array, heaps: Heaps) -> None:
        offer_exceptions(users, heaps)
        vectors = user_vectors[users]
        if offsets is not None:
            vectors = np.column_stack([vectors, np.full(len(users), _OFFSET_FACTOR)])
        _offer_products(heaps, vectors, *catalogue, *still_to_come)

    with one_blas_thread():
        return request.run(_BLOCK_USERS, request.threads, fill)


def rank_shared(request: Request, scores: Array) -> Ranking:
    """Rank by item scores that are the same for every user."""
    if len(request.users) <= _FEW_USERS:
        shared = scores[request.columns].astype(float)
        return rank_scores(request, lambda users: np.tile(shared, (len(users), 1)))
    # As a single factor, the items' places let each user stop after the first few.
    places = np.unique(scores, return_inverse=True)[1].astype(np.float32)
    ones = np.ones((len(request.hidden[0].starts), 1), np.float32)
    ranking = rank_factors(request, ones, places[:, None])
    return ranking._replace(scores=scores[ranking.items].astype(float))


def _offering(request: Request, own: OwnScores | None) -> Fill:
    if own is None:
        return lambda users, heaps: None
    is_candidate = np.zeros(request.n_items, bool)
    is_candidate[request.candidates] = True

    def fill(users: Array, heaps: Heaps) -> None:
        rows, items, scores = own(users)
        kept = is_candidate[items]
        offer_own(heaps, rows[kept], items[kept], scores[kept].astype(float))

    return fill


@kernel(nogil=True)
def _offer_products(
    heaps: Heaps,
    user_vectors: Array,
    item_vectors: Array,
    items: Array,
    weights: Array,
    floor: Array,
    reach: Array,
) -> None:
    rows = np.arange(len(user_vectors))
    norms = np.sqrt((user_vectors * user_vectors).sum(axis=1)) * 1.001  # room for rounding
    products = np.empty(len(rows) * _TILE_ITEMS, np.float32)
    active = len(rows)
    for start in range(0, len(items), _TILE_ITEMS):
        kept = 0
        for n in range(active):
            row = rows[n]
            if floor[start] + norms[row] * reach[start] >= heaps.scores[row, 0]:
                if kept < n:
                    rows[kept] = row
                    for f in range(user_vectors.shape[1]):
                        user_vectors[kept, f] = user_vectors[n, f]
                kept += 1
        active = kept
        if not active:
            break
        end = min(start + _TILE_ITEMS, len(items))
        tile = products[: active * (end - start)].reshape(active, end - start)
        np.dot(user_vectors[:active], item_vectors[start:end].T, tile)
        offer(heaps, rows[:active], tile, items[start:end], weights[start:end], 0.0)


def weighted_scores(dots: Array, weights: Array) -> Array:
    """`ELU'(dot) * weight` for a users x items block, with NumPy's vectorised exponential."""
    scores = np.minimum(dots, 0, dtype=float)
    np.exp(scores, out=scores)
    scores += np.maximum(dots, 0)
    scores *= weights
    return scores
