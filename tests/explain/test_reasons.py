import numpy as np
import pandas as pd
import pytest

import covey
from tests.explain.tables import labels_of, mixed_table

X, Y = mixed_table()


def explained(y):
    tree = covey.DecisionTreeRegressor if y.dtype.kind == "f" else covey.DecisionTreeClassifier
    return covey.contributions(tree(max_depth=5).fit(X, y), X[:30])


def test_the_reasons_are_the_largest_contributions_of_either_sign():
    result = explained(Y)
    table = pd.DataFrame(result.top(2).to_dict())
    assert list(table) == ["reason_1", "reason_1_effect", "reason_2", "reason_2_effect"]
    for values, row in zip(result.values, table.to_numpy().tolist(), strict=True):
        first, second, *_ = sorted(zip(X, values, strict=True), key=lambda pair: -abs(pair[1]))
        assert row == [*first, *second]
    assert result.top(99).columns.shape == (30, 5)
    assert f"{table['reason_1'][0]} {table['reason_1_effect'][0]:+.4g}" in str(result.top())


def test_they_are_for_the_second_class_the_likeliest_or_the_one_that_is_named():
    two = explained(labels_of(Y, 2))
    assert two.top().subject == "probability of 'b'"
    assert np.array_equal(two.top(label="a").effects, -two.top().effects)
    three = explained(labels_of(Y, 3))
    each = np.array([three.top(1, label=label).effects[:, 0] for label in "abc"])
    assert np.array_equal(np.abs(each.T), np.abs(three.values).max(axis=1))
    assert np.array_equal(three.top(1).effects[:, 0], each[three.output.argmax(1), np.arange(30)])


def test_bad_arguments_are_named():
    result = explained(np.column_stack([Y, -Y]))
    with pytest.raises(ValueError, match="2 outputs"):
        result.top()
    with pytest.raises(ValueError, match="label='z' is not among 0, 1"):
        result.top(label="z")
    with pytest.raises(ValueError, match=r"^k "):
        result.top(0)


@pytest.mark.filterwarnings("ignore")  # shap's own, about matplotlib
def test_shaps_plots_take_the_converted_result():
    shap = pytest.importorskip("shap")
    import matplotlib.pyplot as plt

    result = explained(Y)
    converted = result.to_shap()
    np.testing.assert_allclose(converted.base_values + converted.values.sum(1), result.output)
    assert converted.display_data[0, list(X).index("day")] == str(X["day"][0].date())
    ax = shap.plots.waterfall(converted[0], show=False)
    assert any(
        f"{X['town'][0]} = town" in text.get_text() for text in ax.figure.axes[0].get_yticklabels()
    )
    shap.plots.scatter(converted[:, "size"], show=False)
    plt.figure()
    shap.plots.beeswarm(explained(labels_of(Y, 3)).to_shap()[:, :, "c"], show=False)
    plt.close("all")
