import numpy as np
import pytest

from covey.inference.metrics import METRICS
from covey.inference.scorer import Scorer, scheme_for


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
