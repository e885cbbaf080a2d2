"""A budget holds, as the evaluator measures it, for the lists that a model serves."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest

import pda_plugins as pda
from pda_plugins.models.rerankers.budgets import planning
from pda_plugins.study.budget import within_budgets


class Taste(pda.Recommender):
    """A plugin's model that only has `score`: item neighbours, on any scale."""

    rescale = staticmethod(lambda scores: scores)

    def learn(self, train, validation):
        owned = np.zeros((train.n_users, train.n_items))
        owned[train.users, train.items] = 1
        together = owned.T @ owned / np.sqrt(train.item_counts + 1)[:, None]
        self.scores = owned @ together / owned.sum(axis=1, keepdims=True)

    def score(self, users, items=None):
        return self.rescale(self.scores[np.ix_(self.user_codes(users), self.item_codes(items))])


@pytest.fixture(scope="module")
def split():
    """With more items than a shortlist holds."""
    return pda.stage_split(pda.generate_log(300, 800, 9000), min_count=1)


@pytest.fixture(scope="module")
def model(split):
    return pda.Adjusted(Taste(), inference_gamma=0.2).fit(split.train)


@pytest.fixture(scope="module")
def fair(split):
    model = pda.PDA(epochs=5, factors=8).fit(split.train)
    return pda.within_budget(model, split.validation, "Gini<=0.7", k=10)


def figures(model, users=None, k=10, **asked):
    lists = model.recommend(users, k, **asked)
    return pda.evaluate(lists, model.log, k=sorted({5, k})).summary


def holds(summary, limit, k=10):
    name, relation, bound = limit.partition("<=" if "<=" in limit else ">=")
    value = summary[name if "@" in name else f"{name}@{k}"]
    return value <= float(bound) if relation == "<=" else value >= float(bound)


def recall(model, rows):
    return pda.evaluate(model.recommend(rows.user_ids, 10), model.log, rows, 10).summary[
        "Recall@10"
    ]


@pytest.mark.parametrize(
    "budget",
    [
        ["Gini<=0.6"],
        ["Coverage>=1"],
        ["TailCoverage>=0.5"],
        ["Entropy>=5.5"],
        ["APLT>=0.3"],
        ["ARP<=0.02"],
        ["PL<=-90"],
        ["PL_recent<=0"],
        ["UPD<=0.01"],
        ["PL@5<=0", "Coverage>=0.5"],
        ["Coverage@5>=0.1", "Gini<=0.2"],
        ["Gini<=0.75", "Coverage>=0.7", "APLT>=0.2", "PL<=10", "UPD<=0.05"],
    ],
    ids=" ".join,
)
def test_limits_are_met_with_little_to_spare(split, model, budget):
    before = figures(model)
    after = figures(pda.within_budget(model, split.validation, budget, k=10))
    assert not all(holds(before, limit) for limit in budget)
    assert all(holds(after, limit) for limit in budget)
    if len(budget) == 1:
        name, _, bound = budget[0].replace(">", "<").partition("<=")
        moved = before[f"{name}@10"] - float(bound)
        assert abs(after[f"{name}@10"] - float(bound)) < 0.02 * abs(moved)


def test_a_budget_that_holds_already_changes_no_list(split, model):
    same = pda.within_budget(model, split.validation, "Gini<=0.9999", k=10)
    assert same.recommend(k=30).iloc[:, :3].equals(model.recommend(k=30).iloc[:, :3])


def test_floors_and_caps_hold_for_every_item(split, model):
    items = split.train.item_ids
    rare, hit = items[split.train.item_counts.argmin()], model.recommend(k=1)["item"].mode()[0]
    bounded = pda.within_budget(model, split.validation, k=10, floor=2, cap=9)
    assert bounded.recommend(k=10)["item"].value_counts().reindex(items).between(2, 9).all()
    named = pda.within_budget(model, split.validation, k=10, floor={rare: 200}, cap={hit: 0})
    assert (named.recommend(k=10)["item"] == rare).sum() == 200
    visitor = split.train.to_frame().head(5)
    for lists in (named.recommend(k=50), named.recommend(history=visitor, k=50)):
        assert hit not in set(lists["item"])


def test_a_model_that_scores_all_users_alike_can_meet_a_budget(split):
    model = pda.MostPop().fit(split.train)
    assert holds(figures(pda.within_budget(model, split.validation, "Gini<=0.3", 10)), "Gini<=0.3")


