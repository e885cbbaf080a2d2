"""Random numbers that depend on a counter alone (SplitMix64), and so not on any thread."""

import numpy as np
from numba import njit

STEP = np.uint64(0x9E3779B97F4A7C15)


@njit(inline="always")
def scramble(counter: np.uint64) -> np.uint64:
    bits = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@njit(inline="always")
def below(counter: np.uint64, limit: np.uint64) -> np.uint64:
    """A number from 0 to `limit` - 1, for a `limit` under 2**32."""
    return ((scramble(counter) >> np.uint64(32)) * limit) >> np.uint64(32)
