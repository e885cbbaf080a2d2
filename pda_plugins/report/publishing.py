"""Running a study to its end: results in memory, and in its folder with the report."""

import logging
from collections.abc import Callable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from pda_plugins.data.errors import check_count
from pda_plugins.data.writing import write_csv, write_text
from pda_plugins.report.terminal import comparison_text
from pda_plugins.study.cells import content_key, versions
from pda_plugins.study.comparison import Comparison
from pda_plugins.study.datasets import digest
from pda_plugins.study.planning import Plan
from pda_plugins.study.running import run_plan
from pda_plugins.study.store import Store

_FAILURE_COLUMNS = ["dataset", "label", "fold", "seed", "cause", "is_mistake"]
logger = logging.getLogger(__name__)


class StudyResults:
    """`summary` is the text that `pda run` prints. The rest is loaded on first use."""

    def __init__(self, gather: Callable[[], list[Comparison]], summary: str | None = None) -> None:
        self._gather, self._is_stored = gather, summary is not None
        self.summary = summary or "\n".join(map(comparison_text, self.comparisons))

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """One for each data set, with values per user and per item."""
        return self._gather()

    @cached_property
    def results(self) -> pd.DataFrame:
        """The rows of `results.csv`."""
        return pd.DataFrame(
            row for comparison in self.comparisons for row in comparison.result_rows()
        )

    @cached_property
    def failures(self) -> pd.DataFrame:
        """A row for each cell that failed, with its cause."""
        comparisons = [] if self._is_stored else self.comparisons
        rows = [row for comparison in comparisons for row in comparison.failure_rows()]
        return pd.DataFrame(rows, columns=_FAILURE_COLUMNS)


def run_study(
    study: Any,
    out: str | PathLike[str] | None = None,
    *,
    workers: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    data_dir: str | PathLike[str] | None = None,
    report: bool = True,
) -> StudyResults:
    """Run a study: a YAML file, or the same as a dict. With `out`, it resumes and writes a report.

    Cells run in `workers` local processes that share `threads` cores (by default, one process per
    core), in this process if `workers` is 1, or on the Dask cluster at `scheduler`.
    """
    for name, value in {"workers": workers, "threads": threads}.items():
        check_count(name, 1 if value is None else value)
    plan = study if isinstance(study, Plan) else Plan(study, data_dir)
    store = None if out is None else Store(Path(out))
    outputs = ["results.csv", "summary.txt", *["report.html", "report_files"] * report]

    def gather() -> list[Comparison]:
        return run_plan(plan, store, workers, threads, scheduler)

    if store is not None and store.is_finished(plan.fingerprint, outputs):
        logger.info("%s already holds this study, finished.", store.folder)
        return StudyResults(gather, (store.folder / "summary.txt").read_text("utf-8"))
    done = StudyResults(gather)
    if store is not None:
        store.claim(plan.fingerprint)
        _write(done, store.folder, plan.study.name, plan.versions, report)
        if done.failures.empty:
            store.write_record(plan.fingerprint, [cell.key for cell in plan.cells], outputs)
    return done


def publish(title: str, comparison: Comparison, folder: Path) -> None:
    """Write the report of given lists, or of a log alone, as a study would."""
    done = StudyResults(lambda: [comparison])
    content = [title, comparison.dataset, comparison.source, done.results.to_dict("list")]
    content.append(digest(comparison.log))
    Store(folder).claim(content_key(content))
    _write(done, folder, title, versions(), report=True)


def _write(
    done: StudyResults, folder: Path, title: str, packages: dict[str, str], report: bool
) -> None:
    if len(done.results):
        write_csv(done.results, folder / "results.csv")
    write_text(done.summary, folder / "summary.txt")
    if len(done.failures):
        write_csv(done.failures, folder / "failures.csv")
    else:
        (folder / "failures.csv").unlink(missing_ok=True)  # from an earlier try of this study
    if report:
        from pda_plugins.report.page import write_report

        write_report(title, done.comparisons, packages, folder)
    logger.info("Wrote %s", folder / ("report.html" if report else "results.csv"))
