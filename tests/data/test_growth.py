"""A log that has grown must know what a log that was read whole knows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pda_plugins as pda
from pda_plugins.data.growth import grow
from pda_plugins.popularity.stages import Stages

ROWS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=12)


def frame(pairs, start=0):
    rows = pd.DataFrame(pairs, columns=["user", "item"])
    return rows.assign(timestamp=start + 1.5 * np.arange(len(rows)))


@given(ROWS, ROWS, ROWS)
def test_appending_keeps_every_code_and_matches_pandas(first, second, third):
    parts = [frame(pairs, 20 * n) for n, pairs in enumerate((first, second, third))]
    log = start = pda.read_interactions(parts[0])
    stages = Stages.of(log, 2)
    stages.decayed(3.0)
    for part in parts[1:]:
        growth = grow(log, pda.read_interactions(part))
        log, stages = growth.log, stages.after(growth)
    whole = pd.concat(parts)
    assert log.user_ids[: start.n_users].equals(start.user_ids)
    assert sorted(map(tuple, log.to_frame().values)) == sorted(map(tuple, whole.values))

    last = whole.groupby(["user", "item"]).timestamp.max()
    users, items = log.by_user.pairs_of(np.arange(log.n_users))
    pairs = zip(log.user_ids[users], log.item_ids[items], strict=True)
    assert dict(zip(pairs, log.last_times, strict=True)) == last.to_dict()
    assert log.item_counts.tolist() == last.groupby("item").size()[log.item_ids].tolist()
    weights = 2 ** ((last - last.max()) / stages.length / 3)
    np.testing.assert_allclose(stages.decayed(3.0), weights.groupby("item").sum()[log.item_ids])
    lately = whole[whole.timestamp >= 22].groupby("item").user.nunique()
    expected = lately.reindex(log.item_ids, fill_value=0).tolist()
    assert stages.counts_between(22, np.inf).tolist() == expected


def test_ids_match_by_their_text_and_keep_their_type():
    log = pda.read_interactions(frame([(7, 1)]))
    grown = grow(log, pda.read_interactions(frame([("7", "2"), ("8", "x")], 9))).log
    assert grown.user_ids.tolist() == [7, 8] and grown.item_ids.tolist() == ["1", "2", "x"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.drop(columns="timestamp"), "new rows have none"),
        (lambda rows: rows.assign(timestamp=rows.timestamp * 1000), "one unit"),
    ],
)
def test_new_rows_that_do_not_fit_the_log_are_refused(log, change, message):
    with pytest.raises(pda.InputError, match=message):
        pda.MostPop().fit(log).update(change(log.to_frame().tail(9)))
