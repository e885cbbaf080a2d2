"""Finding where a sheet's title ends, its header stands and its rows begin."""

import logging
import re
from collections.abc import Mapping

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pda_plugins.data.columns import Column, roles_named
from pda_plugins.data.delimited import TITLE_ROWS
from pda_plugins.data.errors import InputError
from pda_plugins.data.tables import Sheet

_NUMBER_OR_DATE = re.compile(r"[-+]?\.?\d[-+\d.,:/ TZEe]*")
# A whole column can be wrapped in quotes that follow a space, or in the ".0" of floats.
_WRAPPINGS = (('"', r'^"(.*)"$'), (".0", r"^(-?\d+)\.0$"))
logger = logging.getLogger(__name__)


def name_columns(
    sheet: Sheet, given: Mapping[str, Column], source: str
) -> tuple[pd.DataFrame, bool]:
    """The rows under their header or, without one, under numbers from 1; and whether it has one."""
    table = sheet.cells
    if not isinstance(table.columns, pd.RangeIndex) or not len(table):
        return table, True
    place = _header_place(table, given)
    header_row = 0 if place is None else table.index[place]
    for row, problem in sheet.misfits.items():
        if row > header_row:
            raise InputError(problem)
    if place is None:
        while table.iloc[:, -1].isna().all():  # as a separator at the end of each row leaves
            table = table.iloc[:, :-1]
        names = list(map(str, range(1, table.shape[1] + 1)))
    else:
        if place or sheet.misfits:
            logger.info("%s: the header is row %s, and the rest above is left.", source, header_row)
        names = [name.strip('"') for name in table.iloc[place].fillna("")]
        table = table.iloc[place + 1 :]
    columns = {number: _unwrapped(column) for number, column in table.items()}
    return pd.DataFrame(columns, copy=False).set_axis(names, axis=1), place is not None


def _header_place(table: pd.DataFrame, given: Mapping[str, Column]) -> int | None:
    top = [row.dropna().tolist() for _, row in table.iloc[:TITLE_ROWS].iterrows()]
    for place, cells in enumerate(top):
        if len(roles_named(cells, given)) > 1:
            return place
        if len(cells) > 1 and all(map(_NUMBER_OR_DATE.fullmatch, cells)):
            break
    place = next((n for n, cells in enumerate(top) if len(cells) > 1), 0)
    if any(map(_NUMBER_OR_DATE.fullmatch, top[place])):
        return None
    if roles_named(top[place], given):
        return place
    # Ids recur in their column and names do not.
    recurs = ((column == column.iloc[place]).sum() > 1 for _, column in table.items())
    return None if any(recurs) else place


def _unwrapped(column: pd.Series) -> pd.Series:
    cells = pa.array(column)
    for ending, pattern in _WRAPPINGS:
        if all(pc.all(pc.ends_with(part, ending)).as_py() for part in (cells[:9], cells)):
            cells = pc.replace_substring_regex(cells, pattern, r"\1")
    return pd.Series(pd.arrays.ArrowExtensionArray(cells), column.index)
