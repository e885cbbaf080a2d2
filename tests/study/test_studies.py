import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import pda_plugins as pda
from benchmarks.logs import STUDIES
from pda_plugins.study.folder import Folder
from pda_plugins.study.planning import Plan
from tests.study.small_study import run

pytestmark = pytest.mark.usefixtures("log_file")


def cells(out="out"):
    return {path.name: path.stat().st_mtime_ns for path in Path(out, "cells").iterdir()}


def test_a_study_crosses_data_models_options_folds_and_seeds(split):
    for name in ("train", "test"):
        getattr(split, name).to_frame().to_csv(f"{name}.csv", index=False)
    data = [
        {"log": "log.csv", "scenario": 2, "name": "folds", "split": {"n_folds": 2}},
        {"train": "train.csv", "test": "test.csv"},
    ]
    models = [
        {"model": "UserKNN(max_nbrs=9)", "grid": {"min_nbrs": [1, 2]}},
        {"model": "MostPop", "data": "folds"},
    ]
    results = run(protocol="daniil", data=data, models=models, seeds=[0, 1]).results
    recall = results[results.metric == "Recall@10"]
    assert recall.groupby(["dataset", "fold"], sort=False).size().tolist() == [6, 6, 6, 4]
    fold = pda.user_folds(pda.scenario("log.csv", 2), 2, seed=1)[1]
    lists = (
        pda.UserKNN(max_nbrs=9, min_nbrs=2)
        .fit(fold.train)
        .recommend(fold.test_users, 10, ties="id")
    )
    row = recall.query("label == 'UserKNN(max_nbrs=9, min_nbrs=2)' and fold == 2 and seed == 1")
    assert row.value.item() == pda.evaluate(lists, fold.train, fold.test, 10).summary["Recall@10"]
    assert row.model.item() == "UserKNN(max_nbrs=9)"


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"seed": 1}, "Unknown key 'seed'. Did you mean 'seeds'"),
        ({"k": [10, 0]}, r"k\[1\]: .*greater than or equal to 1"),
        ({"data": ["log.csv", "none.csv"]}, r"data\[1\]: none.csv: there is no such file"),
        ({"data": {"train": "log.csv"}}, r"data\[0\]: Give either log, or train and test"),
        ({"data": ["log.csv", "log.csv"]}, "Two data sets are called"),
        ({"split": {"min_count": 999}}, r"data\[0\]: No rows are left"),
        ({"split": {"kind": "random", "n_stages": 4}}, "n_stages does not apply"),
        (
            {"models": ["PD", {"model": "PDA", "grid": {"gamma": [0.1, -1]}}]},
            r"models\[1\]: PDA\(gamma=-1\)",
        ),
        (
            {"models": {"model": "PDA", "tune": {"gama": [1]}}},
            r"models\[0\]: .*Did you mean 'gamma'",
        ),
        ({"models": {"model": "PDA", "tune": {"l2": 3}}}, r"models\[0\]\.tune\.l2: Give a list"),
        ({"models": {"model": "PDA", "tune": {"l2": {"low": 0, "high": 1}}}}, "needs search: tpe"),
        ({"models": {"model": "PDA(l2=1)", "grid": {"l2": [2]}}}, "l2 is set twice"),
        (
            {"models": {"model": "PDA", "tune": {"l2": [1]}}, "tuning": "Recal@20"},
            "Did you mean 'Recall'",
        ),
        (
            {"models": {"model": "PDA", "tune": {"l2": [1]}}, "protocol": "daniil"},
            "predicts no ratings",
        ),
        (
            {
                "models": {
                    "model": "PD",
                    "grid": {n: list(range(1, 99)) for n in ("factors", "epochs", "patience")},
                }
            },
            "limit",
        ),
        ({"baseline": "MostPops"}, "baseline: .*Did you mean 'MostPop'"),
    ],
)
def test_the_whole_study_is_checked_before_any_work(study, message):
    with pytest.raises(pda.InputError, match=message):
        run(**study)
    assert not Path("out").exists()


@pytest.mark.parametrize("text", ["models: [PD\n", "k: 1\nk: 2\n", "k: !!python/name:os.system\n"])
def test_bad_yaml_is_named(text):
    Path("study.yaml").write_text(text)
    with pytest.raises(pda.InputError, match=r"study\.yaml is not valid YAML"):
        pda.run_study("study.yaml")


def test_a_rerun_does_only_what_is_missing_and_keeps_another_studys_results():
    first, written = run(), Path("out/results.csv").read_text()
    before = cells()
    pd.testing.assert_frame_equal(run().results, first.results)
    assert not Path("out/earlier").exists()
    wider = run(models=["MostPop", "MostRecent"]).results
    assert before.items() < cells().items()
    assert set(wider.model) == {"MostPop", "MostRecent"}
    assert Path("out/earlier/1/results.csv").read_text() == written
    assert set(run(models="MostRecent").results.model) == {"MostRecent"}
    assert len(cells()) == 2


def test_cells_are_keyed_by_content_options_seed_and_versions(monkeypatch):
    def key(**study):
        return Plan({"data": "log.csv", "models": "PDA"} | study).cells[0].key

    first = key()
    assert (
        key(data=shutil.copy("log.csv", "moved.csv"), models={"model": "PDA", "name": "x"}) == first
    )
    keys = [first, key(seeds=1), key(models="PDA(l2=0)"), key(k=5), key(split={"min_count": 2})]
    Path("log.csv").write_text(Path("log.csv").read_text().replace("\n1,", "\n2,", 1))
    keys.append(key())
    monkeypatch.setattr("pda_plugins.study.cells._version", lambda package: "99")
    assert len({*keys, key()}) == 7


def test_a_failed_cell_is_recorded_and_the_others_go_on():
    done = run(models=["PDA(learning_rate=1e9)", "MostPop"])
    assert set(done.results.model) == {"MostPop"}
    assert "diverged in epoch 1" in pd.read_csv("out/failures.csv").cause.item()
    assert len(run(models=["PDA(learning_rate=1e9)", "MostPop"]).failures) == 1


def test_a_damaged_cell_runs_again_and_a_newer_folder_is_refused():
    expected = run().results
    (cell,) = Path("out/cells").iterdir()
    cell.write_bytes(cell.read_bytes()[:999])
    pd.testing.assert_frame_equal(run().results, expected)
    record = json.loads(Path("out/study.json").read_text())
    Path("out/study.json").write_text(json.dumps(record | {"version": 99}))
    with pytest.raises(pda.InputError, match="newer release"):
        run()


def test_a_stored_folder_of_format_1_still_opens():
    folder = Path(__file__).parents[1] / "stored" / "study-1"
    stored, results = Folder(folder), pd.read_csv(folder / "results.csv").set_index("metric")
    result = stored.store.get(stored.record.cells[0]).evaluation
    assert result.summary == pytest.approx(results.value.to_dict(), nan_ok=True)
    assert result.per_user["PL@3"].mean() == pytest.approx(results.value["PL@3"])


@pytest.mark.parametrize(("name", "n_cells"), [("zhang", 81), ("daniil", 150)])
def test_the_papers_study_files_are_sound(public_data, name, n_cells):
    assert len(Plan(STUDIES / f"{name}.yaml", public_data).cells) == n_cells
