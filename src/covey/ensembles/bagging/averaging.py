"""Predicting from a fitted bag, as a classifier or as a regressor."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, get_tags

from covey.data.containers import shape_of, take_rows
from covey.ensembles.bagging.bag import Bag
from covey.ensembles.bagging.variance import Jackknife
from covey.held_out.conformal import PredictsIntervals, PredictsSets
from covey.members.fitting import ESTIMATOR, outputs
from covey.members.growing import with_columns
from covey.members.jobs import ask_members


class _Averaging(Bag):
    def _mean(self, X: Any) -> np.ndarray:
        """Return the members' mean output."""
        if hasattr(self, "trees_"):
            features = self._encode(X)
            sums = self.trees_.predict(features, self._threads())
            sums /= len(self.trees_)
            return sums
        return np.divide(sum(self._ask(self._outputs, self._align(X))), len(self.members_))

    def _outputs(self, member: Any, table: Any) -> np.ndarray:
        values = outputs(member, table, getattr(self, "classes_", None), self._is_hard())
        return values[:, None] if values.ndim == 1 else values

    def _ask(self, read: Callable[[Any, Any], np.ndarray], table: Any) -> Iterator[np.ndarray]:
        """Yield ``read(member, its columns)`` for members that are not covey's trees."""

        def ask(index: int) -> np.ndarray:
            return read(self.members_[index], with_columns(table, self._columns_of(index)))

        return ask_members(ask, range(len(self.members_)), table, self.n_jobs)

    def predict_variance(self, X: Any) -> np.ndarray:
        """Estimate how much each prediction would vary between training sets of this size.

        This is the infinitesimal jackknife, plus the variance that comes of having finitely many
        members. It is about the prediction, not about the target, and leaves out any bias. With
        far fewer members than training rows it errs on the large side.

        Parameters
        ----------
        X : table
            The new rows. A row's variance does not depend on the others.

        Returns
        -------
        ndarray
            Not negative, and shaped like ``predict`` or, for a classifier, ``predict_proba``.
        """
        table = self._read(X)
        draws = self._known_draws()
        n_members = self._n_members()
        if draws.takes_all or n_members < 2:
            raise ValueError(
                "predict_variance needs at least 2 members that drew different rows: set "
                "bootstrap=True or max_samples<1.0."
            )
        jackknife = Jackknife.of(map(draws.counts, range(n_members)), draws.replace)
        blocks = (take_rows(table, rows) for rows in self._row_blocks(shape_of(table)[0]))
        variance = np.concatenate([jackknife.variance(self._each(block)) for block in blocks])
        is_single = variance.shape[1] == 1 and not hasattr(self, "classes_")
        return variance[:, 0] if is_single else variance

    def _each(self, table: Any) -> np.ndarray:
        """Return each member's outputs, as (rows, outputs, members)."""
        if hasattr(self, "trees_"):
            return self._tree_outputs(table)
        return np.stack(list(self._ask(self._outputs, table)), axis=-1)


class BagClassifier(PredictsSets, ClassifierMixin, _Averaging):
    """A bag that averages its members' probabilities or votes."""

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the mean probability of each of ``classes_``, or its share of the votes."""
        return self._mean(X)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self._mean(X))

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable label for each row; in a tie, the first in ``classes_``."""
        best = self._mean(X).argmax(axis=1)
        return self.classes_[best]


class BagRegressor(PredictsIntervals, RegressorMixin, _Averaging):
    """A bag that averages its members' predictions."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        template = self._template()
        if ESTIMATOR.allows(template):
            tags.target_tags.multi_output = get_tags(template).target_tags.multi_output
        return tags

    def predict(self, X: Any) -> np.ndarray:
        """Return the members' mean prediction, with a column for each of several outputs."""
        means = self._mean(X)
        return means[:, 0] if means.shape[1] == 1 else means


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
