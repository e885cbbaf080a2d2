"""`recbole:` models that take new rows, serve visitors, and stand inside wrappers and replays."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from recbole.quick_start import load_data_and_model

import pda_plugins as pda
from pda_recbole.scoring import as_recommender
from tests.adapters.recbole_runs import STAGES, figures, quieten, write_rows

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.fixture(scope="module")
def rows():
    return pda.generate_log(150, 100, 3000).to_frame().sort_values("timestamp")


@pytest.mark.parametrize("text", ["BPR(epochs=2)", "EASE", "PDA(epochs=2)", "MostPop"])
def test_an_update_is_a_fit_on_all_rows_and_leaves_the_old_model_usable(rows, text):
    old = pda.build_model(f"recbole:{text}", factors=8).fit(rows[:2500])
    before = old.recommend()
    later = rows[2500:].assign(user=lambda frame: frame.user.where(frame.index % 9 > 0, 999))
    new = old.update(later)
    assert old.recommend().equals(before)
    whole = pda.build_model(f"recbole:{text}", factors=8).fit(new.log)
    assert len(new.log) == len(rows)
    np.testing.assert_array_equal(new.score([999, 3]), whole.score([999, 3]))


def test_a_visitor_with_a_users_history_gets_that_users_list(rows):
    model = pda.build_model("recbole:EASE").fit(rows)
    history = rows[rows.user == 3].assign(user="visitor")
    served, own = model.recommend(history=history, k=10), model.recommend([3], k=10)
    assert len(set(served["item"]) & set(own["item"])) >= 8


@pytest.mark.parametrize(
    "text", ["BPR(epochs=4)", "DICE(epochs=3)", "DecayPop", "Adjusted(PD(epochs=3))"]
)
def test_the_chosen_options_give_the_same_model_without_validation_rows(rows, text):
    split = pda.stage_split(rows)
    model = pda.build_model(f"recbole:{text}", factors=8).fit(split.train, split.validation)
    assert model.uses_validation
    assert model.chosen_options()
    again = model.unfitted(**model.chosen_options()).fit(split.train)
    np.testing.assert_array_equal(again.score(split.test_users), model.score(split.test_users))


def test_a_model_that_validation_rows_cannot_change_says_so():
    for text in ("EASE", "UserKNN", "BPR(eval_step=0)"):
        assert not pda.build_model(f"recbole:{text}").uses_validation


@pytest.mark.parametrize("name", ["PD", "PDA", "BPRMF"])
def test_adjusted_gives_the_same_scores_over_recboles_pd_family(rows, name):
    ours, theirs = (
        pda.build_model(f"Adjusted({prefix}{name}(epochs=3))").fit(rows)
        for prefix in ("", "recbole:")
    )
    np.testing.assert_allclose(theirs.score([1, 2]), ours.score([1, 2]), rtol=1e-4)


def test_a_pda_that_recbole_trained_keeps_its_scale_and_its_forecast(rows, monkeypatch):
    quieten(monkeypatch)
    write_rows(rows)
    figures("PDA", eval_args=STAGES, eval_step=0, seed=0)
    _, network, _, train, _, _ = load_data_and_model(next(Path("saved").glob("*.pth")))
    theirs = as_recommender(network, train.dataset)
    ours = pda.PDA(epochs=2, threads=1).fit(pda.stage_split(rows).train)
    np.testing.assert_allclose(theirs.expected_popularity(), ours.expected_popularity())
    scores = (pda.Adjusted(model).score([1, 2]) for model in (theirs, ours))
    np.testing.assert_allclose(*scores, rtol=1e-4)


def test_the_splits_horizon_and_repeats_reach_the_core_model(rows):
    again = rows.sample(1500, random_state=0)
    again["timestamp"] = np.random.default_rng(0).uniform(again.timestamp, rows.timestamp.max())
    split = pda.rolling_splits(pd.concat([rows, again]), n=1, horizon="5d", repeats=True)[0]
    for text in ("AutoPDA", "PDA(epochs=2, forecast=decay)"):
        ours, theirs = (pda.build_model(p + text).fit(split.train) for p in ("", "recbole:"))
        assert theirs.record.task == ours.record.task
        np.testing.assert_allclose(theirs.expected_popularity(), ours.expected_popularity())
        assert (theirs.recommend()["item"] == ours.recommend()["item"]).mean() > 0.99


@pytest.mark.parametrize("kind", ["replay", "rolling"])
def test_a_study_replays_recboles_models(rows, kind):
    models = ["MostPop", "recbole:Pop", "DecayPop", "recbole:DecayPop"]
    models += ["Adjusted(recbole:BPR(epochs=2))", "recbole:PDA(epochs=2)"]
    study = {"data": rows, "split": {"kind": kind, "n": 2}, "models": models}
    results = pda.run_study(study, workers=1)
    assert results.failures.empty
    recall = results.results.query("metric == 'Recall@20'").groupby("model")["value"].mean()
    assert recall["recbole:DecayPop"] == recall["DecayPop"]
    assert recall["recbole:Pop"] == pytest.approx(recall["MostPop"], abs=0.01)
    assert (recall > 0).sum() == len(models)
