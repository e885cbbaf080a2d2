"""The wrappers, over each framework's own models."""

import cornac
import numpy as np
import pytest
from lenskit.als import ImplicitMFScorer
from lenskit.data import ItemList, from_interactions_df

import pda_cornac
import pda_lenskit
import pda_plugins as pda

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
MODELS = [
    "recbole:LightGCN(epochs=8, learning_rate=0.02)",
    "cornac:BPR(learning_rate=0.05)",
    "lenskit:ImplicitMF",
]


@pytest.mark.parametrize("text", MODELS)
def test_each_wrapper_does_its_job_over_a_frameworks_model(split, text):
    adjusted = pda.build_model(f"Adjusted({text})", factors=16).fit(split.train, split.validation)
    inner = adjusted.model

    def summary(model):
        return pda.evaluate(model.recommend(split.test_users), split.train, split.test).summary

    plain = summary(inner)
    assert adjusted.details["engine"] == text.partition(":")[0]
    assert summary(adjusted)["Recall@20"] > plain["Recall@20"]
    for wrapper in (pda.XQuAD(inner, lambda_=0.9), pda.PopularityCompensation(inner, alpha=2)):
        assert summary(wrapper)["APLT@20"] > plain["APLT@20"]
    fair = pda.within_budget(inner, split.validation, "Gini<=0.4", users=split.test_users)
    assert summary(fair)["Gini@20"] <= 0.4 < plain["Gini@20"]
    with pytest.raises(pda.InputError, match="saved by that framework"):
        adjusted.save("model.pda")


def test_a_model_that_cornac_fitted_is_wrapped_as_it_is(log, split):
    frame = split.train.to_frame().sample(frac=1, random_state=0)
    rows = cornac.data.Dataset.from_uir(list(frame.iloc[:, :3].itertuples(index=False)))
    native = cornac.models.BPR(seed=0).fit(rows)
    model = pda.Adjusted(pda_cornac.as_recommender(native), inference_gamma=0)
    with pytest.raises(pda.InputError, match="needs timestamps"):
        model.recommend()
    user = frame.user.iloc[0]
    lists = model.fit(frame).recommend([user], 5, exclude_seen=False)
    assert lists["item"].tolist() == native.recommend(user, 5)
    with pytest.raises(pda.InputError, match="trained by its framework"):
        model.fit(log)


def test_a_scorer_that_lenskit_trained_is_wrapped_as_it_is(split):
    frame = split.train.to_frame().rename(columns={"user": "user_id", "item": "item_id"})
    data, native = from_interactions_df(frame), ImplicitMFScorer(user_embeddings="prefer")
    native.train(data)
    model = pda.Adjusted(pda_lenskit.as_recommender(native, data), inference_gamma=0)
    user, items = split.train.user_ids[9], split.train.item_ids[[7, 30, 2]]
    scores = native(user, ItemList(item_ids=items.to_numpy())).scores()
    expected = np.where(scores > 0, scores + 1, np.exp(scores))
    np.testing.assert_allclose(model.score([user], items)[0], expected, rtol=1e-5)
    fair = pda.within_budget(model.model, split.validation, floor=5)
    assert fair.recommend()["item"].value_counts().reindex(split.train.item_ids).ge(5).all()


@pytest.mark.parametrize("framework", ["recbole", "cornac", "lenskit"])
def test_autopda_gives_the_cores_lists_in_each_framework(split, framework):
    ours, theirs = (
        pda.build_model(text, factors=16).fit(split.train, split.validation)
        for text in ("AutoPDA", f"{framework}:AutoPDA")
    )
    assert theirs.chosen_options() == ours.chosen_options()
    assert (theirs.recommend()["item"] == ours.recommend()["item"]).mean() > 0.999


@pytest.mark.parametrize("framework", ["recbole", "cornac"])
@pytest.mark.parametrize("option", ["backbone=LightGCN", "recipe=paper"])
def test_the_torch_path_gives_the_cores_scores_in_a_framework(split, framework, option):
    epochs = {"recbole": "epochs", "cornac": "max_iter"}[framework]
    ours = pda.build_model(f"PDA({option}, epochs=2)").fit(split.train)
    theirs = pda.build_model(f"{framework}:PDA({option}, {epochs}=2)").fit(split.train)
    scores = theirs.score(split.test_users)
    scores = np.exp(scores) if framework == "recbole" else scores
    np.testing.assert_allclose(scores, ours.score(split.test_users), rtol=1e-4)
