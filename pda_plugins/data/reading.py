"""Reading logs and ranked lists from files and tables."""

import logging
from collections.abc import Callable, Sequence
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from pda_plugins.data import roles
from pda_plugins.data.arrays import Array
from pda_plugins.data.columns import LEFT_OUT, Column, Given, roles_named
from pda_plugins.data.errors import InputError, check_choice
from pda_plugins.data.finding import find_columns
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.layouts import Form
from pda_plugins.data.sources import resolve
from pda_plugins.data.text import UNDECODED, as_utf8
from pda_plugins.data.times import to_times
from pda_plugins.data.values import is_missing, numbers_in, refuse, to_codes, to_ids, to_numbers
from pda_plugins.data.writing import unescape

# Any table with Arrow's C interface is taken too, and so is a SciPy sparse matrix.
Table: TypeAlias = pd.DataFrame | pa.Table | str | PathLike[str] | Sequence[str | PathLike[str]]
Data: TypeAlias = Interactions | Table
ANY_RATING = -np.inf  # as min_train_rating, it keeps even the zeros of clicks
logger = logging.getLogger(__name__)


def read_interactions(
    source: Data,
    *,
    user: Column = None,
    item: Column = None,
    rating: Column = None,
    timestamp: Column = None,
    time_format: str | None = None,
    min_train_rating: float | None = None,
    missing_ids: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    layout: str | None = None,
    sheet: str | None = None,
) -> Interactions:
    """Read a log from a table, a sparse matrix, a file, a Parquet folder or several files.

    Columns are found by their usual names; the keywords name others, or give positions from 1, and
    "none" leaves a rating or a time out. Rows rated below `min_train_rating` are left out, and so
    by default are the zeros of a column of 0 and 1. `missing_ids` says whether to "drop" or "keep"
    rows with an id such as NA. `layout` is "wide" if a row has all of a user's items, or "long".
    """
    options: dict[str, Any] = {
        **{"user": user, "item": item, "rating": rating, "timestamp": timestamp},
        **{"encoding": encoding, "header": header, "layout": layout, "sheet": sheet},
        **{"time_format": time_format, "missing_ids": missing_ids},
    }
    if not isinstance(source, Interactions):
        log, _ = read_log(source, {}, min_train_rating=min_train_rating, **options)
        if time_format is not None:
            log.times("time_format")
        return log
    if stated := [key for key, value in options.items() if value is not None]:
        raise InputError(f"{stated[0]}= does not apply to a log that has been read already.")
    if min_train_rating is None or min_train_rating == ANY_RATING:
        return source
    return source.rated_from(
        min_train_rating, _positives(source.ratings, min_train_rating, "The log")
    )


def read_log(
    source: Table,
    further: Given,
    *,
    time_format: str | None = None,
    min_train_rating: float | None = None,
    missing_ids: str | None = None,
    **options: Any,
) -> tuple[Interactions, dict[str, pd.Series]]:
    """The log and, for the same rows, the columns of `further` roles."""
    given = {role: options.pop(role, None) for role in ("user", "item", "rating", "timestamp")}
    given, form = given | dict(further), Form(**options)
    found = find_columns(
        source, given, form, lambda table, name: roles.log_roles(table, given, form.layout, name)
    )
    columns, name = found.columns, found.name
    if given["rating"] is None:
        responses = roles.response_column(found.unused, "rating" in columns, name)
        if responses is not None:
            found.use("rating", responses)
    found.report()
    del found

    # Each column's text is let go as soon as it has become numbers.
    users, user_ids = _log_ids(columns, "user", missing_ids, name)
    items, item_ids = _log_ids(columns, "item", missing_ids, name)
    ratings = times = None
    if "rating" in columns:
        label = columns["rating"].name
        remedy = ", or leave the ratings out with rating='none' (--rating none)"
        ratings = to_numbers(columns.pop("rating"), name, remedy)
        roles.check_ratings(ratings, label, name)
    if "timestamp" in columns:
        times = to_times(columns.pop("timestamp"), name, time_format)
    pa.default_memory_pool().release_unused()
    log = Interactions(users, items, user_ids, item_ids, ratings, times)

    is_stated = min_train_rating is not None
    if min_train_rating is None and ratings is not None and roles.has_refusals(ratings):
        min_train_rating = 1
    if min_train_rating == ANY_RATING:
        min_train_rating = None
    if min_train_rating is None and missing_ids != "drop":
        return log, columns
    kept = has_ids = (users >= 0) & (items >= 0)
    if min_train_rating is not None:
        kept = has_ids & _positives(ratings, min_train_rating, name)
    if not kept.any():
        raise InputError(f"{name} has no rows left once those with missing ids are dropped.")
    # A low rating shows that the user has had the item. A click of 0 does not.
    if is_stated and min_train_rating is not None:
        log = log.at(has_ids).rated_from(min_train_rating, kept[has_ids])
    else:
        log = log.take(kept)
    return log, {role: column[kept] for role, column in columns.items()}


