from dataclasses import replace

import pytest

import pda_plugins as pda


def tuned(split, model, tune, **tuning):
    study = {"data": split, "models": {"model": model, "tune": tune}, "tuning": tuning}
    (outcome,) = pda.run_study(study, workers=1).comparisons[0].outcomes
    assert not outcome.failures
    return outcome


@pytest.fixture
def fits(monkeypatch):
    """The number of training rows of each PDA fit."""
    sizes, learn = [], pda.PDA.learn
    monkeypatch.setattr(
        pda.PDA, "learn", lambda self, *data: (sizes.append(len(data[0])), learn(self, *data))
    )
    return sizes


@pytest.mark.parametrize(("metric", "best"), [("Recall@20", max), ("Gini@10", min)])
def test_a_grid_takes_the_best_on_validation_and_reuses_fits(split, fits, metric, best):
    grid = {"inference_gamma": [0, 0.2, 1], "gamma": [0.02, 0.3]}
    outcome = tuned(split, "PDA(epochs=5)", grid, metric=metric)
    assert len(fits) == 2
    values = {}
    for gamma in grid["gamma"]:
        model = pda.PDA(gamma=gamma, epochs=5).fit(split.train, split.validation)
        for power in grid["inference_gamma"]:
            lists = model.with_forecast(inference_gamma=power).recommend(split.validation.user_ids)
            values[gamma, power] = pda.evaluate(
                lists, split.train, split.validation, [10, 20]
            ).summary[metric]
    assert (outcome.options["gamma"], outcome.options["inference_gamma"]) == best(
        values, key=values.get
    )
    assert sorted(t["value"] for t in outcome.details["trial_values"]) == sorted(values.values())


def test_tpe_is_seeded_and_never_sees_test_rows(split):
    space = {"l2": {"low": 1e-4, "high": 1.0, "log": True}, "factors": {"low": 4, "high": 5}}
    other_test = replace(split.test, items=split.test.items[::-1].copy())
    splits = (split, pda.Split(split.train, split.validation, other_test))
    first, second = (tuned(s, "PD(epochs=2)", space, search="tpe", trials=12) for s in splits)
    assert first.details["trial_values"] == second.details["trial_values"]
    assert len({trial["options"]["l2"] for trial in first.details["trial_values"]}) == 12
    assert first.pooled.summary["Recall@20"] != second.pooled.summary["Recall@20"]


def test_without_validation_rows_some_are_carved_and_the_best_is_refitted(log, fits):
    fold = pda.user_folds(log)[0]
    outcome = tuned(fold, "PDA(epochs=9)", {"learning_rate": [1e9, 0.1]})
    assert fits[0] == fits[1] < fits[2] == len(fold.train)
    assert outcome.options["learning_rate"] == 0.1
    assert outcome.details["trial_values"][0]["value"] is None  # it diverged


def test_rmse_is_minimised(log):
    fold = pda.user_folds(pda.scenario(log, 1))[0]  # noise, which more neighbours average out
    assert tuned(fold, "UserKNN", {"max_nbrs": [1, 50]}, metric="RMSE").options["max_nbrs"] == 50


@pytest.mark.parametrize(
    ("model", "name", "bounds", "is_whole"),
    [
        ("PDA(epochs=1)", "inference_gamma", (0, 1), False),
        ("XQuAD(PD(epochs=1))", "model.gamma", (0, 1), False),
        ("cornac:BPR(max_iter=1)", "lambda_reg", (0, 1), False),
        ("BPRMF", "epochs", (1.0, 3.0), True),
        ("cornac:BPR", "max_iter", (1.0, 3.0), True),
    ],
)
def test_a_range_has_the_type_of_its_option(split, model, name, bounds, is_whole):
    tune = {name: dict(zip(("low", "high"), bounds, strict=True))}
    entry = {"model": model, "tune": tune, "tuning": {"search": "tpe", "trials": 3}}
    (comparison,) = pda.run_study({"data": split, "models": entry}, workers=1).comparisons
    trials = comparison.outcomes[0].details["trial_values"]
    assert [trial["options"][name] % 1 == 0 for trial in trials] == [is_whole] * 3


def test_a_signed_metric_is_tuned_towards_its_unbiased_value(split):
    entry = {"model": "PDA(epochs=30)", "tune": {"inference_gamma": [0, 0.1, 1]}, "tuning": "PL@20"}
    (comparison,) = pda.run_study({"data": split, "models": entry}, workers=1).comparisons
    details = comparison.outcomes[0].details
    nearest = min(details["trial_values"], key=lambda trial: abs(trial["value"]))
    assert details["tuned"] == nearest["options"]
    assert min(trial["value"] for trial in details["trial_values"]) < nearest["value"]
