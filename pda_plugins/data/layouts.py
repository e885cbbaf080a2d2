"""How a table is laid out: where its header stands, and whether a row has one item or many."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pda_plugins.data.columns import Given, roles_named
from pda_plugins.data.errors import InputError, check_choice
from pda_plugins.data.sources import from_arrow

Rows: TypeAlias = list[list[str]]  # the first rows of a text file
IF_WIDE = "If each row is a user and then their items, give layout='wide' (--layout wide)."
MOST_COLUMNS = 6  # more than a log without a header usually has
_TITLE_ROWS = 30
_NUMBER_OR_DATE = re.compile(r"[-+]?\.?\d[-+\d.,:/ TZEe]*")
LIST_AS_TEXT = re.compile(r"(?s)\[.*\]$|[A-Za-z_]*\d\w*(?:[ ,;|] *[A-Za-z_]*\d\w*)+$")
ENTRY = re.compile(r"[^][\s,;|'\"]+")  # of such a list


@dataclass(frozen=True)
class Form:
    """What the user says of a source. None leaves it to the evidence."""

    encoding: str | None = None
    header: bool | None = None
    layout: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.layout is not None:
            check_choice("layout", self.layout, ("long", "wide"))
        if self.header is not None and not isinstance(self.header, bool):
            raise InputError(f"header must be True or False, not {self.header!r}.")

    def refuse(self, name: str, *keys: str) -> None:
        """Raise if one of these keys, which mean nothing for the source, is set."""
        for key in keys:
            if getattr(self, key) is not None:
                raise InputError(f"{key}= (--{key}) does not apply to {name}.")


def named_header(rows: Rows, given: Given) -> int | None:
    """The place of a row near the top that names the user or the item, and another column."""
    for place, row in enumerate(rows[:_TITLE_ROWS]):
        cells = list(filter(None, row))
        roles = roles_named(cells, given)
        if len(roles) > 1 and roles & {"user", "item"}:
            return place
        if len(cells) > 1 and all(map(_NUMBER_OR_DATE.fullmatch, cells)):
            break
    return None


def find_header(rows: Rows, given: Given, stated: bool | None, name: str) -> int | None:
    """The place of the header, or None if the rows have none."""
    if stated is False:
        return None
    if (place := named_header(rows, given)) is not None:
        return place
    place = next((n for n, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
    first = rows[place]
    below = [row for row in rows[place + 1 :] if any(row) and len(row) == len(first)]
    has_header = stated or _is_header(first, below, given)
    if has_header is None:
        raise InputError(
            f"{name}, row {place + 1}: {', '.join(first):.60} could be data, or names or pandas' "
            "numbers for the columns. Say which with header=True or False (--header, --no-header)."
        )
    return place if has_header else None


def _is_header(first: list[str], below: Rows, given: Given) -> bool | None:
    """None where nothing tells."""
    numbered = list(map(str, range(len(first))))
    if first == ["", *numbered[:-1]]:  # pandas' index, and its numbers for the columns
        return True
    if first == numbered and below:
        return None
    if any(map(_NUMBER_OR_DATE.fullmatch, first)):
        return False
    if roles_named(first, given):
        return True
    columns = list(zip(first, zip(*below, strict=True), strict=False))
    if any(cell and cell in column for cell, column in columns):  # ids recur, and names do not
        return False
    if any(all(map(_NUMBER_OR_DATE.fullmatch, column)) for _, column in columns):
        return True
    # Above ids such as u17, a name is what has no digit.
    has_digit = re.compile(r"\d").search
    above_codes = [cell for cell, column in columns if all(map(has_digit, column))]
    return not any(map(has_digit, above_codes)) if above_codes else None


def is_wide(rows: Rows) -> bool:
    """Whether rows without a header are evidently a user and then their items."""
    rows = [row for row in rows if any(row)]
    lists = [list(filter(None, row[1:])) for row in rows]
    if len({row[0] for row in rows}) < len(rows) or any(len(set(own)) < len(own) for own in lists):
        return False
    lengths = Counter(map(len, lists))
    usual_length, n_usual = lengths.most_common(1)[0]
    is_ragged = len(lengths) > 2 and n_usual <= len(lists) / 2
    if is_ragged and all(item.isdecimal() for items in lists for item in items):
        return True
    if not is_ragged and usual_length < MOST_COLUMNS:
        return False
    # The same items turn up in different places, as ratings and times would not.
    places = [{own[n] for own in lists if n < len(own)} for n in range(min(max(lengths), 100))]
    n_places = Counter(item for items in places for item in items)
    telling = places[: 3 if is_ragged else usual_length]
    return all(any(n_places[item] > 1 for item in items) for items in telling)


def check_wide(names: list[str], source: str) -> None:
    """Under layout="wide", every column but the first would be read as items."""
    if roles := roles_named(names[1:], {}) - {"item"}:
        raise InputError(
            f"{source} has a {min(roles)} column after its first. With layout='wide' (--layout), "
            "the user comes first and all other columns are items."
        )


def stack(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each item of a table whose first column is the user, and whose others are items."""
    cells = table.iloc[:, 1:].to_numpy(object)
    rows, places = np.nonzero(pd.notna(cells))
    return pd.DataFrame({"user": table.iloc[rows, 0], "item": cells[rows, places]})


def lists_in(column: pd.Series) -> pa.Array | None:
    """The column's cells if they are lists, or lists written as text such as "[3, 1, 2]"."""
    top = column.iloc[:: len(column) // 100 + 1].dropna()
    if top.empty or column.dtype.kind not in "OU":
        return None
    if isinstance(top.iloc[0], list | np.ndarray):
        with suppress(pa.ArrowException):  # what is left is refused as no id
            return pa.array(column)
    if isinstance(top.iloc[0], str) and top.astype(str).str.match(LIST_AS_TEXT).mean() > 0.5:
        return pa.array(column.fillna("").astype(str).str.findall(ENTRY))
    return None


def explode(table: pd.DataFrame, lists: pa.Array, place: int) -> pd.DataFrame:
    """A row for each entry of `lists`, the column at `place`, and of other lists as long."""
    lengths = pc.list_value_length(lists).fill_null(0)
    rows = np.repeat(np.arange(len(table)), lengths.to_numpy())
    parts = []
    for n, (name, column) in enumerate(table.items()):
        cells = lists if n == place else lists_in(column)
        if cells is None or not pc.list_value_length(cells).fill_null(0).equals(lengths):
            parts.append(column.iloc[rows].reset_index(drop=True))
            continue
        entries = pa.table({str(name): pc.list_flatten(cells)})
        if pa.types.is_struct(entries[0].type):  # records, as LensKit and Spark write
            entries = pa.Table.from_struct_array(entries[0])
        parts.append(from_arrow(entries).reset_index(drop=True))
    return pd.concat(parts, axis=1).set_axis(table.index[rows])
