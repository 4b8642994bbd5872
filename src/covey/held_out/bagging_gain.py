"""What the mean of some folds' models gains over one of them, which is all that a fold can score.

The loss of a mean of m like models is L + c / m, where c comes of their disagreement. For squared
error that is exact (Krogh and Vedelsby, 1995). Rows that two models did not see give the loss at
m = 1 and at m = 2, and so c.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from covey.data.containers import take_optional
from covey.data.training import TrainingData
from covey.inference.margins import possible
from covey.inference.metrics import Metric
from covey.inference.scores import Score
from covey.resampling.splits import second_folds

_N_PARTS = 10
_LEAST_SHARE_LEFT = 0.2  # of a loss
_DOUBT = 0.15  # of the gain, since few pairs of models stand for all


def with_bagging_gain(
    score: Score,
    metric: Metric,
    data: TrainingData,
    rows: np.ndarray,
    pair: Sequence[np.ndarray],
    n_models: int,
) -> Score:
    """Move one model's held-out ``score`` to that of the mean of ``n_models``.

    ``pair`` has two models' predictions for the same unseen ``rows``. A gain that
    they show only faintly is shrunk, and the interval allows for what is left in doubt.
    """
    y = data.y[rows]
    weights = take_optional(data.weights, rows)
    first, second = pair
    mean = (first + second) / 2
    is_known = metric.reads != "anything"  # a function may have any name, sign and limit
    power = 2 if is_known and metric.name == "rmse" else 1

    def change(some: np.ndarray) -> float:
        own = take_optional(weights, some)
        one, other, both = (
            metric.score(y[some], p[some], own) ** power for p in (first, second, mean)
        )
        return 2 * (1 - 1 / n_models) * (both - (one + other) / 2)

    parts = second_folds(data, rows, 0, _N_PARTS)
    with np.errstate(all="ignore"):
        found = change(np.arange(len(rows)))
        without = np.array([change(part.train) for part in parts])
    if len(parts) < 2 or found == 0 or not np.isfinite([found, *without]).all():
        return score
    noise = float(np.std(without / found)) * math.sqrt(len(parts) - 1)
    doubt = math.hypot(noise, _DOUBT) / math.hypot(1, noise)
    before = score.estimate**power
    after = before + found / (1 + noise**2)
    if is_known:
        perfect = 1.0 if metric.greater_is_better else 0.0
        if before == perfect:
            return score
        after = perfect + (before - perfect) * max(
            (after - perfect) / (before - perfect), _LEAST_SHARE_LEFT
        )
    estimate = after ** (1 / power)
    spread = ndtri((1 + score.confidence_level) / 2) * doubt * abs(estimate - score.estimate)
    margins = np.hypot([score.estimate - score.low, score.high - score.estimate], spread)
    low, high = possible(estimate + margins * [-1, 1], metric)
    return replace(score, estimate=estimate, low=low, high=high)
