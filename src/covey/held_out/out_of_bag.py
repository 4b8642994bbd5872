"""Each training row's mean prediction by the members that did not draw it."""

import numpy as np

from covey.data.training import TrainingData
from covey.members.growing import LeftOut


def out_of_bag(left_out: LeftOut, data: TrainingData) -> tuple[np.ndarray, np.ndarray]:
    """Return the predictions, NaN where every member drew the row, and the error after each member.

    The error is the RMSE or the share of wrong labels, over the rows that have a prediction so far.
    """
    is_numeric = data.classes is None
    shape = data.y.shape if data.classes is None else (data.n_rows, len(data.classes))
    sums = np.zeros(shape).reshape(data.n_rows, -1)
    times = np.zeros(data.n_rows)
    y = data.y.reshape(data.n_rows, -1)
    unit = np.ptp(data.y) or 1.0
    weights = np.ones(data.n_rows) if data.weights is None else data.weights
    losses = np.zeros(data.n_rows)
    scored = np.zeros(data.n_rows)
    curve = []
    for rows, values in left_out:
        if len(rows):
            sums[rows] = totals = sums.take(rows, axis=0) + values.reshape(len(rows), -1)
            times[rows] = seen = times[rows] + 1
            scored[rows] = shares = weights[rows]
            if is_numeric:
                errors = (totals / seen[:, None] - y.take(rows, axis=0)) / unit
                losses[rows] = shares * np.square(errors).mean(axis=1)
            else:
                losses[rows] = shares * (totals.argmax(axis=1) != data.y[rows])
        curve.append(losses.sum() / (scored.sum() or np.nan))
    predictions = (sums / np.where(times, times, np.nan)[:, None]).reshape(shape)
    return predictions, unit * np.sqrt(curve) if is_numeric else np.array(curve)
