import json
import os
import re
import shutil
import subprocess

import matplotlib as mpl
import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

import covey
from covey.cli.app import run
from covey.report.refit_budget import Candidate
from covey.report.rows import read_rows
from covey.report.sections.importance import _promising
from tests.report.pages import ODD_NAMES, Page, report, table

X, Y = table(400)
NEW_X, NEW_Y = table(300, seed=1)
SECTIONS = ["summary", "accuracy", "deciles", "segments", "coverage", "drivers", "members"]
SECTIONS += ["columns", "repeat"]


@pytest.fixture(scope="module")
def forest():
    return covey.RandomForestRegressor(30, oob_score=True, random_state=0).fit(X, Y)


@pytest.fixture(scope="module")
def odd_page(tmp_path_factory):
    """Thirty classes, and names that HTML, matplotlib or a narrow screen could trip over."""
    values = np.random.default_rng(0).normal(size=(600, 5))
    frame = pl.DataFrame(values, schema=ODD_NAMES)
    codes = (2 * values[:, 0] + values[:, 4]).argsort().argsort() // 20
    y = pl.Series("<script>", [f"{ODD_NAMES[code % 5]}{code}" for code in codes])
    model = covey.RandomForestClassifier(30, oob_score=True, random_state=0).fit(frame, y)
    return report(model, frame, y, tmp_path_factory.mktemp("odd"))


def test_new_rows_get_the_figures_that_others_compute(forest, tmp_path):
    page, predictions = (
        report(forest, NEW_X.with_columns(note=1), NEW_Y, tmp_path),
        forest.predict(NEW_X),
    )
    assert list(page.texts)[1:] == SECTIONS
    assert "Judged on new rows: 300 rows" in page["accuracy"]
    assert page.headline == pytest.approx(metrics.r2_score(NEW_Y, predictions), abs=0.001)
    [miss] = page.numbers_after("summary", "Average miss")
    assert miss == pytest.approx(metrics.mean_absolute_error(NEW_Y, predictions), abs=0.001)
    low, high = forest.predict_interval(NEW_X).T
    held = np.mean((low <= NEW_Y.to_numpy()) & (NEW_Y.to_numpy() <= high))
    _, shown, _, _, width = page.numbers_after("coverage", "All", 5)
    assert (shown, width) == pytest.approx((100 * held, np.mean(high - low)), abs=0.05)
    assert f"shop 2 categories {NEW_X['shop'].is_null().mean():.0%}" in page["columns"]
    assert "note Not among the columns of the fit" in page["columns"]


def test_the_training_table_does_not_flatter_and_settings_do_not_matter(forest, tmp_path):
    page = report(forest, X, Y, tmp_path)
    assert "Judged on the training table, by held-out predictions" in page["accuracy"]
    assert page.headline == pytest.approx(forest.oob_score_, abs=0.001)
    assert page.drivers == ["signal", "shop"]
    assert page.numbers_after("drivers", "row_id")[0] == pytest.approx(0, abs=0.03)
    assert page.numbers_after("coverage", "All", 2)[1] == pytest.approx(90, abs=3)
    north, south = (page.numbers_after("drivers", shop)[0] for shop in ("north", "south"))
    assert north - south == pytest.approx(1, abs=0.3)
    with mpl.rc_context({"text.usetex": True, "font.size": 30, "svg.fonttype": "path"}):
        before = dict(mpl.rcParams.copy())
        assert report(forest, X, Y, tmp_path).html == page.html
        assert dict(mpl.rcParams.copy()) == before


