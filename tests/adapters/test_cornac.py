from functools import partial

import cornac
import numpy as np
import pytest
from cornac.eval_methods import CrossValidation, RatioSplit, TimestampSplit
from cornac.hyperopt import Discrete, GridSearch
from cornac.metrics import NDCG, HitRatio, Precision, Recall

import pda_cornac
import pda_plugins as pda
from pda_cornac import PDA, PDG, BiasMetric, StageSplit, with_bias_metrics
from pda_cornac.dataset import to_dataset
from pda_plugins.study.spec import build_model
from tests.backbones import Towers


@pytest.fixture(scope="module")
def rows(log):
    return [(str(u), str(i), r, t) for u, i, r, t in log.to_frame().itertuples(index=False)]


@pytest.fixture(scope="module")
def stages(rows):
    return StageSplit(rows, min_count=3)


def figures(method, model, *metrics):
    experiment = cornac.Experiment(method, [model], list(metrics))
    experiment.run()
    return experiment.result[0].metric_avg_results


@pytest.mark.parametrize("name", ["PD", "PDA", "PDG", "BPRMF"])
def test_cornacs_metrics_on_our_model_equal_the_cores(stages, split, name):
    metrics = [metric(k=20) for metric in (Recall, NDCG, Precision, HitRatio)]
    found = figures(
        stages, getattr(pda_cornac, name)(), *metrics, BiasMetric("ARP"), BiasMetric("Gini")
    )
    core = getattr(pda, name)().fit(split.train, split.validation)
    ours = pda.evaluate(core.recommend(split.test_users), split.train, split.test).summary
    found["HR@20"] = found["HitRatio@20"]
    for metric in ("Recall", "NDCG", "Precision", "HR", "ARP", "ARP_recent", "Gini"):
        assert found[f"{metric}@20"] == pytest.approx(ours[f"{metric}@20"])


def test_bias_metrics_appear_for_cornacs_own_models_and_methods(rows, capsys):
    method = partial(RatioSplit, rows, fmt="UIRT", seed=0, rating_threshold=4)
    model, recall = partial(cornac.models.BPR, seed=0), Recall(k=10)
    found = figures(
        with_bias_metrics(method()),
        model(),
        recall,
        BiasMetric("Coverage", 10),
        BiasMetric("PL", 5),
    )
    assert "Coverage@10" in capsys.readouterr().out
    assert list(found) == ["Recall@10", "PL@5", "Coverage@10", "Train (s)", "Test (s)"]
    assert found["PL@5"] > 50
    assert found["Recall@10"] == figures(method(), model(), recall)["Recall@10"]
    with pytest.raises(pda.InputError, match="with_bias_metrics"):
        figures(method(), model(), BiasMetric("PL"))


def test_the_stage_split_hides_seen_items_with_low_ratings(rows, split):
    found = figures(StageSplit(rows, min_count=3, rating_threshold=4), PDA(), Recall(k=20))
    assert found["Recall@20"] > 0
    model = PDA().fit(*(lambda m: (m.train_set, m.val_set))(StageSplit(rows, min_count=3)))
    lists = model.core.recommend(split.test_users)
    expected = pda.evaluate(lists, split.train, split.test, min_rating=4).summary["Recall@20"]
    assert found["Recall@20"] == pytest.approx(expected)


def test_grid_search_and_clone(stages):
    space = [Discrete("gamma", [0.0, 0.3]), Discrete("k", np.array([5]))]
    search = GridSearch(PDA(max_iter=5), space, Recall(k=20), stages)
    assert figures(stages, search, Recall(k=20), BiasMetric("ARP"))["ARP@20"] > 0
    assert search.best_params == {"gamma": 0.3, "k": 5}
    assert search.best_model.core.item_factors.shape[1] == 5
    clone = search.best_model.clone()
    assert (clone.gamma, clone.max_iter, clone.is_fitted) == (0.3, 5, False)
    with pytest.raises(pda.InputError, match="Did you mean 'gamma'"):
        clone.clone({"gama": 1})


def test_save_load_and_recommend(stages, rows, python):
    model = PDA(max_iter=5).fit(stages.train_set)
    user = stages.train_set.user_ids[0]
    best = model.recommend(user, k=5)
    assert not {(user, item) for item in model.recommend(user)} & {r[:2] for r in rows[:8000]}
    assert best == cornac.models.Recommender.recommend(model, user, 5, True, stages.train_set)
    assert len(model.recommend(user, k=10**6, remove_seen=False)) == stages.train_set.num_items
    assert model.rank(0, [3, 4], k=10)[0].size == 2
    file = model.save("saved")
    code = f"import cornac; print(cornac.models.Recommender.load({file!r}).recommend({user!r}, 5))"
    assert python(code) == str(best)
    loaded = PDA.load(file).fit(stages.train_set)
    np.testing.assert_array_equal(loaded.score(0), model.score(0))
    assert loaded.score(0, 3) == pytest.approx(model.score(0)[3])


@pytest.mark.parametrize("val_size", [0, 0.1])
def test_the_forecast_follows_whether_held_out_rows_are_later(rows, val_size):
    sizes = {
        "test_size": 0.1,
        "val_size": val_size,
        "fmt": "UIRT",
        "exclude_unknowns": val_size > 0,
    }
    for method, forecast in ((RatioSplit, "history"), (TimestampSplit, "linear")):
        model = PDA(max_iter=2)
        assert figures(method(rows, seed=0, **sizes), model, Recall(k=20))["Recall@20"] > 0
        assert model.core.details["forecast"] == forecast
        assert model.core.details["stages"] == (1 if forecast == "history" else 10)


