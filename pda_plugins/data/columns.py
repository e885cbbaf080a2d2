"""Finding a table's columns by their names or positions."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from pda_plugins.data.errors import InputError

Column = str | int | None  # a name, a position counted from 1, or None to look for a usual name
Given: TypeAlias = Mapping[str, Column]  # by role

LEFT_OUT = "none"  # in place of a column that is not to be read
_SCORES = ("pred", "est", "estimate", "predicted", "predictedrating", "predictedscore", "scores")
# In order of preference, without case, punctuation, a RecBole type or a closing "id".
_USUAL_NAMES = {
    "user": ("user", "u", "customer", "visitor", "member", "client", "reviewer", "username"),
    "item": (
        *("item", "i", "movie", "product", "book", "isbn", "article", "track", "song", "video"),
        *("stockcode", "sku", "asin", "business", "anime", "game", "artist"),
        *("items", "itemids", "recommendations", "recs"),
    ),
    "rating": ("rating", "bookrating", "ratings", "stars", "overall"),
    "timestamp": (
        *("timestamp", "time", "ts", "datetime", "eventtime", "unixtime", "unixreviewtime"),
        *("timestampms", "createdat", "date", "invoicedate", "orderdate", "stage"),
    ),
    "count": ("count", "counts", "popularity", "forecast", "value"),
    "rank": ("rank", "position"),
    "score": ("score", "prediction", *_SCORES, "rating"),
    "prediction": ("prediction", "score", *_SCORES, "rating"),
}


def plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).partition(":")[0].lower()).removesuffix("id")


def roles_named(cells: Sequence[str], given: Given) -> set[str]:
    """The roles that these cells would name, if they were a header."""
    names = set(map(plain, cells))
    usual = {role for role, known in _USUAL_NAMES.items() if names.intersection(known)}
    if len(usual) == 1 and names & {"u", "i"}:  # single letters are ids as often as names
        usual = set()
    return usual | {r for r, name in given.items() if name in cells and not str(name).isdecimal()}


def choose(
    names: list[str], given: Given, by_position: Sequence[str] | None, source: str
) -> dict[str, int]:
    """The place of each role in `given` that the table has.

    For a table without a header, `by_position` lists the roles of its columns.
    """
    wanted = {r: column for r, column in given.items() if column != LEFT_OUT or column in names}
    chosen = {
        r: _named(names, column, r, source) for r, column in wanted.items() if column is not None
    }
    if len(set(chosen.values())) < len(chosen):
        raise InputError(f"{source}: one column was given for two roles.")
    for role in [role for role in wanted if role not in chosen]:
        if by_position is None:
            found = _usual(names, role, source)
        else:
            found = [n for n, usual in enumerate(by_position[: len(names)]) if usual == role]
        if found and found[0] not in chosen.values():
            chosen[role] = found[0]
    return {role: chosen[role] for role in given if role in chosen}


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
    for usual in _USUAL_NAMES.get(role, ()):
        found = [n for n, name in enumerate(names) if plain(name) == usual]
        if len(found) > 1:
            raise InputError(
                f"{source}: the {role} could be {names[found[0]]!r} or {names[found[1]]!r}. "
                f"Choose with {role}= (--{role})."
            )
        if found:
            return found
    return []
