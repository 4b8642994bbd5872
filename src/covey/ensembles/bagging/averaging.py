"""A bag as a classifier or as a regressor, and the docs that bags and forests share."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, get_tags

from covey.ensembles.bagging.bag import Bag
from covey.held_out.conformal import PredictsIntervals, PredictsSets
from covey.members.fitting import ESTIMATOR
from covey.model.shares import ShareClassifier


class BagClassifier(PredictsSets, ShareClassifier, Bag):
    """A bag that averages its members' probabilities or votes."""


class BagRegressor(PredictsIntervals, RegressorMixin, Bag):
    """A bag that averages its members' predictions."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        template = self._template()
        if ESTIMATOR.allows(template):
            tags.target_tags.multi_output = get_tags(template).target_tags.multi_output
        return tags

    def predict(self, X: Any) -> np.ndarray:
        """Return the members' mean prediction, with a column for each of several outputs."""
        return self._description.predict(X)


OUT_OF_BAG_DOCS = """estimators_ : list
        The fitted members.
    estimators_samples_ : list of ndarray
        The rows that each member drew.
    oob_score_ : float
        The accuracy or R² out of bag. It and the following need ``oob_score``.
    cv_score_ : Score
        The same with its 95% interval, and the score of a constant prediction.
    oob_prediction_, oob_decision_function_ : ndarray
        A regressor's out-of-bag predictions, or a classifier's probabilities. NaN marks rows that
        every member drew, or that had no weight.
    oob_curve_ : ndarray of shape (n_estimators,)
        The out-of-bag share of wrong labels, or RMSE, of the first 1, 2, ... members.
    """

DRAWING_DOCS = """max_samples : int or float, optional
        How many rows (or groups) each member draws: a count or a share. None means as many as
        there are.
    bootstrap : bool
        Whether rows are drawn with replacement. False by default for extra trees alone.
    oob_score : bool or callable, default=False
        Whether to score each row by the members that did not draw it, which ``predict_interval``
        and ``predict_set`` need. A callable ``f(y, predictions)`` gives ``oob_score_``.
    warm_start : bool, default=False
        Whether ``fit`` adds members to those that are there. On the same rows, the result equals
        one longer fit.
    n_jobs : int, optional
        How many members work at once; None means all cores. It does not change the result, but for
        the rounding in other libraries' members that use BLAS.
    random_state : int, Generator or None, default=None
        Seeds the draws and the members.
    verbose : int, default=0
        Whether to show progress.
    """
