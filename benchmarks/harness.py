"""What the study harness adds to the work itself, and what a rerun costs."""

import tempfile
import time
from pathlib import Path

import pda_plugins as pda
from benchmarks.logs import DATA, STUDIES
from benchmarks.peers import THREADS, timed
from benchmarks.targets import Targets
from pda_plugins.report.terminal import print_table
from pda_plugins.study.planning import Plan

STUDY = STUDIES / "daniil.yaml"


def plain_loop() -> float:
    """The seconds of fitting, ranking and evaluating the same cells, on data already split."""
    plan, seconds = Plan(STUDY, DATA), 0.0
    for cell in plan.cells:
        fold, model = (
            plan.datasets[cell.dataset].splits(cell.seed)[cell.split],
            cell.build(threads=THREADS),
        )
        start = time.perf_counter()
        lists = model.fit(fold.train).recommend(fold.test_users, k=10, ties="id")
        pda.evaluate(lists, fold.train, fold.test, k=10, predictions=model.predict(fold.test))
        seconds += time.perf_counter() - start
    return seconds


def main() -> None:
    plain_loop()  # imports and compiles
    seconds = {"plain loop": plain_loop()}
    with tempfile.TemporaryDirectory() as folder:
        for name, out, report in (
            ("study", "bare", False),
            ("its rerun", "bare", False),
            ("study with report", "full", True),
            ("rerun with report", "full", True),
        ):
            options = {"threads": THREADS, "data_dir": DATA, "report": report}
            seconds[name] = timed(pda.run_study, STUDY, Path(folder, out), **options)
    print_table(("150 cells", "seconds"), ((name, f"{s:.2f}") for name, s in seconds.items()))
    targets = Targets()
    targets.at_most("study / plain loop", seconds["study"] / seconds["plain loop"], 1.2)
    targets.at_most("rerun / study", seconds["its rerun"] / seconds["study"], 0.05)
    targets.finish()


if __name__ == "__main__":
    main()
