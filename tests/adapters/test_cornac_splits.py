"""Our models learn the kind of split from each of Cornac's ways to evaluate."""

import numpy as np
import pytest
from cornac.data import Dataset
from cornac.eval_methods import (
    BaseMethod,
    CrossValidation,
    RatioSplit,
    StratifiedSplit,
    TimestampSplit,
    ranking_eval,
)
from cornac.hyperopt import Continuous, Discrete, GridSearch, RandomSearch
from cornac.metrics import Recall

import pda_plugins as pda
from pda_cornac import PDA, AutoPDA, StageSplit

UIRT = {"fmt": "UIRT", "seed": 0}


@pytest.fixture(scope="module")
def rows():
    """In the order of time."""
    frame = pda.generate_log(100, 80, 1500).to_frame().sort_values("timestamp")
    return [(str(u), str(i), 1.0, t) for u, i, t in frame.itertuples(index=False)]


def given(train, test, validation=None):
    return BaseMethod.from_splits(train, test, validation, exclude_unknowns=True, **UIRT)


def without_every_fifth(rows):
    return [row for number, row in enumerate(rows) if number % 5]


IN_TIME = {
    "timestamp": lambda rows: TimestampSplit(rows, test_size=0.2, **UIRT),
    "timestamp with validation": lambda rows: TimestampSplit(
        rows, test_size=0.1, val_size=0.1, **UIRT
    ),
    "given": lambda rows: given(rows[:1200], rows[1200:]),
    "given with random validation": lambda rows: given(
        without_every_fifth(rows[:1200]), rows[1200:], rows[:1200:5]
    ),
}
NOT_IN_TIME = {
    "ratio": lambda rows: RatioSplit(rows, **UIRT),
    "stratified": lambda rows: StratifiedSplit(rows, **UIRT),
    "each user's latest": lambda rows: StratifiedSplit(rows, chrono=True, **UIRT),
    "given at random": lambda rows: given(without_every_fifth(rows), rows[::5]),
    "given with later validation": lambda rows: given(
        without_every_fifth(rows[:1200]), rows[:1200:5], rows[1200:]
    ),
}


def evaluate(method, model):
    return method.evaluate(model, [Recall(k=5)], user_based=True, show_validation=True)


def forecasts_the_future(model):
    details = model.core.details
    assert (details["forecast"] == "history") == (details["stages"] == 1)
    return details["stages"] > 1


@pytest.mark.parametrize("name", [*IN_TIME, *NOT_IN_TIME])
def test_the_test_rows_decide_whether_there_is_a_future(rows, name):
    method = (IN_TIME | NOT_IN_TIME)[name](rows)
    for model in (PDA(k=4, max_iter=1), AutoPDA(k=4)):
        evaluate(method, model)
        assert forecasts_the_future(model) == (name in IN_TIME)


@pytest.mark.parametrize(
    "name",
    ["timestamp with validation", "given with random validation", "given with later validation"],
)
def test_the_same_holds_for_the_winner_of_a_search(rows, name):
    method = (IN_TIME | NOT_IN_TIME)[name](rows)
    model, recall = PDA(k=4, max_iter=1), Recall(k=5)
    for search in (
        GridSearch(model, [Discrete("gamma", [0.1, 0.2])], recall, method),
        RandomSearch(model, [Continuous("gamma")], recall, method, 2),
    ):
        evaluate(method, search)
        assert forecasts_the_future(search.best_model) == (name in IN_TIME)


def test_cross_validation_gives_the_fit_for_a_random_split(rows):
    method = CrossValidation(rows, n_folds=2, **UIRT)
    folds, _ = evaluate(method, PDA(k=4, max_iter=3))
    told = PDA(k=4, max_iter=3, forecast="history", n_stages=1).fit(method.train_set)
    expected = ranking_eval(told, [Recall(k=5)], method.train_set, method.test_set)[0][0]
    assert folds[-1].metric_avg_results["Recall@5"] == expected


def test_autopda_with_its_own_forecast_still_learns_of_a_random_split(rows):
    model = AutoPDA(k=4, forecast="history")
    evaluate(RatioSplit(rows, **UIRT), model)
    assert not forecasts_the_future(model)


def test_test_rows_in_another_order_are_no_validation_rows(rows):
    model = PDA(k=4, max_iter=2)
    evaluate(given(rows[:1200], rows[1200:], rows[1200:][::-1]), model)
    assert "validation_recall" not in model.core.details


def test_an_evaluation_by_hand_must_show_the_test_rows_first(rows):
    method = RatioSplit(rows, **UIRT)
    model = PDA(k=4, max_iter=1).fit(method.train_set)
    arguments = (model, [Recall(k=5)], method.train_set, method.test_set)
    with pytest.raises(pda.InputError, match=r"transform\(test_set\)"):
        ranking_eval(*arguments)
    model.transform(method.test_set)
    assert ranking_eval(*arguments)[0][0] > 0 and not forecasts_the_future(model)
    # A model that is fitted on a whole log is there to predict the future.
    served = PDA(k=4, max_iter=1).fit(Dataset.from_uirt(rows))
    assert served.rank(0)[0][0] == np.argmax(served.score(0)) and forecasts_the_future(served)


@pytest.mark.parametrize("option", [{"exclude_unknowns": False}, {"fmt": "UIR"}, {"build": 1}])
def test_the_stage_split_refuses_what_it_cannot_honour(rows, option):
    with pytest.raises(pda.InputError, match=next(iter(option))):
        StageSplit(rows, **option)
