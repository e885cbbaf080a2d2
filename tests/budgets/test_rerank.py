"""Another tool's long lists under a budget, and how close the prices come to the optimum."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pda_plugins as pda
from tests.exact import most_hits

AT_LEAST = ("Coverage", "Entropy", "APLT")


def small_case(seed, n_users=30, n_items=16):
    """Who owns what, each user's chances, and both as tables."""
    rng = np.random.default_rng(seed)
    popularity = 0.8 * np.linspace(0.3, 1, n_items) ** 2.5
    owned = rng.random((n_users, n_items)) < popularity
    owned[np.arange(n_users), np.arange(n_users) % n_items] = True
    chances = popularity**1.5 * rng.lognormal(size=owned.shape)
    chances /= chances.sum(axis=1, keepdims=True)
    train, long = (pd.DataFrame(np.argwhere(x), columns=["user", "item"]) for x in (owned, chances))
    return owned, chances, train, long.assign(score=chances.ravel())


@pytest.mark.parametrize(
    ("limits", "bounds"),
    [
        ({"Gini": 0.3}, {}),
        ({"Coverage": 1}, {"cap": 14}),
        ({"Entropy": 2.7}, {}),
        ({"APLT": 0.5}, {}),
        ({"ARP": 0.35}, {}),
        ({"PL": -20}, {}),
        ({"UPD": 0.04}, {}),
        ({}, {"floor": 4, "cap": 10}),
        ({"Entropy": 2.5, "PL": -10, "APLT": 0.3}, {"floor": 2}),
    ],
    ids=str,
)
def test_prices_come_within_a_hundredth_of_the_exact_optimum(limits, bounds):
    owned, chances, train, long = small_case(0)
    budget = [f"{n}{'>=' if n in AT_LEAST else '<='}{bound}" for n, bound in limits.items()]
    lists = pda.rerank(long, train, budget, k=4, **bounds)
    result = pda.evaluate(lists, train, k=4)
    for name, bound in limits.items():
        value = result.summary[f"{name}@4"]
        assert value >= bound if name in AT_LEAST else value <= bound
    most = most_hits(chances, 4, owned, result.per_item["group"].to_numpy(), limits, **bounds)
    assert most < 0.995 * np.sort(chances)[:, -4:].sum()  # so the budget binds
    assert 0.99 * most <= chances[lists.user, lists["item"]].sum() <= most + 1e-6


@settings(max_examples=10)
@given(seed=st.integers(0, 999), k=st.integers(1, 5))
def test_bounds_that_some_lists_keep_exactly_are_never_refused(seed, k):
    _, _, train, long = small_case(seed)
    long = long.sample(frac=0.6, random_state=seed)
    counts = long.groupby("user").head(k)["item"].value_counts().sort_index()
    lists = pda.rerank(long, train, k=k, floor=counts)
    assert lists["item"].value_counts().sort_index().equals(counts)
    assert len(lists.merge(long, on=["user", "item"])) == len(lists)


@pytest.fixture(scope="module")
def long_lists(split):
    return pda.BPRMF(epochs=3, factors=16).fit(split.train).recommend(k=150)


@pytest.mark.parametrize("columns", [["rank", "score"], ["rank"], ["score"], []], ids=str)
def test_lists_need_no_scores(split, long_lists, columns):
    lists = pda.rerank(long_lists[["user", "item", *columns]], split.train, "Gini<=0.6", 10)
    assert 0.59 < pda.evaluate(lists, split.train, k=10).summary["Gini@10"] <= 0.6
    assert (lists.groupby("user").size() == 10).all()


