"""A list's order comes from evidence, or from the user."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pda_plugins as pda

RNG = np.random.default_rng(0)
BEST_FIRST = {user: RNG.choice(np.arange(20, 90), 8, replace=False).tolist() for user in range(30)}
LISTS = pd.DataFrame(
    [(user, item, place) for user, own in BEST_FIRST.items() for place, item in enumerate(own, 1)],
    columns=["user", "item", "place"],
)
TRAIN = pd.DataFrame({"user": 99, "item": range(20, 90)})
TEST = LISTS[LISTS.place == 1][["user", "item"]]
SHUFFLED = LISTS.sample(frac=1, random_state=0)


def share_first(lists, **options):
    """The share of the users whose best item is judged to be first."""
    return pda.evaluate(lists, TRAIN, TEST, k=1, metrics="Recall", **options).summary["Recall@1"]


def saved(frame, header=False):
    frame.to_csv("lists.tsv", sep="\t", header=header, index=False)
    return "lists.tsv"


@given(st.sets(st.integers(1, len(LISTS) - 1), max_size=30), st.booleans(), st.booleans())
def test_ranks_are_ranks_with_gaps_from_zero_and_shuffled(gaps, from_zero, shuffled):
    lists = SHUFFLED if shuffled else LISTS
    lists = lists[(lists.place == 1) | ~lists.index.isin(gaps)]
    assert share_first(saved(lists.assign(place=lists.place - from_zero))) == 1


@pytest.mark.parametrize(
    "lists",
    [
        SHUFFLED.assign(place=1 / SHUFFLED.place),
        SHUFFLED.assign(place=-SHUFFLED.place),
        LISTS.assign(place=1000 // LISTS.place),
        SHUFFLED.assign(score=1 / SHUFFLED.place),
        LISTS[["user", "item"]],
    ],
)
def test_evident_scores_and_bare_pairs_need_no_header(lists):
    assert share_first(saved(lists)) == 1


@pytest.mark.parametrize(
    ("lists", "choice"),
    [
        (LISTS.assign(place=9 - LISTS.place), {"score": 3}),
        (LISTS[::-1], {"rank": 3}),
        (SHUFFLED.assign(place=SHUFFLED.place * 100), {"rank": 3}),
        (LISTS.assign(place=LISTS.place / 7), {"score": "none"}),
        (SHUFFLED.assign(place=3.5, est=1 / SHUFFLED.place), {"score": 4}),
    ],
)
def test_a_column_that_could_be_either_is_the_users_choice(lists, choice):
    with pytest.raises(pda.InputError, match=r"--rank.*--score"):
        share_first(saved(lists))
    assert share_first("lists.tsv", **choice) == 1


@pytest.mark.parametrize("name", ["est", "rating", "pred", "predicted_rating"])
def test_scores_have_many_names(name):
    lists = SHUFFLED[["user", "item"]].assign(**{name: 1 / SHUFFLED.place})
    for source in (lists, pl.from_pandas(lists), saved(lists, header=True)):
        assert share_first(source) == 1


@pytest.mark.parametrize("beside", [{}, {"rating": 3}])
def test_numbers_under_an_unknown_name_are_not_dropped(beside):
    lists = SHUFFLED.assign(**beside)
    for source in (lists, saved(lists, header=True)):
        with pytest.raises(pda.InputError, match="'place' may order the lists"):
            share_first(source)
        assert share_first(source, rank="place") == 1
        assert share_first(source, score="place") == 0


def test_a_score_beside_an_estimate_may_be_the_true_rating():
    with pytest.raises(pda.InputError, match="'est' may order the lists"):
        share_first(LISTS.assign(score=3, est=-LISTS.place))


def test_columns_that_cannot_order_a_list_leave_the_rows_order():
    LISTS[["user", "item"]].assign(fold=LISTS.user % 5, model="ALS").to_csv("lists.csv")
    assert share_first("lists.csv") == 1


def test_a_named_score_comes_before_a_rank_and_scores_are_no_ranks():
    assert share_first(LISTS.assign(rank=9 - LISTS.place, s=-LISTS.place), score="s") == 1
    with pytest.raises(pda.InputError, match="is not a rank"):
        share_first(LISTS.assign(rank=1 / LISTS.place))


def lines(lists, between=" ", after_user=" "):
    return "".join(f"{u}{after_user}{between.join(map(str, own))}\n" for u, own in lists.items())


RAGGED = {user: own[: user % 8 + 1] for user, own in BEST_FIRST.items()}
WIDE = {
    "even": (BEST_FIRST, lines(BEST_FIRST)),
    "one short": (BEST_FIRST | {77: [20]}, lines(BEST_FIRST | {77: [20]})),
    "ragged": (RAGGED, lines(RAGGED | {77: []})),
    "padded": (
        RAGGED,
        lines({u: own + [""] * (8 - len(own)) for u, own in RAGGED.items()}, ",", ","),
    ),
    "one cell": (BEST_FIRST, lines(BEST_FIRST, ",", "\t")),
    "brackets": (
        RAGGED,
        pd.DataFrame(RAGGED.items(), columns=["user", "items"]).to_csv(index=False),
    ),
}


@pytest.mark.parametrize(("lists", "text"), WIDE.values(), ids=WIDE)
def test_a_line_with_all_of_a_users_items_keeps_them_in_order(lists, text):
    Path("train.txt").write_text(text)
    expected = [[str(user), str(item)] for user, own in lists.items() for item in own]
    assert pda.read_lists("train.txt").values.tolist() == expected
    assert pda.read_interactions("train.txt").to_frame().values.tolist() == expected


@pytest.mark.parametrize("k", [2, 3, 4])
def test_a_few_items_on_each_line_need_the_layout(k):
    short = {user: own[:k] for user, own in BEST_FIRST.items()}
    Path("wide.txt").write_text(lines(short))
    frame = pd.DataFrame(short.values()).add_prefix("top").rename_axis("user").reset_index()
    numbered = frame.rename(columns=lambda name: name.replace("top0", "top").replace("top", "item"))
    for source in ("wide.txt", frame, numbered, saved(frame, header=True)):
        for read in (pda.read_lists, pda.read_interactions):
            with pytest.raises(pda.InputError, match="layout='wide'"):
                read(source)
            assert len(read(source, layout="wide")) == 30 * k
        assert share_first(pda.read_lists(source, layout="wide")) == 1


def test_lists_in_cells_keep_their_scores():
    nested = (
        SHUFFLED.assign(scores=1 / SHUFFLED.place).groupby("user")[["item", "scores"]].agg(list)
    )
    text_ids = pl.DataFrame(
        {"user": ["a"], "recs": [[{"item": "x", "est": 1}, {"item": "y", "est": 2}]]}
    )
    assert pda.read_lists(text_ids).values.tolist() == [["a", "x", 1], ["a", "y", 2]]
    assert share_first(nested) == share_first(pl.from_pandas(nested.reset_index())) == 1


@pytest.mark.parametrize("layout", ["native", "flat"])
def test_lenskit_saves_lists_that_we_read(layout):
    from lenskit.data import ItemList, ItemListCollection

    lists = {user: ItemList(own, ordered=True) for user, own in BEST_FIRST.items()}
    ItemListCollection.from_dict(lists, key="user_id").save_parquet("lists.parquet", layout=layout)
    assert pda.read_lists("lists.parquet").values.tolist() == LISTS.values.tolist()
    assert len(
        pda.read_interactions("lists.parquet", item="item_id" if layout == "flat" else "items")
    ) == len(LISTS)


def test_audit_has_flags_for_the_lists_and_for_the_logs(cli):
    for name, log in (("train.csv", TRAIN), ("test.csv", TEST)):
        log.set_axis(["who", "what"], axis=1).to_csv(name, index=False)
    saved(SHUFFLED.set_axis(["query", "doc", "place"], axis=1), header=True)
    command = ["audit", "lists.tsv", "--train", "train.csv", "--test", "test.csv", "-k", 1]
    command += ["--user", "who", "--item", "what", "--json"]
    assert "--list-user" in cli(*command, status=2).err
    command += ["--list-user", "query", "--list-item", "doc", "--list-header"]
    assert "--rank" in cli(*command, status=2).err
    assert json.loads(cli(*command, "--rank", "place").out)["Recall@1"] == 1
    assert json.loads(cli(*command, "--score", "place").out)["Recall@1"] == 0


def test_an_id_in_groups_of_digits_is_not_taken_for_a_list():
    frame = pd.DataFrame({"user": [1, 1], "item": ["0 380 79527 2", "0 14 02"]})
    for source in (frame, saved(frame, header=True)):
        with pytest.raises(pda.InputError, match="one item or several"):
            pda.read_interactions(source)
        assert len(pda.read_interactions(source, layout="long")) == 2
        assert len(pda.read_interactions(source, layout="wide")) == 7


def test_other_columns_do_not_become_items():
    for source in (LISTS.assign(score=1), saved(LISTS.assign(score=1), header=True)):
        with pytest.raises(pda.InputError, match="after its first"):
            pda.read_lists(source, layout="wide")
