import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from pda_plugins.evaluation.uncertainty import bootstrap_means, holm, interval, paired_p_values

VALUES = pd.DataFrame(
    np.random.default_rng(0).normal([0, 0.1, 0.3], 1, (400, 3)), columns=list("abc")
)


def test_the_interval_is_that_of_the_normal_theory():
    bounds = interval(bootstrap_means(VALUES))
    np.testing.assert_allclose(bounds.low, VALUES.mean() - 1.96 * VALUES.sem(), atol=0.012)
    np.testing.assert_allclose(bounds.high, VALUES.mean() + 1.96 * VALUES.sem(), atol=0.012)


def test_more_seeds_of_the_same_users_are_no_more_evidence():
    thrice = pd.concat([VALUES] * 3)
    pd.testing.assert_frame_equal(bootstrap_means(thrice), bootstrap_means(VALUES))
    pd.testing.assert_series_equal(paired_p_values(thrice, "a"), paired_p_values(VALUES, "a"))


def test_paired_tests_are_scipys_with_holms_correction():
    b, c = (ttest_rel(VALUES[name], VALUES.a).pvalue for name in "bc")
    found = paired_p_values(VALUES.assign(same=VALUES.a), "a")
    assert found.to_dict() == pytest.approx({"b": min(2 * b, 1), "c": 3 * c, "same": 1})
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])
