"""Stacks: members combined by what their held-out predictions show."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from covey.data.parameters import Rule, one_of
from covey.ensembles.members import margins, outputs, votes
from covey.ensembles.out_of_fold import Reader
from covey.ensembles.stack import Stack
from covey.ensembles.uncertainty import PredictsIntervals, PredictsSets


class StackingRegressor(PredictsIntervals, RegressorMixin, Stack):
    """The weighted mean of regressors that has the least squared error on held-out rows.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members. "drop" in place of an estimator leaves it out.
    final_estimator : regressor, optional
        A model that combines the members' predictions, in place of weights.
    combiner : {"simplex", "best"}, default="simplex"
        Weights that are not negative and sum to one, or all weight on the best member.
    cv : int, splitter, list of (train, test), "loo" or "prefit", optional
        The folds; by default 5, not shuffled. "loo" leaves out one row or group at a time, which
        takes a single fit for least squares and ridge. "prefit" takes members that were fitted
        on other rows.
    n_jobs : int, optional
        How many fits run at once. None means all cores, where that pays.
    passthrough : bool, default=False
        Whether the final estimator also sees the table's columns.
    verbose : int, default=0
        Whether to show progress.

    Attributes
    ----------
    weights_ : ndarray of shape (n_members,)
        Each member's weight in the given order, zeros included. Absent under a final estimator.
    estimators_ : list
        The members that have weight, fitted on all rows.
    named_estimators_ : Bunch
        The same by name, with "drop" for the others.
    final_estimator_ : regressor
        The fitted final estimator, if one was given.
    oof_predictions_ : ndarray of shape (n_rows, n_members)
        The members' held-out predictions; NaN in rows that no fold scored.
    cv_score_ : Score
        The stack's RMSE on held-out rows, with its interval, corrected for fitting the weights.
    leaderboard_ : Leaderboard
        That score beside each member's.
    """

    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        final_estimator: Any = None,
        *,
        combiner: str = "simplex",
        cv: Any = None,
        n_jobs: int | None = None,
        passthrough: bool = False,
        verbose: int = 0,
    ) -> None:
        self.estimators = estimators
        self.final_estimator = final_estimator
        self.combiner = combiner
        self.cv = cv
        self.n_jobs = n_jobs
        self.passthrough = passthrough
        self.verbose = verbose

    def predict(self, X: Any) -> np.ndarray:
        """Return the combined prediction for each row of ``X``."""
        return self._combine(X)


class StackingClassifier(PredictsSets, ClassifierMixin, Stack):
    """The weighted mean of classifiers' probabilities that has the least held-out Brier score.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members. "drop" in place of an estimator leaves it out.
    final_estimator : classifier, optional
        A model that combines the members' outputs, in place of weights.
    combiner : {"simplex", "best"}, default="simplex"
        Weights that are not negative and sum to one, or all weight on the best member.
    cv : int, splitter, list of (train, test), "loo" or "prefit", optional
        The folds; by default 5, stratified and not shuffled. "loo" leaves out one row or group at
        a time. "prefit" takes members that were fitted on other rows.
    stack_method : {"auto", "predict_proba", "decision_function", "predict"}, default="auto"
        The members' outputs that are combined. "auto" takes the first of the three that a member
        has, but only a final estimator can use ``decision_function``. A predicted label counts as
        a probability of 1.
    n_jobs : int, optional
        How many fits run at once. None means all cores, where that pays.
    passthrough : bool, default=False
        Whether the final estimator also sees the table's columns.
    verbose : int, default=0
        Whether to show progress.

    Attributes
    ----------
    weights_ : ndarray of shape (n_members,)
        Each member's weight in the given order, zeros included. Absent under a final estimator.
    estimators_ : list
        The members that have weight, fitted on all rows.
    named_estimators_ : Bunch
        The same by name, with "drop" for the others.
    final_estimator_ : classifier
        The fitted final estimator, if one was given.
    oof_predictions_ : ndarray of shape (n_rows, n_members, n_classes)
        The members' held-out probabilities; NaN in rows that no fold scored.
    cv_score_ : Score
        The stack's Brier score on held-out rows, with its interval, corrected for fitting the
        weights.
    leaderboard_ : Leaderboard
        That score beside each member's.
    classes_ : ndarray
        The labels, in order.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "stack_method": one_of("auto", "predict_proba", "decision_function", "predict")
    }

    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        final_estimator: Any = None,
        *,
        combiner: str = "simplex",
        cv: Any = None,
        stack_method: str = "auto",
        n_jobs: int | None = None,
        passthrough: bool = False,
        verbose: int = 0,
    ) -> None:
        self.estimators = estimators
        self.final_estimator = final_estimator
        self.combiner = combiner
        self.cv = cv
        self.stack_method = stack_method
        self.n_jobs = n_jobs
        self.passthrough = passthrough
        self.verbose = verbose

    def _check_combination(self) -> None:
        super()._check_combination()
        if self.stack_method == "decision_function" and self.final_estimator is None:
            raise ValueError("stack_method='decision_function' needs a final_estimator.")
        for name, member in self._members().items():
            if self.stack_method != "auto" and not hasattr(member, self.stack_method):
                raise ValueError(f"The member {name!r} has no {self.stack_method}; use 'auto'.")

    def _reader(self) -> Reader:
        readers: dict[str, Reader] = {
            "auto": outputs if self.final_estimator is None else _richest_outputs,
            "predict_proba": outputs,
            "decision_function": margins,
            "predict": partial(outputs, hard=True),
        }
        return readers[self.stack_method]

    def predict(self, X: Any) -> np.ndarray:
        """Return the predicted label for each row of ``X``."""
        if hasattr(self, "final_estimator_"):
            chosen = votes(self.final_estimator_, self._final_input(X), self.classes_)
        else:
            chosen = self._combine(X).argmax(axis=1)
        return self.classes_[chosen]

    @available_if(
        lambda s: s.final_estimator is None or hasattr(s.final_estimator, "predict_proba")
    )
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the combined probability of each of ``classes_``."""
        return self._combine(X)

    @available_if(lambda self: hasattr(self.final_estimator, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """Return the final estimator's scores: one for each class, or for the second of two."""
        table = self._final_input(X)
        scores = margins(self.final_estimator_, table, self.classes_)
        return scores[:, 1] if len(self.classes_) == 2 else scores


def _richest_outputs(member: Any, X: Any, classes: np.ndarray) -> np.ndarray:
    only_margins = hasattr(member, "decision_function") and not hasattr(member, "predict_proba")
    return (margins if only_margins else outputs)(member, X, classes)
