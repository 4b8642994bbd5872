import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.svm import LinearSVC

import covey

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 2))
y = X[:, 0] + 0.3 * rng.normal(size=200)
NOT_A_FORMULA = r"$\nonsense{$"


@pytest.fixture
def ax():
    figure, axes = plt.subplots(figsize=(4, 3), dpi=40)
    yield axes
    figure.canvas.draw()
    plt.close("all")


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("model", [covey.RandomForestClassifier(5, random_state=0), LinearSVC()])
def test_the_boundary_shades_each_side_in_its_classs_colour(ax, frame, model):
    table = frame({NOT_A_FORMULA: X[:, 0], "up": X[:, 1]})
    labels = np.where(X[:, 1] > 0, "_top", NOT_A_FORMULA)
    assert covey.plot.decision_boundary(model.fit(table, labels), table, labels, ax=ax) is ax
    image, dots = ax.images[0].get_array(), ax.collections[0].get_facecolors()
    np.testing.assert_allclose(image[-1, 125, :3], dots[labels == "_top"][0, :3])
    np.testing.assert_allclose(image[0, 125, :3], dots[labels != "_top"][0, :3])
    assert (ax.get_xlabel(), legend_of(ax)) == (NOT_A_FORMULA, [NOT_A_FORMULA, "_top"])


def test_the_curve_and_its_band_are_the_models_own(ax):
    model = covey.RandomForestRegressor(30, oob_score=True, random_state=0).fit(X[:, :1], y)
    covey.plot.fitted_curve(model, X[:, :1], y, confidence_level=0.8, ax=ax)
    line, predictions = ax.lines[0].get_data()
    np.testing.assert_array_equal(predictions, model.predict(line[:, None]))
    band = ax.collections[1].get_paths()[0].vertices[:, 1]
    assert set(band) == set(model.predict_interval(line[:, None], 0.8).ravel())
    assert legend_of(ax)[-1] == "80% prediction interval"


def test_a_model_without_intervals_gets_a_line_on_new_axes(ax):
    drawn = covey.plot.fitted_curve(LinearRegression().fit(X[:, :1], y), X[:, :1])
    assert drawn is not ax
    assert legend_of(drawn) == ["prediction"]


def test_the_out_of_bag_curve(ax):
    model = covey.RandomForestClassifier(30, oob_score=True, random_state=0).fit(X, y > 0)
    members, errors = covey.plot.oob_curve(model, ax=ax).lines[0].get_data()
    assert members.tolist() == list(range(1, 31))
    assert errors[-1] == pytest.approx(1 - model.oob_score_)


def test_the_weights_are_drawn_heaviest_first(ax):
    members = [("tree", covey.DecisionTreeRegressor()), (NOT_A_FORMULA, LinearRegression())]
    stack = covey.StackingRegressor(members).fit(X, y)
    covey.plot.stack_weights(stack, ax=ax)
    assert [bar.get_width() for bar in ax.patches] == stack.weights_[::-1].tolist()
    assert [label.get_text() for label in ax.get_yticklabels()] == [NOT_A_FORMULA, "tree"]


def test_unsuitable_models_and_tables_are_refused():
    forest = covey.RandomForestRegressor(2).fit(X, y)
    for draw, message in [
        (lambda: covey.plot.oob_curve(forest), "oob_score=True"),
        (lambda: covey.plot.stack_weights(forest), "fitted stack"),
        (lambda: covey.plot.decision_boundary(forest, X), "fitted classifier"),
        (lambda: covey.plot.fitted_curve(forest, X), "1 numeric column"),
        (lambda: covey.plot.fitted_curve(forest, [["text"]]), "1 numeric column"),
    ]:
        with pytest.raises(ValueError, match=message):
            draw()


def test_a_curve_is_not_drawn_for_classes_nor_a_band_without_ends():
    x = np.arange(6.0)[:, None]
    with pytest.raises(ValueError, match="needs a regressor"):
        covey.plot.fitted_curve(covey.DecisionTreeClassifier().fit(x, x[:, 0] > 2), x)
    bag = covey.BaggingRegressor(oob_score=True, random_state=0).fit(x, x[:, 0])
    with pytest.warns(covey.DataWarning, match="infinite"):
        legend = covey.plot.fitted_curve(bag, x).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["prediction"]
