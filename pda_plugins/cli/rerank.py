"""`pda rerank`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pda_plugins.cli import budget_flags, flags


@flags.reading(flags.LISTS, flags.COLUMNS)
def rerank(
    lists: Annotated[Path, Argument(help="Long lists: user, item, and rank or score.")],
    train: Annotated[Path, Option(help="The log that the lists' model learned from.")],
    budget: budget_flags.Limits = None,
    floor: budget_flags.Floor = None,
    cap: budget_flags.Cap = None,
    k: Annotated[int, Option("-k", min=1, help="The length of the new lists.")] = 20,
    validation: Annotated[Path | None, Option(help="Held-out rows, to calibrate on.")] = None,
    out: Annotated[Path | None, Option(dir_okay=False, help="Write the CSV here.")] = None,
    json: flags.Json = False,
    **reading: flags.Text,
) -> None:
    """Cut any tool's long lists to lists that meet a budget. --user and the like describe logs."""
    import pda_plugins as pda
    from pda_plugins.cli.recommend import check_lists_target, give_lists
    from pda_plugins.data.filters import read_held_out
    from pda_plugins.study.auditing import read_flagged_lists

    check_lists_target(out, lists, train, validation)
    options = budget_flags.as_options(budget, floor, cap)
    list_options = {name.removeprefix("list_"): reading.pop(name) for name in flags.LISTS}
    short_lists = pda.rerank(
        read_flagged_lists(lists, list_options),
        flags.read_log(train, **reading),
        k=k,
        validation=None if validation is None else read_held_out(validation, reading),
        **options,
    )
    give_lists(short_lists, out, json)
