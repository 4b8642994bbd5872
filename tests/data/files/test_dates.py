from datetime import date, datetime, timedelta

import pytest

from tests.data.files.forms import column


@pytest.mark.parametrize(
    "form", ["%Y-%m", "%Y/%m", "%YM%m", "%m/%Y", "%m.%Y", "%b %Y", "%B %Y", "%b-%Y", "%Y %b"]
)
def test_a_month_is_its_first_day(form):
    months = [date(year, month, 1) for year in (1949, 2011) for month in range(1, 13)]
    assert column(*(month.strftime(form) for month in months)) == months


def test_a_quarter_is_its_first_day():
    assert column("2024Q1", "2024-Q2", "Q3 2024", "2024 q4") == [
        date(2024, month, 1) for month in (1, 4, 7, 10)
    ]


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
    assert column("2:10", "3:16") == ["2:10", "3:16"]
