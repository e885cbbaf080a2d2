"""Repeats and the horizon in `run_recbole`."""

import numpy as np
import pandas as pd
import pytest

import pda_plugins as pda
from pda_recbole.dataset import training_log
from tests.adapters.recbole_runs import STAGES, figures, loaders, quieten, write_rows

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
DAY = 86_400
BOTH = {"metrics": ["Recall", "Hit", "HR"], "seed": 0}


@pytest.fixture(autouse=True)
def rows(in_scratch_folder, monkeypatch):
    """Over 100 days, most rows are one of the user's six usual items."""
    quieten(monkeypatch)
    rng = np.random.default_rng(0)
    users, usual = rng.integers(100, size=3000), rng.integers(120, size=(100, 6))
    items = usual[users, rng.integers(6, size=3000)]
    items = np.where(rng.random(3000) < 0.7, items, rng.integers(120, size=3000))
    times = 1.7e9 + np.linspace(0, 100 * DAY, 3000).round()
    frame = pd.DataFrame({"user": users, "item": items, "timestamp": times})
    write_rows(frame)
    return frame


@pytest.mark.parametrize("model", ["BPR", "PDA", "BuyAgain"])
@pytest.mark.parametrize(
    "settings", [{}, {"repeatable": True}, {"repeats": True, "eval_args": STAGES}], ids=str
)
def test_our_hit_rate_is_recboles_on_a_log_with_repeats(model, settings):
    result = figures(model, **BOTH, **settings)
    assert result["hr@10"] == pytest.approx(result["hit@10"])
    assert result["hit@10"] > 0


@pytest.mark.parametrize("model", ["BuyAgain", "AutoPDA"])
@pytest.mark.parametrize(
    "settings",
    [
        {"repeats": True, "eval_args": STAGES},
        {"eval_args": {"split": {"stages": {"repeats": True}}}},
    ],
    ids=["key", "split"],
)
def test_with_repeats_recall_is_the_cores(rows, model, settings):
    split = pda.stage_split(rows, repeats=True)
    lists = pda.build_model(model).fit(split.train, split.validation).recommend(k=10)
    expected = pda.evaluate(lists, split.train, split.test, k=10).summary["Recall@10"]
    assert figures(model, **BOTH, **settings)["recall@10"] == pytest.approx(expected, abs=0.005)
    assert expected > 0.5


def test_buy_again_is_not_handed_the_repeats_that_recbole_leaves_unhidden():
    assert (
        figures("BuyAgain")["recall@10"]
        < 0.2
        < 0.5
        < figures("BuyAgain", repeats=True)["recall@10"]
    )


def test_the_horizon_comes_from_the_key_or_else_from_the_split(rows):
    in_time = {"order": "TO", "group_by": "none", "split": {"RS": [0.7, 0.1, 0.2]}}
    for eval_args, days in ((STAGES, 10), (in_time, 30)):
        log = training_log(loaders(eval_args=eval_args)[0].dataset)
        assert log.horizon == pytest.approx(days * DAY, rel=0.01)
    write_rows(pda.generate_log(150, 100, 3000).to_frame()[["user", "item", "timestamp"]])
    settings = {"eval_args": STAGES, "forecast": "decay"}
    assert figures(horizon="1d", **settings) == figures(horizon=DAY, **settings)
    assert figures(horizon="1d", **settings) != figures(**settings)


def test_a_stray_row_does_not_hide_that_benchmark_files_are_cut_in_time(rows):
    train, valid, test = rows[:2400].copy(), rows[2400:2700], rows[2700:]
    train.loc[0, "timestamp"] = rows.timestamp.max()
    for name, part in {"train": train, "valid": valid, "test": test}.items():
        write_rows(part, f"log.{name}")
    assert training_log(
        loaders(benchmark_filename=["train", "valid", "test"])[0].dataset
    ).cut_in_time


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("PDA", {"repeats": False}, "counts them as hits"),
        ("BPR", {"repeats": True, "repeatable": False}, "Remove repeatable"),
        ("PDA", {"repeats": "yes"}, "repeats='yes'"),
        ("BPR", {"eval_args": {"split": {"stages": {"repeats": 2}}}}, "True or False"),
        ("PDA", {"repeats": True, "eval_args": {"split": {"stages": {"repeats": False}}}}, "Keep"),
        ("PDA", {"eval_args": {"split": {"stages": {"horizon": "1d"}}}}, "set n_stages"),
        ("PD", {"horizon": "1d"}, "has no horizon"),
        ("BPR", {"horizon": "1d", "eval_args": STAGES}, "has no horizon"),
        ("PDA", {"horizon": "1d", "normalize_all": True}, "normalize_all: False"),
    ],
)
def test_a_key_that_cannot_be_honoured_is_refused(model, settings, message):
    with pytest.raises(pda.InputError, match=message):
        figures(model, **settings)
