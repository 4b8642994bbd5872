import matplotlib.pyplot as plt
import numpy as np
import pytest

import covey
from covey.plot.lettering import plain, short
from tests.explain.tables import labels_of, mixed_table

FORMULA, LONG = r"$\nonsense$", "a long name " * 10 + "2024"
X, Y = mixed_table(150)
X = X.rename(columns={"size": FORMULA, "id": LONG}).replace({"東京": "Київ"})
FOREST = covey.RandomForestRegressor(n_estimators=10, random_state=0).fit(X, Y)
CLASSES = covey.DecisionTreeClassifier(max_depth=4, random_state=0).fit(X, labels_of(Y, 3))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def names(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def test_importances_are_bars_with_their_intervals_under_plain_names():
    result = covey.permutation_importance(FOREST, X, Y, random_state=0)
    given = plt.subplots()[1]
    assert covey.plot.importances(result, ax=given) is given
    given.figure.canvas.draw()
    assert names(given) == list(map(short, result.columns))
    np.testing.assert_allclose([bar.get_width() for bar in given.patches], result.estimate)
    ends = np.array(given.collections[0].get_segments())[..., 0]
    np.testing.assert_allclose(ends.T, [result.low, result.high])
    assert names(covey.plot.importances(result, max_columns=1)) == [FORMULA]


@pytest.mark.parametrize("column", [FORMULA, "day"])
def test_an_ordered_column_is_a_curve_for_the_chosen_class(column):
    result = covey.partial_dependence(CLASSES, X, column)
    ax = covey.plot.dependence(result, label="c")
    ax.figure.canvas.draw()
    assert (ax.get_xlabel(), ax.get_ylabel()) == (column, "mean probability of c")
    assert np.array_equal(ax.lines[0].get_xdata(), result.values)
    assert np.array_equal(ax.lines[0].get_ydata(), result.average[:, 2])
    assert (ax.get_legend() is not None) == (result.missing is not None)


def test_each_category_stands_beside_its_own_dot():
    result = covey.partial_dependence(FOREST, X, "town")
    ax = covey.plot.dependence(result)
    drawn = dict(zip((name.split()[0] for name in names(ax)), ax.lines[0].get_xdata(), strict=True))
    assert drawn == dict(zip(result.values, result.average, strict=True))


def test_a_rows_steps_lead_from_the_base_to_its_output():
    result = covey.contributions(CLASSES, X)
    ax, likeliest = covey.plot.contributions(result, 7, max_columns=2), result.output[7].argmax()
    assert names(ax)[-2:] == ["3 other columns", "this row"]
    assert ax.patches[0].get_x() == pytest.approx(result.base[likeliest])
    assert ax.patches[-1].get_x() + ax.patches[-1].get_width() == pytest.approx(
        result.output[7, likeliest]
    )


def test_every_row_is_a_dot_in_each_column():
    result = covey.contributions(FOREST, X)
    ax = covey.plot.contributions(result)
    assert names(ax)[0] == FORMULA
    assert np.array_equal(ax.collections[0].get_offsets()[:, 0], result.values[:, 0])


def test_a_long_name_keeps_both_ends():
    assert short(LONG, 20) == "a long nam…name 2024"
    assert short("東京" * 20, 10) == "東京…東京"


@pytest.mark.filterwarnings("error")
def test_an_installed_font_fills_in_for_letters_that_the_usual_one_lacks():
    letter = "\N{MATHEMATICAL BOLD FRAKTUR CAPITAL A}"  # matplotlib's own STIX fonts have it
    assert len(plain([letter])["fontfamily"]) == len(plain(["a"])["fontfamily"]) + 1
    frame = X[["member"]].set_axis([letter], axis=1)
    result = covey.partial_dependence(covey.DecisionTreeRegressor().fit(frame, Y), frame, 0)
    covey.plot.dependence(result).figure.canvas.draw()


def test_bad_arguments_are_named():
    result = covey.contributions(CLASSES, X[:2])
    with pytest.raises(ValueError, match="label='z' is not among 'a', 'b', 'c'"):
        covey.plot.contributions(result, label="z")
    with pytest.raises(ValueError, match="row must be"):
        covey.plot.contributions(result, 2)
    with pytest.raises(ValueError, match=r"what covey\.permutation_importance returns"):
        covey.plot.importances(FOREST)
