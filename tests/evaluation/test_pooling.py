import numpy as np
import pandas as pd
import pytest

import pda_plugins as pda


def test_pooling_averages_all_but_popcorr_which_sums_first(log):
    folds, results, popularity, exposure = pda.user_folds(log), [], 0, 0
    for fold in folds:
        lists = pda.UserKNN().fit(fold.train).recommend(fold.test_users, k=5)
        results.append(pda.evaluate(lists, fold.train, fold.test, k=5))
        counts = [
            t["item"].value_counts().reindex(log.item_ids, fill_value=0)
            for t in (fold.train.to_frame(), lists)
        ]
        popularity, exposure = popularity + counts[0] / log.n_users, exposure + counts[1]
    pooled = pda.pool(results)
    assert pooled.summary["PopCorr@5"] == pytest.approx(np.corrcoef(popularity, exposure)[0, 1])
    assert pooled.summary["PL@5"] == pytest.approx(np.mean([r.summary["PL@5"] for r in results]))
    assert pooled.counts["users"] == pooled.per_user.user.nunique() == len(pooled.per_user)


def test_the_test_is_one_sided_and_against_the_highest():
    def result(*values):
        return pda.Evaluation(
            {"PL@5": np.nanmean(values)}, pd.DataFrame({"PL@5": values}), None, {}
        )

    results = {
        "low": result(1, 2, 3, 4, np.nan),
        "high": result(5, 6, 7, 80),
        "close": result(10, 11, 12, 13),
    }
    p_values = pda.lower_than_highest(results, "PL@5")
    assert np.isnan(p_values["high"])
    assert p_values["low"] == pytest.approx(1 / 70)  # one of the 70 ways to choose 4 of 8
    assert p_values["close"] > 0.5
