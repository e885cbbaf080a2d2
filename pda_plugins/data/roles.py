"""Which roles a column's values allow. Where they allow several, the user has to choose."""

import re

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.columns import Given, plain, roles_named
from pda_plugins.data.errors import InputError
from pda_plugins.data.layouts import IF_WIDE, MOST_COLUMNS
from pda_plugins.data.values import numbers_in, refuse, to_numbers

_SAMPLE = 1_000
_DATE = r"\d[-./ ]\w+[-./ ]\d\d|\d:\d\d|\d,? \d{4}"
_RESPONSES = re.compile(r"(is|has)?(click|like|purchase|bought|watch|label|target)(s|d|ed)?")
_PLACEHOLDERS = (
    *("na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nil", r"\n", "-", "?", "."),
    *("undefined", "unknown", "missing", "(not set)", "anonymous", "anon", "guest"),
)


def _sample(column: pd.Series) -> pd.Series:
    return column.iloc[:: len(column) // _SAMPLE + 1].dropna().astype(object)


def _kind(column: pd.Series) -> str:
    """One of time, scale (numbers up to 10, or with fractions), whole (others) and text."""
    cells = _sample(column)
    numbers = numbers_in(cells)
    if np.isfinite(numbers).sum() <= len(numbers) / 2:
        return "time" if cells.astype(str).str.contains(_DATE).mean() > 0.5 else "text"
    numbers = numbers[np.isfinite(numbers)]
    if np.mean(numbers >= 1e6) > 0.95:
        return "time"
    return "scale" if np.abs(numbers).max() <= 10 or (numbers % 1).any() else "whole"


def _unix_units(numbers: Array) -> Array:
    """0 for Unix seconds from 1985 to 2049, 1 for milliseconds, and so on; -1 for other numbers."""
    edges = [bound * 1000**unit for unit in range(4) for bound in (5e8, 2.5e9)]
    place = np.searchsorted(edges, numbers)
    return np.where(place % 2, place // 2, -1)


def log_roles(table: pd.DataFrame, given: Given, layout: str | None, name: str) -> list[str]:
    """The roles of the columns of a log without a header."""
    kinds = [_kind(column) for _, column in table.items()]
    is_stated = given["user"] is not None or given["item"] is not None
    doubt = None if is_stated or len(kinds) < 3 else _doubt_of_ids(table, kinds, layout)
    if doubt:
        raise InputError(
            f"{name} has no header, and {doubt}. Give the positions of its columns with user= "
            f"and item= (--user, --item). {IF_WIDE}"
        )
    match kinds[2:]:
        case [] | ["scale" | "whole"]:
            return ["user", "item", "rating"]
        case ["scale" | "whole", "time", *_] | ["scale", "whole"]:
            return ["user", "item", "rating", "timestamp"]
        case ["time"] | ["time", "scale", *_]:
            return ["user", "item", "timestamp", "rating"]
    if given["rating"] is None and given["timestamp"] is None:
        raise InputError(
            f"{name} has no header, and its values do not show which column is a rating and which "
            f"a time. Give their positions, or 'none', with rating= and timestamp= (--rating, "
            f"--timestamp). {IF_WIDE}"
        )
    return ["user", "item", *("timestamp" if kind == "time" else "" for kind in kinds[2:])]


def _doubt_of_ids(table: pd.DataFrame, kinds: list[str], layout: str | None) -> str | None:
    """Why the first two columns may not be the user and the item."""
    for place in (0, 1):
        if kinds[place] == "time" and "time" not in kinds[2:]:
            numbers = numbers_in(_sample(table.iloc[:, place]))
            if (np.isnan(numbers) | (_unix_units(numbers) >= 0)).all():
                return f"column {place + 1} holds times"
    if kinds[1] == "scale" and kinds[2] == "whole" and len(table) > 20:
        return "column 2 looks more like ratings than column 3"
    third_like_items = kinds[2] in ("whole", "text") or kinds[1] == kinds[2] == "time"
    if layout is None and (third_like_items or len(kinds) > MOST_COLUMNS):
        users = table.iloc[:, 0]
        if len(users) > 1 and users.iloc[:_SAMPLE].is_unique and users.is_unique:
            return "no value recurs in column 1"
    return None


def response_column(unused: list[pd.Series], has_ratings: bool, name: str) -> pd.Series | None:
    """The column of 0 and 1 that says whether the user responded, if one is to be the rating."""
    binary = [column for column in unused if _is_binary(_sample(column)) and _has_both(column)]
    responses = [column for column in binary if _RESPONSES.fullmatch(plain(column.name))]
    if len(responses) == 1 and not has_ratings:
        return responses[0]
    if responses or (binary and not has_ratings):
        doubtful = str((responses or binary)[0].name)
        raise InputError(
            f"{name}: column {doubtful!r} holds only yes and no, or 1 and 0. If a 0 means that the "
            f"user did not respond, give rating={doubtful!r} (--rating), which leaves those rows "
            "out. If every row is an interaction, name another column or 'none' there."
        )
    return None


def _is_binary(column: pd.Series) -> bool:
    return bool(np.isin(numbers_in(column), (-1, 0, 1)).all())


def _has_both(column: pd.Series) -> bool:
    cells = column.dropna()
    return _is_binary(cells) and len(np.unique(numbers_in(cells) > 0)) == 2


def has_refusals(ratings: Array) -> bool:
    """Whether the ratings are only yes (1) and no (0 or -1), with at least one no."""
    return ratings.max() <= 1 and ratings.min() < 1 and bool(np.isin(ratings, (-1, 0, 1)).all())


def check_ratings(ratings: Array, column: object, name: str) -> None:
    if ratings.max() >= 1e7 and np.median(ratings) >= 1e7:
        raise InputError(
            f"{name}: column {column!r} holds numbers such as {ratings.max():.0f}, which are times "
            "or ids, and not ratings. Name the right columns, or 'none', with rating= and "
            "timestamp= (--rating, --timestamp)."
        )


def check_time_unit(times: Array, column: object, name: str) -> None:
    if times.max() < 5e8 or times.max() < 5 * times.min():
        return
    units = _unix_units(times)
    is_small = times < 1e8  # such as 20240131 or a day's number. A few of them are strays.
    if np.mean((units < 0) & ~is_small) > 0.01:  # a clock of its own, which passes every size
        return
    if len(np.unique(units[units >= 0])) > 1 or 0.05 < is_small.mean() < 1:
        raise InputError(
            f"{name}: column {column!r} holds times in two units, from {times.min():.15g} to "
            f"{times.max():.15g}. Convert them to one, or give timestamp='none' (--timestamp)."
        )


def placeholders(codes: Array, ids: pd.Index) -> Array:
    """Whether each id seems to stand for nobody or nothing, as NA does among numbers."""
    if ids.dtype.kind in "iuf":
        return _with_most_rows((ids == 0) | (ids == -1), codes)
    text = pd.Series(ids.astype(str), dtype="string[pyarrow]")
    is_word = ~text.str.contains(r"\d").to_numpy(bool)
    is_usual = np.zeros(len(ids), bool)
    is_usual[is_word] = text[is_word].str.lower().isin(_PLACEHOLDERS)
    few_other_words = (is_word & ~is_usual).sum() < (~is_word).sum() / 20
    if is_usual.any() and few_other_words:
        return is_usual
    is_only_word = is_word & (is_word.sum() == 1)
    return _with_most_rows(is_usual | is_only_word | text.isin(["0", "-1"]).to_numpy(), codes)


def _with_most_rows(could_be: Array, codes: Array) -> Array:
    """A weak sign counts only for an id that has far more rows than the rest."""
    if (~could_be).sum() < 100 or not could_be.any():
        return np.zeros(len(could_be), bool)
    counts = np.bincount(codes + 1, minlength=len(could_be) + 1)[1:]  # -1 is an empty cell
    return could_be & (counts > len(codes) / 5) & (counts > 10 * counts[~could_be].max())


def list_roles(table: pd.DataFrame, given: Given, name: str) -> list[str]:
    """The roles of the columns of lists without a header."""
    if given["rank"] is not None or given["score"] is not None:
        return ["user", "item"]
    if table.shape[1] > 2 and (
        given["user"] not in (None, 1, "1") or given["item"] not in (None, 2, "2")
    ):
        return []  # the other columns are then refused as rivals for the order
    roles = [_order_role(table.iloc[:, 0], column) for _, column in table.iloc[:, 2:5].items()]
    if roles not in ([], ["rank"], ["score"], ["rank", "score"], ["score", "rank"]):
        raise InputError(
            f"{name} has no header, and its values do not show what orders the lists. Give the "
            "column's position with rank= (--rank) if the lowest comes first, or with score= "
            f"(--score) if the highest does. score='none' keeps the order of the rows. {IF_WIDE}"
        )
    return ["user", "item", *roles]


def _order_role(users: pd.Series, column: pd.Series) -> str:
    """Rank or score, where the values are evidently one of them. Otherwise it is empty."""
    rows = pd.DataFrame({"user": pd.factorize(users)[0], "value": numbers_in(column)}).dropna()
    if rows.empty or _kind(column) == "time":
        return ""
    values, by_user = rows["value"], rows.groupby("user")["value"]
    steps = by_user.diff().dropna()
    falls = (steps <= 0).all() and (steps < 0).any()
    if (values % 1).any() or values.min() < 0:
        # Long lists that rise throughout may be distances, of which the lowest is best.
        rises = len(steps) >= 20 and (steps >= 0).all() and (steps > 0).any()
        return "" if rises else "score"
    counts_places = values.min() <= 1 and values.max() <= 3 * by_user.size().max()
    if counts_places and not rows.duplicated().any():
        return "" if falls else "rank"  # 3, 2, 1 may be scores, or ranks from the last up
    return "score" if falls else ""


def rivals(
    chosen: pd.Series | None, unused: list[pd.Series], users: pd.Series | Array
) -> list[str]:
    """Unused columns that may be the scores, if none is `chosen` or it may hold true ratings."""
    label = "rating" if chosen is None else plain(chosen.name)
    if label == "score":  # only a name such as est stands against it
        unused = [c for c in unused if roles_named([str(c.name)], {}) == {"score", "prediction"}]
    elif label != "rating":
        return []
    found = []
    for column in unused:
        is_index = plain(column.name) in ("", "unnamed", "index")
        if (
            not is_index
            and _kind(column) != "text"
            and np.isfinite(numbers_in(_sample(column))).any()
        ):
            by_user = pd.Series(numbers_in(column)).groupby(pd.factorize(users)[0])
            if (by_user.max() > by_user.min()).any():
                found.append(str(column.name))
    return found


def check_ranks(column: pd.Series, name: str) -> None:
    if column.dtype.kind not in "iu":
        problem = (
            "is not a rank. If the highest value is best, give the column as score= (--score)."
        )
        refuse(to_numbers(column, name) % 1 != 0, column, name, problem)
