import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pda_plugins as pda
from pda_plugins import plugins

STORED = Path(__file__).parents[1] / "stored"


class Constant(pda.Recommender):
    def score(self, users, items=None):
        return np.ones((len(self.user_codes(users)), len(self.item_codes(items))))


@pytest.mark.parametrize("model", [*plugins.registered("model").values(), Constant])
def test_every_registered_model_conforms(model):
    is_slow = model in (pda.DICE, pda.BPRMFtPop)
    pda.check_model(partial(model, epochs=10) if is_slow else model)


def test_the_conformance_suite_catches_a_broken_model():
    class IgnoresItems(Constant):
        def score(self, users, items=None):
            return super().score(users, items).cumsum(axis=1)

    with pytest.raises(AssertionError, match="in the asked order"):
        pda.check_model(IgnoresItems)


def test_equal_scores_give_the_same_lists_for_any_batch(log):
    model = Constant().fit(log)
    together = model.recommend(k=5)
    alone = pd.concat([model.recommend(user, k=5) for user in log.user_ids[:20]])
    assert alone["item"].tolist() == together["item"].head(100).tolist()
    assert together["item"].nunique() > 250
    assert together.attrs["cut_in_tie"] == 1
    assert not Constant(seed=1).fit(log).recommend(k=5).equals(together)
    by_id = model.recommend([0], k=3, exclude_seen=False, ties="id")
    assert by_id["item"].tolist() == log.item_ids[:3].tolist()


def test_unknown_users_and_items(log):
    model, known = pda.BPRMF(epochs=2).fit(log), log.user_ids[0]
    with pytest.raises(pda.InputError, match=r"1 of these users: 'new'.*unknown='skip'"):
        model.recommend(["new", known])
    assert model.recommend(["new", known], k=2, unknown="skip").user.tolist() == [known] * 2
    lists = model.recommend(["new", known], k=2, unknown="popular")
    assert lists.user.tolist() == ["new", "new", known, known]
    assert (
        lists["item"].head(2).tolist() == log.to_frame()["item"].value_counts().index[:2].tolist()
    )
    assert lists["item"].tail(2).tolist() == model.recommend(known, k=2)["item"].tolist()
    with pytest.raises(pda.InputError, match="items: 'new'"):
        model.recommend([known], items=["new"])
    assert model.recommend([known], items=["new"], unknown="skip").empty


@pytest.mark.parametrize("model", [Constant, pda.MostPop, pda.PDG])
def test_candidates_exclusions_and_a_k_above_the_catalogue(log, model):
    model, items = model().fit(log), log.item_ids[:4].tolist()
    hidden = pd.DataFrame({"user": [0], "item": [items[1]]})
    lists = model.recommend([0], 10**9, items, exclude_seen=False, exclude=hidden)
    assert sorted(lists["item"]) == [items[0], *items[2:]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gama": 0.1}, "Did you mean 'gamma'"),
        ({"gamma": -1}, r"PDA\(gamma=-1\).*greater than or equal to 0"),
        ({"gamma": float("nan")}, "gamma=nan"),
        ({"factors": 2.5}, "factors=2.5"),
        ({"epochs": True}, "epochs=True"),
        ({"forecast": "lineer"}, "Did you mean 'linear'"),
    ],
)
def test_options_are_checked_when_the_model_is_built(options, message):
    with pytest.raises(pda.InputError, match=message):
        pda.PDA(**options)


def test_a_stored_file_of_format_1_still_opens():
    lists = pda.load(STORED / "model-1.pda").recommend(k=3)
    expected = pd.read_csv(STORED / "model-1-lists.csv", dtype={"user": str})
    pd.testing.assert_frame_equal(lists, expected, rtol=1e-5)


def test_foreign_damaged_and_newer_files_are_refused():
    whole = (STORED / "model-1.pda").read_bytes()
    for content in (b"", b"user,item\n", whole[: len(whole) // 2]):
        Path("bad.pda").write_bytes(content)
        with pytest.raises(pda.InputError, match="not a pda-plugins model file, or is damaged"):
            pda.load("bad.pda")
    arrays = dict(np.load(STORED / "model-1.pda"))
    header = json.loads(arrays["header"].tobytes()) | {"version": 99}
    np.savez("new.npz", **arrays | {"header": np.frombuffer(json.dumps(header).encode(), "u1")})
    with pytest.raises(pda.InputError, match=r"format version 99.*Upgrade"):
        pda.load("new.npz")


def test_a_failed_save_leaves_the_earlier_file(log):
    model = pda.MostPop().fit(log)
    model.save("model.pda")
    before, model.extra = Path("model.pda").read_bytes(), object()
    with pytest.raises(pda.InputError, match="'extra'"):
        model.save("model.pda")
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_150_000_users_are_ranked_in_little_memory(python):
    code = """
import re, pda_plugins as pda
log = pda.generate_log(150_000, 20_000, 1_500_000)
lists = pda.PDA(epochs=1).fit(log).recommend(k=10)
assert len(lists) == 10 * log.n_users
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    assert int(python(code)) < 1_000_000  # kB; a users x items matrix takes 12 GB
