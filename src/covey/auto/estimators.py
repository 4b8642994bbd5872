"""A table in, a stacked ensemble with an honest score out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from covey.auto.base import Auto
from covey.auto.recipe import combiner_for
from covey.data.training import TrainingData
from covey.ensembles.stacking.weights import Combiner
from covey.held_out.conformal import PredictsIntervals, PredictsSets
from covey.inference.metrics import Metric, resolve_metric
from covey.model.accuracy import Classifier
from covey.objectives.task import positive_class

_SHARED_DOCS = """

    Parameters
    ----------
    effort : {{"fast", "balanced", "best"}}, default="balanced"
        How many members are tried, and how finely they are fitted.
    time_limit : float, optional
        Seconds within which the fit ends, with the members that there was time for.
    {parameters}
    cv : "auto", int, "loo", splitter or list of (train, test), default="auto"
        The folds. "auto" is 4 to 12 shuffled folds, by effort and size. Of those it runs only as
        many as it takes to score 50,000 rows, and as ``time_limit`` is likely to allow.
    text_features : "auto", list of str or int, or None, default="auto"
        The columns whose words are learnt from. "auto" takes those that have many values, made
        mostly of letters.
    extra_estimators : list of (str, estimator), optional
        Any library's estimators, to compete for weight. They get ``X`` as it was given.
    n_jobs : int, optional
        The number of threads; by default all cores. It does not change the model.
    random_state : int or NumPy generator, optional
        Seeds the folds, the members and the score's resamples.
    verbose : int, default=0
        Whether to show progress on standard error.

    Attributes
    ----------
    cv_score_ : Score
        The held-out score, corrected for fitting the weights, with its 95% interval and baseline.
    leaderboard_ : Leaderboard
        That score beside each member's.
    verdict_ : Verdict
        Whether the stack beats the baseline and its best member. It prints as sentences.
    findings_ : tuple of Finding
        What the fit warned of in the table, each with its ``kind``, ``columns`` and ``message``.
    member_names_ : tuple of str
        The members that went through all their folds.
    weights_ : ndarray of shape (n_members,)
        Their weights in that order: not negative, and summing to one.
    members_ : dict
        For each member with weight, a tuple of the fitted models whose mean it predicts: those
        of the folds, or one of all rows.
    params_ : dict
        The ``cv``, ``random_state`` and ``text_features`` that were used, and the members that were
        ``left_out`` because they did not help on the first folds, or for want of time.
    {attributes}
    """


@dataclass(kw_only=True, eq=False, repr=False)
class AutoRegressor(PredictsIntervals, RegressorMixin, Auto):
    """A stack of boosters, forests and splines that needs no tuning and reports its own error."""

    __doc__ = (__doc__ or "") + _SHARED_DOCS.format(
        parameters="""metric : {"rmse", "mae", "r2"} or callable, default="rmse"
        The score to report. The weights minimise absolute error for "mae", follow a callable, and
        else minimise squared error. A callable is ``f(y, predictions)``, and needs the
        attribute ``greater_is_better``.""",
        attributes="""oof_predictions_ : ndarray of shape (n_rows, n_members)
        The members' held-out predictions; NaN in rows that have none. Not in a model file.""",
    )

    metric: Any = "rmse"

    def _objective(self, data: TrainingData) -> tuple[Metric, Combiner]:
        metric = resolve_metric(self.metric, None)
        return metric, combiner_for("absolute" if self.metric == "mae" else "squared")

    def predict(self, X: Any) -> np.ndarray:
        """Return the prediction for each row of ``X``."""
        return self._description.predict(X)


@dataclass(kw_only=True, eq=False, repr=False)
class AutoClassifier(PredictsSets, Classifier, Auto):
    """A stack of boosters, forests and splines that needs no tuning and reports its own error."""

    __doc__ = (__doc__ or "") + _SHARED_DOCS.format(
        parameters="""metric : str or callable, default="log_loss"
        The score to report: any that `covey.evaluate` has for classes. The weights minimise the
        Brier score for "brier", follow a callable, and else minimise log loss. A callable is
        ``f(labels, probabilities)``, with only the positive class's column if there are two, and
        needs the attribute ``greater_is_better``.
    pos_label : label, optional
        Which of two classes precision, recall and the like are about; by default the rarer.""",
        attributes="""oof_predictions_ : ndarray of shape (n_rows, n_members, n_classes)
        The members' held-out probabilities; NaN in rows that have none. Not in a model file.
    sharpness_ : float
        The power that calibrates the weighted mean of the probabilities; 1 leaves it as it is.
    classes_ : ndarray
        The labels, in order.
    pos_label_ : label or None
        The positive class; None if there are more than two.
    thresholds_ : Thresholds or None
        For two classes, the share flagged, precision and recall at several probabilities.""",
    )

    metric: Any = "log_loss"
    pos_label: Any = None

    def _objective(self, data: TrainingData) -> tuple[Metric, Combiner]:
        labels = self.classes_.tolist()
        totals = np.bincount(data.y, data.weights, len(labels))
        positive = positive_class(labels, totals, self.pos_label)
        self.pos_label_ = None if positive is None else labels[positive]
        metric = resolve_metric(self.metric, self.classes_, positive)
        return metric, combiner_for("squared" if self.metric == "brier" else "log")

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest label for each row of ``X``."""
        return self._description.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each of ``classes_``, as (rows, classes)."""
        return self._description.output.outputs(X)
