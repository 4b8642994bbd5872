"""Studies of small tables, and the columns that a family derives from them."""

import numpy as np

from covey.data.encode import encode_features
from covey.data.training import prepare
from covey.features.study import Study


def study(X, y, **roles):
    """Return a study whose pilot explained nothing, and which is the same whatever y is."""
    data = prepare(X, y, **roles).encoded()
    targets = np.asarray(y, float)[:, None]
    importances = np.ones(data.features.shape[1])
    return Study(data, targets, targets, np.ones(len(y)), importances, seed=0)


def for_new_rows(learnt, of, X):
    return np.array(learnt.step.columns(encode_features(of.features.schema, X)))


def best_correlation(columns, truth):
    return max(abs(np.corrcoef(np.nan_to_num(column), truth)[0, 1]) for column in columns)
