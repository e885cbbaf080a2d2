import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pda_plugins.data.arrays import Rows
from pda_plugins.engine.topk import Request, rank_factors, rank_scores, rank_shared


def request_for(seen, k, tie_seed=None, threads=2):
    n_users, n_items = seen.shape
    hidden = (Rows.group(*np.nonzero(seen), n_users), Rows.empty(n_users))
    codes = (np.arange(n, dtype=np.int32) for n in seen.shape)
    return Request(*codes, n_items, k, hidden, tie_seed, threads)


def assert_is_plain_sort(ranking, scores, seen, k):
    scores = np.where(seen | np.isnan(scores), -np.inf, scores)
    order = np.argsort(-scores, axis=1, kind="stable")
    best = np.take_along_axis(scores, order, 1)
    np.testing.assert_array_equal(ranking.items, np.where(best > -np.inf, order, -1)[:, :k])
    padded = np.pad(best, ((0, 0), (0, k + 1)), constant_values=-np.inf)
    tied = (padded[:, k] == padded[:, k - 1]) & (padded[:, k] > -np.inf)
    np.testing.assert_array_equal(ranking.cut_in_tie, tied)


@given(
    st.integers(0, 999), st.sampled_from([1, 31, 64, 700, 1500]), st.integers(1, 70), st.booleans()
)
def test_every_way_to_rank_equals_a_plain_sort(seed, n_items, k, weighted):
    rng = np.random.default_rng(seed)
    # Small whole numbers make the products exact, and ties common; uneven norms make users stop.
    users = rng.integers(-3, 4, (300, 4)).astype("f4")
    items = (rng.integers(-2, 3, (n_items, 4)) * rng.integers(1, 4, (n_items, 1))).astype("f4")
    seen = rng.random((300, n_items)) < rng.random((300, 1))
    request, scores = request_for(seen, k), (users @ items.T).astype(float)
    weights = 0.5 ** rng.integers(0, 9, n_items) if weighted else None
    if weighted:
        scores = np.where(scores > 0, scores + 1, np.exp(np.minimum(scores, 0))) * weights
    assert_is_plain_sort(rank_factors(request, users, items, weights), scores, seen, k)
    assert_is_plain_sort(rank_shared(request, scores[0]), scores[[0] * 300], seen, k)
    scores[rng.random(scores.shape) < 0.1] = np.nan
    assert_is_plain_sort(rank_scores(request, lambda block: scores[block]), scores, seen, k)


def test_random_ties_favour_no_item():
    seen = np.zeros((20_000, 20), bool)
    firsts = rank_shared(request_for(seen, 1, tie_seed=0), np.ones(20)).items[:, 0]
    np.testing.assert_allclose(np.bincount(firsts), 1000, rtol=0.12)
