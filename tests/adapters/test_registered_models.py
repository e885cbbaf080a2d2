"""Every registered model is a class in Cornac and in LensKit, with no code there."""

import pickle
import stat
from pathlib import Path

import cornac
import numpy as np
import pytest
from cornac.data import Dataset
from lenskit.batch import recommend
from lenskit.data import ItemList, from_interactions_df
from lenskit.pipeline import Pipeline, topn_pipeline
from pydantic import Field

import pda_cornac
import pda_lenskit
import pda_plugins as pda
from docs.example_plugin.pda_example import LeastPop
from pda_plugins import plugins
from pda_plugins.models.parts.wrapper import Wrapper

NAMES = [*plugins.registered("model"), "LeastPop"]
INNER = "PD(epochs=2, factors=4)"


@pytest.fixture(autouse=True)
def with_least_pop(register):
    register({"LeastPop": LeastPop})


@pytest.fixture(scope="module")
def frame():
    frame = pda.generate_log(60, 60, 900).to_frame()
    frame["rating"] = np.random.default_rng(0).integers(1, 6, len(frame)).astype(float)
    return frame[["user", "item", "rating", "timestamp"]]


def small(name, factors, epochs):
    """Options that make the model quick, under these names."""
    if issubclass(plugins.lookup("model", name), Wrapper):
        return {"model": INNER}
    fields = plugins.lookup("model", name).options_class.model_fields
    wanted = {"factors": (factors, 4), "epochs": (epochs, 2)}
    return dict(pair for ours, pair in wanted.items() if ours in fields)


def core_model(name, frame):
    options = small(name, "factors", "epochs")
    text = f"{name}({options.pop('model')})" if "model" in options else name
    return pda.build_model(text, options).fit(frame)


def as_lenskit(frame):
    return from_interactions_df(frame.rename(columns={"user": "user_id", "item": "item_id"}))


def as_cornac(frame):
    return Dataset.from_uirt(list(frame.itertuples(index=False)))


@pytest.mark.parametrize("name", NAMES)
def test_in_cornac_it_is_cloned_saved_and_loaded_with_the_cores_lists(frame, name):
    unfitted = getattr(pda_cornac, name)(**small(name, "k", "max_iter")).clone()
    model = pickle.loads(pickle.dumps(unfitted)).fit(as_cornac(frame))  # noqa: S301
    loaded = cornac.models.Recommender.load(model.save("saved"))
    assert type(loaded) is getattr(pda_cornac, name)
    assert loaded.recommend(3, 5) == core_model(name, frame).recommend([3], 5)["item"].tolist()
    np.testing.assert_array_equal(loaded.clone().fit(as_cornac(frame)).score(0), model.score(0))


@pytest.mark.parametrize("name", NAMES)
def test_in_lenskit_it_survives_its_config_and_pickle_with_the_cores_scores(frame, name):
    options = small(name, "embedding_size", "epochs")
    options |= {"split": "time"} if name in ("AutoPDA", "PDA", "Adjusted") else {}
    options |= {"engine": "core"} if name == "UserKNN" else {}
    build = pda_lenskit.repeats_pipeline if name == "BuyAgain" else topn_pipeline
    pipeline = build(getattr(pda_lenskit, name)(**options), n=5)
    pipeline = Pipeline.from_config(pipeline.config.model_dump(mode="json"))
    pipeline.train(as_lenskit(frame))
    lists = recommend(pickle.loads(pickle.dumps(pipeline)), [3], n_jobs=1).to_df()  # noqa: S301
    np.testing.assert_allclose(lists.score, core_model(name, frame).recommend([3], 5).score, 1e-5)


@pytest.mark.parametrize("framework", ["cornac", "lenskit"])
@pytest.mark.parametrize("text", ["LeastPop", "DecayPop", "BuyAgain", f"XQuAD({INNER}, pool=30)"])
def test_a_comparison_can_name_it(frame, framework, text):
    ours, theirs = (
        pda.build_model(t).fit(frame).recommend() for t in (text, f"{framework}:{text}")
    )
    assert theirs.equals(ours)


def test_a_budget_holds_for_the_lists_of_a_pipeline(frame):
    scorer = pda_lenskit.Budgeted(model="MostPop", budget="Gini<=0.3", k=5, split="time")
    pipeline = topn_pipeline(scorer, n=5)
    pipeline.train(as_lenskit(frame))
    lists = recommend(pipeline, frame.user.unique(), n_jobs=1).to_df()
    assert pda.evaluate(lists[["user_id", "item_id", "rank"]], frame, k=5).summary["Gini@5"] <= 0.3


def test_the_frameworks_own_model_keeps_its_name(frame):
    assert pda.build_model("cornac:MostPop").fit(frame).record.engine == "cornac"
    with pytest.raises(ImportError, match="LeastPopp"):
        from pda_cornac import LeastPopp  # noqa: F401


def test_an_option_cannot_hide_a_method_of_the_framework(frame, register):
    class RankOptions(pda.Options):
        rank: int = Field(1)

    class Ranked(LeastPop):
        options_class = RankOptions

    register({"Ranked": Ranked})
    model = pda_cornac.Ranked(pda_rank=3).clone().fit(as_cornac(frame))
    assert model.core.options.rank == 3 and len(model.rank(0)[0]) == model.num_items
    with pytest.raises(pda.InputError, match="is called 'pda_rank'"):
        pda_cornac.Ranked(rank=3)


def test_a_wrapper_takes_the_frameworks_own_model(frame):
    model = pda_cornac.Adjusted(model="cornac:BPR(max_iter=2)").fit(as_cornac(frame))
    expected = pda.build_model("Adjusted(cornac:BPR(max_iter=2))").fit(frame)
    loaded = type(model).load(model.save("saved"))
    assert loaded.recommend(3, 5) == expected.recommend([3], 5)["item"].tolist()
    scorer = pda_lenskit.XQuAD(model="lenskit:ItemKNN")
    scorer.train(as_lenskit(frame))
    best = pda.build_model("XQuAD(lenskit:ItemKNN)").fit(frame).recommend([3], 1)["item"]
    assert scorer(3, ItemList(item_ids=best.to_numpy())).scores() == [1]


def test_cornacs_files_of_our_model_are_for_their_owner_alone(frame):
    file = Path(pda_cornac.MostPop().fit(as_cornac(frame)).save("saved", save_trainset=True))
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in file.parent.iterdir()}
    assert modes == {file.name + end: 0o600 for end in ("", ".meta", ".trainset")}


def test_a_cornac_model_that_release_0_2_saved_still_loads():
    model = pda_cornac.PDA.load(str(Path(__file__).parent / "cornac-0.2.0.pkl"))
    assert model.recommend(3, 5) == [4, 10, 17, 12, 0]  # as that release gave it
    assert (model.repeats, model.horizon, model.k) == (None, None, 4)
    assert model.clone().core.options == pda.PDA(factors=4, epochs=2, progress=False).options
