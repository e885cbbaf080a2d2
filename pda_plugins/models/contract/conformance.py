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

    `make` is the model's class, or any callable that builds it from `seed=` and `threads=`.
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
    lists = model.recommend(log.user.unique(), k=5)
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
    """Thread count, row order and repeated rows do not change the lists."""
    log = _log()
    later_repeats = log.head(50).assign(timestamp=log.timestamp.head(50) + 1)
    messy = pd.concat([log, later_repeats]).sample(frac=1, random_state=0)
    first, second = make(seed=3, threads=1).fit(log), make(seed=3, threads=2).fit(messy)
    assert_frame_equal(first.recommend(k=5), second.recommend(k=5))
    _expect(second.details["repeated_rows"] == 50, "Repeated rows are not reported.")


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
    lists = make().fit(log.assign(rating=[5, 3, 1, 4, 2, 3])).recommend(k=10)
    pairs = set(zip(lists.user, lists.item, strict=True))
    _expect(pairs <= {("b", "z"), ("c", "y"), ("c", "z")}, "A seen item is recommended.")
    _expect(np.isfinite(lists.score).all(), "A score is not finite.")


def saving_keeps_the_lists(make: Make) -> None:
    """A registered model gives the same lists after `save` and `load`."""
    model, file = make().fit(_log()), io.BytesIO()
    if type(model) in plugins.registered("model").values():
        model.save(file)
        assert_frame_equal(load(file).recommend(k=5), model.recommend(k=5))


CHECKS = (
    lists_follow_scores,
    scores_are_blocks,
    one_seed_gives_one_result,
    mistakes_are_named,
    tiny_data_works,
    saving_keeps_the_lists,
)
