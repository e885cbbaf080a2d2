from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pda_plugins as pda


def times(*cells, **options):
    frame = pd.DataFrame({"user": "a", "item": "x", "time": list(cells)})
    return pda.read_interactions(frame, **options).timestamps.tolist()


def utc(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-02-01T01:00+01:00", "2024-01-13"),
        ("2024-02-01T00:00:00Z", "2024-01-12T19:00:00-05:00"),
        ("2024/2/1", "2024/1/13"),
        ("01/02/2024", "13/01/2024 00:00"),
        ("2/1/2024 0:00", "1/13/2024 0:00"),
        ("2024-02-01", "13.01.2024"),
        ("1 Feb 2024", "January 13, 2024"),
        ("01-FEB-24", "13-JAN-24"),
        ("Thu Feb 01 2024 01:00:00 GMT+0100 (CET)", "Sat Jan 13 00:00:00 UTC 2024"),
        (20240201, 20240113),
        (date(2024, 2, 1), date(2024, 1, 13)),
        (pd.Timestamp("2024-02-01 09:00", tz="Asia/Tokyo"), pd.Timestamp("2024-01-13", tz="UTC")),
    ],
)
def test_each_spelling_gives_the_same_two_days(cells):
    assert times(*cells) == [utc(2024, 2, 1), utc(2024, 1, 13)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("01/02/2024", "03/04/2024"), "day or the month: give the form with time_format"),
        (("24/01/15", "23/02/16"), "day or the year"),
        (("13/01/2024", "01/13/2024"), "other rows have the month first"),
        (("2024-01-01 10:00 CST",), "names its zone"),
        (("2024-01-01", "today"), "row 1, column 'time': 'today' is not a date"),
        (("10:30",), "is not a date"),
        (("2024-01-01", "2024-02-30"), "row 1.*is not a date"),
        (("2024-01-01", None), "an empty value"),
        ((pd.Timestamp(0), pd.NaT), "an empty value"),
    ],
)
def test_doubtful_dates_say_why(cells, message):
    with pytest.raises(pda.InputError, match=message):
        times(*cells)


def test_a_format_settles_the_doubt():
    assert times("01/02/2024", time_format="%d/%m/%Y") == [utc(2024, 2, 1)]
    with pytest.raises(pda.InputError, match="is no format"):
        times("01/02/2024", time_format="%Q")


@given(
    st.lists(st.dates(date(1971, 1, 1), date(2060, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%Y.%m.%d", "%m-%d-%y", "%d.%m.%y", "%d %B %Y"]),
)
def test_dates_are_read_rightly_or_refused(days, form):
    try:
        found = times(*(day.strftime(form) for day in days))
    except pda.InputError as error:
        assert "time_format" in str(error) and form[:2] != "%Y" and "%B" not in form
    else:
        assert found == [utc(*day.timetuple()[:3]) for day in days]


def test_milliseconds_give_the_split_of_seconds(log):
    frame = log.to_frame()
    in_seconds, in_ms = (
        pda.time_split(pda.date_range(rows, start=20240201), at="2024-11-01")
        for rows in (frame, frame.assign(timestamp=frame.timestamp * 1000))
    )
    assert repr(in_seconds) == repr(in_ms)
    assert in_seconds.train.timestamps.min() >= utc(2024, 2, 1)


def test_stage_numbers_are_the_stages(log):
    frame = log.to_frame().assign(timestamp=np.arange(len(log)) * 4 // len(log) + 1)
    split = pda.stage_split(frame)
    assert set(split.test.timestamps) == {4} and pda.drift(split.train).rows.tolist() == [2500] * 3
    with pytest.raises(pda.InputError, match="numbers from 1 to 4"):
        pda.date_range(frame, end="2024-01-01")


def test_more_stage_numbers_than_stages_give_a_warning(log, caplog):
    pda.stage_split(log.to_frame().assign(timestamp=np.arange(len(log)) % 12))
    assert "n_stages=12" in caplog.text


@given(
    st.lists(st.datetimes(datetime(1971, 1, 1), datetime(2060, 1, 1)), max_size=5),
    st.sampled_from(
        [
            "%m/%d/%y %I:%M:%S %p",
            "%d.%m.%Y %H:%M",
            "%d %b %Y %H:%M:%S.%f",
            "%a %b %d %H:%M:%S +0000 %Y",
        ]
    ),
)
def test_clocks_keep_their_minutes_and_seconds(moments, form):
    cells = [moment.strftime(form) for moment in [datetime(2024, 1, 31, 20, 26), *moments]]
    expected = [datetime.strptime(cell, form).replace(tzinfo=UTC).timestamp() for cell in cells]
    assert times(*cells) == times(*cells, time_format=form) == pytest.approx(expected, abs=1e-5)


def test_a_colon_in_the_date_is_no_clock():
    for form in ("%d/%b/%Y:%H:%M:%S", "%Y:%m:%d %H:%M:%S"):
        cell = datetime(2024, 1, 31, 20, 26, 5).strftime(form)
        assert times(cell, time_format=form) == [utc(2024, 1, 31, 20, 26, 5)]


def test_a_spelled_date_is_parsed_once_for_each_hour(monkeypatch):
    moments = pd.date_range("2024-01-31", periods=20_000, freq="7s")
    parse, sizes = pd.to_datetime, []
    monkeypatch.setattr(pd, "to_datetime", lambda x, **kw: sizes.append(len(x)) or parse(x, **kw))
    assert times(*moments.strftime("%m/%d/%y %I:%M:%S %p"))[-1] == moments[-1].timestamp()
    assert sum(sizes) == 39
