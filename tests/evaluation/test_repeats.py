"""Items that come again, and items that training lacks."""

import json

import numpy as np
import pandas as pd
import pytest

import pda_plugins as pda

TRAIN = pd.DataFrame({"user": list("aabb"), "item": list("xyxz"), "timestamp": 1})
TEST = pd.DataFrame({"user": list("aaab"), "item": list("xzny"), "timestamp": 2})


def lists(*items):
    return pd.DataFrame({"user": list("aabb"), "item": list(items), "rank": [1, 2, 1, 2]})


def test_repeats_match_a_worked_example():
    summary = pda.evaluate(lists(*"xnxz"), TRAIN, TEST, k=2, repeats=True).summary
    assert summary["Recall@2"] == pytest.approx((2 / 3 + 0) / 2)
    assert (summary["Recall_repeat@2"], summary["Recall_new@2"]) == (1, (1 / 2 + 0) / 2)


def test_discovery_leaves_repeated_pairs_out_and_counts_a_hit_on_a_new_item():
    result = pda.evaluate(lists(*"znyn"), TRAIN, TEST, k=2)
    assert result.summary["Recall@2"] == 1 and "Recall_repeat@2" not in result.summary
    assert result.counts["repeated_test_rows_left_out"] == 1


def test_an_audit_checks_its_split(cli, split):
    pd.concat([split.train.to_frame(), split.test.to_frame()[::3]]).to_csv("train.csv", index=False)
    split.test.to_frame().to_csv("test.csv", index=False)
    pda.MostPop().fit(split.train).recommend().to_csv("lists.csv", index=False)
    printed = cli("audit", "lists.csv", "--train", "train.csv", "--test", "test.csv", status=2)
    assert "the split leaks" in printed.err


@pytest.fixture(scope="module")
def groceries(public_data):
    return pda.stage_split(public_data / "online-retail.parquet", min_count=10, repeats=True)


def test_an_audit_gives_buy_again_lists_their_recall(cli, groceries):
    train, test = groceries.train.to_frame(), groceries.test.to_frame()
    train.to_parquet("train.parquet"), test.to_parquet("test.parquet")
    own = train.groupby(["user", "item"]).size().sort_values(ascending=False, kind="stable")
    again = own.groupby("user").head(20).reset_index()[["user", "item"]]
    again.to_csv("again.csv", index=False)
    pda.MostPop().fit(train).recommend().to_csv("popular.csv", index=False)
    files = ("again.csv", "popular.csv", "--train", "train.parquet", "--test", "test.parquet")
    found = json.loads(cli("audit", *files, "--json").out)
    wanted = test[["user", "item"]].drop_duplicates()
    hits = wanted.merge(again).groupby("user").size()
    expected = (hits / wanted.groupby("user").size()).fillna(0).mean()
    assert found["again.csv"]["Recall@20"] == pytest.approx(expected)
    assert (
        found["popular.csv"]["Recall_repeat@20"] == 0 < found["popular.csv"]["Recall@20"] < expected
    )


def test_autopda_is_level_with_buying_again(groceries):
    study = {"data": groceries, "models": ["AutoPDA", "BuyAgain", "DecayPop"]}
    results = pda.run_study(study, workers=1).results
    recall = results[results.metric == "Recall@20"].set_index("model").value
    assert recall["AutoPDA"] >= recall["BuyAgain"] > 2 * recall["DecayPop"]


def test_buy_again_matches_a_worked_example():
    rows = {"user": list("aaabbc"), "item": list("xxyzzw"), "timestamp": [0, 50, 100, 0, 100, 0]}
    model = pda.BuyAgain(n_stages=2, half_life=1).fit(pd.DataFrame(rows))
    listed = model.recommend(["a"])
    assert listed["item"].tolist() == list("yxzw")
    np.testing.assert_allclose(listed.score, [2, 1.75, 1, 0.25], rtol=1e-6)


def test_plays_without_drift_show_none():
    rng = np.random.default_rng(0)
    shares = np.append(0.15, np.full(499, 0.85 / 499))
    plays = pd.DataFrame(
        {
            "user": rng.integers(300, size=150_000),
            "item": rng.choice(500, 150_000, p=shares),
            "timestamp": rng.random(150_000) * 1000,
        }
    )
    drift = pda.drift(plays)
    assert drift.from_first.max() < 0.015 and drift.rows.min() > 0.95 * drift.rows.max()
    for model in (pda.PDA(epochs=1), pda.AutoPDA(factors=2), pda.DecayPop()):
        assert model.fit(plays).recommend(["new"], k=1, unknown="popular")["item"].item() == 0


def test_compare_names_the_task_and_adds_buy_again(cli, log):
    frame = log.to_frame()
    pd.concat([frame, frame.assign(timestamp=frame.timestamp[::-1].values)]).to_csv("log.csv")
    printed = cli("compare", "log.csv", "--repeats", "--factors", 4).out
    assert all(word in printed for word in ("Repeats count as hits", "Recall_repeat", "BuyAgain"))
    assert (
        "repeats does not apply"
        in cli("compare", "log.csv", "--repeats", "--folds", 2, status=2).err
    )


def test_a_wrappers_repeats_reach_the_model_inside(log):
    wrapped = pda.XQuAD(pda.AutoPDA(factors=4), repeats=True, lambda_=0).fit(log)
    alone = pda.AutoPDA(factors=4, repeats=True).fit(log)
    assert wrapped.recommend()["item"].equals(alone.recommend()["item"])


def test_rows_that_a_log_holds_twice_do_not_leak_into_the_last_item(log):
    twice = pd.concat([log.to_frame()] * 2)
    split = pda.leave_last_out(twice, repeats=True)
    assert split.test.to_frame().merge(split.train.to_frame()).empty


def test_parts_that_are_the_same_are_refused_with_repeats_too():
    with pytest.raises(pda.InputError, match="nothing is held out"):
        pda.Split(TRAIN[["user", "item"]], None, TRAIN[["user", "item"]], repeats=True)
