"""Times as people write them, as numbers."""

import re
import warnings
from contextlib import suppress
from datetime import date
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.roles import check_time_unit
from pda_plugins.data.values import numbers_in, refuse, to_numbers

Moment = float | str | date
_EPOCH = pd.Timestamp(0, tz="UTC")
_REMEDY = "give the form with time_format= (--time-format), as in"
_DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?(\d\d?)[-./] ?(\d\d?)[-./] ?(\d{4}|\d\d)\b"
_ROUNDED = r"\d(?:[.,]\d{1,5})?E\+\d\d$"  # by a spreadsheet
_SHORT_YEAR = r"^((?:[A-Za-z]+,? )?\d\d?[-./]\w+[-./])(\d\d)\b"
_NAMED_ZONE = r":\d\d(?:\s*[AP]M)?\s+[A-Z]{3,5}\b"  # CST is Chicago's, China's and Cuba's
_CLOCK = r"^[^:]*[ T]\d\d?:"
_MINUTES = r"^([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?![:\d])"
_RUN_TOGETHER = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def to_times(column: pd.Series, source: str, time_format: str | None = None) -> Array:
    """Numbers stay as they are. Dates become Unix seconds, and are UTC unless they name a zone."""
    is_date = column.dtype.kind == "M"
    if not is_date and time_format is None and np.isfinite(numbers_in(column.iloc[:100])).any():
        top = column.iloc[:100]
        if (rounded := top.astype(str).str.match(_ROUNDED).to_numpy()).all():
            refuse(rounded, top, source, "is a time that lost digits. Export it again, as text.")
        numbers = to_numbers(column, source)
        check_time_unit(numbers, column.name, source)
        times = _unless_dates(numbers)
    else:
        iso = _iso_seconds(column) if is_date or time_format is None else None
        times = _spelled_seconds(column, source, time_format) if iso is None else iso
        expected = f"a date in the form {time_format!r}" if time_format else "a date that we know"
        problem = f"is not {expected}. Correct it, or {_REMEDY} '%d/%m/%Y'."
        refuse(np.isnan(times), column, source, problem)
    whole = times.astype(np.int64)
    return whole if (whole == times).all() else times


def _seconds(dates: pd.Index) -> Array:
    return (dates - _EPOCH).total_seconds().to_numpy(float, na_value=np.nan)


def _unless_dates(numbers: Array) -> Array:
    """Numbers such as 20240131 are dates if every one of them is a date from 1970 to 2099."""
    first, last = (f"{end:.15g}" for end in (numbers.min(), numbers.max()))
    form = _RUN_TOGETHER.get(len(first))
    if form is None or len(last) != len(first) or not "1970" <= first <= last < "2100":
        return numbers
    codes, distinct = pd.factorize(numbers)
    with suppress(ValueError):
        dates = pd.to_datetime([f"{number:.15g}" for number in distinct], format=form, utc=True)
        return _seconds(dates)[codes]
    return numbers


