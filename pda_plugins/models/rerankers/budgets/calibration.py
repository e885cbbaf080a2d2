"""Turning scores of any scale into the chance that an item is a user's next.

The chance is a softmax, over the user's shortlist, of

    a * score + b * log(score) - c * log(rank)

So every user weighs the same. No weight is below 0, so the model's own order stays.
"""

from typing import NamedTuple

import numpy as np

from pda_plugins.data.arrays import Array

_PROPORTIONAL = [0.0, 1.0, 0.0]
_BY_RANK = [0.0, 0.0, 0.7]
_LEAST_BY_RANK = 0.02  # so that the model's order always counts for something
_PER_SPREAD = 0.7  # the log of a chance rises by about this with a standard deviation of the scores
_BLOCK_USERS = 4096


class Shortlists(NamedTuple):
    """A row for each user. `items` is -1 where there is none, and `scores` is then NaN.

    The first `n_ranked` columns are the user's best items in order, and the others rank lower.
    """

    items: Array
    scores: Array
    n_ranked: int

    def of(self, rows: Array | slice) -> "Shortlists":
        return Shortlists(self.items[rows], self.scores[rows], self.n_ranked)


def chances_of(shortlists: Shortlists, weights: list[float]) -> Array:
    chances = np.empty(shortlists.items.shape, np.float32)
    for start in range(0, len(chances), _BLOCK_USERS):
        rows = slice(start, start + _BLOCK_USERS)
        block = shortlists.of(rows)
        chances[rows] = np.exp(_log_chances(_traits(block) @ weights, block.items >= 0))
    return chances * (shortlists.items >= 0)


def assumed_weights(shortlists: Shortlists) -> list[float]:
    """Without held-out rows, scores of 0 or more count as odds, and others as log odds."""
    spread = _spreads(_traits(shortlists), shortlists)[0]
    if not spread:
        return _BY_RANK
    return [_PER_SPREAD / spread, 0.0, 0.0] if (shortlists.scores < 0).any() else _PROPORTIONAL


def fitted_weights(shortlists: Shortlists, hits: Array) -> list[float]:
    """The weights under which the `hits` are likeliest. A user's hits add up to at most 1.

    The few hits of a small log move the weights only a little from the assumed ones.
    """
    from scipy.optimize import minimize

    traits = _traits(shortlists)
    spreads = _spreads(traits, shortlists)
    if (shortlists.scores < 0).any():
        spreads[1] = 0  # they have no logarithm
    units = np.divide(1, spreads, out=np.zeros(3), where=spreads > 0)
    assumed = assumed_weights(shortlists) * spreads
    has_hits = hits.any(axis=1)
    traits, hits = traits[has_hits] * units, hits[has_hits]
    is_listed = shortlists.items[has_hits] >= 0

    def loss(weights: Array) -> tuple[float, Array]:
        logs = _log_chances(traits @ weights, is_listed)
        errors = np.exp(logs) * is_listed * hits.sum(axis=1, keepdims=True) - hits
        away = weights - assumed
        return away @ away / 2 - (hits * logs).sum(), away + np.tensordot(errors, traits)

    lowest = [0, 0, _LEAST_BY_RANK * spreads[2]]
    fitted = minimize(loss, assumed, jac=True, bounds=[(low, None) for low in lowest]).x
    return (fitted * units).tolist()


def weights_by_rank(shortlists: Shortlists, weights: list[float]) -> list[float]:
    """Weights that need no scores, and under which chances fall about as they do under these."""
    chances = chances_of(shortlists, weights).sum(axis=0)[: shortlists.n_ranked]
    chances = chances[chances > 0]
    if len(chances) < 2:
        return _BY_RANK
    return [0.0, 0.0, float(np.log(chances[0] / chances[-1]) / np.log(len(chances)))]


def _traits(shortlists: Shortlists) -> Array:
    """Users x columns x 3: the score, its logarithm and that of 1 / rank, each 0 at the best."""
    scores = shortlists.scores
    # A score of 0 counts as half of the user's lowest above it.
    least = scores.min(axis=1, keepdims=True, where=scores > 0, initial=1e300) / 2
    logs = np.log(np.fmax(scores, least))
    ranks = np.minimum(np.arange(scores.shape[1]), shortlists.n_ranked) + 1
    by_rank = np.broadcast_to(-np.log(ranks), scores.shape)
    traits = np.stack([scores - scores[:, :1], logs - logs[:, :1], by_rank], axis=-1)
    traits[shortlists.items < 0] = 0
    return traits


def _spreads(traits: Array, shortlists: Shortlists) -> Array:
    """The standard deviation of each trait among a user's best items, on average over users."""
    is_best = shortlists.items[:, : shortlists.n_ranked] >= 0
    best = traits[is_best[:, 0], : shortlists.n_ranked]
    spreads = best.std(axis=1, where=is_best[is_best[:, 0], :, None])
    return spreads.sum(axis=0) / max(len(spreads), 1)


def _log_chances(logits: Array, is_listed: Array) -> Array:
    """No logit is above 0, and that of a user's best item is 0."""
    totals = np.exp(logits).sum(axis=1, keepdims=True, where=is_listed)
    return logits - np.log(np.maximum(totals, 1))
