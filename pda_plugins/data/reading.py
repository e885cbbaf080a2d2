"""Reading logs and ranked lists from files and DataFrames."""

import logging
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from pda_plugins.data.columns import Column, choose
from pda_plugins.data.errors import InputError
from pda_plugins.data.headers import name_columns
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.limits import check_rows
from pda_plugins.data.tables import read_table
from pda_plugins.data.times import looks_like_times, to_times
from pda_plugins.data.values import numbers_in, refuse, to_ids, to_numbers
from pda_plugins.data.writing import unescape

Table: TypeAlias = pd.DataFrame | str | PathLike[str]
Data: TypeAlias = Interactions | Table
_NEEDS_HEADER = "needs a header with item and count, or with user and item."
logger = logging.getLogger(__name__)


def read_interactions(
    source: Data,
    *,
    user: Column = None,
    item: Column = None,
    rating: Column = None,
    timestamp: Column = None,
    time_format: str | None = None,
) -> Interactions:
    """Read a log from a DataFrame, text with separators, Parquet, JSON Lines or a workbook.

    Columns are found by their usual names; the keywords name others, or give positions from 1, and
    "none" leaves a rating or a time out. Without a header the order is user, item, rating,
    timestamp. No row is dropped.
    """
    if isinstance(source, Interactions):
        return source

    def order(table: pd.DataFrame) -> list[str]:
        no_rating = table.shape[1] == 3 and looks_like_times(table.iloc[:, 2])
        return ["user", "item", *["rating"] * (not no_rating), "timestamp"]

    given = {"user": user, "item": item, "rating": rating, "timestamp": timestamp}
    columns, name = read_columns(source, given, order)
    # Each column's text is let go as soon as it has become numbers.
    users, user_ids = to_ids(columns.pop("user"), name)
    items, item_ids = to_ids(columns.pop("item"), name)
    ratings = times = None
    if "rating" in columns:
        remedy = ", or leave the ratings out with rating='none' (--rating none)"
        ratings = to_numbers(columns.pop("rating"), name, remedy)
    if "timestamp" in columns:
        times = to_times(columns.pop("timestamp"), name, time_format)
    pa.default_memory_pool().release_unused()
    return Interactions(users, items, user_ids, item_ids, ratings, times)


def read_lists(source: Table, *, user: Column = None, item: Column = None) -> pd.DataFrame:
    """Read ranked lists that any tool wrote: user, item, and a rank or a score if there is one.

    Without a header, a third column that counts up within each user is a rank; any other, a score.
    """

    def order(table: pd.DataFrame) -> list[str]:
        if table.shape[1] < 3:
            return ["user", "item"]
        third = numbers_in(table.iloc[:, 2])
        place = table.groupby(table.columns[0]).cumcount()
        is_rank = (third == place).all() or (third == place + 1).all()
        return ["user", "item", "rank" if is_rank else "score"]

    given = {"user": user, "item": item, "rank": None, "score": None}
    columns, name = read_columns(source, given, order)
    lists = {}
    for role, column in columns.items():
        if role in ("user", "item"):
            codes, ids = to_ids(column, name)
            lists[role] = unescape(ids).take(codes)
        else:
            lists[role] = to_numbers(column, name)
    return pd.DataFrame(lists)


def read_item_values(path: Path) -> pd.Series | Interactions:
    """The count or popularity of each item or, if the file has users, its log."""
    given = dict.fromkeys(("item", "count", "user"))

    def order(table: pd.DataFrame) -> list[str]:
        if table.shape[1] < 3:
            raise InputError(f"{path} {_NEEDS_HEADER}")
        return ["user", "item"]

    columns, name = read_columns(path, given, order, required=("item",))
    if "user" in columns:
        return read_interactions(path)
    if "count" not in columns:
        raise InputError(f"{name} {_NEEDS_HEADER}")
    codes, ids = to_ids(columns["item"], name)
    return pd.Series(to_numbers(columns["count"], name), unescape(ids).take(codes))


def read_columns(
    source: Table,
    given: Mapping[str, Column],
    order: Callable[[pd.DataFrame], Sequence[str]] = lambda _: (),
    required: Sequence[str] = ("user", "item"),
) -> tuple[dict[str, pd.Series], str]:
    """The columns by role, and the source's name for messages.

    `order` gives the roles of a file's columns when it has no header.
    """
    by_position: Sequence[str] = ()
    if isinstance(source, pd.DataFrame):
        name, table = "The DataFrame", source
    elif isinstance(source, str | PathLike):
        name = str(source)
        table, has_header = name_columns(read_table(Path(source).expanduser()), given, name)
        by_position = () if has_header else order(table)
    else:
        raise InputError(f"Expected a DataFrame or a path, not {type(source).__name__}.")
    if not len(table):
        raise InputError(f"{name} has no rows.")
    check_rows(len(table), name)
    columns = choose(table, given, by_position, required, name)
    if not isinstance(source, pd.DataFrame):
        _refuse_second_header(list(columns.values()), name)
        roles = ", ".join(f"{role} = column {column.name}" for role, column in columns.items())
        logger.info("%s: %s rows; %s", name, f"{len(table):,}", roles)
    return columns, name


def _refuse_second_header(columns: list[pd.Series], source: str) -> None:
    first = columns[0]
    if not first.name.isdecimal() and pd.api.types.is_string_dtype(first):
        again = (first == first.name).to_numpy(bool, na_value=False)
        for other in columns[1:] if again.any() else ():
            again = again & (other.astype(str) == other.name).to_numpy()
        refuse(again, first, source, "repeats the header, as in joined files. Remove the row.")
