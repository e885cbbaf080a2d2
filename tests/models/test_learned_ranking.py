"""AutoPDA's learned ranking, against plain calculations and logs whose rules are known."""

import io
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

import pda_plugins as pda
from benchmarks.calibration import by_band
from pda_plugins.data.arrays import Rows
from pda_plugins.data.growth import grow
from pda_plugins.data.replay import replay_split
from pda_plugins.engine.sequences import likeness_at
from pda_plugins.engine.softmax import draw_evenly, log_sums
from pda_plugins.models.parts.learned import neighbours
from pda_plugins.models.parts.learned.sequences import Clock, Sequences
from pda_plugins.models.parts.learned.weights import NEIGHBOURS
from pda_plugins.popularity.filtering import least_count
from pda_plugins.popularity.stages import Stages


@pytest.fixture(scope="module")
def model(log):
    return pda.AutoPDA(factors=16).fit(log)


def test_scores_are_probabilities_over_the_unseen_items(model, log):
    scores = model.score(log.user_ids)
    np.testing.assert_allclose(scores.sum(axis=1), 1, rtol=1e-5)
    assert (scores[log.users, log.items] == 0).all()
    assert np.count_nonzero(scores) == scores.size - len(log.distinct)
    lists = model.recommend(k=7, exclude_items=log.item_ids[::3])
    scores[:, ::3] = 0
    np.testing.assert_allclose(lists.score, -np.sort(-scores)[:, :7].ravel(), rtol=1e-4)


def test_the_probabilities_come_true(public_data):
    log = pda.read_interactions(public_data / "movietweetings-100k.dat")
    first_half = log.take(log.timestamps < np.median(log.timestamps))
    bands = by_band(replay_split(first_half, test_share=0.2))
    assert len(bands) == 3
    np.testing.assert_allclose(bands.share, bands.score, rtol=0.25)


def test_the_exponent_and_the_forecast_multiply_the_probabilities(model, log):
    counts = pd.Series(np.arange(1.0, log.n_items + 1), log.item_ids)
    interest = model.with_forecast(inference_gamma=0).score(log.user_ids[:9])
    for forecast, weights in ((None, model.forecast), (counts, counts.to_numpy())):
        expected = interest * weights**0.6
        found = model.with_forecast(forecast, inference_gamma=0.6).score(log.user_ids[:9])
        np.testing.assert_allclose(found, expected / expected.sum(axis=1)[:, None], rtol=1e-4)


def journeys(follow_chance, n_users=700, n_items=200):
    """With this chance, a user goes from an item to the next in a ring, and otherwise anywhere."""
    rng = np.random.default_rng(0)
    is_step = rng.random((n_users, 8)) < follow_chance
    moves = np.where(is_step, 1, rng.integers(n_items, size=is_step.shape))
    items = (rng.integers(n_items, size=(n_users, 1)) + moves.cumsum(axis=1)) % n_items
    times = np.sort(rng.random(items.shape), axis=1) * 1000
    users = np.arange(n_users).repeat(8)
    return pd.DataFrame({"user": users, "item": items.ravel(), "timestamp": times.ravel()})


def test_it_learns_what_follows_what_only_where_that_holds():
    visit = pd.DataFrame({"user": "v", "item": [150, 20, 77], "timestamp": [990, 995, 999]})
    ring, noise = (pda.AutoPDA(factors=4, horizon=20).fit(journeys(c)) for c in (0.9, 0))
    best = ring.recommend(history=visit, k=5)
    assert 78 in best.item[:2].tolist() and best.score[0] > 10 / 200
    assert next(iter(ring.details["relied_on"])) == "neighbours"
    assert noise.recommend(history=visit, k=1).score[0] < 2 / 200


def test_a_visitor_with_a_users_rows_gets_that_users_scores(model, log):
    as_visitors = model.for_history(log).score(log.user_ids)
    np.testing.assert_allclose(as_visitors, model.score(log.user_ids), rtol=1e-2)


def test_the_horizon_decides_what_a_burst_is_worth():
    """Stories are read for a tenth of a day, while the steady items are read at all times."""
    rng, starts = np.random.default_rng(0), np.arange(0, 20, 0.5)
    bursts = [(f"story {s}", s + rng.uniform(0, 0.1)) for s in starts for _ in range(100)]
    steady = [(f"steady {n % 10}", rng.uniform(0, 20)) for n in range(4000)]
    rows = pd.DataFrame(bursts + steady, columns=["item", "timestamp"]).reset_index(names="user")

    def lead_of_story(horizon):
        model = pda.AutoPDA(factors=2, horizon=horizon).fit(rows[rows.timestamp < 19.52])
        forecast = pd.Series(model.forecast, model.log.item_ids)
        return forecast["story 19.5"] / forecast["steady 0"]

    assert lead_of_story(0.05) > 1.5 * lead_of_story(4)


