import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from pda_plugins.evaluation.uncertainty import Sample, holm, interval, resample

VALUES = pd.DataFrame(
    np.random.default_rng(0).normal([0, 0.1, 0.3], 1, (400, 3)), columns=list("abc")
)


def sample(*seeds):
    return Sample.of({name: [[seed[name]] for seed in seeds] for name in seeds[0]})


def bounds(one):
    return interval(resample({"metric": one})["metric"])


def test_the_interval_is_that_of_the_normal_theory():
    found = bounds(sample(VALUES))
    np.testing.assert_allclose(found.low, VALUES.mean() - 1.96 * VALUES.sem(), atol=0.012)
    np.testing.assert_allclose(found.high, VALUES.mean() + 1.96 * VALUES.sem(), atol=0.012)


def test_more_seeds_of_the_same_users_are_no_more_evidence():
    once, thrice = sample(VALUES), sample(VALUES, VALUES, VALUES)
    pd.testing.assert_frame_equal(bounds(thrice), bounds(once))
    np.testing.assert_allclose(thrice.p_values("a")["users_and_seeds"], once.p_values("a").users)


def test_paired_tests_are_scipys_with_holms_correction():
    b, c = (ttest_rel(VALUES[name], VALUES.a).pvalue for name in "bc")
    found = sample(VALUES.assign(same=VALUES.a)).p_values("a")
    assert found.users.to_dict() == pytest.approx({"b": min(2 * b, 1), "c": 3 * c, "same": 1})
    assert found.users_and_seeds.isna().all()
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_seeds_that_disagree_widen_the_interval_as_students_t_does():
    shifts = np.array([-3.0, -1, 0, 1, 3])
    found = bounds(sample(*(VALUES[["a"]] / 100 + shift for shift in shifts)))
    half_width = 2.776 * shifts.std(ddof=1) / np.sqrt(5)  # the t table, at four degrees of freedom
    assert (found.high.a - found.low.a) / 2 == pytest.approx(half_width, rel=0.12)


@pytest.mark.parametrize("n_seeds", [2, 3, 5])
def test_luck_in_training_passes_the_test_at_most_at_its_level(n_seeds):
    rng, p_values = np.random.default_rng(n_seeds), []
    for _ in range(150):
        seeds = [rng.normal(rng.normal(0, 0.3, 2), 1, (60, 2)) for _ in range(n_seeds)]
        tests = sample(*(pd.DataFrame(seed, columns=["a", "b"]) for seed in seeds)).p_values("a")
        p_values.append(tests.loc["b"])
    significant = (pd.DataFrame(p_values) < 0.05).mean()
    assert significant["users"] > 0.25 and significant["users_and_seeds"] <= 0.07


def test_the_mean_over_unequal_folds_lies_in_the_middle_of_its_interval():
    large, small = VALUES.a.iloc[:380] / 10, VALUES.a.iloc[380:] / 10 + 1
    folds = Sample.of({"a": [[large, small]]})
    mean = (large.mean() + small.mean()) / 2
    assert folds.sums.a.sum() == pytest.approx(mean)
    assert bounds(folds).loc["a"].mean() == pytest.approx(mean, abs=0.02)
