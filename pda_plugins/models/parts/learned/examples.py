"""What users chose next at past moments, among which candidates, with the traits of that moment."""

from typing import NamedTuple

import numpy as np

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.data.interactions import Interactions
from pda_plugins.engine.sequences import likeness_at
from pda_plugins.engine.softmax import NEVER, draw_evenly
from pda_plugins.models.parts.learned.evidence import Evidence
from pda_plugins.models.parts.learned.logits import Logits
from pda_plugins.models.parts.learned.weights import KINDS, NEIGHBOURS, OWN, VECTORS, Weights

_MOST_CHOSEN, _N_DRAWS = 12, 100
_FLATTENING = 0.8  # the draws follow a guess at the probabilities, to this power


class Examples(NamedTuple):
    """A row for each user and moment, and in most arrays a column for each candidate.

    `shares` says how much of the user's choice went to a candidate. The others are a sample, and
    each stands for `exp(log_counts)` items. `pair_traits` has those before KINDS.
    """

    is_known: Array
    user_traits: Array
    item_traits: Array
    pair_traits: Array
    shares: Array
    log_counts: Array


def examples_at(
    evidence: Evidence,
    ahead: Interactions,
    guess: Weights,
    least_count: int,
    most_users: int,
    rng: np.random.Generator,
    threads: int | None,
) -> list[Examples]:
    """From the rows `ahead` of the evidence, among the items with `least_count` users by then."""
    log = evidence.stages.log
    seen = log.by_user if evidence.habits is None else Rows.empty(log.n_users)
    is_candidate = log.item_counts >= least_count
    pairs = ahead.distinct
    pairs = pairs.at(~seen.locate(pairs.users, pairs.items)[1])
    n_chosen = np.bincount(pairs.users, minlength=log.n_users)
    order = rng.permutation(np.flatnonzero(is_candidate[pairs.items]))
    chosen = Rows.group(pairs.users[order], pairs.items[order], log.n_users)
    users = np.sort(rng.permutation(np.flatnonzero(chosen.lengths))[:most_users])
    if not len(users):
        return []

    # Each user weighs the same, as in recall. What went to other items is lost to any model.
    places = np.arange(_MOST_CHOSEN)
    lengths = chosen.lengths[users, None]
    positives = chosen.items.take(chosen.starts[users, None] + places, mode="clip")
    positives[places >= lengths] = -1
    share = lengths / np.minimum(lengths, _MOST_CHOSEN) / n_chosen[users, None]
    shares = np.pad((positives >= 0) * share, ((0, 0), (0, _N_DRAWS))).astype(np.float32)

    offsets = np.where(is_candidate, guess.log_forecast(evidence.item_traits), -1e4)
    logits, starts = Logits(evidence, guess, offsets), rng.random(len(users))

    def of_block(rows: slice) -> Examples:
        return _examples(logits, users[rows], seen, positives[rows], shares[rows], starts[rows])

    return logits.in_blocks(of_block, len(users), threads)


def _examples(
    logits: Logits, users: Array, seen: Rows, positives: Array, shares: Array, starts: Array
) -> Examples:
    evidence = logits.evidence
    profiles = evidence.profiles(users)
    block = logits.block(users, seen, profiles)
    block *= _FLATTENING
    block -= np.maximum(block.max(axis=1, keepdims=True), -1e3)
    np.exp(block, out=block)
    block /= np.maximum(block.sum(axis=1, keepdims=True), 1e-30)
    drawn = draw_evenly(block, starts, _N_DRAWS)
    chances = np.clip(_N_DRAWS * np.take_along_axis(block, drawn, axis=1), 1e-30, 1)
    drawn[(drawn[:, :, None] == positives[:, None]).any(axis=2)] = -1
    items = np.hstack([positives, drawn])
    log_counts = np.where(items >= 0, np.pad(-np.log(chances), ((0, 0), (_MOST_CHOSEN, 0))), NEVER)
    items = np.where(items >= 0, items, positives[:, :1])

    traits = np.zeros((*items.shape, KINDS.start), np.float32)
    traits[..., VECTORS] = evidence.low_rank.items[items] @ profiles.vectors.transpose(0, 2, 1)
    traits[..., VECTORS] *= evidence.item_scales[items][..., None]
    traits[..., NEIGHBOURS] = likeness_at(items, profiles.reach, profiles.reach.room)
    if evidence.habits is not None:
        places, is_own = evidence.habits.own.locate(users.repeat(items.shape[1]), items.ravel())
        traits[is_own.reshape(items.shape), OWN] = evidence.own_traits(places[is_own])
    return Examples(
        profiles.is_known, profiles.traits, evidence.item_traits[items], traits, shares, log_counts
    )
