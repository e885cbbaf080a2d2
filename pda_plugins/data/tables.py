"""Opening a file as a table, with no view yet on what its columns mean."""

import glob
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pda_plugins.data.errors import InputError


def read_table(path: Path) -> pd.DataFrame:
    """A Parquet file with its column names, or a delimited file as text in numbered columns.

    A delimited file's header, if it has one, is the first row. The index numbers rows from 1.
    """
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            frame = pd.read_parquet(path)
            return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
        return _read_delimited(path)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def _read_delimited(path: Path) -> pd.DataFrame:
    import duckdb

    with pa.input_stream(path) as stream:
        first_line = stream.read(4096).partition(b"\n")[0]
    # DuckDB finds commas, tabs, semicolons and bars by itself, but not these.
    separator = {}
    if not set(first_line.partition(b"::")[0]) & set(b",\t;|"):
        separator = {"sep": "::" if b"::" in first_line else " "}
    try:
        with duckdb.connect() as connection:
            table = connection.read_csv(
                glob.escape(str(path.resolve())),
                header=False,
                all_varchar=True,
                skiprows=0,
                comment="",
                quotechar='"',
                hive_partitioning=False,
                **separator,  # type: ignore[arg-type]
            ).to_arrow_table()
    except duckdb.Error as error:
        cause = " ".join(str(error).partition("\n\n")[0].split()[:45])
        raise InputError(
            f"{path} cannot be read as a table. It must be UTF-8 text with the same number of "
            f"fields in every row, or Parquet. {cause}"
        ) from error
    columns = (pd.arrays.ArrowExtensionArray(_tidy(column)) for column in table.columns)
    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(1, len(table) + 1))
    frame = frame.dropna(how="all").set_axis(pd.RangeIndex(frame.shape[1]), axis=1)
    if frame.shape[1] == 1 and len(frame):
        _refuse_ragged(frame.iloc[:, 0], path)
    return frame


def _tidy(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Drop spaces around cells, and the ".0" of whole numbers that passed through floats."""
    cells = pc.utf8_trim_whitespace(cells)
    if pc.all(pc.ends_with(cells[1:], ".0")).as_py():
        cells = pc.replace_substring_regex(cells, r"^(-?\d+)\.0$", r"\1")
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _refuse_ragged(lines: pd.Series, path: Path) -> None:
    """DuckDB reads rows of unequal length as a single column."""
    fields = (lines.str.count("::|[,\t;|]") + 1).to_numpy(int)
    row = int((fields != fields[0]).argmax())
    if row:
        raise InputError(
            f"{path}: row {lines.index[row]} has {fields[row]} fields, and the first row has "
            f"{fields[0]}. Every row needs the same number."
        )
