"""Stacks: members combined by what their held-out predictions show."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from covey.data.parameters import Rule, one_of
from covey.ensembles.stacking.stack import InputOf, Stack
from covey.held_out.conformal import PredictsIntervals, PredictsSets
from covey.model.accuracy import Classifier
from covey.model.description import Description, describe
from covey.model.nodes import Node

_DOCS = """estimators : list of (str, estimator)
        The members. "drop" in place of an estimator leaves it out.
    final_estimator : estimator, optional
        A model that combines the members' outputs, in place of weights.
    combiner : {"simplex", "best"}, default="simplex"
        Weights that are not negative and sum to one, or all weight on the best member.
    cv : int, splitter, list of (train, test), "loo" or "prefit", optional
        The folds; by default 5, stratified for classes and not shuffled. "loo" leaves out one row
        or group at a time; for rows, least squares and ridge need a single fit. "prefit" takes
        members that were fitted on other rows.
    n_jobs : int, optional
        How many fits run at once. None means all cores, where that pays.
    passthrough : bool, default=False
        Whether the final estimator also sees the table's columns.
    verbose : int, default=0
        Whether to show progress.

    Attributes
    ----------
    weights_ : ndarray
        A weight for each of ``estimators``, zeros included. Absent under a final estimator.
    estimators_ : list
        The members that have weight, fitted on all rows.
    named_estimators_ : Bunch
        The same by name, with "drop" for the others.
    stack_method_ : list of str
        The method that is read from each of ``estimators_``.
    final_estimator_ : estimator
        The fitted final estimator, if one was given.
    oof_predictions_ : ndarray of shape (n_rows, n_members) or (n_rows, n_members, n_classes)
        The held-out predictions or probabilities of each member that was not given as "drop".
        NaN in rows that no fold scored.
    cv_score_ : Score
        The stack's RMSE or Brier score on held-out rows, with its interval, corrected for fitting
        the weights.
    leaderboard_ : Leaderboard
        That score beside each member's.
    """


class StackingRegressor(PredictsIntervals, RegressorMixin, Stack):
    """The weighted mean of regressors that has the least squared error on held-out rows."""

    __doc__ = f"{__doc__}\n\n    Parameters\n    ----------\n    {_DOCS}"

    def predict(self, X: Any) -> np.ndarray:
        """Return the combined prediction for each row of ``X``."""
        return self._description.predict(X)


@dataclass(kw_only=True, eq=False, repr=False)
class StackingClassifier(PredictsSets, Classifier, Stack):
    """The weighted mean of classifiers' probabilities that has the least held-out Brier score.

    Parameters
    ----------
    stack_method : {"auto", "predict_proba", "decision_function", "predict"}, default="auto"
        The members' outputs that are combined. "auto" takes the first of the three that a member
        has, but only a final estimator can use ``decision_function``. A predicted label counts as
        a probability of 1.
    """

    __doc__ = (__doc__ or "") + _DOCS
    _rules: ClassVar[dict[str, Rule]] = {
        "stack_method": one_of("auto", "predict_proba", "decision_function", "predict")
    }

    stack_method: str = "auto"

    def _check_combination(self) -> None:
        super()._check_combination()
        if self.stack_method == "decision_function" and self.final_estimator is None:
            raise ValueError("stack_method='decision_function' needs a final_estimator.")
        for name, member in self._checked_members().items():
            if self.stack_method != "auto" and not hasattr(member, self.stack_method):
                raise ValueError(f"The member {name!r} has no {self.stack_method}; use 'auto'.")

    def _method_of(self, member: Any) -> str:
        if self.stack_method != "auto":
            return self.stack_method
        own = describe(member)
        if self.final_estimator is not None and _has_only_margins(own):
            return "decision_function"
        return "predict_proba" if own.has_probabilities else "predict"

    def _input_of(self) -> InputOf:
        by_method: dict[str, InputOf] = {
            "auto": Description.outputs_for if self.final_estimator is None else _richest_outputs,
            "predict_proba": Description.outputs_for,
            "decision_function": Description.margins_for,
            "predict": partial(Description.outputs_for, hard=True),
        }
        return by_method[self.stack_method]

    def predict(self, X: Any) -> np.ndarray:
        """Return the predicted label for each row of ``X``."""
        return self._description.predict(X)

    @available_if(
        lambda s: s.final_estimator is None or hasattr(s.final_estimator, "predict_proba")
    )
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the combined probability of each of ``classes_``."""
        return self._description.output.outputs(X)

    @available_if(lambda self: hasattr(self.final_estimator, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """Return the final estimator's scores: one for each class, or for the second of two."""
        return self._description.decision_function(X)


def _has_only_margins(member: Description) -> bool:
    return member.margin is not None and not member.has_probabilities


def _richest_outputs(member: Description, classes: np.ndarray) -> Node:
    return member.margins_for(classes) if _has_only_margins(member) else member.outputs_for(classes)
