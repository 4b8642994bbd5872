import pytest

import covey
from covey.data.files import text_column
from tests.data.files.forms import column, model_of, read


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$56.7M", "$1.2M", "$950", "($3K)", "$2bn"], [56.7e6, 1.2e6, 950, -3000, 2e9]),
        (["1.2k", "950", "3M"], [1200, 950, 3e6]),
        (["£1.1m", "£900k", "£5 M"], [1.1e6, 900e3, 5e6]),
        (["2 million", "3.5 billion", "900"], [2e6, 3.5e9, 900]),
        (["1,5 Mio. €", "2 Mrd. €"], [1.5e6, 2e9]),
        (["300 K", "310 K"], [300, 310]),
        (["5 m", "7"], [5, 7]),
        (["5km", "6 km"], [5, 6]),
        (["5 kr.", "6,5 kr."], [5, 6.5]),
        (["1.234.567", "987.654.321"], [1234567, 987654321]),
        (["1.50", "-0.00", "0.00", "2.25"], [1.5, 0, 0, 2.25]),
    ],
)
def test_amounts(cells, values):
    assert column(*cells) == values


def test_a_scale_does_not_pass_beside_a_unit():
    with pytest.raises(ValueError, match=r"'1\.2 M' is not a number"):
        column("900k", "800k", "700k", "1.2 M")


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    "codes",
    [
        [f"192.168.100.{n}" for n in range(200, 220)],
        ["10.0.0.1", "192.168.100.200", "192.168.100.201"],
        ["+4915112345678", "+4915112345679"],
        ["046 454 286", "130 692 544"],
        ["1E2", "2E1", "3E4"],
        ["12000", "12E3", "45678"],
        ["3M", "6M", "12M"],
        ["1.1", "1.2", "1.10"],
        ["2", "3.2", "3.20", "3.11"],
        ["-12345678901234567890", "-12345678901234567891"],
    ],
)
def test_codes_stay_text(codes, separator):
    assert column(*codes, separator=separator) == codes


@pytest.mark.parametrize(
    "codes",
    [
        ["1.5", "1.50", "2.75"],
        ["038.9", "38.9", "250.1"],
        ["250.0", "250.00"],
        ["9007199254740993", "9007199254740992", "0.5"],
        ["612 345 678", "698 765 432"],
    ],
)
def test_numbers_that_may_be_codes_are_reported(codes):
    with pytest.warns(covey.DataWarning, match=rf"'{codes[0]}'.*text=\['x'\]"):
        column(*codes)
    assert column(*codes, text="x") == codes


def test_two_spellings_of_a_number_are_found_in_a_long_column(monkeypatch):
    monkeypatch.setattr(text_column, "_CELLS_AT_ONCE", 100)
    with pytest.warns(covey.DataWarning, match=r"'7\.5' and '7\.50'"):
        column(*(f"{n}.5" for n in range(1001)), "7.50")


def test_a_model_of_numbers_reads_scales():
    assert read("x\n3M\n", model=model_of(read("x\n1.5\n"))).item() == 3e6
