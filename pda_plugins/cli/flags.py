"""Flags that several commands share."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from pda_plugins.data.errors import InputError

if TYPE_CHECKING:
    from pda_plugins.data.interactions import Interactions

Text = str | None
Data = Annotated[
    Path, Argument(help="A log: a file, a Parquet folder, a quoted pattern, or - for a pipe.")
]
COLUMNS = {
    "user": "The user column: its name, or its position from 1.",
    "item": "The item column.",
    "rating": "The rating column, or none.",
    "timestamp": "The time column, or none.",
    "time_format": "The form of doubtful dates, e.g. %d/%m/%Y.",
    "min_train_rating": "Lowest rating of a training row [1 for clicks of 0 and 1].",
    "missing_ids": "What to do with rows whose user or item is such as NA.",
    "encoding": "The encoding of text, e.g. cp1252 [UTF-8].",
    "header": "Whether the first row names the columns.",
    "layout": "A row has one item (long), or all of a user's (wide).",
    "sheet": "The sheet of a workbook.",
}
LISTS = {
    "rank": "The lists' column whose lowest value is best, or none.",
    "score": "The lists' column whose highest value is best, or none.",
    **{
        f"list_{name}": f"As --{name}, for the lists."
        for name in ("user", "item", "encoding", "header", "layout", "sheet")
    },
}
_NOT_TEXT: dict[str, Any] = {
    "min_train_rating": float | None,
    "missing_ids": Literal["drop", "keep"] | None,
    "header": bool | None,
    "layout": Literal["long", "wide"] | None,
}
DATES = {
    "start": "Keep rows from this date or timestamp on.",
    "end": "Keep rows before this date or timestamp.",
}
MinCount = Annotated[int, Option(min=1, help="Fewest training rows of a user or an item.")]
Stages = Annotated[int | None, Option(min=2, help="Stages of the stage split [10].")]
StageBy = Annotated[
    Literal["time", "size"] | None, Option(help="What its stages have equally much of [time].")
]
FilterOn = Annotated[
    Literal["train", "all"] | None, Option(help="Rows that its --min-count counts [train].")
]
MinRating = Annotated[float | None, Option(help="Lowest test rating that counts as a hit.")]
Cutoffs = Annotated[list[int] | None, Option("-k", min=1, help="List length; repeatable [20].")]
Scenario = Annotated[
    int | None, Option(min=1, max=5, help="Replace the ratings by a scenario of Daniil et al.")
]
Seed = Annotated[int, Option(min=0, help="Seeds splits, training and ties.")]
Workers = Annotated[int | None, Option(min=1, help="Local processes [one per core].")]
Threads = Annotated[int | None, Option(min=1, help="Threads to use [every core].")]
Folder = Annotated[Path | None, Option("--out", file_okay=False, help="Folder for the report.")]
Report = Annotated[bool, Option(help="Write report.html into the folder.")]
Repeats = Annotated[
    bool | None, Option(help="Whether an item that a user has had can come again, and be a hit.")
]
ModelFile = Annotated[Path, Argument(help="A model file from `pda fit`.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def reading(*groups: dict[str, str]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Show Typer these flags in place of a command's `**reading`, which then receives them."""

    def add_flags(command: Any) -> Any:
        *own, _ = signature(command).parameters.values()
        for name, text in chain.from_iterable(group.items() for group in groups):
            kind = _NOT_TEXT.get(name.removeprefix("list_"), Text)
            hint = Annotated[kind, Option(help=text)]  # type: ignore[valid-type]
            own.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=hint))
        command.__signature__ = Signature(own)
        return command

    return add_flags


def check_output(out: Path | None, *inputs: Path | None) -> None:
    for path in inputs:
        if out and path and out.exists() and path.exists() and out.samefile(path):
            raise InputError(f"--out would overwrite the input {path}.")


def read_log(path: Path, start: Text = None, end: Text = None, **columns: Any) -> "Interactions":
    import logging

    from pda_plugins import date_range, read_interactions

    log = read_interactions(path, **columns)
    if start is None and end is None:
        return log
    kept = date_range(log, start, end)
    logging.getLogger(__name__).info("%s rows lie outside the dates.", f"{len(log) - len(kept):,}")
    return kept
