"""The flags that state a budget."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from pda_plugins.data.errors import InputError

_BY_ITEM = "a number, or a file with the columns item and count."
Limits = Annotated[list[str] | None, Option(help="A limit on bias, e.g. 'Gini<=0.9'; repeatable.")]
Floor = Annotated[str | None, Option(help=f"The fewest lists for an item: {_BY_ITEM}")]
Cap = Annotated[str | None, Option(help=f"The most lists for an item: {_BY_ITEM}")]


def as_options(budget: list[str] | None, floor: str | None, cap: str | None) -> dict[str, Any]:
    """Those of the three that were given."""
    options = {"budget": budget, "floor": _counts("--floor", floor), "cap": _counts("--cap", cap)}
    return {name: value for name, value in options.items() if value is not None}


def _counts(flag: str, text: str | None) -> int | Path | None:
    if text is None:
        return None
    if text.isdecimal():
        return int(text)
    if not Path(text).exists():
        raise InputError(f"{flag}: {text!r} is neither a whole number of lists nor a file.")
    return Path(text)
