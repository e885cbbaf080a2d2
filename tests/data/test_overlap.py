"""A ready-made split is checked."""

import pandas as pd
import pytest

import pda_plugins as pda


@pytest.fixture
def parts(split):
    return [part.to_frame() for part in (split.train, split.validation, split.test)]


@pytest.mark.parametrize("columns", [["user", "item"], ["user", "item", "timestamp"]])
def test_test_rows_that_are_also_training_rows_are_refused_or_dropped(parts, columns):
    train, validation, test = (part[columns] for part in parts)
    leaked = test.sample(frac=0.3, random_state=0)
    train = pd.concat([train, leaked])
    with pytest.raises(pda.InputError, match=r"test rows \(30%\) are also training rows"):
        pda.run_study({"data": {"train": train, "test": test}, "models": "MostPop"})
    split = pda.Split(train, validation, test, repeats=False)
    assert len(split.test) == len(test) - len(leaked) and split.dropped["repeated"] == len(leaked)


def test_parts_that_are_the_same_are_refused(parts):
    train, _, test = parts
    with pytest.raises(pda.InputError, match=r"Every test row.*validation rows too"):
        pda.Split(train, test, test)
    with pytest.raises(pda.InputError, match=r"Every validation row.*training rows too"):
        pda.PDA().fit(train, validation=train)


def test_a_pair_that_comes_again_later_is_left_out_as_our_own_splits_leave_it(public_data):
    frame = pd.read_parquet(public_data / "online-retail.parquet")
    cut = frame.timestamp.quantile(0.9)
    given = pda.Split(frame[frame.timestamp < cut], None, frame[frame.timestamp >= cut])
    first_times = frame.groupby(["user", "item"]).timestamp.min()
    assert len(given.test.distinct) == (first_times >= cut).sum()
