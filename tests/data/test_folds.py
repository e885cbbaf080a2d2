import numpy as np
import pandas as pd
import pytest

import pda_plugins as pda


def test_user_folds_test_each_user_once_on_a_fifth_of_their_items(log):
    folds, lengths = pda.user_folds(log), pd.Series(log.by_user.lengths, log.user_ids)
    tested = pd.concat([fold.test.to_frame() for fold in folds]).groupby("user").size()
    assert tested.to_dict() == (lengths[lengths > 2] / 5).round().to_dict()
    assert sum(fold.test.n_users for fold in folds) == len(tested)
    assert np.ptp([fold.test.n_users for fold in folds]) <= 1
    for fold in folds:
        both = pd.concat([fold.train.to_frame(), fold.test.to_frame()])
        assert len(both.drop_duplicates(["user", "item"])) == len(both) == len(log)
        assert fold.train.cut_in_time is False
    shuffled = pda.user_folds(log.to_frame().sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(shuffled[2].test.to_frame(), folds[2].test.to_frame())
    assert not pda.user_folds(log, seed=1)[0].test_users.equals(folds[0].test_users)


def test_column_folds_never_train_on_a_repeat_of_a_test_pair():
    frame = pd.DataFrame(
        {
            "user": list("aabba"),
            "item": list("xyxzx"),
            "rating": [1, 2, 3, 4, 5],
            "part": [0, None, 0, 7, 2],
        }
    )
    first, second = pda.column_folds(frame, "part")
    assert (first.fold, second.fold) == (2, 7)
    assert first.test.to_frame().values.tolist() == [["a", "x", 5]]
    assert first.train.ratings.tolist() == [2, 3, 4]
    assert second.test.item_ids.tolist() == ["z"]  # kept, though training lacks it
    with pytest.raises(pda.InputError, match=r"row 1, column 'part': '0\.5' is not a fold"):
        pda.column_folds(frame.assign(part=[0, 0.5, 0, 1, 1]), "part")


def test_a_cut_in_time_takes_no_rating_from_the_future():
    frame = pd.DataFrame(
        {"user": list("abab"), "item": list("xyxx"), "rating": [1, 2, 5, 3], "time": [0, 0, 9, 9]}
    )
    assert pda.time_split(frame, at=5).train.ratings.tolist() == [1, 2]
