"""`pda recommend`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from pda_plugins.cli import flags

if TYPE_CHECKING:
    import pandas as pd

    from pda_plugins import Recommender

# Here --user names a user, so the column of users has another flag.
_LOG_FLAGS = {"user_column": flags.COLUMNS["user"]} | {
    name: text for name, text in flags.COLUMNS.items() if name != "user"
}


@flags.reading(_LOG_FLAGS)
def recommend(
    file: flags.ModelFile,
    k: Annotated[int, Option("-k", min=1, help="List length.")] = 20,
    user: Annotated[list[str] | None, Option("--user", "-u", help="Repeatable [all].")] = None,
    unknown: Annotated[
        Literal["error", "skip", "popular"], Option(help="What a user new to the model gets.")
    ] = "error",
    history: Annotated[
        Path | None, Option(help="Rows of user and item. Its users are served by those alone.")
    ] = None,
    exclude_items: Annotated[
        list[str] | None,
        Option(help="An item that nobody is to get, or a file of such; repeatable."),
    ] = None,
    counts: Annotated[
        Path | None, Option(help="Fresh rows to add, or item and count columns as the forecast.")
    ] = None,
    inference_gamma: Annotated[
        float | None, Option(min=0, help="Another exponent for the forecast.")
    ] = None,
    out: Annotated[Path | None, Option(dir_okay=False, help="Write the CSV here.")] = None,
    json: flags.Json = False,
    **reading: flags.Text,
) -> None:
    """Print each user's top k items as CSV. --item and the like describe --history and --counts."""
    from pda_plugins import InputError, load
    from pda_plugins.data.new_rows import options_for
    from pda_plugins.models.parts.composed import Composed

    check_lists_target(out, file, counts, history)
    model = load(file)
    reading["user"] = reading.pop("user_column")
    is_described = any(value is not None for value in reading.values())
    if is_described and history is None and counts is None:
        raise InputError("The flags for reading a log need --history or --counts.")
    as_the_log = options_for(model.log, reading)
    if counts is not None or inference_gamma is not None:
        if not isinstance(model, Composed):
            raise InputError(
                f"{model} has no forecast to steer. Give it fresh rows with pda update."
            )
        fresh = flags.read_log(counts, **as_the_log) if counts and is_described else counts
        steering = {} if inference_gamma is None else {"inference_gamma": inference_gamma}
        model = model.with_forecast(fresh, **steering)
    lists = model.recommend(
        user or None,
        k,
        unknown=unknown,
        history=None if history is None else flags.read_log(history, **as_the_log),
        exclude_items=_items_named(exclude_items, model) if exclude_items else None,
    )
    give_lists(lists, out, json)


def check_lists_target(out: Path | None, *inputs: Path | None) -> None:
    from pda_plugins.data.writing import check_replaceable

    if out is not None:
        flags.check_output(out, *inputs)
        check_replaceable(out, "a file of lists from this command", _is_our_lists)


def give_lists(lists: "pd.DataFrame", out: Path | None, json: bool) -> None:
    from pda_plugins.data.writing import to_csv, write_csv
    from pda_plugins.report.machine import print_json

    if out is not None:
        write_csv(lists, out)
    if json:
        print_json(lists.to_dict("records"))
    elif out is None:
        print(to_csv(lists), end="")


def _items_named(names: list[str], model: "Recommender") -> list[str]:
    """A mistyped file name must not pass for an item that is out of the catalogue anyway."""
    from pda_plugins import InputError
    from pda_plugins.data.ids import find
    from pda_plugins.data.reading import read_ids

    items = []
    for name in names:
        if find(model.log.item_ids, name)[0] >= 0:
            items.append(name)
        elif Path(name).exists():
            items += read_ids(Path(name), "item")
        else:
            raise InputError(
                f"--exclude-items: {name!r} is neither an item of the model nor a file."
            )
    return items


def _is_our_lists(start: bytes) -> bool:
    return start.splitlines()[0] == b"user,item,rank,score"
