"""AdaBoost: members fitted one after another, each on the rows that the last ones got wrong."""

from collections import deque
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from covey.data.containers import shape_of, take_rows
from covey.data.parameters import NONE, Rule, integer, one_of, real
from covey.ensembles import adaboost_rounds
from covey.ensembles.adaboost_rounds import RoundRule, WeakLearner, boost, centred_logs
from covey.members.fitting import ESTIMATOR, outputs
from covey.members.growing import as_votes
from covey.members.homogeneous import Homogeneous
from covey.model.estimator import atomic_fit
from covey.model.tree_set import Tree
from covey.resampling.seeds import RandomState, resolve_seed
from covey.trees.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor

_DOCS = """estimator : estimator, optional
        What is copied; by default a covey tree, of depth 1 for a classifier and 3 for a regressor.
    n_estimators : int, default=50
        The most members. A member that is perfect, or no better than chance, ends the fit.
    learning_rate : float, default=1.0
        Shrinks each member's effect on the weights.
    random_state : int, Generator or None, default=None
        Seeds the members, and their draws of rows.

    Attributes
    ----------
    estimators_ : list
        The fitted members.
    estimator_weights_ : ndarray of shape (n_members,)
        Each member's say in the result.
    estimator_errors_ : ndarray of shape (n_members,)
        Each member's error, under the weights that it was fitted with.
    feature_importances_ : ndarray of shape (n_columns,)
        The weighted mean of the members' importances.
    params_ : dict
        What ``max_bins`` came to, if the members are covey's trees.
    """


@dataclass(eq=False, repr=False)
class AdaBoost(Homogeneous):
    """What the classifier and the regressor share."""

    _rules: ClassVar[dict[str, Rule]] = {
        "estimator": ESTIMATOR | NONE,
        "n_estimators": integer(1),
        "learning_rate": real(0, closed="neither"),
    }

    estimator: Any = None
    _: KW_ONLY
    n_estimators: int = 50
    learning_rate: float = 1.0
    random_state: RandomState = None

    @atomic_fit
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the members in turn.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            An array, a data frame or a sparse matrix.
        y : array-like of shape (n_rows,)
            The target.
        sample_weight : array-like of shape (n_rows,), optional
            The rows' relative weights in the first round.

        Returns
        -------
        self
        """
        template = self._template()
        judge = self._judge()
        data = self._prepare_for(template, X, y, sample_weight)
        learner = WeakLearner(template, data, self._is_discrete())
        members, says, errors = boost(
            learner, judge, self.n_estimators, resolve_seed(self.random_state)
        )
        self.estimator_weights_ = says
        self.estimator_errors_ = errors
        if learner.grower is None:
            self.members_ = members
        else:
            self.trees_ = learner.grower.tree_set(list(map(self._as_kept, members, says)))
            self.params_ = {"max_bins": learner.grower.max_bins}
        return self

    def _judge(self) -> RoundRule:
        raise NotImplementedError

    def _is_discrete(self) -> bool:
        return False

    def _as_kept(self, tree: Tree, say: float) -> Tree:
        return tree

    @property
    def feature_importances_(self) -> np.ndarray:
        """The members' importances, weighted by their say."""
        self._require_fitted()
        if hasattr(self, "trees_"):
            return self.trees_.importances(self.estimator_weights_)
        each = [member.feature_importances_ for member in self.members_]
        return np.average(each, axis=0, weights=self.estimator_weights_)


