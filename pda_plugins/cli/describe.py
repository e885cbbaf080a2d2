"""`pda describe`."""

from typing import Annotated, Any

from typer import Option

from pda_plugins.cli import flags


@flags.reading(flags.DATES, flags.COLUMNS)
def describe(
    data: flags.Data,
    stages: Annotated[int, Option(min=2, help="Stages to measure drift over.")] = 10,
    scenario: flags.Scenario = None,
    seed: flags.Seed = 0,
    out: flags.Folder = None,
    json: flags.Json = False,
    **reading: flags.Text,
) -> None:
    """Show a log's size, long tail and drift, and how ratings go with popularity."""
    import pda_plugins as pda
    from pda_plugins.report.machine import print_json
    from pda_plugins.report.publishing import check_folder, publish
    from pda_plugins.report.tables import drift_table, profile_table
    from pda_plugins.report.terminal import table_text
    from pda_plugins.study.comparison import Comparison

    if out is not None:
        check_folder(out, [data])
    log = flags.read_log(data, **reading)
    if scenario is not None:
        log = pda.scenario(log, scenario, seed)
    profile: dict[str, Any] = pda.describe(log)
    drift = None if log.timestamps is None else pda.drift(log, stages)
    if json:
        print_json(
            profile | {"drift": None if drift is None else drift.reset_index().to_dict("records")}
        )
    else:
        print(table_text(profile_table(profile)))
        if drift is not None:
            print(table_text(drift_table(drift)))
            print("Drift is the Jensen-Shannon divergence of item counts, from 0 to 0.693.")
    if out is not None:
        kept = {"scenario": scenario, "rows": len(log)}
        source = {
            "reading": {n: v for n, v in (reading | kept).items() if v is not None},
            "split": {"n_stages": stages},
        }
        publish("Popularity in the data", Comparison(data.name, log, source=source), out)
