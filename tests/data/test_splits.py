import numpy as np
import pandas as pd
import pytest

import pda_plugins as pda

SPLITTERS = {
    "stage": pda.stage_split,
    "time": lambda log, **options: pda.time_split(log, at="2024-11-01", **options),
    "random": pda.random_split,
    "last": pda.leave_last_out,
}


def pairs(part):
    frame = part.to_frame()
    return set(zip(frame.user, frame["item"], strict=True))


@pytest.mark.parametrize("name", SPLITTERS)
def test_parts_are_disjoint_known_to_training_and_account_for_every_row(log, name):
    frame = log.to_frame()
    frame = pd.concat([frame, frame.head(7).assign(timestamp=frame.timestamp.max())])
    split = SPLITTERS[name](frame, min_count=4)
    parts = (split.train, split.validation, split.test)
    assert len(set.union(*map(pairs, parts))) == sum(map(len, parts))
    assert sum(map(len, parts)) + sum(split.dropped.values()) == len(frame)
    assert split.dropped["repeated"] == 7
    assert min(split.train.item_counts.min(), split.train.by_user.lengths.min()) >= 4
    for part in parts[1:]:
        assert part.user_ids.isin(split.train.user_ids).all()
        assert part.item_ids.isin(split.train.item_ids).all()
    assert split.train.cut_in_time == (name in ("stage", "time"))


@pytest.mark.parametrize("name", SPLITTERS)
def test_a_split_depends_on_the_seed_and_not_on_row_order(log, name):
    split, daily = SPLITTERS[name], log.to_frame()
    daily["timestamp"] -= daily.timestamp % (30 * 86_400)
    assert pairs(split(daily).test) == pairs(split(daily.sample(frac=1, random_state=0)).test)
    assert pairs(split(daily).test) != pairs(split(daily, seed=1).test)


def test_the_stage_split_holds_out_the_last_tenth_of_time_by_user(log, split):
    cut = log.timestamps.min() + 0.9 * np.ptp(log.timestamps)
    assert split.train.timestamps.max() < cut <= split.test.timestamps.min()
    assert split.train.stage_edges[-1] == pytest.approx(cut, abs=1e-3)
    assert len(split.train.stage_edges) == 10
    assert not split.test_users.isin(split.validation.user_ids).any()
    assert split.validation.n_users == round(0.3 * (split.validation.n_users + split.test.n_users))


def test_only_filtering_on_all_rows_lets_an_item_survive_by_its_future():
    past = [(user, item, 0) for user in "abc" for item in "xy"] + [("a", "new", 0)]
    frame = pd.DataFrame([*past, ("b", "new", 9), ("c", "z", 9)], columns=["user", "item", "time"])
    frame = pd.concat([frame, pd.DataFrame({"user": ["a", "b"], "item": "z", "time": 0})])
    assert "new" not in pda.stage_split(frame, 2, min_count=2).train.item_ids
    leaky = pda.stage_split(frame, 2, min_count=2, filter_on="all")
    assert "new" in leaky.train.item_ids
    assert "leaks" in leaky.description


@pytest.mark.parametrize("stray", [0, 2_000_000_000])
def test_stray_timestamps_stop_the_split_with_the_remedies(log, stray):
    frame = log.to_frame()
    frame.loc[0, "timestamp"] = stray
    with pytest.raises(pda.InputError, match=r"(?s)Rows per stage.*: 1\n.*--end.*stage_by='size'"):
        pda.stage_split(frame)
    assert len(pda.stage_split(frame, stage_by="size").train) == 9_000


def test_leave_last_out_keeps_a_row_to_train_on():
    rows = {"user": list("aaabbccc"), "item": list("xyzxyzyx"), "timestamp": range(8)}
    split = pda.leave_last_out(pd.DataFrame(rows))
    assert pairs(split.train) == {("a", "x"), ("b", "x"), ("c", "z")}
    assert pairs(split.test) == {("a", "z"), ("c", "x")}


def test_a_given_split_knows_whether_it_is_cut_in_time(split):
    train, test = split.train.to_frame(), split.test.to_frame()
    assert pda.Split(train, None, test).train.cut_in_time is True
    assert pda.Split(test, None, train).train.cut_in_time is False
    assert pda.Split(train[["user", "item"]], None, test).train.cut_in_time is None


def test_the_machines_time_zone_does_not_move_the_split(log, python):
    frame = log.to_frame()
    frame.assign(timestamp=pd.to_datetime(frame.timestamp, unit="s")).to_csv("log.csv", index=False)
    code = "import pda_plugins as p; print(p.time_split('log.csv', '2024-11-01').rows[2].sum())"
    assert python(code, TZ="Asia/Tokyo") == python(code, TZ="America/Lima")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_stages": 1}, "at least 2"),
        ({"n_stages": 10**9}, "limit"),
        ({"stage_by": "sise"}, "'size'"),
    ],
)
def test_bad_settings_are_named(log, options, message):
    with pytest.raises(pda.InputError, match=message):
        pda.stage_split(log, **options)
