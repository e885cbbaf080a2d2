import math
import os
import random
import resource
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster

import pda_plugins as pda
from pda_plugins.study.folder import RECORD
from pda_plugins.study.workers import Worker

STUDY = """
data: [{log: log.csv, split: {n_folds: 4}}, {log: log.csv, name: later}]
models: [PDA(epochs=5), UserKNN, {model: PD(epochs=2), tune: {gamma: [0.02, 0.1]}}]
factors: 8
seeds: [0, 1, 2]
"""


@pytest.fixture(scope="module")
def undisturbed(log, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    log.to_frame().to_csv(folder / "log.csv", index=False)
    (folder / "study.yaml").write_text(STUDY)
    pda.run_study(folder / "study.yaml", folder / "out", workers=1, report=False)
    return folder / "study.yaml", (folder / "out" / "results.csv").read_text()


def n_cells():
    return len(list(Path("out").glob("cells/*.zip")))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def start(study, **options):
    command = "from pda_plugins.cli.app import main; main()"
    arguments = ["run", study, "--out", "out", "--workers", "2", "--no-report"]
    return subprocess.Popen(
        [sys.executable, "-c", command, *arguments], stdout=subprocess.DEVNULL, **options
    )


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_study_killed_at_random_points_ends_with_the_same_results(undisturbed):
    study, expected = undisturbed
    rng = random.Random(0)
    for _ in range(3):
        process, goal = start(study), n_cells() + rng.randint(1, 8)
        wait_for(lambda goal=goal: n_cells() >= goal)
        time.sleep(rng.random() / 30)
        workers = psutil.Process(process.pid).children()
        process.kill()
        assert process.wait() == -signal.SIGKILL
        wait_for(lambda workers=workers: all(map(is_gone, workers)))
    assert n_cells() < 45
    assert start(study).wait() == 0
    assert Path("out/results.csv").read_text() == expected


def test_a_killed_local_worker_costs_one_cell_until_the_rerun(undisturbed):
    study, expected = undisturbed
    process = start(study)
    wait_for(lambda: n_cells() >= 3)
    max(psutil.Process(process.pid).children(), key=lambda child: child.memory_info().rss).kill()
    assert process.wait() == 1
    assert n_cells() == 44
    assert "process was killed" in Path("out/failures.csv").read_text()
    assert pda.run_study(study, "out", report=False).failures.empty
    assert Path("out/results.csv").read_text() == expected
    assert not Path("out/failures.csv").exists()


def test_a_worker_that_loky_replaces_gets_its_data_again(log, monkeypatch):
    """Importing a framework after the first cell looks like a memory leak to loky."""

    def start_seeing_leaks(study_pid):
        """So that loky replaces each process after its second cell, with no long import."""
        from loky import process_executor

        process_executor._MEMORY_LEAK_CHECK_DELAY = -1
        process_executor._MAX_MEMORY_LEAK_SIZE = -math.inf

    submitted, submit = [], Worker.submit

    def counted(worker, cell, dataset):
        submitted.append(cell)
        return submit(worker, cell, dataset)

    monkeypatch.setattr("pda_plugins.study.workers._start", start_seeing_leaks)
    monkeypatch.setattr(Worker, "submit", counted)
    models = [*(f"DecayPop(half_life={n})" for n in range(1, 5)), "recbole:BPR(epochs=1)"]
    frontier = {"metric": "Gini", "methods": "XQuAD"}
    done = pda.run_study({"data": log, "models": models, "frontier": frontier}, workers=2)
    assert done.failures.empty and len(submitted) > len(models)
    assert done.frontier.label.unique().tolist() == models


def test_a_study_that_loses_a_dask_worker_ends_with_the_same_results(undisturbed):
    study, expected = undisturbed
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        victim, killed_at = next(iter(client.run(os.getpid).values())), []

        def kill():
            wait_for(lambda: n_cells() >= 5)
            os.kill(victim, signal.SIGKILL)
            killed_at.append(n_cells())

        threading.Thread(target=kill).start()
        done = pda.run_study(study, "out", scheduler=cluster.scheduler_address, report=False)
    assert killed_at[0] < 45
    assert done.failures.empty
    assert Path("out/results.csv").read_text() == expected


@pytest.mark.parametrize("delay", [0, 0.3])
def test_ctrl_c_is_quiet_while_the_workers_start(undisturbed, delay):
    process = start(undisturbed[0], stderr=subprocess.PIPE, start_new_session=True)
    wait_for(lambda: len(psutil.Process(process.pid).children()) >= 3)
    time.sleep(delay)
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in process.communicate()[1].decode()
    assert process.returncode == 130


def test_a_worker_ends_with_its_study_though_its_parent_id_stays(python):
    """As on Windows. Here the study is another process than the worker's parent, which lives on."""
    study = subprocess.Popen([sys.executable, "-c", "pass"])
    study.wait()
    code = f"from pda_plugins.study.workers import _start; import time; _start({study.pid})"
    assert python(f"{code}; time.sleep(60)", fails=True) == ""


def test_ctrl_c_stops_quietly_and_keeps_the_finished_cells(undisturbed):
    study, expected = undisturbed
    process = start(study, stderr=subprocess.PIPE, start_new_session=True)
    wait_for(lambda: n_cells() >= 5)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 130 and 5 <= n_cells() < 45
    pda.run_study(study, "out", workers=1, report=False)
    assert Path("out/results.csv").read_text() == expected


@pytest.mark.parametrize(
    "command",
    [
        "fit log.parquet -m MostPop --out out/model.pda --seed",
        "compare log.parquet -m MostPop --out out --no-report --seed",
        "describe log.parquet --out out --scenario 1 --seed",
    ],
)
def test_a_full_disk_leaves_earlier_results_whole(cli, log, command):
    def contents():
        return {p.read_bytes() for p in Path("out").rglob("*") if p.is_file() and p.name != RECORD}

    log.to_frame().to_parquet("log.parquet")
    cli(*command.split(), 0)
    before, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        printed = cli(*command.split(), 1, status=2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "File too large" in printed.err and "out" in printed.err.splitlines()[-1]
    assert before <= contents() and not list(Path("out").rglob("*.partial"))
