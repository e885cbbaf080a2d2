"""`pda run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from pda_plugins.cli import flags

if TYPE_CHECKING:
    from pda_plugins.report.publishing import StudyResults


def run(
    study: Annotated[Path, Argument(help="The study's YAML file.")],
    out: Annotated[
        Path | None, Option(file_okay=False, help="Its folder [the file's name, plus -results].")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check it and show the plan.")] = False,
    data_dir: Annotated[
        Path | None, Option(help="Where relative paths start [its folder].")
    ] = None,
    workers: flags.Workers = None,
    threads: flags.Threads = None,
    scheduler: Annotated[flags.Text, Option(help="The address of a Dask scheduler.")] = None,
    report: flags.Report = True,
    json: flags.Json = False,
) -> None:
    """Run a study, or what is missing of it: data x models x options x folds x seeds."""
    from pda_plugins.report.publishing import run_study
    from pda_plugins.report.terminal import plan_text
    from pda_plugins.study.folder import Folder
    from pda_plugins.study.planning import Plan

    plan, out = Plan(study, data_dir), out or Path(f"{study.stem}-results")
    if dry_run:
        print(plan_text(plan, Folder(out).store))
    else:
        show(
            run_study(
                plan, out, workers=workers, threads=threads, scheduler=scheduler, report=report
            ),
            json,
        )


def show(done: "StudyResults", json: bool) -> None:
    """Print the results. If a cell failed, exit with 2 for the user's mistakes, or else with 1."""
    from pda_plugins.report.machine import print_json

    if json:
        print_json(done.results.to_dict("records"))
    else:
        print(done.summary, end="")
    if len(done.failures):
        raise Exit(2 if done.failures["is_mistake"].all() else 1)