def test_neighbours_are_the_sums_that_their_formula_gives(log):
    small = log.take(log.users < 40).distinct
    model = pda.AutoPDA(factors=2, neighbours=small.n_items).fit(small)
    rows = small.to_frame().assign(user=small.users, item=small.items)
    rows = rows.sort_values(["user", "timestamp", "item"])
    rows["place"] = rows.groupby("user").cumcount()
    rows["length"] = rows.groupby("user").item.transform("size")
    pairs = rows.merge(rows[["user", "item", "place"]], on="user", suffixes=("", "_from"))
    apart = (pairs.place - pairs.place_from).abs()
    pairs, apart = (x[(apart > 0) & (apart <= neighbours._WINDOW)] for x in (pairs, apart))
    fading = 2 ** (-model.stages.ages(pairs.timestamp) / neighbours._HALF_LIVES[0])
    table = np.zeros((small.n_items, small.n_items))
    weights = apart ** -neighbours._FALLING[0] * fading / np.sqrt(pairs.length + 2)
    np.add.at(table, (pairs.item_from, pairs.item), weights)
    table /= np.sqrt(np.outer(small.item_counts + 2, small.item_counts + 2))

    user, own = np.array([3]), rows.item[rows.user == 3]
    logits = model.logits
    reach = logits.evidence.profiles(user).reach
    found = likeness_at(model.item_codes()[None], reach, reach.room)[0]
    np.testing.assert_allclose(found[:, 0], table[own].sum(axis=0) / np.sqrt(len(own)), rtol=2e-3)
    # The fit's formula and the kernel that serves must agree.
    weights = logits.weights.of_users(logits.evidence.profiles(user))[0, NEIGHBOURS]
    users, items, _ = logits.vectors()
    expected = items @ users[3] + logits.weights.nearness(found) @ weights
    np.testing.assert_allclose(logits.block(user, Rows.empty(40))[0], expected, atol=1e-4)


ROWS = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 5), st.integers(0, 9)), min_size=1)


@given(ROWS, ROWS)
def test_sequences_that_take_new_rows_equal_those_of_the_grown_log(old, new):
    columns = ["user", "item", "timestamp"]
    before, rows = (pda.read_interactions(pd.DataFrame(r, columns=columns)) for r in (old, new))
    growth, clock = grow(before.ordered, rows), Clock(0.25, -100)
    found, expected = (
        Sequences.of(growth.before, clock).after(growth),
        Sequences.of(replace(growth.log), clock),
    )
    np.testing.assert_equal((found.by_user, found.by_item), (expected.by_user, expected.by_item))


def test_the_kernels_of_the_softmax():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 8, (5, 9000)).astype(np.float32)
    np.testing.assert_allclose(
        log_sums(logits, logits.max(axis=1)), logsumexp(logits, 1), atol=1e-5
    )
    shares = np.tile(np.float32([0.5, 0.02, 0.08, 0, 0.25, 0.15]), (4000, 1))
    drawn = draw_evenly(shares, rng.random(4000), 5)
    rates = np.bincount(drawn[drawn >= 0]) / 4000
    np.testing.assert_allclose(rates, np.minimum(5 * shares[0], 1), atol=0.02)


@pytest.mark.parametrize(
    ("file", "least"), [("video-games.parquet", 5), ("steam.parquet", 1), ("ciao.parquet", 1)]
)
def test_a_publishers_filter_is_found_before_the_log_ends(public_data, file, least):
    log = pda.read_interactions(public_data / file)
    start = log.take(log.timestamps < np.quantile(log.timestamps, 0.8))
    assert start.item_counts.min() == 1
    assert least_count(Stages.of(start)) == least


def test_it_does_not_learn_that_a_filter_promises_rows_to_rare_items():
    """Every item keeps a steady pace, so one with few rows so far is a slow one."""
    rng = np.random.default_rng(0)
    items = np.arange(6000).repeat(rng.poisson(rng.gamma(1, 2.5, 6000)))
    items = items[np.bincount(items)[items] >= 5]
    rows = pd.DataFrame(
        {"user": range(len(items)), "item": items, "timestamp": rng.random(len(items))}
    )
    model = pda.AutoPDA(factors=2).fit(rows[rows.timestamp < 0.95])
    by_count = pd.Series(model.forecast).groupby(model.log.item_counts).mean()
    assert by_count[3] < by_count[4] < by_count[6] < by_count[10]


def test_a_copy_finds_its_neighbours_again_in_arrays_that_it_can_write_to(model):
    expected, buffers = model.recommend(k=3), []
    pickled = pickle.dumps(model, 5, buffer_callback=buffers.append)
    copy = pickle.loads(pickled, buffers=[buffer.raw().tobytes() for buffer in buffers])  # noqa: S301
    pd.testing.assert_frame_equal(copy.recommend(k=3), expected)


def test_what_it_relied_on_is_saved(model):
    model.save(file := io.BytesIO())
    assert pda.load(file).details["relied_on"] == model.details["relied_on"]


def test_it_learns_for_each_users_last_row_where_the_split_holds_those_out():
    split = pda.leave_last_out(journeys(0.9))
    told, untold = (pda.AutoPDA(factors=4).fit(split.train, v) for v in (split.validation, None))
    assert told.details["follows_each_user"] and "follows_each_user" not in untold.details
    with_it, without = (
        pda.evaluate(model.recommend(k=1), split.train, split.validation, k=1).summary["Recall@1"]
        for model in (told, untold)
    )
    assert with_it > 1.1 * without
    at_random = pda.random_split(journeys(0.9))
    assert (
        "follows_each_user" not in pda.MostPop().fit(at_random.train, at_random.validation).details
    )
