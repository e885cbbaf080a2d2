import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

import pda_plugins as pda


@pytest.mark.parametrize("number", range(1, 6))
def test_scenarios_have_the_distribution_of_the_published_ratings(public_data, number):
    frame = pd.read_csv(public_data / "book-crossing.csv")
    popularity, size = (frame.groupby(by).rating.transform("size") for by in ("item", "user"))
    ours = pda.scenario(frame, number).ratings
    for is_popular, is_large in np.ndindex(2, 2):
        rows = ((popularity > 60) == is_popular) & ((size > 18) == is_large) & (size != 18)
        table = np.array(
            [
                np.bincount(r[rows].astype(int), minlength=11)
                for r in (ours, frame[f"scenario_{number}"])
            ]
        )
        assert chi2_contingency(table[:, table.sum(axis=0) > 20]).pvalue > 0.001


def test_describe_shows_who_follows_popularity(log):
    def correlations(number):
        profile = pda.describe(pda.scenario(log, number))
        return [
            profile[f"rating_popularity_correlation_{who}"]
            for who in ("all_users", "large_profiles")
        ]

    assert np.abs(correlations(1)).max() < 0.2
    assert min(correlations(2)) > 0.7 > -0.7 > max(correlations(3))
    assert correlations(4)[1] > correlations(4)[0] > 0 > correlations(5)[0] > correlations(5)[1]


def test_describe_matches_a_worked_example():
    frame = pd.DataFrame(
        {"user": list("aaabbca"), "item": list("xyzxyxx"), "rating": [9, 3, 1, 5, 1, 5, 2]}
    )
    assert pda.describe(frame) == pytest.approx(
        {
            "rows": 7,
            "repeated_rows": 1,
            "users": 3,
            "items": 3,
            "sparsity": 1 / 3,
            "median_items_per_user": 2,
            "median_users_per_item": 2,
            "share_of_rows_in_top_fifth_of_items": 1 / 2,
            "share_of_items_with_one_user": 1 / 3,
            "mean_rating": 17 / 6,
            "rating_popularity_correlation_all_users": np.corrcoef([3, 2, 1], [4, 2, 1])[0, 1],
            "rating_popularity_correlation_large_profiles": 0.5,
        }
    )
