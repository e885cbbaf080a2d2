"""Turning scores of any scale into the chance that an item is a user's next.

The chance is a softmax, over the user's shortlist, of

    a * score + b * log(score) - c * log(rank) - d * log(1 + count) - e * count / the largest count

where a count is an item's training users. So every user weighs the same. No weight is below 0: the
last two can take out popularity that held-out rows do not bear out, but none can add any.
"""

from typing import NamedTuple

import numpy as np

from pda_plugins.data.arrays import Array

SCORE, LOG_SCORE, RANK, LOG_COUNT, COUNT = TRAITS = range(5)
CALIBRATED_USERS = 1500
# Without held-out rows: the weight of the rank, or of a standard deviation of the scores.
_USUAL_WEIGHT = 0.7
_LEAST_BY_RANK = 0.02  # so that the model's order always counts for something
_BLOCK_USERS = 1024


class Shortlists(NamedTuple):
    """A row for each user. `items` is -1 where there is none, and `scores` is then NaN.

    The first `n_ranked` columns are the user's best items in order, and the others rank lower.
    `counts` has each item's training users.
    """

    items: Array
    scores: Array
    n_ranked: int
    counts: Array

    def of(self, rows: Array | slice) -> "Shortlists":
        return self._replace(items=self.items[rows], scores=self.scores[rows])


def chances_of(shortlists: Shortlists, weights: list[float]) -> Array:
    chances = np.empty(shortlists.items.shape, np.float32)
    for start in range(0, len(chances), _BLOCK_USERS):
        rows = slice(start, start + _BLOCK_USERS)
        block = shortlists.of(rows)
        chances[rows] = _softmax(np.tensordot(weights, _traits(block), 1), block.items >= 0)
    return chances


def assumed_weights(shortlists: Shortlists) -> list[float]:
    """Without held-out rows, scores of 0 or more count as odds, and others as log odds."""
    spread = _spreads(shortlists)[SCORE]
    if not spread:
        return _only(RANK, _USUAL_WEIGHT)
    if (shortlists.scores < 0).any():
        return _only(SCORE, _USUAL_WEIGHT / spread)
    return _only(LOG_SCORE, 1.0)


def fitted_weights(shortlists: Shortlists, hits: Array) -> list[float]:
    """The weights under which the `hits` are likeliest. A user's hits add up to at most 1.

    The few hits of a small log move the weights only a little from the assumed ones.
    """
    from scipy.optimize import minimize

    # Each trait is measured in its standard deviations, so that the scores' scale does not matter.
    spreads = _spreads(shortlists)
    if (shortlists.scores < 0).any():
        spreads[LOG_SCORE] = 0
    units = np.divide(1, spreads, out=np.zeros(len(spreads)), where=spreads > 0)
    assumed, lowest = assumed_weights(shortlists) * spreads, _only(RANK, _LEAST_BY_RANK) * spreads
    has_hits = np.flatnonzero(hits.any(axis=1))
    shortlists, hits = shortlists.of(has_hits), hits[has_hits]
    traits = _traits(shortlists) * units[:, None, None]

    def loss(weights: Array) -> tuple[float, Array]:
        chances = _softmax(np.tensordot(weights, traits, 1), shortlists.items >= 0)
        surprise = -hits[hits > 0] @ np.log(chances[hits > 0] + 1e-300)
        errors = chances * hits.sum(axis=1, keepdims=True) - hits
        away = weights - assumed
        return surprise + away @ away / 2, np.tensordot(traits, errors) + away

    fitted = minimize(loss, assumed, jac=True, bounds=[(low, None) for low in lowest]).x
    return (fitted * units).tolist()


def weights_by_rank(shortlists: Shortlists, weights: list[float]) -> list[float]:
    """Weights that need no scores, and under which chances fall about as they do under these."""
    chances = chances_of(shortlists, weights).sum(axis=0)[: shortlists.n_ranked]
    chances = chances[chances > 0]
    if len(chances) < 2:
        return _only(RANK, _USUAL_WEIGHT)
    fall = np.log(chances[0]) - np.log(chances[-1])
    return _only(RANK, max(float(fall / np.log(len(chances))), _LEAST_BY_RANK))


def _only(trait: int, weight: float) -> list[float]:
    return [weight if one == trait else 0.0 for one in TRAITS]


def _traits(shortlists: Shortlists) -> Array:
    """Traits x users x columns."""
    items, scores, n_ranked, counts = shortlists
    # A score of 0 counts as half of the user's lowest above it.
    least = scores.min(axis=1, keepdims=True, where=scores > 0, initial=1e300) / 2
    traits = np.empty((len(TRAITS), *items.shape))
    traits[SCORE] = np.where(items >= 0, scores - scores[:, :1], 0)
    traits[LOG_SCORE] = np.log(np.fmax(scores, least))
    traits[RANK] = -np.log1p(np.minimum(np.arange(items.shape[1]), n_ranked))
    traits[LOG_COUNT] = -np.log1p(counts[items])
    traits[COUNT] = -counts[items] / counts.max()
    return traits


def _spreads(shortlists: Shortlists) -> Array:
    """The standard deviation of each trait among a user's best items, on average over users."""
    listed = shortlists.of(shortlists.items[:, 0] >= 0)
    best = slice(shortlists.n_ranked)
    traits = _traits(listed)[:, :, best]
    spreads = (traits - traits[:, :, :1]).std(axis=2, where=listed.items[:, best] >= 0)
    return spreads.sum(axis=1) / max(len(listed.items), 1)


def _softmax(logits: Array, is_listed: Array) -> Array:
    logits = np.where(is_listed, logits, -1e300)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True)) * is_listed
    return odds / np.maximum(odds.sum(axis=1, keepdims=True), 1)
