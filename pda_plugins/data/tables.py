"""Opening a file as a table, with no view yet on what its columns mean."""

import glob
import logging
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from pda_plugins.data.arrays import Array
from pda_plugins.data.cells import trimmed, unwrapped
from pda_plugins.data.delimited import read_delimited
from pda_plugins.data.errors import InputError
from pda_plugins.data.limits import check_memory, check_rows

_COMPRESSED = {".gz", ".bz2", ".zst"}
_BYTES_PER_CELL, _BYTES_PER_TEXT_BYTE = 16, 3
_SMALLER = "Use a part of the log, or a larger machine."
logger = logging.getLogger(__name__)


class Sheet(NamedTuple):
    """The index of `cells` numbers the rows from 1. Columns without names are numbered from 0.

    `misfits` has an error message for each row near the top that is not in `cells`.
    """

    cells: pd.DataFrame
    misfits: dict[int, str]


def check_file(path: Path) -> None:
    if not path.is_file():
        cause = " is a folder. Name the file in it" if path.is_dir() else ": there is no such file"
        raise InputError(f"{path}{cause}.")


def read_table(path: Path) -> Sheet:
    """The suffix names the format, and any other file is text with separators."""
    check_file(path)
    name = path.with_suffix("") if path.suffix in _COMPRESSED else path
    try:
        if name.suffix.lower() in (".parquet", ".pq"):
            return _read_parquet(path)
        check_memory(path.stat().st_size * _BYTES_PER_TEXT_BYTE, f"Reading {path}", _SMALLER)
        if name.suffix.lower() in (".jsonl", ".ndjson", ".json"):
            return _read_json(path)
        if name.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
            return _read_workbook(path)
        return _read_text(path)
    except (pa.ArrowException, OSError) as error:
        raise _unreadable(path, "a table", error) from error


def _unreadable(path: Path, kind: str, error: Exception) -> InputError:
    cause = " ".join(str(error).partition("\n\n")[0].split()[:45]).rstrip(".")
    return InputError(f"{path} cannot be read as {kind}: {cause}. Check that it is whole.")


def _read_parquet(path: Path) -> Sheet:
    from pyarrow.parquet import read_metadata

    shape = read_metadata(path)
    check_rows(shape.num_rows, path)
    check_memory(shape.num_rows * shape.num_columns * _BYTES_PER_CELL, f"Reading {path}", _SMALLER)
    # Arrow's own types keep long ids whole beside a missing value, where NumPy's would round them.
    frame = pd.read_parquet(path, dtype_backend="pyarrow")
    as_bytes = [name for name, kind in frame.dtypes.items() if kind == pd.ArrowDtype(pa.binary())]
    with suppress(pa.ArrowInvalid):  # older writers do not mark text as such
        frame = frame.astype(dict.fromkeys(as_bytes, pd.ArrowDtype(pa.string())))
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
    return Sheet(frame.rename(columns=str).set_axis(pd.RangeIndex(1, len(frame) + 1)), {})


def _read_text(path: Path) -> Sheet:
    table, rows, misfits = read_delimited(path)
    return Sheet(_numbered(table.columns, rows), misfits)


def _read_json(path: Path) -> Sheet:
    import duckdb

    file = glob.escape(str(path.resolve()))
    try:
        with duckdb.connect() as connection:
            options = {"hive_partitioning": False, "sample_size": -1}
            found = connection.read_json(file, **options)  # type: ignore[arg-type]
            # Single values as text, so that nothing guesses an id to be a date or a float.
            types = {
                name: str(kind) if kind.id in ("list", "struct", "map") else "VARCHAR"
                for name, kind in zip(found.columns, found.types, strict=True)
            }
            table = connection.read_json(file, columns=types, **options).to_arrow_table()  # type: ignore[arg-type]
    except duckdb.Error as error:
        raise _unreadable(path, "JSON records", error) from error
    if "VARCHAR" not in types.values():
        raise InputError(f"{path} needs a record for each row, as with pandas' orient='records'.")
    cells = [unwrapped(trimmed(c)) if c.type == pa.string() else c for c in table.columns]
    return Sheet(_numbered(cells).set_axis(table.column_names, axis=1), {})


def _read_workbook(path: Path) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            names = workbook.sheet_names
            sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        raise _unreadable(path, "a workbook", error) from error
    sheet = max(sheets, key=lambda sheet: sheet.height)
    if others := [other.name for other in sheets if other is not sheet and other.height]:
        message = "%s: only its longest sheet, %r, is read, and not %s."
        logger.warning(message, path, sheet.name, ", ".join(map(repr, others)))
    if not sheet.height:
        raise InputError(f"{path} has no rows.")
    # A workbook's numbers are floats. Past 15 digits, an id among them shows that it was rounded.
    columns = [
        [f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in column]
        for column in zip(*sheet.to_python(skip_empty_area=False), strict=True)
    ]
    return Sheet(_numbered([trimmed(pa.array(column)) for column in columns]), {})


def _numbered(cells: list[pa.ChunkedArray], rows: Array | None = None) -> pd.DataFrame:
    """Text in numbered columns, without wholly empty rows."""
    columns = map(pd.arrays.ArrowExtensionArray, cells)
    index = pd.RangeIndex(1, len(cells[0]) + 1) if rows is None else rows
    frame = pd.DataFrame(dict(enumerate(columns)), index, copy=False)
    if all(column.hasnans for _, column in frame.items()):
        frame = frame.dropna(how="all")
    return frame.set_axis(pd.RangeIndex(frame.shape[1]), axis=1)
