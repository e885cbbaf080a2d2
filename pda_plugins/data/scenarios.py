"""The five synthetic rating scenarios of Daniil et al., over any log."""

from dataclasses import replace

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError, check_count
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.profile import has_large_profile
from pda_plugins.data.reading import Data, read_interactions

_SCALE = np.arange(1, 11)
# For each mean from 1 to 10, the chances of the ratings 1 to 10, up to a factor.
_NORMAL = np.exp(-((_SCALE - _SCALE[:, None]) ** 2) / 2)
_POISSON = np.cumprod(_SCALE[:, None] / _SCALE, axis=1)


def scenario(data: Data, number: int, seed: int = 0) -> Interactions:
    """The log with made-up ratings from 1 to 10, the same for all rows of a pair.

    1: at random. 2 and 3: popular items are rated higher, or lower, by everyone. 4 and 5: higher,
    or lower, by the users with the 20% largest profiles, and at random by the others.
    """
    if number not in range(1, 6):
        raise InputError(f"The scenarios are 1 to 5, not {number!r}.")
    check_count("seed", seed, least=0)
    log, rng = read_interactions(data), np.random.default_rng(seed)
    pairs = log.distinct
    ratings = rng.choice(_SCALE, len(pairs))
    if number > 1:
        counts = pairs.item_counts
        if np.ptp(counts) == 0:
            raise InputError(f"Scenario {number} needs items that differ in popularity.")
        level = np.round(1 + 9 * (counts - counts.min()) / np.ptp(counts)).astype(int)
        means = (11 - level if number in (3, 5) else level)[pairs.items]
        if number <= 3:
            ratings = _draw(rng, _NORMAL, means)
        else:
            large = has_large_profile(pairs)[pairs.users]
            ratings[large] = _draw(rng, _POISSON, means[large])
    return replace(log, ratings=ratings[pairs.pair_keys.searchsorted(log.pair_keys)].astype(float))


def _draw(rng: np.random.Generator, chances: Array, means: Array) -> Array:
    ratings = np.empty(len(means), int)
    for mean, row in zip(_SCALE, chances, strict=True):
        chosen = means == mean
        ratings[chosen] = rng.choice(_SCALE, chosen.sum(), p=row / row.sum())
    return ratings
