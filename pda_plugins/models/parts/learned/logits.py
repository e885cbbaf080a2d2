"""The interest that learned weights make of the evidence, and its probabilities."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.engine.sequences import add_nearness
from pda_plugins.engine.softmax import NEVER, log_sums
from pda_plugins.engine.threads import one_blas_thread, workers
from pda_plugins.engine.topk import BLOCK_SCORES, Ranking, Request, rank_scores
from pda_plugins.models.parts.learned.evidence import Evidence, Profiles
from pda_plugins.models.parts.learned.weights import KINDS, NEIGHBOURS, OWN, VECTORS, Weights

_FEWEST_USERS, _MOST_USERS = 16, 96  # in a block
T = TypeVar("T")


@dataclass(frozen=True)
class Logits:
    """interest + `offsets`, which hold inference_gamma * log forecast.

    That is a dot product, to which a user's neighbours and own items add a few terms.
    """

    evidence: Evidence
    weights: Weights
    offsets: Array

    @cached_property
    def item_vectors(self) -> Array:
        evidence, directions = self.evidence, self.evidence.low_rank.items
        kinds, factors = self.weights.kinds(evidence.item_traits), directions.shape[1]
        vectors = np.empty((len(directions), factors + kinds.shape[1] + 1), np.float32)
        np.multiply(directions, evidence.item_scales[:, None], out=vectors[:, :factors])
        vectors[:, factors:-1], vectors[:, -1] = kinds, self.offsets
        return vectors

    def user_vectors(self, profiles: Profiles) -> Array:
        weights = self.weights.of_users(profiles)
        taste = np.einsum("uv,uvf->uf", weights[:, VECTORS], profiles.vectors)
        return np.column_stack([taste, weights[:, KINDS], np.ones(len(weights), np.float32)])

    def of_visitors(self, evidence: Evidence) -> Self:
        logits = replace(self, evidence=evidence)
        vars(logits)["item_vectors"] = self.item_vectors
        return logits

    @property
    def _block_size(self) -> int:
        return int(np.clip(BLOCK_SCORES // len(self.offsets), _FEWEST_USERS, _MOST_USERS))

    def block(self, users: Array, seen: Rows, profiles: Profiles | None = None) -> Array:
        """Users x all items, with NEVER for their `seen` ones."""
        evidence = self.evidence
        profiles = profiles or evidence.profiles(users)
        weights, reach = self.weights.of_users(profiles), profiles.reach
        block = self.user_vectors(profiles) @ self.item_vectors.T
        faint = self.weights.faint_likeness
        add_nearness(block, reach, reach.room, faint, weights[:, NEIGHBOURS].copy())
        if evidence.habits is not None:
            owners, places = evidence.habits.own.places_of(users)
            gains = np.einsum("nt,nt->n", evidence.own_traits(places), weights[owners, OWN])
            block[owners, evidence.habits.own.items[places]] += gains
        block[seen.pairs_of(users)] = NEVER
        return block

    def scores(self, users: Array, items: Array | slice, seen: Rows, threads: int | None) -> Array:
        """The softmax over all items that a user has not `seen`, in double precision."""
        result = np.empty((len(users), len(self.offsets[items])))
        is_old = self.weights.is_from_old_file

        def fill(rows: slice) -> None:
            if is_old:
                result[rows] = self.block(users[rows], Rows.empty(len(seen.starts)))[:, items]
                return
            block = self.block(users[rows], seen)
            # exp is much faster in single precision, where only a fourth root cannot underflow.
            roots = block[:, items] - _log_sums(block).astype(np.float32)[:, None]
            roots *= 0.25
            np.square(np.exp(roots, out=roots), out=result[rows], dtype=float)
            np.square(result[rows], out=result[rows])

        self.in_blocks(fill, len(users), threads)
        return result

    def top(self, request: Request) -> Ranking:
        totals = np.empty(self.evidence.audience.n_users)

        def logits(users: Array) -> Array:
            block = self.block(users, seen=request.hidden[0])
            totals[users] = _log_sums(block)
            block[request.hidden[1].pairs_of(users)] = NEVER
            return block[:, request.columns]

        with self._ready_for_threads(len(request.users)):
            ranking = rank_scores(
                request, logits, threaded_block=self._block_size, never=float(NEVER)
            )
        if self.weights.is_from_old_file:
            return ranking
        return ranking._replace(scores=np.exp(ranking.scores - totals[request.users, None]))

    def in_blocks(self, task: Callable[[slice], T], n_users: int, threads: int | None) -> list[T]:
        size = self._block_size
        with self._ready_for_threads(n_users), workers(threads) as run:
            return run(task, [(slice(n, n + size),) for n in range(0, n_users, size)])

    def _ready_for_threads(self, n_users: int) -> AbstractContextManager[Any]:
        self.item_vectors, self.evidence.neighbours  # noqa: B018  (which makes them)
        return one_blas_thread() if n_users > _FEWEST_USERS else nullcontext()

    def vectors(self) -> tuple[Array, Array, Array]:
        """Of all users, of all items and of a stranger: the logits without the few extra terms."""
        stranger = np.zeros_like(self.item_vectors[0])
        stranger[-1] = 1
        n_users = self.evidence.audience.n_users
        parts = np.array_split(np.arange(n_users), n_users // 10_000 + 1)
        vectors = [self.user_vectors(self.evidence.profiles(part)) for part in parts]
        return np.concatenate(vectors), self.item_vectors.copy(), stranger


def _log_sums(block: Array) -> Array:
    """Where a user has no candidate, a total under which every probability is 0."""
    highest = block.max(axis=1)
    return np.where(highest > NEVER, log_sums(block, highest), 0)
