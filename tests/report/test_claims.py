"""A report claims only what its runs can show."""

import re

import numpy as np
import pandas as pd
import pytest

import pda_plugins as pda
from benchmarks.false_leads import false_leads, twins
from benchmarks.logs import timestamped
from pda_plugins.report.analysis import Analysis
from pda_plugins.report.effects import option_effects
from pda_plugins.report.findings import model_findings


def run(data, models, **study):
    done = pda.run_study({"data": data, "models": models} | study, workers=1)
    analysis = Analysis(done.comparisons[0])
    return done, analysis, " ".join(model_findings(analysis, option_effects(analysis)))


@pytest.fixture(scope="module")
def tweets(public_data):
    return timestamped("MovieTweetings").splits(0)[0]


def test_a_lead_needs_several_seeds_unless_neither_model_trains_at_random(split):
    _, analysis, one_seed = run(split, ["MostPop", "PDA"], baseline="MostPop")
    assert "One seed cannot show whether its lead over MostPop" in one_seed
    assert "beyond noise" not in one_seed and "over users alone" in one_seed
    assert analysis.uncertainty["Recall@20"].p_holm.isna().all()
    three_seeds = run(split, ["MostPop", "PDA"], baseline="MostPop", seeds=[0, 1, 2])[2]
    assert re.search(r"PDA has the highest.*beyond noise.*baseline MostPop, PDA ch", three_seeds)
    assert "beyond noise" in run(split, ["MostPop", "DecayPop"])[2]


def test_models_that_fix_their_seeds_get_no_lead_and_no_star_from_more_runs(tweets):
    models = [f"BPRMF(seed={seed}, epochs=10)" for seed in (3, 4, 5)]
    done, analysis, findings = run(tweets, models, seeds=[0, 1])
    assert "beyond noise" not in findings and "moves PL" not in findings
    assert analysis.uncertainty["Recall@20"].p_holm.isna().all()
    assert not re.search(r"\d\*", done.summary)
    assert min(done.results.p_lower.dropna()) < 0.005  # by users alone, they do differ


@pytest.mark.parametrize("name", ["MovieTweetings", "Online Retail"])
def test_models_that_differ_by_seed_alone_seldom_get_a_lead(public_data, name):
    shares = false_leads(twins(name, n_models=10, n_seeds=3, epochs=3))
    assert shares["claimed"] <= 0.07


def test_compare_runs_several_seeds(cli, log):
    log.to_frame().to_csv("log.csv", index=False)
    arguments = ("-m", "MostPop", "--seed", 4, "--seeds", 3, "--out", "out", "--no-report")
    assert "Means over 3 seeds" in cli("compare", "log.csv", *arguments).out
    assert pd.read_csv("out/results.csv").seed.unique().tolist() == [4, 5, 6]


def test_folds_of_unequal_size_are_all_described_and_hold_their_mean(log):
    frame = log.to_frame()
    is_popular = frame["item"].isin(frame["item"].value_counts().index[:10])
    frame["fold"] = np.select([is_popular & (frame.index % 30 == 0), frame.index % 5 == 1], [1, 2])
    done, analysis, _ = run(frame, "MostPop", split={"column": "fold"})
    recall = analysis.uncertainty["Recall@20"].loc["MostPop"]
    assert recall.low < recall["mean"] < recall.high
    small, large = (frame[frame.fold == fold].user.nunique() for fold in (1, 2))
    assert f"{small} to {large} test users" in done.summary


def test_cornacs_default_bpr_is_named_as_mostpop_in_effect(tweets):
    done, _, findings = run(tweets, ["cornac:BPR", "MostPop", "PDA(epochs=5)", "DecayPop"])
    assert "cornac:BPR is degenerate: it is MostPop in effect" in done.summary
    assert findings.count("cornac:BPR") == 1 and findings.count("degenerate") == 1


class Tied(pda.Recommender):
    def score(self, users, items=None):
        return np.ones((len(self.user_codes(users)), len(self.item_codes(items))))


class Noisy(pda.Recommender):
    def score(self, users, items=None):
        shape = (len(self.user_codes(users)), len(self.item_codes(items)))
        return np.random.default_rng(0).random(shape)


def test_models_that_rank_by_ties_or_by_chance_are_praised_for_nothing(tweets, register):
    register(models={"Tied": Tied, "Noisy": Noisy})
    _, analysis, findings = run(tweets, ["Tied", "Noisy", "MostPop", "DecayPop"])
    assert analysis.means["PL@20"].nsmallest(2).index.sort_values().tolist() == ["Noisy", "Tied"]
    assert re.search("Tied is degenerate.*picks 100%.*Noisy is degenerate.*than chance", findings)
    assert "DecayPop has the lowest PL" in findings
    assert findings.count("Tied") == findings.count("Noisy") == 1
