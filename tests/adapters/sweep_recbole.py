"""Every general RecBole model, on a tiny log. It takes minutes, so it runs only when named:

pytest tests/adapters/sweep_recbole.py
"""

import importlib.util
import pkgutil

import numpy as np
import pytest
from recbole.model import general_recommender

import pda_plugins as pda
from pda_plugins.study.spec import build_model
from tests.adapters.recbole_runs import process_state

RECBOLES = {name for name, value in vars(general_recommender).items() if isinstance(value, type)}
NAMES = sorted({"AutoPDA", "PD", "PDA", "PDG", "BPRMF"} | RECBOLES)
SOLVED_AT_ONCE = {
    *("ADMMSLIM", "AsymKNN", "AutoPDA", "EASE", "ItemKNN"),
    *("NCEPLRec", "Pop", "Random", "SLIMElastic"),
}
# At their defaults, these learn nothing from so small a log, or need a larger one.
SMALL_LOG_SETTINGS = {
    "SLIMElastic": {"alpha": 0.01},
    "NCEPLRec": {"rank": 8},
    "NCL": {"num_clusters": 4},
}
LOG = pda.generate_log(n_users=100, n_items=70, n_rows=1500)
SPLIT = pda.stage_split(LOG, min_count=1)
USERS = SPLIT.train.user_ids[:12]


def fit(name, validation=None, epochs=2, factors=32, seed=0):
    settings = dict(SMALL_LOG_SETTINGS.get(name, {}))
    if name not in SOLVED_AT_ONCE:
        settings["pretrain_epochs" if name == "RaCT" else "epochs"] = epochs
    model = build_model(f"recbole:{name}", settings, factors=factors, seed=seed, threads=2)
    return model.fit(SPLIT.train, validation)


def differ(first, second):
    return not np.array_equal(first.score(USERS), second.score(USERS))


def test_the_sweep_has_every_model():
    modules = {module.name for module in pkgutil.iter_modules(general_recommender.__path__)}
    assert modules == {name.lower() for name in RECBOLES}


@pytest.mark.parametrize("name", NAMES)
def test_a_model_fits_repeats_and_honours_what_we_report(name):
    if name == "NCL" and importlib.util.find_spec("faiss") is None:
        with pytest.raises(pda.InputError, match=r"needs another package.*faiss"):
            fit(name)
        return
    model = fit(name)
    block = model.score(USERS)
    assert np.isfinite(block).all()
    assert np.ptp(block, axis=1).all()
    assert (len(np.unique(block, axis=0)) == 1) == (name == "Pop")

    alone = np.concatenate([model.score([user]) for user in USERS])
    np.testing.assert_allclose(alone, block, rtol=1e-4, atol=2e-6)
    some_items = model.train.item_ids[[9, 3]]
    np.testing.assert_allclose(model.score(USERS, some_items), block[:, [9, 3]], 1e-4, 2e-6)

    before = process_state()
    assert not differ(model, fit(name))
    assert process_state() == before
    assert differ(model, fit(name, seed=1)) == model.depends_on_seed

    updated = model.update(SPLIT.test)
    assert len(updated.log) == len(SPLIT.train) + len(SPLIT.test)
    assert differ(model, updated) or name == "Random"
    np.testing.assert_array_equal(model.score(USERS), block)

    smaller = fit(name, factors=12)
    assert smaller.details.get("factors") == (12 if differ(model, smaller) else None)

    if name in SOLVED_AT_ONCE:
        assert "epochs" not in model.details | model.effective_options()
        with pytest.raises(pda.InputError, match="epochs has no effect"):
            build_model(f"recbole:{name}(epochs=3)")
    else:
        assert model.details["epochs"] == model.details["max_epochs"] == 2
        assert differ(model, fit(name, epochs=1))

    validated = fit(name, SPLIT.validation, epochs=3)
    if name == "RaCT":
        assert any("not the full model" in note for note in validated.details["notes"])
        return
    lists = validated.recommend(SPLIT.validation.user_ids)
    recall = pda.evaluate(lists, SPLIT.train, SPLIT.validation).summary["Recall@20"]
    assert recall == pytest.approx(validated.details["validation_recall"])
    if name not in SOLVED_AT_ONCE:
        assert not differ(validated, fit(name, **validated.chosen_options()))
