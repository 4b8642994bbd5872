from datetime import date, datetime, timedelta

import pytest

import covey
from tests.data.files.forms import column


@pytest.mark.parametrize(
    "form", ["%Y-%m", "%Y/%m", "%YM%m", "%m/%Y", "%m.%Y", "%b %Y", "%B %Y", "%b-%Y", "%Y %b"]
)
def test_a_month_is_its_first_day(form):
    months = [date(year, month, 1) for year in (1949, 2011) for month in range(1, 13)]
    assert column(*(month.strftime(form) for month in months)) == months


@pytest.mark.parametrize("form", ["%b-%y", "%B-%y", "%b '%y"])
def test_a_month_may_have_a_short_year(form):
    months = [date(year, month, 1) for year in (1999, 2024) for month in range(1, 13)]
    assert column(*(month.strftime(form) for month in months)) == months


def test_months_that_may_be_days_are_reported():
    with pytest.warns(covey.DataWarning, match=r"'Jan-24' was read as a month.*text=\['x'\]"):
        assert column("Jan-24", "Feb-24") == [date(2024, 1, 1), date(2024, 2, 1)]
    assert column("Jan 24", "Feb 24") == ["Jan 24", "Feb 24"]
    assert column("LOT-24", "BIN-25") == ["LOT-24", "BIN-25"]


def test_months_that_may_be_of_the_last_century_are_reported():
    with pytest.warns(covey.DataWarning, match=r"'Jan-49' was read as a month of 1969 to 2068"):
        column("Jan-49", "Feb-49")


def test_a_quarter_is_its_first_day():
    assert column("2024Q1", "2024-Q2", "Q3 2024", "2024 q4") == [
        date(2024, month, 1) for month in (1, 4, 7, 10)
    ]
    assert column("Q2-24", "Q3'24") == [date(2024, 4, 1), date(2024, 7, 1)]


@pytest.mark.parametrize("labels", [["2009-10", "2010-11", "2011-12"], ["1234-05", "4321-06"]])
def test_seasons_and_codes_are_no_months(labels):
    assert column(*labels) == labels


@pytest.mark.parametrize("offset", ["+05:30", "-0330", "-00:30", "+01"])
def test_offsets_agree_with_python(offset):
    text = f"2024-02-29T23:59:58.5{offset}"
    local = datetime.fromisoformat(text)
    assert column(text) == [local.replace(tzinfo=None) - local.utcoffset()]


def test_hours_minutes_and_seconds_are_durations():
    assert column("26:24:00", "0:00:01.5") == [timedelta(hours=26.4), timedelta(seconds=1.5)]
    assert column("0 days 01:00:00", "2 days 00:00:00") == [timedelta(hours=1), timedelta(2)]
    assert column("2:10", "3:16") == ["2:10", "3:16"]