def test_the_scale_of_the_scores_hardly_matters(split):
    plain = Taste().fit(split.train)
    lists = []
    for rescale in (lambda s: s, lambda s: 1e-9 * s, lambda s: np.log(s + 1e-3) - 500):
        plain.rescale = rescale
        fair = pda.within_budget(plain, split.validation, "Gini<=0.85", k=10)
        lists.append(fair.recommend(k=10)[["user", "item"]])
    assert min(len(lists[0].merge(other)) for other in lists[1:]) > 0.75 * len(lists[0])


def test_it_holds_for_the_audience_that_is_named(split, model):
    users = split.test_users
    for_all, for_some = (
        pda.within_budget(model, split.validation, "Coverage>=0.6", 10, audience)
        for audience in (None, users)
    )
    assert figures(for_all, users)["Coverage@10"] < 0.6 <= figures(for_some, users)["Coverage@10"]


def test_one_user_gets_the_batchs_list_also_from_a_file(fair):
    fair.save(file := io.BytesIO())
    loaded, batch = pda.load(file), fair.recommend(k=10)
    alone = pd.concat(loaded.recommend([user], 10) for user in fair.log.user_ids[:9])
    assert alone.reset_index(drop=True).equals(batch.head(90))
    assert loaded.recommend(k=10).equals(batch)


def test_it_holds_again_after_every_change(split, fair):
    changed = [
        fair.update(split.test),
        fair.with_forecast("history"),
        fair.with_forecast(split.test),
        fair.adjusted(inference_gamma=1.5),
    ]
    for model in changed:
        assert 0.69 < figures(model)["Gini@10"] <= 0.7
        assert not model.recommend(k=10).equals(fair.recommend(k=10))
    assert changed[-1].model.options.inference_gamma == 1.5
    assert 0.49 < figures(fair.adjusted(budget="Gini<=0.5"))["Gini@10"] <= 0.5


def test_it_holds_for_what_a_request_leaves(fair):
    served = fair.recommend(k=10)
    gone = served["item"].value_counts().index[10:200]
    for asked in ({"exclude_items": gone}, {"exclude": served[::3]}, {"exclude_seen": False}):
        assert 0.69 < figures(fair, **asked)["Gini@10"] <= 0.7
    lists = fair.recommend(k=10, exclude_items=gone)
    assert not lists["item"].isin(gone).any()
    assert fair.recommend(lists.user[0], 10, exclude_items=gone).equals(lists.head(10))
    assert fair.recommend(k=10).equals(served)
    with pytest.raises(pda.InputError, match=r"without what you exclude. The closest is Gini"):
        fair.recommend(k=10, items=gone[:20])


def test_visitors_and_strangers_pay_the_prices_and_are_said_not_to_count(split, fair, caplog):
    log, model = fair.log, fair.adjusted(k=10)
    history = log.to_frame().assign(user=lambda rows: "v" + rows.user.astype(str))
    strangers = [f"s{n}" for n in range(log.n_users)]
    for asked, most in (
        ({"history": history}, 0.85),
        ({"users": strangers, "unknown": "popular"}, 0.95),
    ):
        priced, unpriced = (
            pda.evaluate(m.recommend(k=10, **asked), log, k=10).summary["Gini@10"]
            for m in (model, model.model)
        )
        assert priced < most and unpriced > 0.98
    assert caplog.text.count("the budget does not count them") == 1
    alone = model.recommend(["s7"], 10, unknown="popular")["item"].tolist()
    assert alone == model.recommend(strangers, 10, unknown="popular")["item"][70:80].tolist()
    model.recommend(k=3)
    assert "The budget is for lists of 10" in caplog.text


def test_repeats_are_candidates_under_a_budget(split):
    model = pda.BuyAgain().fit(split.train)
    fair = pda.within_budget(model, None, "Gini<=0.5", k=10)
    assert holds(figures(fair), "Gini<=0.5")
    assert len(fair.recommend(k=10).merge(split.train.to_frame(), on=["user", "item"])) > 1000


def test_the_exponent_is_searched_with_the_prices_unless_it_is_set(split, monkeypatch):
    monkeypatch.setattr(planning, "_FEW_USERS", 200)  # as with a large audience

    class Overdone(pda.Adjusted):
        def learn(self, train, validation):
            super().learn(train, validation)
            self.record.chosen = {"inference_gamma": 1.0}

    backwards = pd.Series(1 / split.train.item_counts, split.train.item_ids)
    found, kept = (
        pda.within_budget(model.fit(split.train), split.test, "Gini<=0.9", k=10)
        for model in (
            Overdone(Taste(), forecast=backwards),
            pda.Adjusted(Taste(), forecast=backwards, inference_gamma=1),
        )
    )
    assert found.model.setting("inference_gamma") < 1 == kept.model.setting("inference_gamma")
    assert recall(found, split.validation) > recall(kept, split.validation)