def test_cross_validation_does_not_stop_on_its_test_rows(rows):
    method = with_bias_metrics(CrossValidation(rows, n_folds=2, seed=0))
    model = PDG(max_iter=30, patience=1)
    folds, _ = method.evaluate(model, [Recall(k=20), BiasMetric("PopREO")], True, False)
    blind = model.clone().fit(method.train_set)
    expected = cornac.eval_methods.ranking_eval(
        blind, [Recall(k=20)], method.train_set, method.test_set
    )
    assert folds[-1].metric_avg_results["Recall@20"] == expected[0][0]
    assert folds[-1].metric_avg_results["PopREO@20"] > 0


def test_mistakes_are_named(rows):
    with pytest.raises(pda.InputError, match=r"fmt='UIRT'.*PDG"):
        PDA().fit(RatioSplit(rows).train_set)
    with pytest.raises(pda.InputError, match="'factors' is called 'k'"):
        PDA(factors=8)
    with pytest.raises(pda.InputError, match=r"PDA\(k=0\)"):
        PDA(k=0)
    with pytest.raises(pda.InputError, match="fmt='UIRT'"):
        StageSplit([row[:3] for row in rows])
    with pytest.raises(pda.InputError, match="no option 'mincount'"):
        StageSplit(rows, mincount=3)
    with pytest.raises(pda.InputError, match="needs images"):
        build_model("cornac:VBPR")
    with pytest.raises(pda.InputError, match="Did you mean 'max_iter'"):
        build_model("cornac:BPR(maxiter=1)")


def test_cornacs_own_model_scores_the_same_on_our_split(stages, split):
    native = figures(stages, cornac.models.BPR(k=8, seed=0, learning_rate=0.05), Recall(k=20))
    model = build_model("cornac:BPR(learning_rate=0.05)", factors=8).fit(split.train)
    ours = pda.evaluate(model.recommend(split.test_users), split.train, split.test).summary
    assert ours["Recall@20"] == pytest.approx(native["Recall@20"])


def test_the_core_userknn_gives_cornac_its_minimums(rows):
    method = RatioSplit(rows, seed=0)
    model = pda_cornac.PDAUserKNN(min_nbrs=8, min_sim=0.05)
    assert 1 < figures(method, model, cornac.metrics.RMSE(), Recall(k=5))["RMSE"] < 3
    scores = model.core.score(method.train_set.user_ids[:1], model.item_ids)[0]
    ranked, _ = model.rank(0)
    assert 0 < np.isfinite(scores).sum() < len(scores)
    assert np.isfinite(scores[ranked[: np.isfinite(scores).sum()]]).all()  # Cornac puts NaN first


def test_shared_factors_do_not_become_neighbours():
    assert build_model("cornac:ItemKNN", factors=64).effective_options()["k"] == 20


def test_defaults_follow_the_recipe_through_clone_and_a_users_backbone_trains(split):
    model = PDA(max_iter=2).clone({"recipe": "paper", "backbone": Towers})
    assert (model.learning_rate, model.max_iter) == (0.001, 2)
    assert model.clone({"recipe": "fast", "backbone": "MF"}).learning_rate == 0.1
    model.fit(to_dataset(split.train, split.train, 0))
    assert np.abs(model.core.item_factors).max() > 0 and model.core.details["engine"] == "torch"


def test_a_clone_of_a_loaded_model_trains_with_the_defaults_of_its_recipe(stages):
    loaded = PDA.load(PDA(k=4, max_iter=1, patience=20).fit(stages.train_set).save("saved"))
    clone = loaded.clone({"recipe": "paper"})
    assert (clone.learning_rate, clone.batch_size) == (0.001, 2048)
    assert (clone.k, clone.max_iter, clone.patience) == (4, 1, 20)
    assert loaded.clone({"backbone": "LightGCN"}).learning_rate == 0.01
    np.testing.assert_array_equal(loaded.clone().fit(stages.train_set).score(0), loaded.score(0))


def test_cornacs_own_column_stays_beside_ours(rows):
    method = partial(RatioSplit, rows, seed=0, rating_threshold=4)
    model, recall = cornac.models.MostPop, Recall(k=20)
    both = figures(with_bias_metrics(method()), model(), recall, BiasMetric("Recall"))
    ours = figures(with_bias_metrics(method()), model(), BiasMetric("Recall"))
    assert both["Recall@20"] == figures(method(), model(), recall)["Recall@20"]
    assert both["pda_Recall@20"] == ours["Recall@20"] != both["Recall@20"]


def test_callbacks_see_each_epoch_and_change_nothing(stages):
    calls = []
    model = PDA(k=4, max_iter=3)
    model.callbacks = [lambda model, epoch, logs: calls.append((epoch, logs, model.score(0)))]
    clone = model.clone().fit(stages.train_set, stages.val_set)
    epochs, logs, scores = zip(*calls, strict=True)
    assert epochs == (1, 2, 3) and all(0 < log["loss"] < 1 for log in logs)
    assert max(log["val_score"] for log in logs) == clone.core.details["validation_recall"]
    np.testing.assert_array_equal(scores[clone.core.details["best_epoch"] - 1], clone.score(0))
    plain = PDA(k=4, max_iter=3).fit(stages.train_set, stages.val_set)
    np.testing.assert_array_equal(plain.score(0), clone.score(0))
    clone.core.save("model.pda")


@pytest.mark.skipif(not hasattr(cornac.hyperopt, "OptunaSearch"), reason="needs a later Cornac")
def test_optuna_can_prune_our_models(stages):
    space = [Discrete("gamma", [0.1, 0.2])]
    model, recall = PDA(k=4, max_iter=2), Recall(k=20)
    search = cornac.hyperopt.OptunaSearch(model, space, recall, stages, n_trials=1)
    search.fit(stages.train_set, stages.val_set)
    assert list(search.study.trials[0].intermediate_values) == [1, 2]
