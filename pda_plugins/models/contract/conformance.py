"""The checks that every registered model passes. Plugin authors run them on their own."""

import io
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from pda_plugins import plugins
from pda_plugins.data.errors import InputError
from pda_plugins.data.synthetic import generate_log
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.storage import load

Make = Callable[..., Recommender]


def check_model(make: Make) -> None:
    """Raise AssertionError, with a note that names the check, unless the model conforms.

    `make` is the model's class, or any callable that builds it from `seed=`, `threads=` and
    `repeats=`.
    """
    for check in CHECKS:
        try:
            check(make)
        except Exception as error:
            raise AssertionError(f"Failed: {check.__doc__} {error}") from error


def _log() -> pd.DataFrame:
    log = generate_log(n_users=60, n_items=50, n_rows=600).to_frame()
    return log.assign(
        user=log.user.map("{:03}".format), item="i" + log.item.astype(str), rating=log.index % 5 + 1
    )


def _expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def _expect_refusal(action: Callable[[], object], what: str) -> None:
    try:
        action()
    except InputError:
        return
    raise AssertionError(f"No InputError for {what}.")


def lists_follow_scores(make: Make) -> None:
    """A list holds the user's best unseen items by `score`, whatever their ratings were."""
    log = _log()
    model = make().fit(log)
    lists = model.recommend(log.user.unique(), k=5, exclude_seen=True)
    _expect(list(lists.columns) == ["user", "item", "rank", "score"], "The columns differ.")
    _expect(lists.merge(log, on=["user", "item"]).empty, "A seen item is recommended.")
    for user, own in log.groupby("user"):
        scores = pd.Series(model.score([user])[0], model.train.item_ids).drop(own.item).dropna()
        listed = lists[lists.user == user]
        assert_array_equal(listed["rank"], np.arange(1, min(len(scores), 5) + 1))
        assert_allclose(listed.score, scores.nlargest(5), rtol=1e-4, atol=1e-6)
        assert_allclose(listed.score, scores[listed.item], rtol=1e-4, atol=1e-6)


def scores_are_blocks(make: Make) -> None:
    """`score` gives the asked users and items in the asked order, and nothing infinite."""
    model = make().fit(_log())
    users, items = model.train.user_ids, model.train.item_ids
    everything = model.score(users)
    _expect(everything.shape == (len(users), len(items)), "The shape is not users x items.")
    _expect(not np.isinf(everything).any(), "A score is infinite.")
    part = model.score(users[[7, 2]], items[[9, 0, 4]])
    assert_allclose(part, everything[np.ix_([7, 2], [9, 0, 4])], rtol=1e-4, atol=1e-6)


def one_seed_gives_one_result(make: Make) -> None:
    """Thread count, row order and a row that is given twice do not change the lists."""
    log = _log()
    first = make(seed=3, threads=1).fit(log)
    twice = log.head(0 if first.record.task.repeats else 50)  # with repeats, they are evidence
    second = make(seed=3, threads=2).fit(pd.concat([log, twice]).sample(frac=1, random_state=0))
    assert_frame_equal(first.recommend(k=5), second.recommend(k=5))
    _expect(second.record.repeated_rows == len(twice), "Repeated rows are not reported.")


def mistakes_are_named(make: Make) -> None:
    """Unknown options, users and items, and use before `fit`, are clear errors."""
    _expect_refusal(lambda: make(no_such_option=1), "an unknown option")
    _expect_refusal(lambda: make().recommend(["000"]), "an unfitted model")
    model = make().fit(_log())
    _expect_refusal(lambda: model.recommend(["0"]), "the user '0', who is not '000'")
    _expect_refusal(lambda: model.score(["nobody"]), "scoring an unknown user")
    _expect_refusal(lambda: model.score(["000"], ["nothing"]), "scoring an unknown item")
    _expect(model.recommend(["nobody"], unknown="skip").empty, "An unknown user is not skipped.")


