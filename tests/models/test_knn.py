import cornac
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pda_plugins as pda


def frame_of(matrix):
    users, items = np.nonzero(~np.isnan(matrix))
    return pd.DataFrame({"user": users, "item": items, "rating": matrix[users, items]})


def random_ratings(seed, shape=(14, 9), whole=True):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(1, 6, shape).astype(float) if whole else rng.uniform(1, 5, shape)
    keep = rng.random(shape) < rng.uniform(0.1, 0.9, shape[1])
    keep[0] = True
    keep[:, :2] |= ~keep.any(axis=1, keepdims=True)
    return np.where(keep, matrix, np.nan)


def dense_reference(ratings, max_nbrs, min_nbrs, min_sim, similarity_over, center, feedback):
    rated, implicit = ~np.isnan(ratings), feedback == "implicit"
    means = np.nanmean(ratings, axis=1) * (center and not implicit)
    values = rated * 1.0 if implicit else np.nan_to_num(ratings - means[:, None])
    over = rated if similarity_over == "common" else np.ones_like(rated)
    squares = values**2 @ over.T
    with np.errstate(invalid="ignore"):
        sims = np.round(values @ values.T / np.sqrt(squares * squares.T), 11)
    np.fill_diagonal(sims, 0)
    scores = np.full(ratings.shape, np.nan)
    for user, item in np.ndindex(ratings.shape):
        sim = sims[user]
        usable = np.flatnonzero(rated[:, item] & (np.abs(sim) >= 1e-10) & (sim >= min_sim))
        nearest = usable[np.argsort(-sim[usable], kind="stable")][:max_nbrs]
        if len(nearest) >= min_nbrs:
            weight = np.abs(sim[nearest]).sum()
            deviation = sim[nearest] @ values[nearest, item] / (weight or 1)
            scores[user, item] = weight if implicit else means[user] + deviation
    return scores


OPTIONS = st.fixed_dictionaries(
    {
        "max_nbrs": st.sampled_from([2, 3, 50]),
        "min_nbrs": st.integers(0, 2),
        "min_sim": st.sampled_from([-1, -0.3, 0, 0.5, 1]),
        "similarity_over": st.sampled_from(["all", "common"]),
        "center": st.booleans(),
        "feedback": st.sampled_from(["explicit", "explicit", "implicit"]),
    }
)


@settings(max_examples=200)
@given(st.integers(0, 9999), st.sampled_from([(14, 9)] * 5 + [(330, 7)]), OPTIONS)
def test_scores_match_a_dense_reference(seed, shape, options):
    ratings = random_ratings(seed, shape)
    model = pda.UserKNN(**options).fit(frame_of(ratings))
    expected = dense_reference(ratings, **options)
    np.testing.assert_allclose(model.score(range(len(ratings))), expected, atol=1e-8)
    own = np.flatnonzero(~np.isnan(ratings[3]))
    np.testing.assert_allclose(model.score_history(own, ratings[3, own], 3), expected[3], atol=1e-8)


def test_scores_over_common_items_match_stock_cornac():
    frame = frame_of(random_ratings(0, (40, 30), whole=False))
    frame = frame[frame.groupby("user").item.transform("size") > 1]
    dataset = cornac.data.Dataset.from_uir(list(frame.itertuples(index=False)))
    # With fewer, Cornac would cut among the similarities of exactly 1 in an order of its own.
    stock = cornac.models.UserKNN(k=40, mean_centered=True, verbose=False).fit(dataset)
    ours = pda.UserKNN(max_nbrs=40, min_nbrs=0, min_sim=-1, similarity_over="common").fit(frame)
    unseen = dataset.matrix.toarray() == 0  # Cornac makes users their own neighbours
    expected = np.array([stock.score(user) for user in range(dataset.num_users)])
    found = ours.score(dataset.user_ids, dataset.item_ids)
    np.testing.assert_allclose(found[unseen], expected[unseen], atol=1e-6)


@pytest.mark.parametrize(
    "option",
    [
        {"max_nbrs": 2},
        {"min_nbrs": 5},
        {"min_nbrs": 0},
        {"min_sim": -1},
        {"min_sim": 0.3},
        {"similarity_over": "common"},
        {"center": False},
        {"feedback": "implicit"},
    ],
)
def test_each_option_changes_the_lists(log, option):
    plain, changed = (pda.UserKNN(**o).fit(log).recommend(range(30), k=200) for o in ({}, option))
    assert plain["item"].tolist() != changed["item"].tolist()


def test_one_common_item_is_full_similarity_only_over_common_items():
    ratings = np.full((2, 41), np.nan)
    ratings[0, :21], ratings[1, 20:] = [1, 5] * 10 + [5], [5] + [1, 5] * 10

    def has_neighbour(**options):
        return not np.isnan(pda.UserKNN(**options).fit(frame_of(ratings)).score([0], [40])[0, 0])

    assert has_neighbour(similarity_over="common", min_sim=1)
    assert has_neighbour(min_sim=0.04)
    assert not has_neighbour(min_sim=0.05)


@pytest.mark.parametrize("over", ["all", "common"])
def test_a_user_whose_ratings_are_all_equal_is_nobodys_neighbour(over):
    ratings = random_ratings(1)
    with_flat = np.vstack([ratings, [0.1] * 3 + [np.nan] * 6])
    scores = (
        pda.UserKNN(min_sim=-1, similarity_over=over).fit(frame_of(r)).score(range(14))
        for r in (ratings, with_flat)
    )
    np.testing.assert_array_equal(*scores)


def test_the_latest_rating_of_a_pair_counts():
    frame = frame_of(random_ratings(2)).assign(timestamp=5)
    stale = frame.head(9).assign(rating=range(9), timestamp=1)
    expected = pda.UserKNN().fit(frame).score(range(14))
    by_time, by_row = pd.concat([frame, stale]), pd.concat([stale, frame]).drop(columns="timestamp")
    for repeated in (by_time, by_row):
        np.testing.assert_array_equal(pda.UserKNN().fit(repeated).score(range(14)), expected)


def test_predict_gives_a_rating_per_row_and_nan_for_the_unknown():
    model = pda.UserKNN().fit(frame_of(random_ratings(3)))
    pairs = pd.DataFrame({"user": [5, 99, 2, 5, 2], "item": [1, 1, 4, 1, 99], "rating": np.nan})
    scores = model.score([5, 2], [1, 4])
    expected = [scores[0, 0], np.nan, scores[1, 1], scores[0, 0], np.nan]
    np.testing.assert_array_equal(model.predict(pairs), expected)


def test_ratings_that_agree_to_1e_7_are_tied():
    ratings = np.array([[1, 5, np.nan, np.nan], [1, 5, 4, 4 + 1e-9]])
    lists = pda.UserKNN().fit(frame_of(ratings)).recommend([0], k=1, ties="id")
    assert (lists["item"].tolist(), lists.attrs["cut_in_tie"]) == ([2], 1)


def test_options_and_data_that_could_score_nothing_are_refused(log):
    with pytest.raises(pda.InputError, match="min_nbrs exceeds max_nbrs"):
        pda.UserKNN(min_nbrs=3, max_nbrs=2)
    for frame in (log.to_frame().drop(columns="rating"), log.to_frame().assign(rating=1)):
        with pytest.raises(pda.InputError, match="feedback='implicit'"):
            pda.UserKNN().fit(frame)
