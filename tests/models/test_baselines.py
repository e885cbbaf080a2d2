import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon
from scipy.special import softmax

import pda_plugins as pda
from pda_plugins.engine.covering import BINARY_COVER, SMOOTH_COVER, cover_groups
from pda_plugins.models.families.neural.dice import cause_loss
from pda_plugins.models.families.neural.sampling import Samples


@pytest.fixture(scope="module")
def base(split):
    return pda.BPRMF(epochs=15).fit(split.train)


def summary(model, split):
    return pda.evaluate(model.recommend(split.test_users), split.train, split.test).summary


@pytest.mark.parametrize(
    ("popularity", "interest_rises", "conformity_sign"),
    [(-50.0, True, -1), (50.0, False, 1), (0.0, False, 0)],
    ids=["negative more popular", "positive more popular", "equally popular"],
)
def test_dice_moves_each_cause_as_the_kind_of_pair_demands(
    popularity, interest_rises, conformity_sign
):
    margins = torch.tensor([0.3, -0.2], requires_grad=True)
    cause_loss(margins[:1], margins[1:], torch.tensor([popularity])).backward()
    assert (-margins.grad).sign().tolist() == [int(interest_rises), conformity_sign]


def test_dices_whole_loss_equals_its_definition(split):
    model = pda.DICE(factors=4, l2=0, margin=1e9)
    model.attach(split.train)
    training = model.start()
    training.with_margin = lambda samples, margin: samples
    rare, common = np.argsort(split.train.item_counts)[[0, -1]]
    with torch.no_grad():
        training.network.users[0] = torch.tensor([1.0, 0, 0, 2])
        training.network.items[rare] = torch.tensor([1.0, 0, 0, 0])
        training.network.items[common] = torch.tensor([0.0, 0, 0, 1])
    sample = Samples(*torch.tensor([[0], [rare], [common], [0]]))

    def bpr(margin):
        return np.log1p(np.exp(-margin))

    # Interest's margin is 1, conformity's -2; the halves' mean squared distances 2.5, .5 and .5.
    expected = bpr(1 - 2) + 0.1 * 0.9**2 * (bpr(1) + bpr(2)) - 0.01 * (2.5 + 0.5)
    assert training.loss(sample, epoch=3).item() == pytest.approx(expected)


def test_dice_draws_negatives_beyond_the_margin(split):
    model, counts = pda.DICE(), split.train.item_counts
    model.attach(split.train)
    training = model.start()
    torch.manual_seed(0)
    samples = training.with_margin(training.sampler.draw(20_000), 40)
    positive, negative = counts[samples.positives], counts[samples.negatives]
    higher, lower = negative > positive + 40, negative < positive / 2
    assert (higher | lower).mean() > 0.97
    assert min(higher.mean(), lower.mean()) > 0.3
    assert not training.sampler.has(samples.users, samples.negatives).any()


def test_dices_conformity_half_follows_popularity(split):
    model = pda.DICE(epochs=15).fit(split.train)
    halves = (slice(32), slice(32, None))
    means = [model.item_factors[:, h] @ model.user_factors[:, h].mean(axis=0) for h in halves]
    interest, conformity = (np.corrcoef(m, split.train.item_counts)[0, 1] for m in means)
    assert conformity > 0.6 and abs(interest) < conformity / 2


def test_bprmf_t_pop_ranks_by_the_last_stages_popularity():
    rng = np.random.default_rng(0)
    early = pd.DataFrame({"user": range(200), "item": "old hit", "timestamp": 0})
    late = pd.DataFrame({"user": range(100), "item": "new hit", "timestamp": 1000})
    noise = {"user": rng.integers(300, size=1500), "item": rng.integers(60, size=1500).astype(str)}
    log = pd.concat([early, late, pd.DataFrame(noise | {"timestamp": rng.choice([0, 1000], 1500)})])
    newcomers = log.user[log.user >= 200].unique()

    def lead(n_stages):
        model = pda.BPRMFtPop(factors=2, n_stages=n_stages, epochs=60, l2=0.1).fit(log)
        return np.subtract(*model.score(newcomers, ["new hit", "old hit"]).T).mean()

    assert lead(n_stages=2) > 0 > lead(n_stages=1)


