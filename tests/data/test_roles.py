"""A column gets only a role that its values can have."""

import json
import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pda_plugins as pda
from pda_plugins.study.planning import Plan

LOG = pda.generate_log(150, 60, 1_500).to_frame()
LOG["rating"] = np.random.default_rng(0).integers(1, 6, len(LOG))
CLICKED = LOG.rating > 3


def saved(frame, header=True):
    frame.to_csv("log.csv", index=False, header=header)
    return "log.csv"


def both(frame):
    return frame, saved(frame)


def pairs(log):
    frame = log if isinstance(log, pd.DataFrame) else log.to_frame()
    return sorted(frame[["user", "item"]].astype(str).values.tolist())


@pytest.mark.parametrize(
    ("columns", "flag"),
    [
        (["user", "item", "stage", "rating"], "--timestamp"),
        (["user", "item", "rating", "stage", "timestamp"], "--timestamp"),
        (["timestamp", "user", "item"], "--user"),
        (["user", "date", "item"], "--user"),
        (["user", "rating", "item"], "--item"),
        (["row", "user", "item", "timestamp"], "--user"),
    ],
)
def test_a_doubtful_order_of_columns_is_refused_until_it_is_given(columns, flag):
    dates = pd.to_datetime(LOG.timestamp, unit="s")
    frame = LOG.assign(stage=LOG.index % 9, row=LOG.index, date=dates)[columns]
    with pytest.raises(pda.InputError, match=f"has no header.*{flag}"):
        pda.read_interactions(saved(frame, header=False))
    places = {role: columns.index(role) + 1 for role in LOG if role in columns}
    log = pda.read_interactions("log.csv", **({"rating": "none"} | places))
    assert pairs(log) == pairs(LOG)


def test_times_under_the_name_of_ratings_are_refused():
    for source in both(LOG.rename(columns={"rating": "timestamp", "timestamp": "rating"})):
        with pytest.raises(pda.InputError, match="not ratings"):
            pda.read_interactions(source)


