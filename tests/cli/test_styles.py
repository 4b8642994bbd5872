"""The order of dates and the decimal mark of a fit settle what a new file leaves open."""

import datetime as dt

import polars as pl
import pytest

import covey
from tests.cli import test_commands
from tests.cli.test_commands import write

cli = test_commands.cli
pytestmark = pytest.mark.filterwarnings("ignore::covey.DataWarning")
DAYS = [dt.date(2024, 1, 1) + dt.timedelta(3 * k) for k in range(60)]


@pytest.fixture
def fit(cli, monkeypatch):
    """Run `covey fit` with a small forest, on a target that rises with the cells."""
    forest = covey.RandomForestRegressor(n_estimators=3, random_state=0)
    monkeypatch.setattr("covey.cli.fit.estimator_for", lambda *_: forest)

    def call(cells, *options, output="m"):
        write("a.csv", "When;y\n" + "".join(f"{cell};{k}\n" for k, cell in enumerate(cells)))
        assert cli("fit", "a.csv", "--target", "y", "-o", output, *options).status == 0

    return call


def reads_as(cli, text, value, *options):
    [row, *_] = cli("predict", "m", write("new.csv", text), *options).rows
    return float(row["prediction"]) == covey.load("m").predict(pl.DataFrame({"When": [value]}))[0]


@pytest.mark.parametrize(
    ("form", "options"), [("%d/%m/%Y", []), ("%m/%d/%Y", []), ("%y-%m-%d", ["--date-order", "ymd"])]
)
def test_one_date_is_read_in_the_order_of_the_fit(cli, fit, form, options):
    fit([day.strftime(form) for day in DAYS], *options)
    day = dt.date(2024, 2, 5)
    assert reads_as(cli, f"when\n{day:{form}}\n", day)
    assert not reads_as(cli, f"when\n{day:{form}}\n", dt.date(2024, 5, 2))


def test_an_option_or_the_file_itself_overrules_the_fit(cli, fit):
    fit([f"{day:%d/%m/%Y}" for day in DAYS])
    assert reads_as(cli, "When\n05/02/2024\n", dt.date(2024, 5, 2), "--date-order", "mdy")
    assert reads_as(cli, "When\n05/02/2024\n05/20/2024\n", dt.date(2024, 5, 2))


def test_a_model_with_no_note_or_two_that_differ_still_ask(cli, fit):
    fit([f"{day:%m/%d/%Y}" for day in DAYS], output="other")
    fit([f"{day:%d/%m/%Y}" for day in DAYS])
    covey.save(covey.load("m"), "bare")
    write("new.csv", "When,y\n05/02/2024,1\n06/03/2024,2\n07/04/2024,4\n")
    assert cli("evaluate", "m", "new.csv", "--resamples", 99).status == 0
    assert cli("drift", "m", "new.csv").status == 0
    assert "--date-order" in cli("predict", "bare", "new.csv").err
    assert "--date-order" in cli("compare", "m", "other", "new.csv").err


def test_the_decimal_mark_holds_for_files_with_the_same_separator(cli, fit):
    fit([f"{50 * k},5" for k in range(60)])
    assert reads_as(cli, "When;z\n1.234;a\n", 1234.0)
    assert reads_as(cli, "When,z\n1.234,a\n", 1.234)