def test_compensation_follows_a_worked_example():
    class Given(pda.Recommender):
        def score(self, users, items=None):
            return np.tile([9.0, 3, 4], (len(users), 1))[:, self.item_codes(items)]

    log = pd.DataFrame({"user": list("abcdb"), "item": list("xyyyz")})
    model = pda.PopularityCompensation(Given(), alpha=2, beta=0.5).fit(log)
    extra = np.array([(1.5 + 0.5) / 4, (2 + 0.5) / 2])  # x is seen, and not in the norms
    expected = [3, 4] + 2 * extra * 5 / np.hypot(*extra)
    assert model.score(["a"], ["y", "z"])[0] == pytest.approx(expected)


def xquad_by_its_definition(scores, is_tail, liking, weight, smooth, k):
    scaled, chosen = (scores - scores.min()) / np.ptp(scores), []
    while len(chosen) < min(k, len(scores)):
        same = np.array([(is_tail[chosen] == tail).sum() for tail in is_tail])
        uncovered = 1 - same / max(len(chosen), 1) if smooth else same == 0
        value = (1 - weight) * scaled + weight * np.where(is_tail, liking, 1 - liking) * uncovered
        value[chosen] = -1
        chosen.append(int(value.argmax()))
    return chosen


@given(st.integers(0, 999), st.floats(0, 1), st.booleans(), st.integers(1, 15))
def test_xquad_makes_the_greedy_choice(seed, weight, smooth, k):
    rng = np.random.default_rng(seed)
    scores, is_tail, liking = np.sort(rng.normal(size=12))[::-1], rng.random(12) < 0.4, rng.random()
    pool, profile = np.arange(12, dtype=np.int32)[None], np.array([[1 - liking, liking]])
    groups, rule = is_tail.astype(np.int8), SMOOTH_COVER if smooth else BINARY_COVER
    found = cover_groups(pool, scores[None].copy(), groups, profile, weight, rule, k)
    assert found[0].tolist() == xquad_by_its_definition(scores, is_tail, liking, weight, smooth, k)


def calibrated_by_its_definition(scores, group_of, own_items, weight, k):
    def mix(items):
        return np.bincount([group_of[item] for item in items], minlength=3)

    def merit(items):
        deviation = jensenshannon(mix(own_items), mix(items)) ** 2
        return (1 - weight) * sum(scaled[item] for item in items) - weight * deviation

    scaled, chosen = dict((scores - scores.min()) / np.ptp(scores)), []
    while len(chosen) < min(k, len(scores)):
        left = [item for item in scaled if item not in chosen]
        chosen.append(max(left, key=lambda item: merit([*chosen, item])))
    return chosen


@pytest.mark.parametrize(("weight", "pool", "k"), [(0.3, 15, 6), (0.9, 30, 8), (0.99, 9, 9)])
def test_calibrated_popularity_makes_the_greedy_choice(split, base, weight, pool, k):
    rows, users = split.train.to_frame(), split.test_users[:6]
    counts = rows["item"].value_counts()[split.train.item_ids]
    counts = counts.sort_values(ascending=False, kind="stable")
    share_before = (counts.cumsum() - counts) / counts.sum()
    group_of = dict((share_before >= 0.2).astype(int) + (share_before >= 0.8))
    model = pda.CalibratedPopularity(base).adjusted(lambda_=weight, pool=pool)
    lists, pools = model.recommend(users, k), base.recommend(users, pool)
    assert lists["item"].tolist() != base.recommend(users, k)["item"].tolist()
    for user in users:
        scores = pools[pools["user"] == user].set_index("item")["score"]
        own_items = rows["item"][rows["user"] == user]
        expected = calibrated_by_its_definition(scores, group_of, own_items, weight, k)
        assert lists["item"][lists["user"] == user].tolist() == expected


