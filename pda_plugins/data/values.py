"""Turning a column into ids, numbers or times, or saying which row stands in the way."""

from contextlib import suppress
from datetime import date
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.ids import encode

Moment = float | str | date
_EPOCH = pd.Timestamp(0, tz="UTC")


def refuse(bad: Array, column: pd.Series, source: str, problem: str) -> None:
    """Raise if any row is `bad`. The column's index numbers the rows."""
    if bad.any():
        first = int(np.argmax(bad))
        value = column.iloc[first]
        shown = "an empty value" if pd.isna(value) else repr(str(value))
        raise InputError(
            f"{source}, row {column.index[first]}, column {column.name!r}: {shown} {problem} "
            f"Rows like it: {bad.sum():,}."
        )


def to_ids(column: pd.Series, source: str) -> tuple[Array, pd.Index]:
    codes, ids = encode(column)
    refuse(codes < 0, column, source, "is not an id. Fill it in or remove the row.")
    return codes, ids


def _numbers(column: pd.Series) -> Array:
    """As floats, with NaN for what is no number."""
    with suppress(pa.ArrowException):  # fifty times as fast as pandas, but names no row
        return pa.array(column).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)


def to_numbers(column: pd.Series, source: str) -> Array:
    numbers = np.array(_numbers(column))
    refuse(~np.isfinite(numbers), column, source, "is not a number. Correct or remove the row.")
    return numbers


def to_times(column: pd.Series, source: str, time_format: str | None = None) -> Array:
    """Numbers stay as they are. Dates become Unix seconds, and are UTC unless they name a zone."""
    is_date = column.dtype.kind == "M"
    if not is_date and time_format is None and np.isfinite(_numbers(column.iloc[:100])).any():
        times = to_numbers(column, source)
    else:
        text = column if is_date else column.astype(object if time_format is None else str)
        dates = pd.to_datetime(text, format=time_format or "ISO8601", utc=True, errors="coerce")
        times = (dates - _EPOCH).dt.total_seconds().to_numpy(float, na_value=np.nan)
        expected = f"a date in the form {time_format!r}" if time_format else "an ISO 8601 date"
        remedy = "Correct it, or give the form with time_format= (--time-format), as in '%d/%m/%Y'."
        refuse(np.isnan(times), column, source, f"is not {expected}. {remedy}")
    whole = times.astype(np.int64)
    return whole if (whole == times).all() else times


def looks_like_times(column: pd.Series) -> bool:
    """Whether an unnamed column holds dates or Unix times, as no rating does."""
    return not (_numbers(column.iloc[:100]) < 1e6).any()


def to_moment(moment: Moment, times: Array) -> float:
    """A number as it is, or a date in the unit of `times`: from seconds to nanoseconds."""
    if isinstance(moment, Real):
        return float(moment)
    value = to_times(pd.Series([moment], index=[1], name="date"), "The date that was given")[0]
    if isinstance(moment, str) and np.isfinite(_numbers(pd.Series([moment]))[0]):
        return float(value)
    return float(value) * ticks_per_second(times)


def ticks_per_second(times: Array) -> int:
    """1 for Unix seconds, 1,000 for milliseconds, and so on: 1e11 seconds lie in the year 5138."""
    return 1000 ** int(np.searchsorted([1e11, 1e14, 1e17], np.median(times)))


def show_moment(time: float) -> str:
    """A timestamp for a message: as a date where it looks like Unix seconds."""
    return f"{pd.Timestamp(time, unit='s'):%Y-%m-%d %H:%M}" if 1e8 < time < 9e9 else f"{time:.15g}"
