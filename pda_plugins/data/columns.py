"""Deciding which column of a table holds what."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from pda_plugins.data.errors import InputError

Column = str | int | None  # a name, a position counted from 1, or None to look for a usual name

# In order of preference, without case, punctuation, a RecBole type or a closing "id".
_USUAL_NAMES = {
    "user": ("user", "u", "customer", "visitor", "member", "client"),
    "item": ("item", "i", "movie", "product", "book", "isbn", "article", "track", "stockcode"),
    "rating": ("rating", "bookrating", "stars"),
    "timestamp": ("timestamp", "time", "ts", "datetime", "date", "invoicedate", "stage"),
    "count": ("count", "counts", "popularity", "forecast", "value"),
    "rank": ("rank", "position"),
    "score": ("score", "prediction"),
    "prediction": ("prediction", "score", "rating"),
}


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).partition(":")[0].lower()).removesuffix("id")


def has_header(table: pd.DataFrame, given: Mapping[str, Column]) -> bool:
    """Whether the first row of a text table names the columns."""
    first = [str(cell).strip() for cell in table.iloc[0]]
    usual = {name for names in _USUAL_NAMES.values() for name in names if len(name) > 1}
    if any(isinstance(name, str) and name in first for name in given.values()):
        return True
    if any(re.fullmatch(r"[-+]?[\d.]+", cell) for cell in first):
        return False
    if any(_plain(cell) in usual for cell in first):
        return True
    # Ids recur in their column and names do not.
    return not any((table[n] == table[n].iloc[0]).sum() > 1 for n in table.columns)


def choose(
    table: pd.DataFrame,
    given: Mapping[str, Column],
    by_position: Sequence[str],
    required: Sequence[str],
    source: str,
) -> dict[str, pd.Series]:
    """The column of each role in `given` that the table has.

    `by_position` lists the roles in the order that a table without a header has them.
    """
    names = [str(name).strip() for name in table.columns]
    chosen = {role: _named(names, c, role, source) for role, c in given.items() if c is not None}
    for role in given.keys() - chosen.keys():
        if by_position:
            found = [n for n, usual in enumerate(by_position[: len(names)]) if usual == role]
        else:
            found = _usual(names, role, source)
        if found and found[0] not in chosen.values():
            chosen[role] = found[0]
    for role in required:
        if role not in chosen:
            raise InputError(
                f"{source} has no {role} column. Its columns are: {', '.join(names)}. "
                f"Name it, or give its position, with {role}= (--{role})."
            )
    if len(set(chosen.values())) < len(chosen):
        raise InputError(f"{source}: one column was given for two roles.")
    return {role: table.iloc[:, chosen[role]] for role in given if role in chosen}


def _named(names: list[str], column: str | int, role: str, source: str) -> int:
    # A name comes first, also a number: pandas labels a headerless table's columns from 0.
    for spellings in (names, [name.partition(":")[0] for name in names]):
        if str(column) in spellings:
            return spellings.index(str(column))
    if str(column).isdecimal() and 1 <= int(column) <= len(names):
        return int(column) - 1
    raise InputError(
        f"{source} has no column {column!r} for the {role}. Its columns are: {', '.join(names)}."
    )


def _usual(names: list[str], role: str, source: str) -> list[int]:
    for usual in _USUAL_NAMES[role]:
        found = [n for n, name in enumerate(names) if _plain(name) == usual]
        if len(found) > 1:
            raise InputError(
                f"{source}: the {role} could be {names[found[0]]!r} or {names[found[1]]!r}. "
                f"Choose with {role}= (--{role})."
            )
        if found:
            return found
    return []