@pytest.mark.parametrize("other", [LOG.timestamp * 1000, LOG.timestamp // 86400, 20240131])
def test_times_in_two_units_are_refused(other):
    for source in both(LOG.assign(timestamp=LOG.timestamp.where(LOG.index % 3 > 0, other))):
        with pytest.raises(pda.InputError, match="two units"):
            pda.read_interactions(source)


def test_a_clock_that_starts_at_zero_has_one_unit():
    for end in (2e9, 2e12):
        ticks = np.linspace(0, end, len(LOG)).round()
        assert (pda.read_interactions(LOG.assign(timestamp=ticks)).timestamps == ticks).all()


@pytest.mark.parametrize("nobody", ["NA", r"\N", "null", "Visitor", "-1"])
@pytest.mark.parametrize("form", ["{}", "u{}"])
def test_logged_out_visitors_do_not_become_one_user(nobody, form):
    is_known = LOG.index % 5 > 2
    frame = LOG.assign(user=LOG.user.map(form.format).where(is_known, nobody))
    for source in both(frame):
        with pytest.raises(pda.InputError, match="missing user"):
            pda.read_interactions(source)
        assert pairs(pda.read_interactions(source, missing_ids="drop")) == pairs(frame[is_known])
        assert pairs(pda.read_interactions(source, missing_ids="keep")) == pairs(frame)


def test_ids_are_whole_again_once_their_gaps_are_dropped(cli):
    Path("log.csv").write_text("user,item\n1.0,5\nNA,5\n,6\n2.0,7\n")
    log = pda.read_interactions("log.csv", missing_ids="drop")
    assert pairs(log) == [["1", "5"], ["2", "7"]] and len(log.item_ids) == 2
    assert '"rows": 2' in cli("describe", "log.csv", "--missing-ids", "drop", "--json").out


@pytest.mark.parametrize("name", ["rating", "clicked", "is_click", "label"])
@pytest.mark.parametrize("values", [(0, 1), (False, True), ("no", "yes"), (-1, 1)])
def test_a_click_that_did_not_happen_is_no_interaction(name, values):
    frame = LOG[["user", "item"]].assign(**{name: np.array(values)[CLICKED.astype(int)]})
    for source in both(frame):
        assert pairs(pda.read_interactions(source)) == pairs(LOG[CLICKED])
        assert len(pda.read_interactions(source, rating="none")) == len(LOG)
    assert pairs(pda.read_interactions(saved(frame, header=False))) == pairs(LOG[CLICKED])


def test_zeros_and_ones_of_unknown_meaning_are_the_users_choice():
    for source in both(LOG[["user", "item"]].assign(engaged=CLICKED.astype(int))):
        with pytest.raises(pda.InputError, match="rating='engaged'"):
            pda.read_interactions(source)
        assert pairs(pda.read_interactions(source, rating="engaged")) == pairs(LOG[CLICKED])
        assert len(pda.read_interactions(source, rating="engaged", min_train_rating=0)) == len(LOG)


def test_clicks_beside_ratings_are_the_users_choice():
    frame = LOG.assign(click=CLICKED)
    with pytest.raises(pda.InputError, match="rating='click'"):
        pda.read_interactions(frame)
    assert len(pda.read_interactions(frame, rating="rating")) == len(LOG)


def test_ones_alone_and_zeros_of_a_longer_scale_stay():
    for extra in ({"rating": 1}, {"seen": 1}, {"rating": LOG.index % 11}):
        assert len(pda.read_interactions(LOG[["user", "item"]].assign(**extra))) == len(LOG)


def test_a_zero_is_no_hit_and_keeps_the_folds_in_step():
    test = pd.DataFrame({"user": "a", "item": ["x", "y"], "click": [0, 1]})
    train = pd.DataFrame({"user": list("abb"), "item": list("zxy")})
    assert pda.evaluate(test[["user", "item"]], train, test, k=1).summary["Recall@1"] == 0
    folded = LOG.assign(rating=CLICKED, fold=LOG.index % 3)
    first, _ = pda.column_folds(folded, "fold")
    assert pairs(first.test) == pairs(folded[CLICKED & (folded.fold == 1)])


def test_a_threshold_thins_the_training_rows_alone(cli):
    assert pairs(pda.read_interactions(LOG, min_train_rating=4)) == pairs(LOG[CLICKED])
    study = {"data": {"log": LOG, "min_train_rating": 4}, "models": "MostPop"}
    (split,) = (
        Plan(study | {"split": {"kind": "random", "min_count": 2}}).datasets["data"].splits(0)
    )
    assert set(split.train.ratings) == {4, 5} and set(split.test.ratings) == {1, 2, 3, 4, 5}
    assert split.train.item_counts.min() >= 2 and set(split.test_users) <= set(split.train.user_ids)

    flags = (saved(LOG), "--min-train-rating", 4)
    assert "by min_train_rating" in "".join(cli("compare", *flags, "-m", "MostPop"))
    cli("fit", *flags, "-m", "MostPop", "--out", "model.pda")
    assert pairs(pda.load("model.pda").train) == pairs(LOG[CLICKED])
    cli("recommend", "model.pda", "--out", "lists.csv")
    printed = cli(
        "audit", "lists.csv", "--test", "log.csv", "--json", "--no-repeats", "--train", *flags
    ).out
    expected = pda.evaluate("lists.csv", LOG[CLICKED], LOG, repeats=False).summary["Recall@20"]
    assert json.loads(printed)["Recall@20"] == expected == 0  # what was rated too low is hidden


def test_held_out_rows_need_no_times_or_ratings_for_the_training_rows_options(cli):
    dates = pd.to_datetime(LOG.timestamp, unit="s").dt.strftime("%d/%m/%y")
    saved(LOG.assign(timestamp=dates, rating=CLICKED)[100:])
    LOG[["user", "item"]][:100].to_csv("test.csv", index=False)
    options = {"time_format": "%d/%m/%y", "min_train_rating": 0}
    data = {"train": "log.csv", "test": "test.csv"} | options
    (split,) = Plan({"data": data, "models": "MostPop"}).datasets["log.csv"].splits(0)
    assert (len(split.train), len(split.test)) == (len(LOG) - 100, 100)
    flags = ["--time-format", "%d/%m/%y", "--min-train-rating", 0, "--json"]
    printed = cli("audit", "test.csv", "--train", "log.csv", "--test", "test.csv", *flags).out
    assert json.loads(printed)["Recall@20"] == 1


def test_unused_columns_are_named(caplog):
    caplog.set_level(logging.INFO, "pda_plugins")
    for source in both(LOG.assign(price=9.5)):
        caplog.clear()
        pda.read_interactions(source)
        assert "unused: 'price'" in caplog.text


def test_true_ratings_do_not_pass_for_predictions():
    lists, train = LOG[["user", "item"]], LOG.assign(user="another user")
    result = pda.evaluate(lists, train, LOG, predictions=LOG.assign(est=LOG.rating + 2))
    assert result.summary["RMSE"] == 2
    with pytest.raises(pda.InputError, match="could be 'rating' or 'guess'"):
        pda.evaluate(lists, train, LOG, predictions=lists.assign(rating=3, guess=LOG.rating))
