import pytest

import covey
from covey.data.files import delimited
from tests.data.files.forms import read, workbook


@pytest.mark.parametrize(
    "label",
    ["Subtotal", "Total", "{} Total", "Total for {}", "Sub-total:", "Average", "{} Mean", "Razem"],
)
def test_subtotals_are_named(label, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 150)
    rows = [("region", "sales")]
    for region in ("North", "South", "East"):
        rows += [(region, n) for n in range(10)] + [(label.format(region), 45)]
    rows.append(("Grand total", 135))
    for content in ("".join(f"{a},{b}\n" for a, b in rows), workbook(Data=rows)):
        with pytest.warns(covey.DataWarning) as caught:
            read(content)
        grand, others = (str(warning.message) for warning in caught)
        assert "Line 35 ('Grand total')" in grand
        assert all(f"line {line} " in others for line in (12, 23, 34))


def with_last_row(label):
    return "region,sales\n" + "".join(f"r{n % 3},{n}\n" for n in range(12)) + f"{label},66\n"


@pytest.mark.parametrize("label", ["SUM", "Total général", "Gesamtergebnis", "Celkem", "합계"])
def test_a_last_row_of_totals_is_left_out(label):
    with pytest.warns(covey.DataWarning, match="Line 14 .* left out"):
        assert read(with_last_row(label)).height == 12


@pytest.mark.parametrize(
    "label", ["Average", "AVG:", "All", "Sum of sales", "Total (12 rows)", "Source: the till"]
)
def test_a_last_row_that_may_be_no_data_is_named(label):
    with pytest.warns(covey.DataWarning, match="read as data.*line 14 "):
        assert read(with_last_row(label)).height == 13


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ratings", [["Good", "Average"] * 9, ["Average"] * 2 + ["Poor"] * 30])
def test_a_rating_is_no_average(ratings):
    assert read("rating,n\n" + "".join(f"{rating},1\n" for rating in ratings)).height > 10


@pytest.mark.filterwarnings("error")
def test_a_name_with_total_in_it_is_no_total():
    assert read("film,year\nTotal Recall,1990\nSummer,2008\nSum 41,2001\nUp,2009\n").height == 4
