import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import covey

X = np.random.default_rng(0).normal(size=(60, 2))
GRADES = np.digitize(X[:, 0], [0, 1])
RANKER = covey.GradientBoostingRanker(n_estimators=2)


@pytest.mark.parametrize(
    "ensemble",
    [
        covey.BaggingRegressor(RANKER),
        covey.BaggingRegressor(make_pipeline(RANKER)),
        covey.AdaBoostRegressor(RANKER),
        covey.VotingRegressor([("ridge", Ridge()), ("ranker", RANKER)]),
        covey.StackingRegressor([("ranker", RANKER)]),
        covey.StackingRegressor([("ridge", Ridge())], RANKER),
        covey.AutoRegressor(extra_estimators=[("ranker", RANKER)]),
    ],
)
def test_a_ranker_is_no_member(ensemble):
    with pytest.raises(ValueError, match="is a ranker"):
        ensemble.fit(X, GRADES)
