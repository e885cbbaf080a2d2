"""Turning a column into ids or numbers, or saying which row stands in the way."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.ids import encode
from pda_plugins.data.text import UNDECODED

_ROUNDED = r"\d(?:[.,]\d{1,16})?[Ee]\+[12]\d$"  # as spreadsheets show 12 digits and more
_YES_AND_NO = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}
_THOUSANDS = r"[-+]?[1-9]\d{0,2},\d{3}$"


def refuse(bad: Array, column: pd.Series, source: str, problem: str) -> None:
    """Raise if any row is `bad`. The column's index numbers the rows."""
    if bad.any():
        first = int(np.argmax(bad))
        value = column.iloc[first]
        shown = "an empty value" if np.all(pd.isna(value)) else repr(str(value)[:60])
        row = column.index[first]
        if isinstance(row, tuple) and isinstance(row[0], Path):  # one of several files
            source, row = str(row[0]), row[1]
        shown = shown.replace(repr(UNDECODED)[1:-1], "?")
        raise InputError(
            f"{source}, row {row}, column {str(column.name)!r}: {shown} {problem} "
            f"Rows like it: {bad.sum():,}."
        )


def to_ids(column: pd.Series, source: str) -> tuple[Array, pd.Index]:
    codes, ids = to_codes(column, source)
    missing = np.append(is_missing(ids), True)
    refuse(missing[codes], column, source, "is not an id. Fill it in or remove the row.")
    return codes, ids


def is_missing(ids: pd.Index) -> Array:
    return np.asarray(ids.isna() | (ids == ""))


def to_codes(column: pd.Series, source: str) -> tuple[Array, pd.Index]:
    """As `encode`, but ids that were damaged on their way are refused."""
    try:
        codes, ids = encode(column)
    except (TypeError, pa.ArrowNotImplementedError) as error:
        raise InputError(
            f"{source}, column {column.name!r}: {column.iloc[0]!r:.60} is not one id."
        ) from error
    rounded = np.zeros(len(ids), bool)
    if ids.dtype.kind == "f":
        rounded = np.abs(ids) >= 2 ** (np.finfo(ids.dtype).nmant + 1)
    elif ids.inferred_type == "string":
        text = pd.Series(ids, dtype="string[pyarrow]").str
        rounded = text.match(_ROUNDED).to_numpy(bool)
        if (garbled := text.contains(UNDECODED, regex=False).to_numpy(bool)).any():
            problem = (
                "has a byte that is not of the file's encoding, by default UTF-8. Name the right "
                "one with encoding= (--encoding), such as 'cp1252' for Western European Windows "
                "or 'cp1251' for Cyrillic."
            )
            refuse(np.append(garbled, False)[codes], column, source, problem)
    if rounded.any():
        problem = "is an id that lost digits as a number. Export the column again, as text."
        refuse(np.append(rounded, False)[codes], column, source, problem)
    return codes, ids


def numbers_in(column: pd.Series) -> Array:
    """As floats, with NaN for what is no number. A comma may be the decimal point, and yes is 1."""
    with suppress(
        pa.ArrowException, OverflowError
    ):  # fifty times as fast as pandas, but names no row
        return pa.array(column).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    codes, distinct = pd.factorize(column.astype(object).astype(str))
    points = pd.Series(distinct).astype(str).str.replace(",", ".").str.lower().replace(_YES_AND_NO)
    return pd.to_numeric(points, errors="coerce").to_numpy(float, na_value=np.nan)[codes]


def to_numbers(column: pd.Series, source: str, remedy: str = "") -> Array:
    numbers = np.require(numbers_in(column), requirements="W")  # copies a view of the column
    problem = f"is not a number. Correct or remove the row{remedy}."
    refuse(~np.isfinite(numbers), column, source, problem)
    if pd.api.types.is_string_dtype(column) and (numbers != numbers.round()).any():
        _refuse_thousands(column, source)
    return numbers


def _refuse_thousands(column: pd.Series, source: str) -> None:
    """Nothing tells what 1,234 means, unless another cell has a comma that must be decimal."""
    with_comma = column[column.str.contains(",", regex=False)]
    if len(with_comma) and with_comma.str.match(_THOUSANDS).all():
        problem = "could have a decimal comma or a thousands mark. Save the numbers without commas."
        refuse(np.ones(len(with_comma), bool), with_comma, source, problem)
