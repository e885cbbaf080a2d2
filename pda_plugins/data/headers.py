"""Finding where a sheet's title ends, its header stands and its rows begin."""

import logging
import re
from collections.abc import Mapping

import pandas as pd
import pyarrow as pa

from pda_plugins.data.cells import unwrapped
from pda_plugins.data.columns import Column, roles_named
from pda_plugins.data.delimited import TITLE_ROWS
from pda_plugins.data.errors import InputError
from pda_plugins.data.tables import Sheet

_NUMBER_OR_DATE = re.compile(r"[-+]?\.?\d[-+\d.,:/ TZEe]*")
logger = logging.getLogger(__name__)


def name_columns(
    sheet: Sheet, given: Mapping[str, Column], source: str
) -> tuple[pd.DataFrame, bool]:
    """The rows under their header or, without one, under numbers from 1; and whether it has one."""
    table = sheet.cells
    if not isinstance(table.columns, pd.RangeIndex) or not len(table):
        return table, True
    place = _header_place(table, given, source)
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
    columns = {n: pd.arrays.ArrowExtensionArray(unwrapped(pa.array(c))) for n, c in table.items()}
    named = pd.DataFrame(columns, table.index, copy=False)
    named.columns = names
    return named, place is not None


def _header_place(table: pd.DataFrame, given: Mapping[str, Column], source: str) -> int | None:
    top = [row.dropna().tolist() for _, row in table.iloc[:TITLE_ROWS].iterrows()]
    for place, cells in enumerate(top):
        if len(roles_named(cells, given)) > 1:
            return place
        if len(cells) > 1 and all(map(_NUMBER_OR_DATE.fullmatch, cells)):
            break
    place = next((n for n, cells in enumerate(top) if len(cells) > 1), 0)
    doubt = f"{source}, row {table.index[place]}: {', '.join(top[place]):.60} could be"
    if top[place] == list(map(str, range(table.shape[1]))):
        doubt += " data, or pandas' numbers for the columns. Give the file a header with names."
        if table.shape[1] > 2:
            raise InputError(doubt)
        logger.warning("%s It is read as data.", doubt)  # as which 0, 1 is common
    if any(map(_NUMBER_OR_DATE.fullmatch, top[place])):
        return None
    if roles_named(top[place], given):
        return place
    # Ids recur in their column and names do not.
    recurs = ((column == column.iloc[place]).sum() > 1 for _, column in table.items())
    if any(recurs):
        return None
    if not any(_NUMBER_OR_DATE.fullmatch(cell) for cells in top[place + 1 :] for cell in cells):
        logger.warning("%s data, and is read as the header. If it is data, add a header.", doubt)
    return place
