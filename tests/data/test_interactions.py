import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pda_plugins as pda
from pda_plugins.data.arrays import sort_with_order
from pda_plugins.data.ids import find

ROWS = st.lists(st.tuples(*[st.integers(0, 6)] * 3), min_size=1, max_size=60)


def frame_of(rows):
    return pd.DataFrame(rows, columns=["user", "item", "timestamp"])


@given(ROWS)
def test_distinct_keeps_each_pairs_earliest_row(rows):
    expected = frame_of(rows).groupby(["user", "item"], as_index=False).min()
    pd.testing.assert_frame_equal(
        pda.read_interactions(frame_of(rows)).distinct.to_frame(), expected
    )


@given(ROWS, st.integers(1, 3))
def test_k_core_matches_plain_repeated_filtering(rows, k):
    frame = expected = frame_of(rows)
    for _ in rows:
        enough = expected.groupby("user").item.transform("nunique") >= k
        expected = expected[enough & (expected.groupby("item").user.transform("nunique") >= k)]
    if expected.empty:
        with pytest.raises(pda.InputError, match="Lower min_count"):
            pda.k_core(frame, k)
    else:
        assert pda.k_core(frame, k).to_frame().values.tolist() == expected.values.tolist()


def test_ids_match_by_their_text():
    assert find(pd.Index(["007", "7"]), [7, "007", 7.0, 8]).tolist() == [1, 0, 1, -1]
    assert find(pd.Index([7]), ["7", "007"]).tolist() == [0, -1]


def test_ids_sort_as_numbers_only_while_all_are_digits():
    log = pda.read_interactions(pd.DataFrame({"user": "u", "item": ["9", "10", "x"]}))
    assert log.item_ids.tolist() == ["10", "9", "x"]
    digits = log.take(np.array([0, 1]))
    assert digits.item_ids.tolist() == digits.to_frame()["item"].tolist() == ["9", "10"]


@pytest.mark.parametrize("unit", [1, 1000])
def test_date_range_includes_its_start_and_not_its_end(unit):
    days = 1_704_067_200 + 86_400 * np.arange(4)  # from 2024-01-01
    frame = pd.DataFrame({"user": 1, "item": range(4), "timestamp": days * unit})
    assert pda.date_range(frame, "2024-01-02", "2024-01-04").item_ids.tolist() == [1, 2]
    assert pda.date_range(frame, end=str(days[1] * unit)).item_ids.tolist() == [0]
    with pytest.raises(pda.InputError, match="No rows lie between"):
        pda.date_range(frame, start="2030-01-01")


def test_a_generated_log_has_the_asked_size_and_drifts(log):
    assert len(log.distinct) == 10_000
    assert pda.drift(log).from_first.iloc[-1] > 0.3


@pytest.mark.parametrize("top", [50, 2**62])
def test_sorting_gives_the_keys_and_their_places(top):
    keys = np.random.default_rng(0).integers(top, size=200)
    rising, order = sort_with_order(keys)
    assert rising.tolist() == sorted(keys) == keys[order].tolist() and len(set(order)) == 200