def test_calibrated_popularity_lowers_upd_by_default(split, base):
    calibrated = summary(pda.CalibratedPopularity(base), split)
    assert calibrated["UPD@20"] < summary(base, split)["UPD@20"] / 2


@pytest.mark.parametrize(
    ("wrapper", "option"),
    [
        (pda.XQuAD, "lambda_"),
        (pda.CalibratedPopularity, "lambda_"),
        (pda.PopularityCompensation, "alpha"),
    ],
)
def test_reranking_is_off_at_zero_and_then_lifts_the_tail(split, base, wrapper, option):
    off, on = (wrapper(base, **{option: value}) for value in (0, 0.9))
    assert off.recommend()["item"].equals(base.recommend()["item"])
    assert summary(on, split)["APLT@20"] > 1.5 * summary(base, split)["APLT@20"]


def test_binary_xquad_stops_at_one_tail_item(split, base):
    binary, smooth = (
        summary(pda.XQuAD(base, lambda_=0.95, variant=v), split)["APLT@20"]
        for v in ("binary", "smooth")
    )
    plain = summary(base, split)["APLT@20"]
    assert plain < binary <= plain + 1 / 20 < smooth


def test_adjusted_is_equation_9_on_the_models_scores(split, base):
    users, model = split.test_users[:9], pda.Adjusted(base, forecast="last", inference_gamma=0.3)
    match = base.score(users).astype(float)
    last = np.maximum(pda.stage_popularity(split.train).iloc[:, -1].to_numpy(), 1e-9)
    expected = np.where(match > 0, match + 1, np.exp(match)) * last**0.3
    np.testing.assert_allclose(model.score(users), expected, rtol=1e-6)


def test_adjusted_pd_is_pda(split):
    pd_, pda_ = (cls(gamma=0.1, epochs=3).fit(split.train) for cls in (pda.PD, pda.PDA))
    pd.testing.assert_frame_equal(
        pda.Adjusted(pd_, inference_gamma=0.1).recommend(), pda_.recommend()
    )


def test_adjusted_chooses_its_exponent_on_validation_rows(split, base):
    model = pda.Adjusted(base).fit(split.train, split.validation)
    assert model.model is base and model.chosen_options()["inference_gamma"] > 0
    assert summary(model, split)["Recall@20"] > 1.1 * summary(base, split)["Recall@20"]


@pytest.mark.parametrize("has_times", [True, False])
def test_a_negative_exponent_takes_out_the_training_counts(split, has_times):
    rows = split.train if has_times else split.train.to_frame().drop(columns="timestamp")
    model = pda.Adjusted(pda.BPRMF(epochs=15), inference_gamma=-0.4).fit(rows)
    match, counts = model.model.score(split.test_users).astype(float), model.log.item_counts
    expected = (
        np.where(match > 0, match + 1, np.exp(match)) / (1 + 4 * counts / counts.mean()) ** 0.4
    )
    np.testing.assert_allclose(model.score(split.test_users), expected, rtol=1e-6)
    after, before = summary(model, split), summary(model.model, split)
    assert after["Gini@20"] < before["Gini@20"] - 0.1 and after["ARP@20"] < before["ARP@20"]
    model.save("model.pda")
    assert pda.load("model.pda").recommend().equals(model.recommend())


def test_items_without_a_forecast_do_not_swamp_the_lists(split, base):
    counts = pd.Series(split.train.item_counts, split.train.item_ids)
    without = counts.nsmallest(30).index
    model = pda.Adjusted(base, forecast=counts.drop(without), inference_gamma=-0.3)
    share = model.recommend()["item"].isin(without).mean()
    assert base.recommend()["item"].isin(without).mean() < share < len(without) / len(counts)