def _iso_seconds(column: pd.Series) -> Array | None:
    """For dates and for ISO text of one kind, without making a Python object of each row."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowException):
            cells = pa.array(column).cast(pa.timestamp("us", zone), safe=False)
            return cells.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6
    return None


def _whole_hours(column: pd.Series) -> tuple[Array, pd.Series, Array | float]:
    """Each row's code, the distinct texts with their minutes and seconds set to 0, and those.

    Parsing a date is slow, and a log has far fewer distinct hours than rows.
    """
    text = pc.fill_null(pa.array(column.astype(pd.ArrowDtype(pa.string()))), "")
    if not pc.all(pc.match_substring_regex(text, _CLOCK)).as_py():
        codes, distinct = _factorized(text)
        return codes, distinct, 0.0
    halves = pc.split_pattern(text, ":", max_splits=1)
    hour_codes, hours = _factorized(pc.list_element(halves, 0))
    clock_codes, clocks = _factorized(pc.list_element(halves, 1))
    minutes, seconds = clocks.str.extract(_MINUTES).astype(float).fillna(0).to_numpy().T
    zeroed = clocks.str.replace(_MINUTES, lambda found: re.sub(r"\d", "0", found[0]), regex=True)
    ending_codes, endings = pd.factorize(zeroed.to_numpy(object))
    codes, pairs = pd.factorize(hour_codes * len(endings) + ending_codes[clock_codes])
    texts = hours.to_numpy(object)[pairs // len(endings)] + ":" + endings[pairs % len(endings)]
    return codes, pd.Series(texts), (60 * minutes + seconds)[clock_codes]


def _factorized(text: pa.ChunkedArray) -> tuple[Array, pd.Series]:
    codes, distinct = pd.factorize(pd.arrays.ArrowExtensionArray(text))
    return codes, pd.Series(distinct, dtype=object)


def _spelled_seconds(column: pd.Series, source: str, time_format: str | None) -> Array:
    """NaN for what is no date."""
    if not isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype("string")
    codes, texts, past_hour = _whole_hours(column)
    if time_format is not None:
        try:
            return _parse(texts, time_format)[codes] + past_hour
        except (ValueError, re.error) as error:
            raise InputError(f"time_format={time_format!r} is no format: {error}.") from error
    texts = texts.str.replace(r"\s*(?:UTC|GMT)(?=[-+]|$)| \(.*\)$", "", regex=True)
    named_zone = texts.str.contains(_NAMED_ZONE) & ~texts.str.contains("UTC|GMT")
    refuse(named_zone.to_numpy()[codes], column, source, "names its zone. Write it as in -05:00.")
    # Without a year, the parser would supply one.
    texts = texts.where(texts.str.contains(r"\d{4}|\d\d?[-./]\w+[-./]\d\d"), "")
    day_first = _is_day_first(texts, codes, column, source)
    texts = texts.str.replace(_SHORT_YEAR, _with_century, regex=True)
    is_numeric = texts.str.match(_DAY_AND_MONTH).to_numpy()
    with warnings.catch_warnings(action="ignore"):
        # pandas recognises a 12-hour clock only where it agrees with the 24-hour one.
        example = re.sub(r"\d\d?(:[\d:.]+ ?)[AP]M", r"11\1AM", texts[0])
        guess = pd.tseries.api.guess_datetime_format(example, day_first and is_numeric[0])
    seconds = _parse(texts, guess) if guess else np.full(len(texts), np.nan)
    rest = np.isnan(seconds)
    for rows, order in ((rest & is_numeric, day_first), (rest & ~is_numeric, False)):
        seconds[rows] = _parse(texts[rows], "mixed", order)
    return seconds[codes] + past_hour


def _with_century(date: re.Match[str]) -> str:
    """By strptime's rule. That of the lenient parser moves with today's date."""
    return date[1] + ("20" if date[2] < "69" else "19") + date[2]


def _parse(texts: pd.Series, form: str, day_first: bool = False) -> Array:
    with warnings.catch_warnings(action="ignore"):
        options = {"format": form, "dayfirst": day_first, "utc": True, "errors": "coerce"}
        return np.array(_seconds(pd.to_datetime(pd.Index(texts), **options)))


def _is_day_first(texts: pd.Series, codes: Array, column: pd.Series, source: str) -> bool:
    """Only a number above 12 somewhere in the column proves which is the day."""
    parts = texts.str.extract(_DAY_AND_MONTH)
    first, second = (parts[n].astype(float).to_numpy() for n in (0, 1))
    day_first, month_first = (first > 12).any(), (second > 12).any()
    if day_first and month_first:
        doubtful = first > 12
        problem = "has the day first, and other rows have the month first. Write all alike."
    elif month_first:
        return False
    elif day_first:
        doubtful = (parts[2].str.len() == 2).to_numpy()
        problem = f"could begin with the day or the year: {_REMEDY} '%d/%m/%y' or '%y/%m/%d'."
    else:
        doubtful = np.abs(first - second) > 0
        problem = f"could begin with the day or the month: {_REMEDY} '%d/%m/%Y' or '%m/%d/%Y'."
    refuse(doubtful[codes], column, source, problem)
    return bool(day_first)


def to_moment(moment: Moment, times: Array) -> float:
    """A number as it is, or a date in the unit of `times`: from seconds to nanoseconds."""
    given = pd.Series([moment if isinstance(moment, Real) else str(moment)], [1], name="date")
    value, number = float(to_times(given, "The date that was given")[0]), numbers_in(given)[0]
    # 20240131 is a date, unless the log's own times are of that size.
    if value == number or times.min() / 2 <= number <= times.max() * 2:
        return float(number)
    if times.max() < 1e6 and value > 1e8:
        raise InputError(
            f"{moment} is a date, and the log's times are numbers from {times.min():.15g} to "
            f"{times.max():.15g}. Give such a number."
        )
    return value * ticks_per_second(times)


def ticks_per_second(times: Array | float) -> int:
    """1 for Unix seconds, 1,000 for milliseconds, and so on: 1e11 seconds lie in the year 5138."""
    return 1000 ** int(np.searchsorted([1e11, 1e14, 1e17], np.median(times)))


def show_moment(time: float) -> str:
    """A timestamp for a message: as a date where it looks like Unix time."""
    seconds = time / ticks_per_second(time)
    if 1e8 < seconds < 9e9:
        return f"{pd.Timestamp(seconds, unit='s'):%Y-%m-%d %H:%M}"
    return f"{time:.15g}"
