from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import covey
from covey.data.display import text_table
from tests.store.models import ESTIMATORS, fitted, small_model

MARKUP = "<script>alert('&')</script>"


def text_of(thing):
    """Parse the HTML strictly, and return what a reader sees."""
    root = ElementTree.fromstring(thing._repr_html_())
    assert root.find(".//script") is None
    return " ".join(root.itertext())


@pytest.mark.filterwarnings("ignore::covey.DataWarning")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_sums_itself_up_before_and_after_its_fit(name):
    assert f"{name}   not fitted yet" in text_of(small_model(name))
    model = fitted(name)
    text = text_of(model)
    assert "fitted on 90 rows and 5 columns" in text
    assert "colour" in text
    if hasattr(model, "cv_score_"):
        assert str(model.cv_score_) in text
    for entry in getattr(model, "leaderboard_", ()):
        assert entry.name in text
        assert f"{entry.weight:.3f}" in text


def test_names_labels_and_parameters_are_escaped():
    X, y = pd.DataFrame({MARKUP: np.arange(20.0)}), [MARKUP, "b"] * 10
    tree = covey.DecisionTreeClassifier(class_weight={MARKUP: 2}, max_features=1.0).fit(X, y)
    assert text_of(tree).count(MARKUP) == 3
    assert "max_features 1.0" in text_of(tree)
    vote = covey.VotingClassifier([(MARKUP, tree), ("b", tree)], weights=[1, 3]).fit(X, y)
    assert "0.750" in text_of(vote)
    for result in (covey.contributions(tree, X), covey.partial_dependence(tree, X, 0)):
        assert MARKUP in text_of(result)


def test_wide_tables_and_invalid_parameters_still_give_a_short_summary():
    wide = covey.DecisionTreeRegressor().fit(np.eye(2, 5000), [0, 1])
    assert "and 4,960 more" in text_of(wide)
    assert "estimators 3" in text_of(covey.StackingRegressor(3))


def test_scikit_learn_keeps_its_diagrams_and_its_switch():
    model = covey.RandomForestRegressor()
    diagram = make_pipeline(StandardScaler(), model)._repr_html_()
    assert "sk-estimator" in diagram
    assert "RandomForestRegressor" in diagram
    assert model._repr_mimebundle_()["text/html"] == model._repr_html_()
    with config_context(display="text"):
        assert model._repr_mimebundle_() == {"text/plain": "RandomForestRegressor()"}
        assert not hasattr(model, "_repr_html_")


def test_wide_letters_keep_a_table_aligned():
    assert text_table([["name", "n"], ["東京都", "10"]]) == "name     n\n東京都  10"
