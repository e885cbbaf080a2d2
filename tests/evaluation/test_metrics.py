import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon

import pda_plugins as pda


def table(**items_by_user):
    pairs = [(user, item) for user, items in items_by_user.items() for item in items]
    return pd.DataFrame(pairs, columns=["user", "item"])


# Users per item: a 4, b 2, c 2, d 1, e 1. So the head is a, the middle b and c, the tail d and e.
TRAIN = table(p="ab", q="ac", r="abc", s="a", t="de")
TEST = table(p="cd", q="e", r="d", s="b", t="a")
LISTS = table(p="ec", q="eb", r="e", t="ba")
POP = {"a": 0.8, "b": 0.4, "c": 0.4, "d": 0.2, "e": 0.2}
SECOND = 1 / np.log2(3)
EXPOSURE = np.array([1, 2, 1, 0, 3])
THIRDS = [([1, 1, 0], [0, 1, 1])] * 2 + [([1, 2, 0], [0, 0, 1]), ([0, 0, 2], [1, 1, 0])]
WORKED = {
    "Recall": (0.5 + 1 + 0 + 0 + 1) / 5,
    "Precision": 3 / 2 / 5,
    "HR": 3 / 5,
    "NDCG": (SECOND / (1 + SECOND) + 1 + SECOND) / 5,
    "ARP": (0.3 + 0.3 + 0.2 + 0.6) / 4,
    "PL": (-50 - 50 - 62.5 + 200) / 4,
    "PopCorr": np.corrcoef(list(POP.values()), EXPOSURE)[0, 1],
    "Coverage": 4 / 5,
    "Gini": np.abs(EXPOSURE[:, None] - EXPOSURE).mean() / (2 * EXPOSURE.mean()),
    "Entropy": -sum(n / 7 * np.log(n / 7) for n in (1, 2, 1, 3)),
    "APLT": (0.5 + 0.5 + 1 + 0) / 4,
    "TailCoverage": 1 / 2,
    "RecRate_1": 1 / 7,
    "RecRate_2": 0,
    "RecRate_5": 2 / 7,
    "RecRate_10": 3 / 7,
    "RecRateStd": np.std([1, 0, 0, 0, 2, 0, 1, 0, 0, 3]) / 7,
    "PopRSP": (4 / 5 - 3 / 6) / (4 / 5 + 3 / 6),
    "PopREO": (2 / 3 - 1 / 3) / (2 / 3 + 1 / 3),
    "DeltaGAP_niche": 0.6 / 0.2 - 1,
    "DeltaGAP_diverse": (0.3 + 0.3 + 0.2) / (0.6 + 0.6 + 1.6 / 3) - 1,
    "DeltaGAP_blockbuster": np.nan,
    "UPD": np.mean([jensenshannon(*pair) ** 2 for pair in THIRDS]),
}


@pytest.mark.parametrize("metric", WORKED)
def test_metrics_match_a_worked_example(metric):
    summary = pda.evaluate(LISTS, TRAIN, TEST, k=2).summary
    assert summary[f"{metric}@2"] == pytest.approx(WORKED[metric], nan_ok=True)


def test_results_per_user_and_per_item():
    result = pda.evaluate(LISTS, TRAIN, TEST, k=[1, 2])
    users, items = result.per_user.set_index("user"), result.per_item.set_index("item")
    assert users["Recall@1"].to_dict() == {"p": 0, "q": 1, "r": 0, "s": 0, "t": 0}
    assert users.group["t"] == "niche"
    assert items.popularity.to_dict() == POP
    assert items["recommended@2"].tolist() == EXPOSURE.tolist()
    assert items["hits@2"].tolist() == [1, 0, 1, 0, 1]
    assert (result.counts["empty_lists"], result.counts["short_lists"]) == (1, 1)


def test_only_test_users_are_judged_and_without_a_test_everyone_is():
    assert pda.evaluate(LISTS, TRAIN, table(t="a"), k=2).summary["ARP@2"] == pytest.approx(0.6)
    summary = pda.evaluate(LISTS, TRAIN, k=2).summary
    assert summary["ARP@2"] == pytest.approx(WORKED["ARP"])
    assert "Recall@2" not in summary


