"""`pda audit`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pda_plugins.cli import flags


@flags.reading(flags.LISTS, flags.COLUMNS)
def audit(
    lists: Annotated[list[Path], Argument(help="Files of user, item, and rank or score.")],
    train: Annotated[Path, Option(help="The log that the models learned from.")],
    test: Annotated[Path | None, Option(help="Held-out rows, for accuracy.")] = None,
    validation: Annotated[Path | None, Option(help="Rows that count as seen.")] = None,
    k: flags.Cutoffs = None,
    min_rating: flags.MinRating = None,
    popularity: Annotated[
        Literal["train", "recent"], Option(help="Over all training rows, or their last stage.")
    ] = "train",
    repeats: flags.Repeats = None,
    out: flags.Folder = None,
    json: flags.Json = False,
    **reading: flags.Text,
) -> None:
    """Evaluate lists that any tool wrote. --user, --item and the like describe the logs."""
    from pda_plugins.report.analysis import Analysis
    from pda_plugins.report.findings import bias_findings
    from pda_plugins.report.machine import print_json
    from pda_plugins.report.publishing import check_folder, publish
    from pda_plugins.report.tables import figure, remarks
    from pda_plugins.report.terminal import comparison_text, print_table
    from pda_plugins.study.auditing import audit_lists
    from pda_plugins.study.cells import ListRules

    files = {"train": train, "test": test, "validation": validation}
    if out is not None:
        check_folder(out, [*lists, *filter(None, files.values())])
    judging = ListRules(tuple(sorted(set(k or [20]))), "given", min_rating)
    list_options = {name.removeprefix("list_"): reading.pop(name) for name in flags.LISTS}
    comparison = audit_lists(lists, files, reading, judging, popularity, list_options, repeats)
    results = {outcome.label: outcome.pooled for outcome in comparison.outcomes}
    first = next(iter(results.values()))
    if json:
        summaries = {label: result.summary for label, result in results.items()}
        print_json(summaries if len(lists) > 1 else first.summary)
    elif len(lists) > 1:
        print(comparison_text(comparison), end="")
    else:
        print_table(("Metric", "Value"), ((n, figure(n, v)) for n, v in first.summary.items()))
        print(f"{first.counts['users']:,} users were judged. {comparison.split}")
        print(*bias_findings(Analysis(comparison)), *remarks(comparison), sep="\n")
    if out is not None:
        publish("Popularity bias audit", comparison, out)
