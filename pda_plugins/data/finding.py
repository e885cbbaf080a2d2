"""From a source to its columns by role: the way that every table comes in."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from pda_plugins.data.columns import Given, choose, plain
from pda_plugins.data.errors import InputError
from pda_plugins.data.layouts import IF_WIDE, Form, check_wide, explode, lists_in, stack
from pda_plugins.data.limits import check_rows
from pda_plugins.data.sources import resolve
from pda_plugins.data.tables import read_files
from pda_plugins.data.values import refuse

Order: TypeAlias = Callable[[pd.DataFrame, str], Sequence[str]]
logger = logging.getLogger(__name__)


@dataclass
class Found:
    """A source's columns by role, its other columns, and its name for messages."""

    columns: dict[str, pd.Series]
    unused: list[pd.Series]
    name: str
    is_file: bool

    def use(self, role: str, column: pd.Series) -> None:
        self.columns[role] = column
        self.unused = [other for other in self.unused if other is not column]

    def report(self) -> None:
        text = ", ".join(f"{role} = column {column.name}" for role, column in self.columns.items())
        if self.unused:
            text += "; unused: " + ", ".join(repr(str(column.name)) for column in self.unused)
        if self.is_file or self.unused:
            n_rows = len(next(iter(self.columns.values())))
            logger.info("%s: %s rows; %s", self.name, f"{n_rows:,}", text)


def find_columns(
    source: Any, given: Given, form: Form, order: Order, required: Sequence[str] = ("user", "item")
) -> Found:
    """Open the source with a row for each item, and find the column of each role in `given`.

    `order` gives the roles of the columns of a file that has no header, from its table and name.
    """
    source = resolve(source)
    is_file = isinstance(source, list)
    if is_file:
        name = str(source[0].path) + (f" and {len(source) - 1} more" if source[1:] else "")
        table = read_files(source, given, form)
    else:
        name, table = "The table", source
        form.refuse("a table in memory", "encoding", "header", "sheet")
    if not len(table):
        raise InputError(f"{name} has no rows.")
    if form.layout == "wide" and table.shape[1] > 1 and lists_in(table.iloc[:, 1]) is None:
        check_wide(list(map(str, table.columns)), name)
        table = stack(table)

    def places_in(table: pd.DataFrame, given: Given) -> dict[str, int]:
        is_numbered = is_file and table.columns[0] == 1  # a header's names are text
        names = [str(label).strip() for label in table.columns]
        return choose(names, given, order(table, name) if is_numbered else None, name)

    places = places_in(table, given)
    lists = lists_in(table.iloc[:, places["item"]]) if "item" in places else None
    if lists is not None and form.layout != "long":
        if form.layout is None and "user" in places:
            _refuse_doubtful_lists(
                table.iloc[:, places["user"]], table.iloc[:, places["item"]], name
            )
        table = explode(table, lists, places["item"])
        if pa.types.is_struct(lists.type.value_type):  # whose fields are now columns
            places = places_in(table, {**given, "item": None})
    if missing := [role for role in required if role not in places]:
        raise InputError(
            f"{name} has no {missing[0]} column. Its columns are: "
            f"{', '.join(map(str, table.columns))}. Name it, or give its position, with "
            f"{missing[0]}= (--{missing[0]}). {IF_WIDE}"
        )
    if not len(table):
        raise InputError(f"{name} has no items.")
    check_rows(len(table), name)
    columns = {role: table.iloc[:, place] for role, place in places.items()}
    unused = [table.iloc[:, n] for n in range(table.shape[1]) if n not in places.values()]
    if "item" in columns and form.layout is None:
        _refuse_more_items(columns["item"], unused, name)
    if is_file and columns:
        _refuse_second_header(list(columns.values()), name)
    return Found(columns, unused, name, is_file)


def _refuse_doubtful_lists(users: pd.Series, items: pd.Series, name: str) -> None:
    """Text such as "0 380 79527 2" may be one id, and is a list only if each user has one row."""
    if isinstance(items.iloc[0], str) and not users.is_unique:
        raise InputError(
            f"{name}: {items.iloc[0]!r:.60} could be one item or several. Say which with "
            "layout='long' or 'wide' (--layout)."
        )


def _refuse_more_items(items: pd.Series, unused: list[pd.Series], name: str) -> None:
    """Columns such as item_2 beside item."""
    numbered = re.compile(re.escape(plain(items.name)) + r"\d+")
    labels = [plain(column.name) for column in unused]
    if any(numbered.fullmatch(label) and not label.isdecimal() for label in labels):
        raise InputError(f"{name} has several item columns. {IF_WIDE} Or give layout='long'.")


def _refuse_second_header(columns: list[pd.Series], source: str) -> None:
    first = columns[0]
    if not str(first.name).isdecimal() and pd.api.types.is_string_dtype(first):
        again = (first == first.name).to_numpy(bool, na_value=False)
        if again.any():
            for other in columns[1:]:
                again = again & (other.astype(str) == other.name).to_numpy()
            refuse(again, first, source, "repeats the header, as in joined files. Remove the row.")
