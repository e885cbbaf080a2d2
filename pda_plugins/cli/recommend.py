"""`pda recommend`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pda_plugins.cli import flags


def recommend(
    file: Annotated[Path, Argument(help="A model file from `pda fit`.")],
    k: Annotated[int, Option("-k", min=1, help="List length.")] = 20,
    user: Annotated[list[str] | None, Option("--user", "-u", help="Repeatable [all].")] = None,
    unknown: Annotated[
        Literal["error", "skip", "popular"], Option(help="What a user new to the model gets.")
    ] = "error",
    counts: Annotated[
        Path | None, Option(help="A fresh log, or item and count columns, as the forecast.")
    ] = None,
    inference_gamma: Annotated[
        float | None, Option(min=0, help="Another exponent for the forecast.")
    ] = None,
    out: Annotated[Path | None, Option(dir_okay=False, help="Write the CSV here.")] = None,
    json: flags.Json = False,
) -> None:
    """Print each user's top k unseen items as CSV."""
    from pda_plugins import load
    from pda_plugins.data.writing import check_replaceable, to_csv, write_csv
    from pda_plugins.report.machine import print_json

    if out is not None:
        flags.check_output(out, file, counts)
        check_replaceable(out, "a file of lists from this command", _is_our_lists)
    model = load(file)
    steering = {"forecast": counts, "inference_gamma": inference_gamma}
    model = model.adjusted(**{n: value for n, value in steering.items() if value is not None})
    lists = model.recommend(user or None, k, unknown=unknown)
    if out is not None:
        write_csv(lists, out)
    if json:
        print_json(lists.to_dict("records"))
    elif out is None:
        print(to_csv(lists), end="")


def _is_our_lists(start: bytes) -> bool:
    return start.splitlines()[0] == b"user,item,rank,score"
