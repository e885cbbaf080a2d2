"""Replay and rolling splits."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pda_plugins as pda
from pda_plugins import plugins
from pda_plugins.data.replay import replay_split


def run(data, models, split="replay", out=None, **study):
    study |= {"data": data, "models": models, "split": split}
    return pda.run_study(study, out, workers=1, report=False)


def figures(done, metric="Recall@20"):
    return done.results[done.results.metric == metric].set_index(["label", "fold"]).value


def test_a_replay_of_mostpop_matches_a_loop_in_pandas():
    frame = pda.generate_log(2500, 300, 6000).to_frame()
    steps = []
    for start in range(5400, 6000, 60):
        past, step = frame[:start], frame[start : start + 60]
        counts = (
            past["item"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
        )
        for user, wanted in step.groupby("user")["item"]:
            seen = past["item"][past.user == user]
            hits = wanted.isin(counts.drop(seen).index[:20])
            steps.append((start, hits.mean(), seen.empty))
    expected = pd.DataFrame(steps, columns=["step", "recall", "is_new"])
    done = run(frame, "MostPop", ties="id")
    recall = figures(done)["MostPop"]
    assert recall["all"] == pytest.approx(expected.recall.mean())
    assert recall.drop("all").tolist() == pytest.approx(
        expected.groupby("step").recall.mean().tolist()
    )
    of_new = figures(done, "Recall_new_users@20")["MostPop", "all"]
    assert of_new == pytest.approx(expected.recall[expected.is_new].mean())
    assert "Recall@20 by step" in done.summary


def test_rows_of_one_timestamp_stay_in_one_step(log):
    frame = log.to_frame()
    replay = replay_split(frame.assign(timestamp=frame.timestamp // 86_400))
    parts = [replay.train, *replay.steps]
    assert sum(map(len, parts)) == len(frame)
    assert all(a.timestamps.max() < b.timestamps.min() for a, b in itertools.pairwise(parts))


@pytest.mark.parametrize("name", plugins.registered("model"))
@settings(max_examples=2)
@given(seed=st.integers(0, 99), step=st.integers(1, 2))
def test_no_later_row_changes_an_earlier_list(name, seed, step):
    frame = pda.generate_log(60, 50, 600, seed).to_frame().assign(rating=lambda f: f.index % 5 + 1)
    changed = frame.copy()
    later = changed.index[420 + 60 * step :]
    changed.loc[later, ["user", "item", "timestamp"]] += [7, 11, 9_000_000]
    fields = plugins.lookup("model", name).options_class.model_fields
    options = {"epochs": 2} if "epochs" in fields else {}
    results = [
        run(
            rows,
            {"model": name, "options": options},
            {"kind": "replay", "n": 3, "test_share": 0.3},
            k=5,
            factors=4,
        ).results
        for rows in (frame, changed)
    ]
    earlier = [
        one[one.fold.isin(range(1, step + 1))].value.reset_index(drop=True) for one in results
    ]
    assert len(earlier[0]) and earlier[0].equals(earlier[1])
    assert not results[0].value.equals(results[1].value)


def test_a_model_that_cannot_serve_new_users_falls_back_and_says_how_often():
    frame = pda.generate_log(2500, 300, 6000).to_frame()
    done = run(frame, ["BPRMF(epochs=2)", "DecayPop"])
    counts = done.comparisons[0].outcomes[0].pooled.counts
    assert counts["fallback_lists"] == counts["users_not_in_training"] > 0 == counts["empty_lists"]
    of_new = figures(done, "Recall_new_users@20").xs("all", level="fold")
    assert of_new["BPRMF(epochs=2)"] == of_new["DecayPop"]
    assert done.summary.count("of the lists are DecayPop's") == 1


def test_options_are_chosen_by_replaying_the_tenth_before_and_a_rerun_resumes(log):
    frame, half_lives = log.to_frame(), [0.01, 0.3, 30]
    models = {"model": "DecayPop", "tune": {"half_life": half_lives}}
    done = run(frame, models, out="out")
    earlier = {"kind": "replay", "test_share": 1 / 9}
    grid = {"model": "DecayPop", "grid": {"half_life": half_lives}}
    expected = figures(run(frame[:9_000], grid, earlier)).xs("all", level="fold")
    trials = done.comparisons[0].outcomes[0].record.trial_values
    assert [trial["value"] for trial in trials] == pytest.approx(expected.tolist())
    pd.testing.assert_frame_equal(run(frame, models, out="out").results, done.results)


def test_rolling_splits_hold_out_each_of_the_last_weeks_in_turn(log):
    splits, end = pda.rolling_splits(log, n=3, horizon="7d"), log.timestamps.max()
    for weeks, split in zip((3, 2, 1), splits, strict=True):
        cut = end - weeks * 7 * 86_400
        assert len(split.train) == (log.timestamps <= cut).sum()
        assert cut <= split.test.timestamps.min() <= split.test.timestamps.max() <= cut + 7 * 86_400
    done = run(log, "DecayPop", {"horizon": "7d", "n": 3})
    recall = figures(done)["DecayPop"]
    assert recall["all"] == pytest.approx(np.mean(recall[[1, 2, 3]])) and "by step" in done.summary


def test_the_stage_split_says_what_share_it_judges(public_data):
    split = pda.stage_split(public_data / "movietweetings-100k.dat", min_count=5)
    assert "It judges 41% of the held-out rows" in repr(split)


def test_a_model_file_is_kept_current_from_the_command_line(cli, log):
    frame = log.to_frame()
    frame[:9_000].to_csv("old.csv", index=False), frame[9_000:].to_csv("new.csv", index=False)
    assert "Saved AutoPDA" in cli("fit", "old.csv", "--horizon", "7d", "--out", "model.pda").out
    expected = pda.load("model.pda").update("new.csv")
    assert "Added 1,000 rows" in cli("update", "model.pda", "new.csv").out
    assert "Added 0 rows" in cli("update", "model.pda", "new.csv").out
    best, second, third, fourth = expected.recommend([7], k=4)["item"]
    pd.Series([second], name="item").to_csv("sold.csv", index=False)
    gone = ("--exclude-items", best, "--exclude-items", "sold.csv")
    cli("recommend", "model.pda", "-u", 7, "-k", 2, *gone, "--out", "lists.csv")
    assert pda.read_lists("lists.csv")["item"].tolist() == [third, fourth]
    assert "neither an item" in cli("recommend", "model.pda", *gone[:3], "sld.csv", status=2).err

    frame[frame.user == 7].assign(user="guest 1").to_csv("visits.csv", index=False)
    cli("recommend", "model.pda", "--history", "visits.csv", "--out", "lists.csv")
    served = expected.recommend(history="visits.csv")["item"]
    assert pda.read_lists("lists.csv")["item"].tolist() == served.tolist()
    assert (
        "Recall_known_users"
        in cli("compare", "old.csv", "--split", "replay", "-m", "DecayPop", "--out", "out").out
    )
    assert "Step by step" in Path("out/report.html").read_text()


def test_each_rolling_step_of_a_log_by_days_is_one_day(log):
    frame = log.to_frame()
    frame["timestamp"] -= frame.timestamp % 86_400
    splits = pda.rolling_splits(frame, n=3, horizon="1d")
    days = [set(split.test.timestamps) for split in splits]
    assert days == [{frame.timestamp.max() - 86_400 * back} for back in (2, 1, 0)]
    assert {split.train.horizon for split in splits} == {86_400}


def test_a_replay_reports_the_budgets_given_and_passes_over_steps_with_nothing_to_find(log):
    split = {"kind": "replay", "n": 30, "test_share": 0.01}
    done = run(log, ["BPRMF(epochs=30)", "DecayPop"], split, min_rating=5)
    trained, decayed = done.comparisons[0].outcomes
    assert (trained.record.max_epochs, decayed.record.trials) == (30, 12)
    assert 15 < len(trained.fits[0].steps) < 30