def _log_ids(
    columns: dict[str, pd.Series], role: str, missing_ids: str | None, name: str
) -> tuple[Array, pd.Index]:
    """Takes the column out of `columns`. Rows that are to be dropped have the code -1."""
    if missing_ids is not None:
        check_choice("missing_ids", missing_ids, ("drop", "keep"))
    column = columns.pop(role)
    codes, ids = to_codes(column, name)
    missing = is_missing(ids)
    if missing_ids != "drop" and (missing.any() or codes.min() < 0):
        problem = "is not an id. Fill it in, or give missing_ids='drop' (--missing-ids)."
        refuse(np.append(missing, True)[codes], column, name, problem)
    if missing_ids != "keep":
        missing |= roles.placeholders(codes, ids)
    if missing_ids == "drop":
        codes = np.where(np.append(missing, True)[codes], -1, codes)
        logger.info(
            "%s: %s rows have no %s, and are left out.", name, f"{(codes < 0).sum():,}", role
        )
    elif missing.any():
        problem = (
            f"seems to stand for a missing {role}, and its rows would all become one {role}. Give "
            "missing_ids='drop' to leave them out, or 'keep' if it is an id (--missing-ids)."
        )
        refuse(missing[codes], column, name, problem)
    return codes, ids


def _positives(ratings: Array | None, threshold: float, name: str) -> Array:
    if ratings is None:
        raise InputError(f"{name} has no ratings for min_train_rating (--min-train-rating).")
    if not isinstance(threshold, Real):
        raise InputError(f"min_train_rating must be a number, not {threshold!r}.")
    kept = ratings >= threshold
    if not kept.any():
        raise InputError(
            f"{name}: no rating reaches {threshold:g}, so no row is left. Give a lower "
            "min_train_rating= (--min-train-rating), or rating='none' (--rating none)."
        )
    if n_below := len(kept) - kept.sum():
        logger.info("%s: %s rows rated below %g are left out.", name, f"{n_below:,}", threshold)
    return kept


def read_lists(
    source: Table,
    *,
    user: Column = None,
    item: Column = None,
    rank: Column = None,
    score: Column = None,
    encoding: str | None = None,
    header: bool | None = None,
    layout: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read ranked lists that any tool wrote: user, item, and a rank or a score if there is one.

    `rank` names a column whose lowest value is best, and `score` one whose highest is. With "none"
    for both, the order of the rows is the ranking. The rest is as in `read_interactions`.
    """
    given = {"user": user, "item": item, "rank": rank, "score": score}
    columns, name = list_columns(source, given, Form(encoding, header, layout, sheet))
    lists = {}
    for role, column in columns.items():
        if role in ("user", "item"):
            codes, ids = to_ids(column, name)
            lists[role] = unescape(ids).take(codes)
        elif role == "score" and "rank" in columns:  # which may then have gaps
            lists[role] = numbers_in(column)
        else:
            lists[role] = to_numbers(column, name)
    return pd.DataFrame(lists)


def list_columns(source: Table, given: Given, form: Form) -> tuple[dict[str, pd.Series], str]:
    """The columns of ranked lists by role, and the source's name for messages."""
    if given["score"] not in (None, LEFT_OUT) and given["rank"] is None:
        given = {**given, "rank": LEFT_OUT}  # which would otherwise come before the score
    found = find_columns(
        source, given, form, lambda table, name: roles.list_roles(table, given, name)
    )
    columns, name = found.columns, found.name
    if "rank" in columns:
        roles.check_ranks(columns["rank"], name)
    elif given["rank"] is None and given["score"] is None:
        rivals = roles.rivals(columns.get("score"), found.unused, columns["user"])
        if rivals:
            raise InputError(
                f"{name}: column {rivals[0]!r} may order the lists. Name the column that does "
                "with score= (--score) if the highest comes first, or with rank= (--rank) if the "
                "lowest does. score='none' keeps the order of the rows."
            )
    found.report()
    return columns, name


def read_item_values(source: Table) -> pd.Series | Interactions:
    """The count or popularity of each item or, if the table has users, its log."""
    source = resolve(source)

    def order(table: pd.DataFrame, _: str) -> list[str]:
        return ["user", "item"] if table.shape[1] > 2 else ["item"]

    found = find_columns(source, dict.fromkeys(("item", "count", "user")), Form(), order, ["item"])
    columns, name = found.columns, found.name
    if "user" in columns:
        return read_interactions(source)
    if "count" not in columns and len(found.unused) == 1:
        label = str(found.unused[0].name)
        if not label.isdecimal() and roles_named([label], {}) <= {"score", "prediction"}:
            found.use("count", found.unused[0])
    if "count" not in columns:
        raise InputError(f"{name} needs a header with item and count, or with user and item.")
    found.report()
    codes, ids = to_ids(columns["item"], name)
    return pd.Series(to_numbers(columns["count"], name), unescape(ids).take(codes))


def read_ids(path: Path, role: str) -> list[str]:
    """The ids on the lines of a .txt file, or in the "user" or "item" column of any other table."""
    if path.suffix == ".txt":
        text = as_utf8(path.read_bytes(), None, str(path)).decode()
        if UNDECODED in text:
            raise InputError(f"{path} is not UTF-8. Save it so.")
        return [line.strip() for line in text.splitlines() if line.strip()]
    found = find_columns(path, {role: None}, Form(), lambda *_: [role], [role])
    found.report()
    return unescape(to_ids(found.columns[role], found.name)[1]).tolist()


def read_columns(
    source: Table,
    given: Given,
    order: Callable[[pd.DataFrame], Sequence[str]] = lambda _: (),
    required: Sequence[str] = ("user", "item"),
) -> tuple[dict[str, pd.Series], str]:
    """The columns by role, and the source's name for messages.

    `order` gives the roles of a file's columns when it has no header.
    """
    found = find_columns(source, given, Form(), lambda table, _: order(table), required)
    found.report()
    return found.columns, found.name
