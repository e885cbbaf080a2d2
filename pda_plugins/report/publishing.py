"""Running a study to its end: results in memory, and in its folder with the report."""

import logging
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from pda_plugins.data.errors import check_count
from pda_plugins.data.writing import write_csv, write_text
from pda_plugins.report.terminal import comparison_text
from pda_plugins.study.cells import content_key, versions
from pda_plugins.study.comparison import Comparison
from pda_plugins.study.datasets import digest
from pda_plugins.study.folder import CURVES, REPORT, TABLES, Folder, Record
from pda_plugins.study.planning import Plan
from pda_plugins.study.running import run_plan

if TYPE_CHECKING:
    from pda_plugins.report.page import Section

Extend = Callable[["Section"], None]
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
    def frontier(self) -> pd.DataFrame:
        """The rows of `frontier.csv`; none unless the study has the key `frontier`."""
        return pd.DataFrame(
            row for comparison in self.comparisons for row in comparison.frontier_rows()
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
    running = {"workers": workers, "threads": threads, "scheduler": scheduler}
    if out is None:
        return StudyResults(partial(run_plan, plan, None, workers, threads, scheduler))
    return run_into(Path(out), plan, running, report)


def run_into(
    out: Path, plan: Plan, running: dict[str, Any], report: bool, extend: Extend | None = None
) -> StudyResults:
    """Run what the folder lacks of a plan, and write its outputs. `extend` adds to the report."""
    folder = Folder(out)
    outputs = [*TABLES, *REPORT] if report else [*TABLES]
    if plan.frontier is not None:
        outputs.append(CURVES)
    gather = partial(run_plan, plan, folder.store, **running)
    summary = folder.finished_summary(plan.fingerprint, outputs)
    if summary is not None:
        logger.info("%s already holds this study, finished.", out)
        return StudyResults(gather, summary)
    folder.check_free(outputs, plan.input_files)
    keys = [cell.key for cell in plan.cells]  # a mistake in the study shows before a folder is made
    with folder.locked():
        done = StudyResults(gather)
        folder.check_free(outputs)  # it may have changed during the work
        record = Record(fingerprint=plan.fingerprint)
        if done.failures.empty:
            record.outputs, record.cells = outputs, keys
        with folder.replacing_outputs(record) as staged:
            _write_tables(done, staged)
            if report:
                from pda_plugins.report.page import write_report

                write_report(plan.study.name, done.comparisons, plan.versions, staged, extend)
    logger.info("Wrote %s", out / ("report.html" if report else "results.csv"))
    return done


def check_folder(out: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before the work, a folder that `publish` would refuse after it."""
    Folder(out).check_free([*TABLES, *REPORT], inputs)


def publish(title: str, comparison: Comparison, out: Path) -> None:
    """Write the report of given lists, or of a log alone, as a study would."""
    from pda_plugins.report.page import write_report

    done, folder = StudyResults(lambda: [comparison]), Folder(out)
    content = [title, comparison.dataset, comparison.source, done.results.to_dict("list")]
    record = Record(fingerprint=content_key([*content, digest(comparison.log)]))
    folder.check_free([*TABLES, *REPORT])
    with folder.locked(), folder.replacing_outputs(record) as staged:
        _write_tables(done, staged)
        write_report(title, [comparison], versions(), staged)
    logger.info("Wrote %s", out / "report.html")


def _write_tables(done: StudyResults, folder: Path) -> None:
    if len(done.results):
        write_csv(done.results, folder / "results.csv")
    if len(done.frontier):
        write_csv(done.frontier, folder / CURVES)
    write_text(done.summary, folder / "summary.txt")
    if len(done.failures):
        write_csv(done.failures, folder / "failures.csv")
