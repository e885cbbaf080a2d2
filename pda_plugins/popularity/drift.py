"""How far popularity moves between stages."""

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.reading import Data, read_interactions
from pda_plugins.popularity.stages import Stages


def jensen_shannon(first: Array, second: Array) -> Array:
    """The divergence, in nats, between rows of counts. NaN where a row is all zero."""
    with np.errstate(invalid="ignore"):
        p, q = (counts / counts.sum(axis=-1, keepdims=True) for counts in (first, second))
    return divergence_terms(p, q).sum(axis=-1)


def divergence_terms(p: Array, q: Array) -> Array:
    """What each pair of shares adds to the Jensen-Shannon divergence."""
    from scipy.special import rel_entr

    middle = (p + q) / 2
    return (rel_entr(p, middle) + rel_entr(q, middle)) / 2


def drift(data: Data, n_stages: int | None = None) -> pd.DataFrame:
    """Per stage: its rows, and the divergence of its item counts from the previous and the first.

    This is the Drift of Popularity of Zhang et al. (2021), from 0 to ln 2.
    """
    counts = Stages.of(read_interactions(data), n_stages).counts
    return pd.DataFrame(
        {
            "rows": counts.sum(axis=1),
            "from_previous": np.append(np.nan, jensen_shannon(counts[:-1], counts[1:])),
            "from_first": jensen_shannon(counts[:1], counts),
        },
        index=pd.RangeIndex(1, len(counts) + 1, name="stage"),
    )