def tiny_data_works(make: Make) -> None:
    """On 3 x 3 data training ends, and a user who has every item gets no list."""
    log = pd.DataFrame({"user": list("aaabbc"), "item": list("xyzxyx"), "timestamp": range(6)})
    lists = make().fit(log.assign(rating=[5, 3, 1, 4, 2, 3])).recommend(k=10, exclude_seen=True)
    pairs = set(zip(lists.user, lists.item, strict=True))
    _expect(pairs <= {("b", "z"), ("c", "y"), ("c", "z")}, "A seen item is recommended.")
    _expect(np.isfinite(lists.score).all(), "A score is not finite.")


def saving_keeps_the_lists(make: Make) -> None:
    """A registered model gives the same lists after `save` and `load`."""
    model, file = make().fit(_log()), io.BytesIO()
    if type(model) in plugins.registered("model").values():
        model.save(file)
        assert_frame_equal(load(file).recommend(k=5), model.recommend(k=5))


def updates_make_a_new_model(make: Make) -> None:
    """`update` knows the new rows, users and items, and leaves the old model as it was."""
    log = _log()
    early, late = log.head(550), log.tail(50)
    newcomers = late.head(8).assign(user=["new user"] * 4 + [*late.user[4:8]])
    newcomers["item"] = [*late.item.drop_duplicates()[:4], *["new item"] * 4]
    late = pd.concat([late, newcomers])
    model = make().fit(early)
    before = model.recommend(k=5)
    updated = model.update(late)
    assert_frame_equal(model.recommend(k=5), before)
    users, items = updated.train.user_ids, updated.train.item_ids
    _expect("new user" in users and "new item" in items, "A new user or item is not known.")
    _expect(items[: model.train.n_items].equals(model.train.item_ids), "The items have moved.")
    _expect(updated.score(users).shape == (len(users), len(items)), "New scores are missing.")
    lists = updated.recommend(k=len(items), exclude_seen=True)
    seen = lists.merge(pd.concat([early, late]), on=["user", "item"])
    _expect(seen.empty, "An item of the new rows is recommended to its user.")
    assert_frame_equal(updated.update(late).recommend(k=5), updated.recommend(k=5))
    if type(model) in plugins.registered("model").values():
        updated.save(file := io.BytesIO())
        assert_frame_equal(load(file).recommend(k=5), updated.recommend(k=5))


def histories_are_served(make: Make) -> None:
    """A visitor gets a list without their own items, and the model does not change by it."""
    log = _log()
    model = make().fit(log)
    before = model.recommend(k=5)
    regulars = log.user.value_counts().index[:3]
    history = log[log.user.isin(regulars)].assign(user=lambda rows: "visitor " + rows.user)
    lists = model.recommend(history=history, k=5, exclude_seen=True)
    _expect(set(lists.user) == set(history.user), "The lists are not those of the visitors.")
    _expect(lists.merge(history, on=["user", "item"]).empty, "A seen item is recommended.")
    assert_frame_equal(model.recommend(k=5), before)


def repeats_can_come_again(make: Make) -> None:
    """With `repeats`, a list holds the user's best items by `score`, seen or not."""
    log = _log()
    again = log.head(200).assign(timestamp=log.timestamp.tail(200).to_numpy())
    model = make(repeats=True).fit(pd.concat([log, again]))
    users = model.train.user_ids
    for user, listed in model.recommend(k=5).groupby("user"):
        scores = pd.Series(model.score([user])[0], model.train.item_ids).dropna()
        assert_allclose(listed.score, scores.nlargest(5), rtol=1e-4, atol=1e-6)
        assert_allclose(listed.score, scores[listed.item], rtol=1e-4, atol=1e-6)
    sold_out = model.train.item_ids[::2]
    lists = model.recommend(users, k=5, exclude_items=sold_out)
    _expect(not lists.item.isin(sold_out).any(), "An excluded item is recommended.")


CHECKS = (
    lists_follow_scores,
    scores_are_blocks,
    one_seed_gives_one_result,
    mistakes_are_named,
    tiny_data_works,
    saving_keeps_the_lists,
    updates_make_a_new_model,
    histories_are_served,
    repeats_can_come_again,
)
