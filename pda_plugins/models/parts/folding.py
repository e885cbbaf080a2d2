"""Taking new pairs into vectors that were trained on pairs of items, by a few more steps.

In a fit, each user is drawn equally often, and their items share those draws. A new pair gets half
the share that it would have had, on the same kernel and against the popularity of now.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pda_plugins.data.arrays import Array, padded
from pda_plugins.data.growth import Growth
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.parts.interest import Vectors

_FROZEN = 1e30  # as Adagrad's sum of squares, this makes every step nothing
_SQUARES_PER_USER = 0.1  # as in a long fit, an item with many users takes small steps
_SHARE_OF_DRAWS = 0.5  # the items are trained already, so a pair needs fewer than in a fit
_ROUNDS = 10


@dataclass(frozen=True)
class Folding:
    """How the vectors were trained. `weights` has each item's popularity ** gamma."""

    draws_per_user: float
    weights: Array
    deconfound: bool
    learning_rate: float
    l2: float
    seed: int

    def after(self, vectors: Vectors, growth: Growth) -> Vectors:
        from pda_plugins.engine.lookup import has_pairs

        log, new = growth.log, growth.rows.at(growth.is_first)
        wide = vectors.widened(log)  # whose arrays are copies
        rng = np.random.default_rng([self.seed, len(growth.before)])
        shares = _SHARE_OF_DRAWS * self.draws_per_user / log.by_user.lengths[new.users]
        n_draws = (shares + rng.random(len(new))).astype(int)  # rounded at random
        user_squares = np.ones(log.n_users, np.float32)
        trained_on = padded(growth.before.item_counts, log.n_items)
        item_squares = (1 + _SQUARES_PER_USER * trained_on).astype(np.float32)
        for rows in _rounds(n_draws):
            users, items = new.users[rows], new.items[rows]
            negatives = rng.integers(log.n_items, size=len(rows), dtype=np.int32)
            kept = ~has_pairs(log.by_user, users, negatives)
            samples = self._weighted(users[kept], items[kept], negatives[kept])
            self._train(samples, wide.users, user_squares, wide.items, item_squares)
        return wide

    def of_visitors(self, vectors: Vectors, visitors: Interactions) -> Vectors:
        """With the visitors as the users. Each is trained alone, and the items stay as they are."""
        own, n_items = visitors.by_user, len(vectors.items)
        rng = np.random.default_rng([self.seed, 0])
        # Every visitor gets the same draws, so that a list does not depend on who else is served.
        places = rng.permutation(max(round(self.draws_per_user), 1))
        negatives = rng.integers(n_items, size=len(places), dtype=np.int32)
        users = np.zeros((visitors.n_users, vectors.items.shape[1]), np.float32)
        for user in np.flatnonzero(own.lengths):
            history = own.items[own.starts[user] : own.starts[user + 1]]
            positives = history[places * len(history) // len(places)]
            kept = ~np.isin(negatives, history)
            samples = self._weighted(0, positives[kept], negatives[kept])
            # The kernel writes to its items, so it gets a copy of those that it needs.
            items = vectors.items[np.append(samples["positive"], samples["negative"])]
            samples["positive"] = np.arange(len(samples))
            samples["negative"] = len(samples) + np.arange(len(samples))
            frozen = np.full(len(items), _FROZEN, np.float32)
            self._train(samples, users[user : user + 1], np.ones(1, np.float32), items, frozen)
        return replace(vectors, users=users)

    def _weighted(self, users: Array | int, positives: Array, negatives: Array) -> Array:
        from pda_plugins.engine.sampling import SAMPLE

        samples = np.empty(len(positives), SAMPLE)
        samples["user"], samples["positive"], samples["negative"] = users, positives, negatives
        samples["positive_weight"] = self.weights[positives]
        samples["negative_weight"] = self.weights[negatives]
        return samples

    def _train(self, samples: Array, users: Array, *others: Array) -> None:
        from pda_plugins.engine.pairwise import step_kernel

        settings = (self.deconfound, np.float32(self.learning_rate), np.float32(self.l2))
        step_kernel(users.shape[1])(samples, users, *others, *settings)


def _rounds(n_draws: Array) -> Iterator[Array]:
    """Each row's position as often as it is drawn, spread evenly over a few passes.

    Within a pass the rows keep their order, so that a user's vector and items stay in the cache.
    """
    for number in range(_ROUNDS):
        yield np.repeat(np.arange(len(n_draws)), (n_draws + number) // _ROUNDS)
