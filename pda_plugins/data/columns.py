"""Deciding which column of a table holds what."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from pda_plugins.data.errors import InputError

Column = str | int | None  # a name, a position counted from 1, or None to look for a usual name

LEFT_OUT = "none"  # in place of a column that is not to be read
# In order of preference, without case, punctuation, a RecBole type or a closing "id".
_USUAL_NAMES = {
    "user": ("user", "u", "customer", "visitor", "member", "client", "reviewer", "username"),
    "item": (
        *("item", "i", "movie", "product", "book", "isbn", "article", "track", "song", "video"),
        *("stockcode", "sku", "asin", "business", "anime", "game", "artist"),
    ),
    "rating": ("rating", "bookrating", "ratings", "stars", "overall"),
    "timestamp": (
        *("timestamp", "time", "ts", "datetime", "eventtime", "unixtime", "unixreviewtime"),
        *("timestampms", "createdat", "date", "invoicedate", "orderdate", "stage"),
    ),
    "count": ("count", "counts", "popularity", "forecast", "value"),
    "rank": ("rank", "position"),
    "score": ("score", "prediction"),
    "prediction": ("prediction", "score", "rating"),
}


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).partition(":")[0].lower()).removesuffix("id")


def roles_named(cells: Sequence[str], given: Mapping[str, Column]) -> set[str]:
    """The roles that these cells would name, if they were a header."""
    plain = set(map(_plain, cells))
    usual = {role for role, names in _USUAL_NAMES.items() if plain.intersection(names)}
    named = {role for role, name in given.items() if name in cells and not str(name).isdecimal()}
    # Single letters are ids as often as names.
    return named | (usual if len(usual) > 1 or not plain & {"u", "i"} else set())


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
    given = {r: c for r, c in given.items() if c != LEFT_OUT or c in names or r in required}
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