def test_seen_repeated_and_unknown_items_keep_their_place_and_are_counted(caplog):
    result = pda.evaluate(table(p="azccde"), TRAIN, table(p="zce"), k=5, validation=table(p="d"))
    assert result.summary["Recall@5"] == 2 / 3
    gain, ideal = sum(1 / np.log2([3, 4])), sum(1 / np.log2([2, 3, 4]))
    assert result.summary["NDCG@5"] == pytest.approx(gain / ideal)
    assert result.summary["Coverage@5"] == 3 / 5
    names = ("seen_items", "repeated_items", "unknown_items", "test_rows_with_unknown_items")
    assert [result.counts[name] for name in names] == [2, 1, 1, 1]
    for named in ("seen items: 'a', 'd'", ": 'c'", ": 'z'"):
        assert named in caplog.text


def test_a_test_user_whom_training_lacks_counts():
    result = pda.evaluate(table(new="a", p="c"), TRAIN, table(new="a", other="a", p="c"), k=1)
    assert result.summary["Recall@1"] == pytest.approx(2 / 3)
    assert result.summary["PL@1"] == pytest.approx(100 * (0.4 / 0.6 - 1))
    assert result.counts["users_not_in_training"] == 2


def test_equal_exposure():
    summary = pda.evaluate(table(p="cd", q="be", t="a"), TRAIN, k=2).summary
    assert (summary["Entropy@2"], summary["Gini@2"]) == (pytest.approx(np.log(5)), 0)


def test_empty_lists_score_0():
    summary = pda.evaluate(LISTS.head(0), TRAIN, TEST, k=2).summary
    assert summary["Recall@2"] == 0
    assert np.isnan(summary["ARP@2"])


@given(st.permutations(range(len(LISTS))), st.sampled_from(["rank", "score"]))
def test_row_order_does_not_matter_given_a_rank_or_a_score(order, column):
    place = LISTS.groupby("user").cumcount()
    lists = LISTS.assign(**{column: place if column == "rank" else -place}).iloc[list(order)]
    assert pda.evaluate(lists, TRAIN, TEST, k=2).summary["NDCG@2"] == pytest.approx(WORKED["NDCG"])


def test_min_rating_and_rmse():
    test = TEST.assign(rating=[5, 1, 1, 4, 4, 2])
    predictions = test.head(3).drop(columns="rating").assign(prediction=[2, 5, np.nan])
    for given_as in (predictions, np.array([2, 5, *[np.nan] * 4])):
        result = pda.evaluate(LISTS, TRAIN, test, k=2, min_rating=4, predictions=given_as)
        assert result.summary["Recall@2"] == pytest.approx(1 / 3)
        assert result.counts["users_without_relevant_items"] == 2
        assert result.summary["RMSE"] == pytest.approx(12.5**0.5)
        assert result.summary["RMSE_share"] == pytest.approx(1 / 3)


def test_recent_and_supplied_popularity():
    train = TRAIN.assign(timestamp=[0] * 7 + [9] * 3)  # the last stage: s has a, t has d and e
    recent = pda.evaluate(LISTS, train, k=2, popularity="recent").summary["ARP@2"]
    assert recent == pytest.approx((0.25 + 0.25 + 0.5 + 0.25) / 4)
    both = pda.evaluate(LISTS, train, TEST.assign(timestamp=10), k=2).summary
    assert (both["ARP@2"], both["ARP_recent@2"]) == pytest.approx((WORKED["ARP"], recent))
    assert pda.evaluate(LISTS, train, k=2, popularity={"a": 8}).summary["ARP@2"] == 1


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        (table(nobody="a"), "No test user has a list"),
        (table(p="xyz"), "No listed item occurs in training"),
        (table(p="cd").assign(rank=1), "same rank twice"),
        (table(p=["c", None]), "not an id"),
        (table(p="c", q="d").assign(user=["p", pd.NA]), "not an id"),
    ],
)
def test_a_mix_up_is_an_error_and_not_a_score(lists, message):
    with pytest.raises(pda.InputError, match=message):
        pda.evaluate(lists, TRAIN, TEST)
