import pytest

import covey
from covey.data.files import delimited
from tests.data.files.forms import read, workbook


@pytest.mark.parametrize("label", ["Subtotal", "Total", "{} Total", "Total for {}", "Sub-total:"])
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


@pytest.mark.filterwarnings("error")
def test_a_name_with_total_in_it_is_no_total():
    assert read("film,year\nTotal Recall,1990\nSummer,2008\nSum 41,2001\nUp,2009\n").height == 4
