import numpy as np
import pytest

from covey.inference.metrics import METRICS
from covey.inference.scores import Score, Scorer, scheme_for


def test_rows_of_one_time_or_group_count_once_in_any_order():
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(300), 9))
    y = rng.normal(size=300)[labels]

    def width(groups, time):
        scorer = Scorer(METRICS["mae"], y, None, scheme_for(len(y), groups, time), seed=0)
        score = scorer.score(np.zeros(len(y)))
        return score.high - score.low

    assert width(labels, None) == pytest.approx(3 * width(None, None), rel=0.1)
    assert width(None, 10 * labels) == pytest.approx(3 * width(None, None), rel=0.2)


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((0.91234, 0.88, 0.9456, 0.5), "m 0.9123 (95% interval 0.8800 to 0.9456), baseline 0.5000"),
        ((31234.5, 29000.1, 34000.9), "m 31234 (95% interval 29000 to 34001)"),
        ((0.5, 0.3, 0.7, -1e-16), "m 0.500 (95% interval 0.300 to 0.700), baseline 0.000"),
        ((0, 0, 0), "m 0 (the same on every resample, so its uncertainty is unknown)"),
        ((1.234e-12, 1e-12, 3.456e-12), "m 1.23e-12 (95% interval 1e-12 to 3.46e-12)"),
    ],
)
def test_digits_follow_the_width_of_the_interval(numbers, text):
    assert str(Score("m", *numbers)) == text
