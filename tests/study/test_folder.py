"""No stale figure is printed, and nothing of the user's is lost."""

import json
import os
import random
import shutil
import stat
from pathlib import Path

import pandas as pd
import pytest

import pda_plugins as pda
from pda_plugins.study.folder import Folder
from tests.study.small_study import run

STORED = Path(__file__).parents[1] / "stored"
pytestmark = pytest.mark.usefixtures("log_file")

PLUGIN = """
import numpy as np, pda_plugins as pda

class Mine(pda.Recommender):
    def score(self, users, items=None):
        from my_helper import SIGN
        return np.tile(SIGN * self.train.item_counts[self.item_codes(items)], (len(users), 1))

@pda.hookimpl
def pda_models():
    return {"Mine": Mine}
"""
RUN_PLUGIN = """
import pda_plugins as pda, my_plugin
from pda_plugins import plugins
plugins.manager().register(my_plugin)
study = {"data": "log.csv", "models": "Mine"}
print(pda.run_study(study, "out", workers=1, report=False).summary)
"""


def test_an_edit_to_a_module_that_a_plugin_imports_runs_its_cells_again(python):
    Path("my_plugin.py").write_text(PLUGIN)
    Path("my_helper.py").write_text("SIGN = -1.0")
    before = python(RUN_PLUGIN)
    Path("my_helper.py").write_text("SIGN = 1")
    after = python(RUN_PLUGIN)
    recall = run("other").results.set_index("metric").value["Recall@20"]
    assert f"{recall:.4f}" in after and f"{recall:.4f}" not in before


def test_a_class_that_is_defined_again_in_one_process_runs_its_cells_again(register):
    class Mine(pda.MostPop):
        def learn(self, train, validation):
            self.item_scores = 1 / train.item_counts

    models = {"Mine": Mine}
    register(models=models)
    rare = run(models="Mine").results.value

    class Mine(pda.MostPop):
        def learn(self, train, validation):
            self.item_scores = 1 * train.item_counts

    models["Mine"] = Mine
    assert not rare.equals(popular := run(models="Mine").results.value)
    assert popular.equals(run().results.value)


def test_a_kernel_is_compiled_again_when_a_function_that_it_calls_has_changed(python):
    source = Path(pda.__file__).parent
    shutil.copytree(source, "pda_plugins", ignore=shutil.ignore_patterns("__pycache__"))
    code = """
import numpy as np
from pda_plugins.data.arrays import Rows
from pda_plugins.engine.heaps import new_heaps
hidden = (Rows.empty(1), Rows.empty(1))
print(new_heaps(np.zeros(1, np.int32), 1, 1, hidden, 0, np.zeros(0)).tie_seeds[0])
"""
    assert python(code) != "7"
    hashing = Path("pda_plugins/engine/hashing.py")
    hashing.write_text(
        hashing.read_text().replace("bits ^ (bits >> np.uint64(31))", "np.uint64(7)")
    )
    assert python(code) == "7"


def test_a_second_run_in_a_folder_is_refused_while_the_first_lasts(cli):
    with Folder(Path("out")).locked():
        for command in ("compare log.csv -m MostPop", "describe log.csv"):
            assert "Another run" in cli(*command.split(), "--out", "out", status=2).err
    assert run().failures.empty


@pytest.mark.parametrize("name", ["report.html", "results.csv", "study.json", "report_files/a.txt"])
@pytest.mark.parametrize("command", ["compare log.csv -m MostPop", "describe log.csv"])
def test_a_users_own_file_stops_the_command_before_the_work(cli, command, name):
    Path("out", name).parent.mkdir(parents=True)
    Path("out", name).write_text("Mine")
    printed = cli(*command.split(), "--out", "out", status=2)
    assert "we did not write it" in printed.err and "Running" not in printed.err
    assert [path.read_text() for path in Path("out").rglob("*") if path.is_file()] == ["Mine"]


def test_an_input_that_has_the_name_of_an_output_stays_where_it_is():
    run()
    shutil.copy("log.csv", "out/results.csv")
    with pytest.raises(pda.InputError, match="is one of the folder's outputs"):
        run(data="out/results.csv")
    assert Path("out/results.csv").read_text() == Path("log.csv").read_text()


