from pathlib import Path

import pandas as pd
import pytest

import pda_plugins as pda
from pda_plugins.data.replay import replay_split
from tests.study.small_study import run

RERANKERS = ["XQuAD", "PopularityCompensation", "CalibratedPopularity"]


@pytest.fixture(scope="module")
def base(split):
    return pda.BPRMF(epochs=15).fit(split.train, split.validation)


@pytest.fixture(scope="module")
def table(base, split):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pda.BPRMF, "learn", lambda *_: pytest.fail("A point was trained for."))
        return pda.frontier(base, split, "Gini")


def figures(model, split, k=20):
    lists = model.recommend(split.test_users, k, exclude=split.validation)
    return pda.evaluate(lists, split.train, split.test, k, validation=split.validation).summary


def rebuilt(model, split, point):
    """As the manual says."""
    if point.setting == "none":
        return model
    if point.method == "prices":
        return pda.within_budget(model, split.validation, point.setting, users=split.test_users)
    options = {point.setting.partition("=")[0]: point.value}
    if point.method == "exponent":
        return model.adjusted(**options)
    return getattr(pda, point.method)(model, **options)


def test_each_method_has_a_curve_whose_points_can_be_rebuilt(base, split, table):
    assert table.method.unique().tolist() == ["prices", "Adjusted", *RERANKERS]
    own = figures(base, split)
    for _, curve in table.groupby("method"):
        assert len(curve) > 5 and curve["Gini@20"].min() < own["Gini@20"]
        for _, point in curve.iloc[[0, 4]].iterrows():
            expected = figures(rebuilt(base, split, point), split)
            for name in ("Gini@20", "Recall@20", "NDCG@20", "Coverage@20"):
                assert point[name] == expected[name]
            assert point.recall_kept == expected["Recall@20"] / own["Recall@20"]


def test_test_items_choose_no_setting(base, split, table):
    rows = split.test.to_frame()
    unseen = base.recommend(split.test_users, k=1)[["user", "item"]]
    other = pda.Split(split.train, split.validation, unseen.assign(timestamp=rows.timestamp.max()))
    again = pda.frontier(base, other, "Gini", methods=["prices", "Adjusted"])
    chosen = ["method", "setting", "Gini@20"]
    pd.testing.assert_frame_equal(again[chosen], table[chosen][: len(again)])
    assert again["Recall@20"][0] == 1


def test_a_models_own_exponent_is_lowered_until_it_just_meets_the_budget(split):
    given = pda.PDA(epochs=15)
    curve = pda.frontier(given, split, "Coverage@10>=0.18", methods="exponent")
    assert not given.is_fitted and set(curve.method) == {"exponent"}
    assert curve.value[1:].is_monotonic_decreasing
    assert curve.value.iloc[[1, -1]].tolist() == [0.187, 0]
    point = curve[curve["Coverage@10"] >= 0.18].iloc[0]
    model = given.fit(split.train, split.validation)
    assert point["Recall@10"] == figures(rebuilt(model, split, point), split, 10)["Recall@10"]
    assert point["Coverage@10"] < 0.19 < curve["Coverage@10"].iloc[-1]


def test_a_split_without_times_or_validation_rows_gets_the_methods_that_apply(log):
    fold = pda.user_folds(log.to_frame()[["user", "item"]])[0]
    points = pda.frontier(pda.BPRMF(epochs=5), fold, "PL")
    assert points.method.unique().tolist() == ["Adjusted", *RERANKERS]
    with pytest.raises(pda.InputError, match="Prices need validation rows"):
        pda.frontier(pda.MostPop(), fold, methods="prices")
    with pytest.raises(pda.InputError, match="one cut in time"):
        pda.frontier(pda.MostPop(), fold, "PL_recent")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metric": "Ginni"}, "Did you mean 'Gini'"),
        ({"metric": "NDCG"}, "depends on the test rows"),
        ({"metric": "Gini<0.9"}, "budget"),
        ({"metric": "Gini@0"}, "at least 1"),
        ({"methods": ["xquad"]}, "Did you mean 'XQuAD'"),
        ({"methods": []}, "at least one method"),
        ({"metric": "PopCorr", "methods": "prices"}, "Prices do not steer PopCorr"),
        ({"model": "PDA"}, "build_model"),
    ],
)
def test_a_mistake_is_named(base, split, arguments, message):
    with pytest.raises(pda.InputError, match=message):
        pda.frontier(**{"model": base, "split": split} | arguments)


def test_a_leak_a_replay_and_several_folds_are_refused(log, split, log_file):
    with pytest.raises(pda.InputError, match="may know the test rows"):
        pda.frontier(pda.MostPop().fit(log), split)
    with pytest.raises(pda.InputError, match="run a study"):
        pda.frontier(pda.MostPop(), pda.user_folds(log))
    with pytest.raises(pda.InputError, match="in a replay"):
        pda.frontier(pda.MostPop(), replay_split(log))
    with pytest.raises(pda.InputError, match="in a replay"):
        run(split="replay", frontier="Gini")
    assert not Path("out").exists()


def test_a_study_stores_the_curves_of_each_seed_and_resumes(log_file, monkeypatch):
    study = {"models": "BPRMF(epochs=5)", "frontier": {"metric": "APLT", "methods": "XQuAD"}}
    first = run(**study, seeds=1)
    split = pda.stage_split("log.csv", seed=1)
    expected = pda.frontier(pda.BPRMF(epochs=5, seed=1), split, "APLT", methods="XQuAD")
    written = pd.read_csv("out/frontier.csv")
    pd.testing.assert_frame_equal(written[expected.columns], expected, check_dtype=False)
    assert run(**study, seeds=[0, 1]).frontier.seed.unique().tolist() == [0, 1]

    monkeypatch.setattr(pda.BPRMF, "learn", lambda *_: pytest.fail("A stored cell ran again."))
    resumed = run(**study, seeds=1)
    assert resumed.summary == first.summary
    pd.testing.assert_frame_equal(resumed.frontier, first.frontier)
    assert run().frontier.empty and not Path("out/frontier.csv").exists()
