"""The yardstick of benchmarks/rivals must itself be right."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pda_plugins as pda
from benchmarks.rivals import models, ratios, search
from benchmarks.rivals.cases import recalls_of
from pda_plugins.data.replay import replay_split
from pda_plugins.study.cells import ListRules
from pda_plugins.study.replaying import replay


def test_weights_halve_from_the_end_of_the_log_or_of_the_history():
    days = np.array([0, 2, 4, 1, 2])
    rows = {"user": list("aaabb"), "item": list("xyxxz"), "timestamp": days * models.DAY + 10**9}
    log = pda.read_interactions(pd.DataFrame(rows))
    assert_allclose(models.faded(log, 1).toarray(), [[1, 1 / 4, 0], [1 / 8, 0, 1 / 4]])
    assert_allclose(models.histories(log, np.array([1]), 1).toarray(), [[1 / 2, 0, 1]])


def test_ease_regresses_each_item_on_the_others(log):
    model = models.EASE(regularization=30).fit(log)
    rows = models.faded(log, None).toarray()
    others = np.delete(rows, 7, axis=1)
    weights = np.linalg.solve(
        others.T @ others + 30 * np.eye(log.n_items - 1), others.T @ rows[:, 7]
    )
    assert_allclose(model.score(log.user_ids)[:, 7], others @ weights, atol=1e-4)


def test_decay_pop_is_the_fallback_and_fills_short_lists(log):
    model = models.ItemNeighbours(K=2, fallback_half_life=20).fit(log)
    popular = models.build_rival("DecayPop", {"half_life": 20}, log).fit(log)
    for_stranger = [m.recommend(["new"], unknown="popular").item.tolist() for m in (model, popular)]
    assert for_stranger[0] == for_stranger[1]
    assert len(model.recommend(k=100)) == len(popular.recommend(k=100))


def test_a_trial_is_the_replay_of_the_tenth_before(log):
    split = replay_split(log, n=3)
    case = SimpleNamespace(split=split, stored=lambda key, compute: compute())
    choice = {"half_life": 50, "history_half_life": 10, "fallback_half_life": 5, "max_items": 100}
    replayed = replay(models.EASE(**choice), split.one_earlier(), ListRules())
    expected = recalls_of(replayed.evaluation).mean()
    assert search.Tuner(case).recall("EASE", choice) == pytest.approx(expected)


@pytest.mark.parametrize(("peak", "edges"), [(1 / 4, []), (512, []), (2**20, ["alpha"])])
def test_the_search_climbs_to_the_peak_or_reports_the_edge(peak, edges):
    def recall(choice):
        return 1 / (1 + abs(np.log2(choice["alpha"] / peak)))

    choice = search.climb({"alpha": 16.0}, "alpha", 1, recall)
    assert choice["alpha"] == min(peak, search.LADDERS["alpha"][-1])
    assert search.on_an_edge(choice) == edges


def test_ratios_are_paired_over_users():
    rng = np.random.default_rng(0)
    theirs = pd.Series(rng.random(600), rng.integers(200, size=600))
    estimates = ratios.paired({"ours": [2 * theirs], "theirs": [theirs]}, seed=0)
    low, high = estimates["theirs"].bounds
    assert low < theirs.mean() < high
    assert high - low == pytest.approx(2 * 1.96 * theirs.sem(), rel=0.2)
    ratio = estimates["ours"].over(estimates["theirs"])
    assert_allclose([ratio.value, *ratio.bounds], 2)
    even = estimates["ours"].over(estimates["ours"])
    assert ratios.geometric_mean([ratio, even]).value == pytest.approx(2**0.5)
    with pytest.raises(ValueError, match="different users"):
        ratios.paired({"ours": [theirs[1:]], "theirs": [theirs]}, seed=0)