def test_a_rare_class_in_a_vote(tmp_path):
    y, truth = (np.where(values > 3.5, "lost", "kept") for values in (Y, NEW_Y))
    members = [("tree", covey.DecisionTreeClassifier(max_depth=2, random_state=0))]
    members += [("booster", covey.GradientBoostingClassifier(n_estimators=20, random_state=0))]
    vote = covey.VotingClassifier(members, voting="soft", weights=[3, 1]).fit(X, y)
    page, chances = report(vote, NEW_X, truth, tmp_path), vote.predict_proba(NEW_X)[:, 1]
    area = page.numbers_after("accuracy", "ROC AUC")[0]
    assert area == pytest.approx(metrics.roc_auc_score(truth, chances), abs=0.005)
    matrix = page.numbers_after("accuracy", "Confusion matrix", 4)
    assert matrix == metrics.confusion_matrix(truth, vote.predict(NEW_X)).ravel().tolist()
    own = metrics.brier_score_loss(truth == "lost", vote.estimators_[0].predict_proba(NEW_X)[:, 1])
    assert page.numbers_after("members", "tree")[0] == pytest.approx(own, abs=0.001)
    assert "75.0%" in page["members"]
    assert "gives no prediction sets" in page["coverage"]
    with pytest.warns(covey.DataWarning, match="some or all of these rows"):
        hard = report(vote.set_params(voting="hard"), X[:20], y[:20], tmp_path)
    assert "gives no probabilities" in hard["accuracy"]


def test_a_long_tail_is_drawn_in_ratios_and_its_columns_still_stand_out(tmp_path):
    y = np.exp(Y.to_numpy())
    page = report(covey.RandomForestRegressor(20, random_state=0).fit(X, y), X, y, tmp_path)
    assert "actual ÷ predicted" in page["accuracy"]
    assert page.drivers[0] == "signal"
    assert "fitted on up to 320 other rows" in page["accuracy"]


def test_a_quantile_is_not_passed_off_as_a_best_guess(tmp_path):
    model = covey.GradientBoostingRegressor(n_estimators=10, loss="quantile", quantile=0.9)
    page = report(model.fit(X, Y), X, Y, tmp_path)
    assert "stay at or below 90% of the time" in page["summary"]
    assert page.numbers_after("summary", "At or below the level")[0] == pytest.approx(90, abs=6)
    assert "RMSE" not in page.html
    assert "perfect model" not in page["accuracy"]
    assert "How much worse the pinball loss gets" in page["drivers"]


def test_a_date_whose_weekday_matters_is_chosen_to_be_shuffled():
    rng = np.random.default_rng(0)
    days = rng.integers(700, size=200)
    rows = pl.DataFrame(rng.normal(size=(200, 8))).with_columns(day=days.astype("M8[D]"))
    y = (days % 7 == 2) + rng.normal(0, 0.1, 200)
    model = covey.AutoRegressor(effort="fast", cv=2, random_state=0).fit(rows, y)
    assert _promising(Candidate(model, read_rows(model, rows, y)), np.arange(9), 1, seed=0) == [8]


def test_the_signal_is_found_among_thousands_of_sparse_columns(tmp_path):
    rng = np.random.default_rng(0)
    wide = sparse.random_array((300, 3000), density=0.002, rng=rng).tolil()
    wide[:, 2345] = (signal := rng.random(300) < 0.3)[:, None]
    y = 3 * signal + rng.normal(size=300)
    model = covey.GradientBoostingRegressor(n_estimators=10).fit(wide.tocsr(), y)
    page = report(model, wide.tocsr(), y, tmp_path)
    assert page.drivers[0] == "x2345"
    assert "x2345" in page["columns"]
    assert len(page.html) < 400_000


def test_names_are_only_ever_text_and_nothing_is_fetched(odd_page):
    assert not odd_page.tags & {"script", "b", "link", "img", "image", "iframe"}
    for name in ODD_NAMES[:4]:
        assert name in odd_page.texts["columns"]
    ids = [value for name, value in odd_page.attributes if name == "id"]
    links = {value for name, value in odd_page.attributes if name.endswith(("href", "src"))}
    assert len(ids) == len(set(ids))
    assert links | set(re.findall(r"url\((.*?)\)", odd_page.html)) <= {f"#{one}" for one in ids}
    assert len(odd_page.html.encode()) < 600_000


