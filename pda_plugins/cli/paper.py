"""`pda paper`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pda_plugins.cli import flags
from pda_plugins.cli.run import show


@flags.reading(flags.DATES, flags.COLUMNS)
def paper(
    data: Annotated[Path, Argument(help="A timestamped log, or the authors' Douban folder.")],
    out: Annotated[Path, Option(file_okay=False, help="Its folder.")] = Path("paper-results"),
    min_count: flags.MinCount = 1,
    stages: flags.Stages = None,
    stage_by: flags.StageBy = None,
    filter_on: flags.FilterOn = None,
    seeds: Annotated[int, Option(min=1, max=100, help="How many seeds to average over.")] = 1,
    full: Annotated[
        bool, Option("--full", help="The paper's Adam recipe and whole search: far slower.")
    ] = False,
    device: Annotated[str, Option(help="cpu, cuda or cuda:N.")] = "cpu",
    workers: flags.Workers = None,
    threads: flags.Threads = None,
    json: flags.Json = False,
    **reading: flags.Text,
) -> None:
    """Make Tables 1 to 3 and Figures 2, 4, 5 and 6 of Zhang et al. (2021) for a log."""
    from pda_plugins import InputError
    from pda_plugins.data.douban import is_douban, read_douban
    from pda_plugins.report.paper import run_paper

    split = {"n_stages": stages, "stage_by": stage_by, "filter_on": filter_on}
    section: dict[str, Any] = {"log": data, "split": split | {"min_count": min_count}} | reading
    if is_douban(data):
        if min_count > 1 or any(value is not None for value in (reading | split).values()):
            raise InputError("The Douban folder is split already. Drop the flags for a log.")
        section = {"log": read_douban(data), "name": "Douban"}
    running = {"workers": workers, "threads": threads}
    show(run_paper(section, out, list(range(seeds)), full, device, **running), json)
