import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import covey

DATA = np.random.default_rng(0).lognormal(size=40)


def draw(result, **options):
    """Return the bars' heights, and the ends of each labelled line."""
    ax = Figure().subplots()
    assert result.plot(ax, **options) is ax
    ax.figure.draw_without_rendering()
    lines = {line.get_label(): line.get_xdata() for line in ax.lines}
    return ax.patches[0].get_data().values, {k: v for k, v in lines.items() if k[0] != "_"}


def test_a_mean_is_shown_beside_students_interval():
    result = covey.bootstrap(DATA, random_state=0)
    heights, lines = draw(result)
    assert heights.sum() > 9990
    assert tuple(lines["95% BCa interval"]) == result.confidence_interval
    student = stats.ttest_1samp(DATA, 0).confidence_interval()
    assert lines["95% classical t interval"] == pytest.approx(student)


def test_values_on_a_lattice_give_no_comb():
    heights, _ = draw(covey.bootstrap(np.arange(1000) % 2, n_resamples=50_000, random_state=0))
    tall = heights[heights > heights.max() / 2]
    assert np.abs(np.diff(np.log(tall))).max() < 0.25


def test_one_component_of_a_one_sided_interval():
    table = np.column_stack([DATA, -DATA])
    result = covey.bootstrap(table, "std", alternative="less", random_state=0)
    with pytest.raises(ValueError, match="component"):
        result.plot()
    (ends,) = draw(result, component=1)[1].values()
    assert np.isfinite(ends[0])
    assert ends[1] == result.confidence_interval.high[1]


def test_constant_replicates_are_one_bar():
    with pytest.warns(covey.DataWarning):
        result = covey.bootstrap(np.zeros(30))
    assert draw(result)[0].max() == 9999