@pytest.mark.parametrize("limit", ["PopCorr>=0.6", "DeltaGAP_niche<=1", "Gini<=0.9 PopCorr<=0.3"])
def test_the_exponent_meets_a_limit_that_has_no_prices(split, model, limit):
    after = figures(pda.within_budget(model, split.validation, limit.split(), k=10))
    assert all(holds(after, one) and not holds(figures(model), one) for one in limit.split())


def test_a_limit_on_accuracy_is_measured_on_the_validation_rows(split, model):
    with pytest.raises(pda.InputError, match="The closest is Recall@10") as refusal:
        pda.within_budget(model, split.validation, "Recall>=0.99", k=10)
    closest = float(str(refusal.value).split()[-1].rstrip("."))
    best = pda.within_budget(model, split.validation, f"Recall>={closest - 0.001:.4f}", k=10)
    assert recall(best, split.validation) == pytest.approx(closest, abs=0.001)


def test_several_budgets_share_one_pass_over_the_scores(split):
    model, calls = Taste().fit(split.train), []
    model.rescale = lambda scores: calls.append(len(scores)) or scores
    first = pda.within_budget(model, split.validation, "Gini<=0.8", k=10)
    n_calls = len(calls)
    several = list(within_budgets(model, split.validation, ["Gini<=0.8", "Coverage>=2"], k=10))
    assert len(calls) == 2 * n_calls and several[1] is None
    assert several[0].recommend(k=10).equals(first.recommend(k=10))


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"budget": "Coverage>=1.5"}, "cannot be met.*The closest is Coverage@20 1"),
        ({"cap": 1}, "items above their cap"),
        ({"budget": "Coverge>=0.3"}, "Did you mean 'Coverage'"),
        ({"budget": "Coverage=0.3"}, "Write a budget as in"),
        ({"budget": "PopCorr<=0.3"}, "Only the exponent.*wrap it in Adjusted"),
        ({"floor": 3, "cap": 2}, "floor is above the cap"),
        ({"floor": 0.5}, "whole numbers"),
        ({"cap": {"typo": 1}}, "lacks 1 of the items with a cap"),
        ({"budget": "Gini<=0.9", "users": ["nobody"]}, "lacks 1 of these users"),
    ],
)
def test_a_budget_that_cannot_be_met_or_read_says_so(split, model, asked, message):
    with pytest.raises(pda.InputError, match=message):
        pda.within_budget(model.model, split.validation, **asked)


def test_no_vectors_are_exported_that_would_miss_the_budget(fair):
    with pytest.raises(pda.InputError, match="without its budget"):
        fair.export()


def test_it_holds_after_rows_that_only_hide_items(split):
    rows = split.train.to_frame().assign(rating=5)
    model = pda.MostPop().fit(pda.read_interactions(rows, min_train_rating=3))
    fair = pda.within_budget(model, split.validation, "Gini<=0.7", k=10)
    disliked = fair.recommend(k=10)[::4][["user", "item"]]
    updated = fair.update(disliked.assign(rating=1, timestamp=rows.timestamp.max()))
    assert holds(figures(updated), "Gini<=0.7")
    assert updated.recommend(k=10).merge(disliked).empty


def test_it_holds_after_an_update_against_the_log_as_it_is_read_again(split):
    rows = split.train.to_frame().sort_values("timestamp")
    fair = pda.Budgeted(pda.MostPop(), budget="APLT>=0.3", k=10).fit(rows.head(3000))
    lists = fair.update(rows).recommend(k=10)
    assert pda.evaluate(lists, rows, k=10).summary["APLT@10"] >= 0.3


def test_in_a_study_it_holds_for_the_test_users(log):
    model = {"model": "Budgeted(MostPop)", "tune": {"budget": ["Gini<=0.3", "Gini<=0.5"]}}
    study = pda.run_study({"data": log, "models": [model]}, "out", report=False, workers=1)
    (outcome,) = study.comparisons[0].outcomes
    bound = float(outcome.record.tuned["budget"].removeprefix("Gini<="))
    assert bound - 0.01 < outcome.pooled.summary["Gini@20"] <= bound
    assert f"the lists of {outcome.pooled.counts['users']} users" in outcome.record.notes[0]


def test_it_conforms_under_a_budget():
    def make(**options):
        return pda.Budgeted(pda.MostPop(), **options)

    pda.check_model(partial(make, budget="Gini<=0.7", k=3))