def test_bad_input_is_refused_and_the_old_file_stays(forest, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    quantiles = covey.GradientBoostingRegressor(
        n_estimators=2, loss="quantile", quantile=[0.1, 0.9]
    )
    for model, rows, y, error, message in [
        (Ridge(), X, Y, TypeError, "covey estimator"),
        (covey.AutoRegressor(), X, Y, NotFittedError, "not fitted"),
        (forest, X.drop("shop"), Y, ValueError, "'shop'"),
        (forest, X[:1], Y[:1], ValueError, "at least 2 rows"),
        (quantiles.fit(X, Y), X, Y, ValueError, "one number a row"),
        (
            covey.DecisionTreeClassifier().fit(X, Y > 0),
            X,
            X["row_id"].cast(str),
            ValueError,
            "Spell",
        ),
    ]:
        with pytest.raises(error, match=message):
            covey.write_report(model, rows, y, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = pl.int_range(len(X), eager=True)
    X.with_columns(Y, w=rows % 3, batch=rows // 4, day=rows // 20).write_csv("a.csv")
    command = ["fit", "a.csv", "--target", "price", "--effort", "fast", "--jobs", "1"]
    return lambda options: (run(command + options.split()), *capsys.readouterr())


def test_the_command_reports_what_it_printed(fit, tmp_path):
    options = "--weight w --group batch --time day --drop row_id --json --report a.html"
    result, page = json.loads(fit(options)[1]), Page((tmp_path / "a.html").read_text("utf-8"))
    assert result["report"] == "a.html"
    assert page.headline == pytest.approx(result["score"]["estimate"], abs=0.005)
    assert "from earlier ones only" in page["summary"]
    for name, weight in result["weights"].items():
        assert re.search(
            rf"{name} [^%]*?{f'{weight:.1%}' if weight else '–'} [\d.]+ s", page["members"]
        )
    assert (
        "row_id Dropped with --drop w Given as --weight batch Given as --group" in page["columns"]
    )
    assert f"--jobs 1 {options} Seed 0" in page["repeat"]


@pytest.mark.parametrize("path", ["nowhere/a.html", ".", "a.csv", "./a.covey"])
def test_a_bad_path_is_refused_before_the_fit(fit, path):
    assert fit(f"--report {path}")[0] == 2
    assert os.listdir() == ["a.csv"]


def test_a_failed_report_costs_no_model(fit, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr("covey.report.writer.gather", fail)
    status, _, err = fit("--report a.html")
    assert (status, sorted(os.listdir())) == (2, ["a.covey", "a.csv"])
    assert "The model is saved in a.covey" in err


CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
# The report runs no script, so a page around it takes the measurements.
MEASURE = """<body><script>
const html = %s;
onload = () => document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")]
  .map(({contentDocument: page}) => ({
    spill: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    scrolling: [...page.querySelectorAll(".scroll")].filter(e => e.scrollWidth > e.clientWidth + 1)
      .length,
    figures: [...page.querySelectorAll("svg")].map(svg => svg.getBoundingClientRect().width),
    letters: Math.min(...[...page.querySelectorAll("svg text")]
      .map(text => parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement
        .getScreenCTM().a)),
  })));
for (const width of [375, 1200])
  document.body.append(Object.assign(document.createElement("iframe"), {width, srcdoc: html}));
</script>"""


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
def test_a_browser_fits_the_page_to_a_phone_and_a_desktop(odd_page, tmp_path):
    frame = tmp_path / "frame.html"
    frame.write_text(MEASURE % json.dumps(odd_page.html).replace("<", "\\u003c"))
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--dump-dom",
    ]
    flags += ["--no-sandbox"] * (os.name == "posix" and os.geteuid() == 0)
    command = [CHROMIUM, *flags, f"--user-data-dir={tmp_path / 'profile'}", frame.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=90, check=True).stdout
    phone, desktop = json.loads(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1])
    for view in (phone, desktop):
        assert (view["spill"], view["scrolling"]) == (0, 0)
        assert len(view["figures"]) == odd_page.html.count("<svg") >= 6
        assert min(view["figures"]) > 300
        assert view["letters"] >= 10