@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoostClassifier(ClassifierMixin, AdaBoost):
    """A weighted vote of weak classifiers, for any number of classes.

    Parameters
    ----------
    algorithm : {"SAMME", "SAMME.R"}, default="SAMME"
        Whether members give labels or probabilities. The second often needs fewer members.
    """

    __doc__ = (__doc__ or "") + _DOCS
    _rules: ClassVar[dict[str, Rule]] = {"algorithm": one_of("SAMME", "SAMME.R")}

    algorithm: str = "SAMME"

    def _template(self) -> Any:
        stump = DecisionTreeClassifier(max_depth=1, max_bins="auto")
        return stump if self.estimator is None else self.estimator

    def _is_discrete(self) -> bool:
        return self.algorithm == "SAMME"

    def _judge(self) -> RoundRule:
        if self._is_discrete():
            return partial(adaboost_rounds.samme, self.learning_rate)
        if not hasattr(self._template(), "predict_proba"):
            raise ValueError(
                "SAMME.R needs an estimator with predict_proba; use algorithm='SAMME'."
            )
        return partial(adaboost_rounds.samme_real, self.learning_rate)

    def _scores_of(self, values: np.ndarray, say: float) -> np.ndarray:
        """Turn a member's votes or probabilities into scores that sum to zero in each row."""
        others = max(values.shape[1] - 1, 1)
        if self._is_discrete():
            return np.where(values > 0, say, -say / others)
        return say * others * centred_logs(values)

    def _as_kept(self, tree: Tree, say: float) -> Tree:
        """Put the scores in the leaves, so that the trees need only be added up."""
        tree = as_votes(tree) if self._is_discrete() else tree
        return tree.with_distinct_values(self._scores_of(tree.distinct_values(), say))

    def _tree_member(self, template: Any, index: int) -> Any:
        tree = self.trees_.trees[index]
        if self._is_discrete():
            tree = as_votes(tree)
        else:
            unit = self.estimator_weights_[index] * max(len(self.classes_) - 1, 1)
            tree = tree.with_distinct_values(softmax(tree.distinct_values() / unit, axis=1))
        return template._holding(self.trees_.with_trees([tree]), self)

    def _staged_scores(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the weighted mean of the first 1, 2, ... members' scores, as (rows, classes)."""
        table = self._read(X)
        sums = np.zeros((shape_of(table)[0], len(self.classes_)))
        says = self.estimator_weights_
        for index, total in enumerate(np.cumsum(says)):
            if hasattr(self, "trees_"):
                self.trees_[index : index + 1].add_to(sums, table, 1)
            else:
                values = outputs(self.members_[index], table, self.classes_, self._is_discrete())
                sums += self._scores_of(values, says[index])
            yield sums / total

    def _scores(self, X: Any) -> np.ndarray:
        if not hasattr(self, "trees_"):
            return deque(self._staged_scores(X), maxlen=1)[0]
        features = self._encode(X)
        sums = self.trees_.predict(features, self._threads())
        return sums / np.cumsum(self.estimator_weights_)[-1]

    def _logits(self, scores: np.ndarray) -> np.ndarray:
        return scores / max(len(self.classes_) - 1, 1)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the mean score of each class; of two classes, the second's lead over the first."""
        return _margins(self._scores(X))

    def predict(self, X: Any) -> np.ndarray:
        """Return the label with the highest score; in a tie, the first in ``classes_``."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the softmax of the mean scores, which ranks rows well but is not calibrated."""
        return softmax(self._logits(self._scores(X)), axis=1)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`."""
        return log_softmax(self._logits(self._scores(X)), axis=1)

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """Yield `decision_function` after each member."""
        return map(_margins, self._staged_scores(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield `predict` after each member."""
        return (self.classes_[scores.argmax(axis=1)] for scores in self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """Yield `predict_proba` after each member."""
        return (softmax(self._logits(scores), axis=1) for scores in self._staged_scores(X))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield the accuracy after each member."""
        return (accuracy_score(y, p, sample_weight=sample_weight) for p in self.staged_predict(X))


@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoostRegressor(RegressorMixin, AdaBoost):
    """The weighted median of weak regressors: AdaBoost.R2.

    Parameters
    ----------
    loss : {"linear", "square", "exponential"}, default="linear"
        How a row's error, as a share of the largest, raises its weight.
    """

    __doc__ = (__doc__ or "") + _DOCS
    _rules: ClassVar[dict[str, Rule]] = {"loss": one_of(*adaboost_rounds.R2_LOSSES)}

    loss: str = "linear"

    def _template(self) -> Any:
        tree = DecisionTreeRegressor(max_depth=3, max_bins="auto")
        return tree if self.estimator is None else self.estimator

    def _judge(self) -> RoundRule:
        return partial(adaboost_rounds.r2, self.loss, self.learning_rate)

    def _each(self, table: Any) -> np.ndarray:
        """Return each member's predictions, as (rows, members)."""
        if hasattr(self, "trees_"):
            return self._tree_outputs(table)[:, 0]
        return np.column_stack([outputs(member, table, None) for member in self.members_])

    def predict(self, X: Any) -> np.ndarray:
        """Return the weighted median of the members' predictions for each row."""
        table = self._read(X)
        blocks = (take_rows(table, rows) for rows in self._row_blocks(shape_of(table)[0]))
        return np.concatenate([_median(self._each(b), self.estimator_weights_) for b in blocks])

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield `predict` after each member."""
        each = self._each(self._read(X))
        says = self.estimator_weights_
        return (_median(each[:, :n], says[:n]) for n in range(1, len(says) + 1))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield R² after each member."""
        return (r2_score(y, p, sample_weight=sample_weight) for p in self.staged_predict(X))


def _margins(scores: np.ndarray) -> np.ndarray:
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


def _median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each row's least value that has half the weight at or below it."""
    order = np.argsort(values, axis=1)
    rows = np.arange(len(values))
    below = np.cumsum(weights[order], axis=1)
    return values[rows, order[rows, (below >= below[:, -1:] / 2).argmax(axis=1)]]