@pytest.mark.parametrize(("power", "popularity_power"), [(1 / 8, 0), (1, 8)])
def test_held_out_rows_tell_what_misleading_scores_are_worth(power, popularity_power):
    """The scores hide how much better the best items are, or they overrate popular ones."""
    owned, chances, train, long = small_case(1, n_users=1200, n_items=40)
    rng = np.random.default_rng(0)
    held_out = pd.DataFrame({"user": range(1200), "item": [rng.choice(40, p=p) for p in chances]})
    train = train.assign(user=train.user + 5000)  # so that no held-out row repeats one
    scores = chances**power * owned.sum(axis=0).astype(float) ** popularity_power
    misleading = long.assign(score=scores.ravel())
    hits = []
    for scored, validation in ((long, None), (misleading, held_out), (misleading, None)):
        lists = pda.rerank(scored, train, "Gini<=0.4", 5, validation=validation)
        hits.append(chances[lists.user, lists["item"]].sum())
    assert hits[0] - hits[1] < (hits[0] - hits[2]) / 5


def test_users_and_items_that_training_lacks_keep_their_place(split, long_lists):
    new = pd.DataFrame({"user": "new", "item": ["fresh", "fresh", split.train.item_ids[0]]})
    long = pd.concat([long_lists[["user", "item"]], new])
    lists = pda.rerank(long, split.train, ["Gini<=0.7", "PL<=20", "UPD<=0.1"], 10)
    assert len(lists[lists.user == "new"]) == 2
    summary = pda.evaluate(lists, split.train, k=10).summary
    assert summary["Gini@10"] <= 0.7 and summary["PL@10"] <= 20 and summary["UPD@10"] <= 0.1


def test_what_the_lists_cannot_give_is_refused(split, long_lists):
    short = long_lists[long_lists["rank"] <= 11]
    reach = short["item"].nunique() / split.train.n_items
    with pytest.raises(pda.InputError, match=f"up to 11 items.*Coverage@10 {reach:.4g}"):
        pda.rerank(short, split.train, "Coverage>=0.99", 10)
    with pytest.raises(pda.InputError, match="Only the exponent"):
        pda.rerank(short, split.train, "PopCorr<=0.5")
    with pytest.raises(pda.InputError, match="No listed item occurs in training"):
        pda.rerank(short.assign(item="x" + short["item"].astype(str)), split.train, "Gini<=0.9")


def test_the_command_reranks_a_file(cli, split, long_lists):
    long_lists.rename(columns={"user": "who"}).to_csv("long.csv", index=False)
    split.train.to_frame().to_csv("train.csv", index=False)
    split.validation.to_frame().to_csv("later.csv", index=False)
    hit = long_lists["item"][0]
    Path("caps.csv").write_text(f"item,count\n{hit},3\n")
    command = ("rerank", "long.csv", "--list-user", "who", "--train", "train.csv", "-k", 10)
    budget = ("--budget", "Gini<=0.7", "--cap", "caps.csv", "--validation", "later.csv")
    lists = pd.read_csv(io.StringIO(cli(*command, *budget).out))
    assert pda.evaluate(lists, split.train, k=10).summary["Gini@10"] <= 0.7
    assert (lists["item"] == hit).sum() <= 3
    assert "Give a budget" in cli(*command, status=2).err
    assert "neither a whole number" in cli(*command, "--floor", "0.5", status=2).err


def test_a_model_file_keeps_its_budget_for_its_audience_through_an_update(cli, log):
    rows = log.to_frame().sort_values("timestamp")
    rows.head(9000).to_csv("early.csv", index=False)
    rows.tail(1000).to_csv("late.csv", index=False)
    users = rows.user.unique()[:100]
    np.savetxt("users.txt", users, fmt="%d")
    budget = ("--budget", "Gini<=0.5", "--floor", 1, "--audience", "users.txt", "-k", 10)
    fit = ("fit", "early.csv", "-m", "DecayPop", *budget, "--out", "model.pda")
    for command, known in ((fit, rows.head(9000)), (("update", "model.pda", "late.csv"), rows)):
        printed = cli(*command).err
        summary = pda.evaluate(pda.load("model.pda").recommend(users, 10), known, k=10).summary
        assert summary["Gini@10"] <= 0.5 and summary["Coverage@10"] == 1
        assert f"100 users, with Gini@10 {summary['Gini@10']:.4g}" in printed
