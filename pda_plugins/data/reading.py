"""Reading logs and ranked lists from files and DataFrames."""

import logging
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from pda_plugins.data.columns import Column, choose, has_header
from pda_plugins.data.errors import InputError
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.tables import read_table
from pda_plugins.data.values import looks_like_times, to_ids, to_numbers, to_times
from pda_plugins.data.writing import unescape

Table: TypeAlias = pd.DataFrame | str | PathLike[str]
Data: TypeAlias = Interactions | Table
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
    """Read a log from a DataFrame or a CSV, TSV, `::`, RecBole `.inter` or Parquet file.

    Columns are found by their usual names; the keywords name others, or give positions from 1.
    Without a header the order is user, item, rating, timestamp. No row is dropped.
    """
    if isinstance(source, Interactions):
        return source

    def order(table: pd.DataFrame) -> list[str]:
        no_rating = table.shape[1] == 3 and looks_like_times(table.iloc[:, 2])
        return ["user", "item", *["rating"] * (not no_rating), "timestamp"]

    given = {"user": user, "item": item, "rating": rating, "timestamp": timestamp}
    columns, name = read_columns(source, given, order)
    users, user_ids = to_ids(columns["user"], name)
    items, item_ids = to_ids(columns["item"], name)
    ratings = to_numbers(columns["rating"], name) if "rating" in columns else None
    times = to_times(columns["timestamp"], name, time_format) if "timestamp" in columns else None
    return Interactions(users, items, user_ids, item_ids, ratings, times)


def read_lists(source: Table, *, user: Column = None, item: Column = None) -> pd.DataFrame:
    """Read ranked lists that any tool wrote: user, item, and a rank or a score if there is one.

    Without a header, a third column that counts up within each user is a rank; any other, a score.
    """

    def order(table: pd.DataFrame) -> list[str]:
        if table.shape[1] < 3:
            return ["user", "item"]
        third = pd.to_numeric(table.iloc[:, 2].astype(object), errors="coerce")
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
    columns, name = read_columns(path, given, required=("item",))
    if "user" in columns:
        return read_interactions(path)
    if "count" not in columns:
        raise InputError(f"{name} needs a header with item and count, or with user and item.")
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
        name, table = str(source), read_table(Path(source).expanduser())
        if isinstance(table.columns, pd.RangeIndex) and len(table):
            if has_header(table, given):
                table = table.iloc[1:].set_axis(table.iloc[0].fillna("").tolist(), axis=1)
            else:
                table = table.set_axis(np.arange(1, table.shape[1] + 1).astype(str), axis=1)
                by_position = order(table)
    else:
        raise InputError(f"Expected a DataFrame or a path, not {type(source).__name__}.")
    if not len(table):
        raise InputError(f"{name} has no rows.")
    columns = choose(table, given, by_position, required, name)
    if not isinstance(source, pd.DataFrame):
        roles = ", ".join(f"{role} = column {column.name}" for role, column in columns.items())
        logger.info("%s: %s rows; %s", name, f"{len(table):,}", roles)
    return columns, name