def test_files_that_a_user_adds_to_our_folder_stay():
    run()
    Path("out/report.html").write_text("Mine")
    run(models="MostRecent")
    assert Path("out/report.html").read_text() == "Mine"


def test_an_emptied_or_edited_output_is_rebuilt_and_the_edit_is_kept():
    run()
    results, summary = (Path("out", name).read_text() for name in ("results.csv", "summary.txt"))
    Path("out/results.csv").write_text("")
    run()
    assert Path("out/results.csv").read_text() == results and not Path("out/earlier").exists()
    Path("out/summary.txt").write_text("My notes")
    assert run().summary == summary == Path("out/summary.txt").read_text()
    assert Path("out/earlier/1/summary.txt").read_text() == "My notes"


def test_a_folder_of_release_0_2_is_still_ours():
    shutil.copytree(STORED / "study-1", "out")
    run()
    for name in ("results.csv", "summary.txt", "study.json"):
        assert Path("out/earlier/1", name).read_bytes() == (STORED / "study-1" / name).read_bytes()


@pytest.mark.parametrize(
    "command", ["fit log.csv -m MostPop --out other.csv", "recommend model.pda --out other.csv"]
)
def test_an_output_file_replaces_only_its_own_kind(cli, command):
    cli("fit", "log.csv", "-m", "MostPop", "--out", "model.pda")
    shutil.copy("log.csv", "other.csv")
    printed = cli(*command.split(), status=2)
    assert "other.csv exists, and is not a" in printed.err and "rows;" not in printed.err
    assert Path("other.csv").read_text() == Path("log.csv").read_text()
    Path("other.csv").unlink()
    cli(*command.split())
    cli(*command.split())


def test_a_model_file_is_for_its_owner_and_keeps_the_mode_that_it_is_given(log):
    def mode():
        return stat.S_IMODE(Path("model.pda").stat().st_mode)

    model, umask = pda.MostPop().fit(log), os.umask(0o022)
    try:
        model.save("model.pda")
        assert mode() == 0o600
        Path("model.pda").chmod(0o640)
        model.save("model.pda")
        assert mode() == 0o640
    finally:
        os.umask(umask)


def flipped(content, n_times):
    """Copies with one bit flipped, mostly in the zip's own headers at either end."""
    rng = random.Random(0)
    for _ in range(n_times):
        place = rng.choice(
            [rng.randrange(200), -rng.randrange(1, 700), rng.randrange(len(content))]
        )
        copy = bytearray(content)
        copy[place] ^= 1 << rng.randrange(8)
        yield bytes(copy)


def test_a_model_file_with_a_flipped_bit_is_whole_or_refused(log):
    model = pda.PDA(epochs=1, factors=2).fit(log)
    model.save("model.pda")
    expected, n_refused = model.score(log.user_ids[:5]), 0
    for content in flipped(Path("model.pda").read_bytes(), 600):
        Path("model.pda").write_bytes(content)
        try:
            assert (pda.load("model.pda").score(log.user_ids[:5]) == expected).all()
        except pda.InputError:
            n_refused += 1
    assert n_refused > 300


def test_a_cell_with_a_flipped_bit_is_whole_or_runs_again():
    run()
    folder = Folder(Path("out"))
    (key,) = folder.record.cells
    expected, path = folder.store.get(key).evaluation, Path("out/cells", f"{key}.zip")
    fits = []
    for content in flipped(path.read_bytes(), 300):
        path.write_bytes(content)
        fits.append(folder.store.get(key))
    assert 100 < fits.count(None) < 300
    for fit in filter(None, fits):
        pd.testing.assert_frame_equal(fit.evaluation.per_user, expected.per_user)


@pytest.mark.parametrize(
    "damage", ["", '{"format": "pda-plugins study", "version": 1, "cells": 3}']
)
def test_a_damaged_record_is_written_again(damage):
    expected = run().summary
    Path("out/study.json").write_text(damage)
    assert run().summary == expected
    assert json.loads(Path("out/study.json").read_text())["cells"]
