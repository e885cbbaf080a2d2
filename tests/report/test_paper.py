from pathlib import Path

import pandas as pd
import pytest

import pda_plugins as pda
from pda_plugins.data.timeline import stage_of
from pda_plugins.report import paper
from pda_plugins.study.paper import paper_models
from pda_plugins.study.planning import Plan


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    """The same models with two epochs and two values of each tuned option."""

    def shortened(*arguments, **keywords):
        models = paper_models(*arguments, **keywords)
        for entry in (entry for entry in models if "tune" in entry):
            inner = "model." * ("(" in entry["model"])
            entry["options"] = entry["options"] | {f"{inner}epochs": 2}
            entry["tune"] = {name: values[:2] for name, values in entry["tune"].items()}
        return models

    monkeypatch.setattr(paper, "paper_models", shortened)


def exhibits():
    (folder,) = Path("paper-results/report_files").iterdir()
    return folder, {path.stem for path in folder.iterdir()}


def test_a_log_gives_every_table_and_figure(cli, log):
    log.to_frame().to_csv("log.csv", index=False)
    printed = cli("paper", "log.csv", "--min-count", 3, "--workers", 1).out
    folder, names = exhibits()
    assert names >= {"table-1", "table-2", "table-3", "drift", "figure-4", "figure-5", "figure-6"}
    assert "A finer forecast improves PDA" in printed and "published" not in printed
    results = pd.read_csv("paper-results/results.csv").set_index(["label", "metric"]).value
    gains = [results["PDA (b)", f"HR@{k}"] / results["BPRMF", f"HR@{k}"] - 1 for k in (20, 50)]
    assert pd.read_csv(folder / "table-3.csv").HR[0] == pytest.approx(50 * sum(gains))
    assert "Figure 6" in Path("paper-results/report.html").read_text()


def test_the_douban_folder_gets_the_published_figures_beside_ours(cli, split):
    Path("douban").mkdir()
    assert "lacks train_with_time.txt" in cli("paper", "douban", status=2).err
    rows = split.train.to_frame()
    rows["timestamp"] = stage_of(rows.timestamp, split.train.stage_edges)
    rows[["user", "item", "timestamp", "rating"]].to_csv(
        "douban/train_with_time.txt", sep=" ", header=False, index=False
    )
    for name, part in (("valid", split.validation), ("test", split.test)):
        lines = part.to_frame().astype(str).groupby("user")["item"].agg(" ".join)
        Path(f"douban/{name}.txt").write_text("".join(f"{u} {own} \n" for u, own in lines.items()))
    printed = cli("paper", "douban", "--workers", 1).out
    folder, names = exhibits()
    table = pd.read_csv(folder / "table-1.csv", index_col=0)
    # The paper prints these improvements itself, which checks both the formula and the figures.
    assert table["RI@20 published"][:5].tolist() == pytest.approx(
        [75.4, 47.0, 48.3, 51.6, 46.2], abs=0.3
    )
    assert table["RI@50 published"][:5].tolist() == pytest.approx(
        [55.9, 34.3, 34.4, 38.0, 44.5], abs=0.3
    )
    assert "(0.0565)" in printed and "figure-6" not in names
    recent = pda.MostRecent().fit(split.train).recommend(split.test_users)
    expected = pda.evaluate(recent, split.train, split.test).summary["Recall@20"]
    assert pd.read_csv(folder / "table-2.csv")["Recall@20"][0] == pytest.approx(expected)


def test_the_full_search_is_a_sound_study(log):
    models = paper_models(full=True, device="cpu", with_substages=True)
    cells = Plan({"data": {"log": log}, "models": models}).cells
    tuned = {cell.variant.label: cell for cell in cells}["PD"]
    assert tuned.build().options.batch_size == 2048
    assert [len(values) for values in tuned.variant.tune.values()] == [12, 6]
