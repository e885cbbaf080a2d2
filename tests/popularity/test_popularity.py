import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import jensenshannon

import pda_plugins as pda
from pda_plugins.popularity.groups import HEAD_AND_TAIL_CUTS, item_groups

# Two stages, 0 to 50 and 50 to 100. The counts of x, y, z are 4, 2, 0 and then 1, 2, 4.
TIMES = {"x": [0, 0, 0, 0, 50], "y": [0, 0, 50, 100], "z": [50, 50, 50, 100]}
LOG = pd.DataFrame(
    [(user, item, time) for item, times in TIMES.items() for user, time in enumerate(times)],
    columns=["user", "item", "timestamp"],
)


def test_stage_popularity_is_not_smoothed():
    assert pda.stage_popularity(LOG, 2).values.tolist() == [[1, 0.25], [0.5, 0.5], [0, 1]]


def test_drift_is_the_square_of_scipys_distance():
    assert pda.drift(LOG, 2).from_previous[2] == pytest.approx(
        jensenshannon([4, 2, 0], [1, 2, 4]) ** 2
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"forecast": "last"}, [0.25, 0.5, 1]),
        ({"forecast": "linear"}, [1e-9, 0.5, 1]),
        ({"forecast": "linear", "alpha": 0.2}, [0.1, 0.5, 1]),
        ({"forecast": "substage", "n_substages": 2}, [1e-9, 1, 1]),
        ({"forecast": "decay", "half_life": 1}, [1.5 / 2.5, 2 / 2.5, 1]),
        ({"forecast": "history"}, [1, 0.8, 0.8]),
        ({"forecast": {"x": 10, "y": 40, "other": 80}}, [0.25, 1, 1e-9]),
    ],
)
def test_forecasts_match_worked_examples(options, expected):
    model = pda.PDA(n_stages=2, epochs=1, **options).fit(LOG)
    np.testing.assert_allclose(model.forecast, expected)


@pytest.mark.parametrize("value", [-1, np.nan, np.inf, "many"])
def test_a_bad_supplied_value_is_named(value):
    with pytest.raises(pda.InputError, match="negative or not a number for items 'x'"):
        pda.PDA(forecast={"x": value})


def test_a_stray_timestamp_does_not_become_the_forecast(log, caplog):
    frame = log.to_frame()
    frame.loc[0, "timestamp"] = 2_000_000_000
    assert (pda.MostRecent().fit(frame).item_scores > 0).sum() > 50
    assert "do not set the clock" in caplog.text


def test_an_item_that_straddles_a_cut_goes_to_the_more_popular_group():
    assert item_groups(np.array([1, 3, 2, 1, 2, 1]) / 7, HEAD_AND_TAIL_CUTS).tolist() == [
        1,
        0,
        1,
        2,
        1,
        2,
    ]