def test_the_sign_of_the_exponent_decides_which_popularity_is_meant(split, base):
    steered = pda.Adjusted(base, inference_gamma=0.3).with_forecast(inference_gamma=-0.3)
    assert steered.recommend().equals(pda.Adjusted(base, inference_gamma=-0.3).recommend())
    back = steered.with_forecast(inference_gamma=0.3)
    assert (steered.details["forecast"], back.details["forecast"]) == ("history", "linear")
    forecasting = pda.Adjusted(pda.PDA(epochs=1), inference_gamma=-0.3).fit(split.train)
    own = forecasting.model.forecast
    np.testing.assert_allclose(forecasting.forecast, np.maximum(own / own.max(), 1e-9))


class Softmax(pda.Recommender):
    """Probabilities, or with `times` the same as positive scores."""

    def __init__(self, base, times=None):
        super().__init__()
        self._base, self._times = base, times

    @property
    def score_scale(self):
        return "probability" if self._times is None else "positive"

    def score(self, users, items=None):
        shares = softmax(3 * self._base.score(users).astype(float), axis=1)
        return shares[:, self.item_codes(items)] * (self._times or 1)


@pytest.mark.parametrize(
    "wrapper", [pda.Adjusted, pda.XQuAD, pda.CalibratedPopularity, pda.PopularityCompensation]
)
def test_small_probabilities_count_as_multiples_of_an_even_share(split, base, wrapper):
    small, plain = (
        wrapper(Softmax(base, times).fit(split.train)) for times in (None, split.train.n_items)
    )
    assert np.median(small.model.score(split.test_users)) < 1e-4
    np.testing.assert_allclose(small.score(split.test_users), plain.score(split.test_users))


def test_among_probabilities_a_new_item_counts_as_an_average_one(split, base):
    counts = dict.fromkeys([*split.train.item_ids, 10**6], 1)
    model = pda.Adjusted(Softmax(base).fit(split.train)).with_forecast(counts)
    scores = model.score(split.test_users)
    np.testing.assert_allclose(scores[:, -1], scores[:, :-1].mean(axis=1))


def test_a_wrapper_never_changes_the_model_that_it_was_given(log, split, base):
    before, unfitted = base.recommend(), pda.BPRMF(epochs=1)
    assert pda.XQuAD(base).fit(log).model.train is log.distinct
    pda.Adjusted(unfitted).fit(log)
    assert base.recommend().equals(before) and not unfitted.is_fitted


def test_nested_wrappers_are_saved_whole(split):
    text = "XQuAD(Adjusted(BPRMF(epochs=2), inference_gamma=0.3), lambda_=0.7)"
    model = pda.build_model(text).fit(split.train)
    model.save("model.pda")
    loaded = pda.load("model.pda")
    assert repr(loaded) == text and loaded.recommend().equals(model.recommend())


def test_only_a_recommender_can_be_wrapped():
    with pytest.raises(pda.InputError, match="as_recommender"):
        pda.Adjusted("BPRMF")


@pytest.mark.parametrize(
    ("model", "column"), [(pda.UserKNN, "rating"), (pda.DecayPop, "timestamp")]
)
def test_a_wrapper_refits_its_model_on_the_same_pairs_with_other_values(log, model, column):
    frame = log.to_frame()
    changed = frame.assign(**{column: frame[column].to_numpy()[::-1]})
    fitted = model().fit(frame)
    assert pda.XQuAD(fitted).fit(frame).model is fitted
    expected = pda.XQuAD(model()).fit(changed).recommend()
    assert pda.XQuAD(fitted).fit(changed).recommend().equals(expected)


@pytest.mark.parametrize("name", ["XQuAD", "CalibratedPopularity", "PopularityCompensation"])
def test_a_reranker_of_shared_scores_counts_as_personalised(split, name):
    model = pda.build_model(f"{name}(MostPop)").fit(split.train)
    scores = np.nan_to_num(model.score(split.train.user_ids[:30]))
    assert (scores != scores[0]).any()
    assert model.personalised  # or else LensKit's scorer would serve everyone by the first user
