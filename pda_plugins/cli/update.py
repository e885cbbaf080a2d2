"""`pda update`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pda_plugins.cli import flags


@flags.reading(flags.DATES, flags.COLUMNS)
def update(
    file: flags.ModelFile,
    rows: Annotated[Path, Argument(help="New rows. Those that the model has already count once.")],
    out: Annotated[Path | None, Option(dir_okay=False, help="Write here [over the file].")] = None,
    **reading: flags.Text,
) -> None:
    """Bring a model file up to date with new rows, users and items."""
    from pda_plugins import load
    from pda_plugins.data.new_rows import options_for
    from pda_plugins.data.writing import locked
    from pda_plugins.models.contract.storage import check_target

    target = out or file
    check_target(target)
    # Of two updates at once, the later would otherwise drop the rows of the earlier.
    with locked(target.with_name(f".{target.name}.lock"), target):
        before = load(file)
        after = before.update(flags.read_log(rows, **options_for(before.log, reading)))
        after.save(target)
    old, new = before.log, after.log
    print(
        f"Added {len(new) - len(old):,} rows, {new.n_users - old.n_users:,} users and "
        f"{new.n_items - old.n_items:,} items to {after}, and saved it as {target}"
    )
