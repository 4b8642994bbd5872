"""AdaBoost: members fitted one after another, each on the rows that the last ones got wrong."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial, reduce
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import RegressorMixin

from covey.data.containers import shape_of
from covey.data.parameters import NONE, Rule, integer, one_of, real
from covey.ensembles import adaboost_rounds
from covey.ensembles.adaboost_rounds import RoundRule, WeakLearner, boost
from covey.members.fitting import ESTIMATOR
from covey.members.growing import as_votes
from covey.members.homogeneous import Homogeneous
from covey.model.accuracy import Classifier, accuracy
from covey.model.description import Description, Member, describe
from covey.model.estimator import atomic_fit, require_fitted
from covey.model.nodes import Median, Node, Output, Sum, weighted_median
from covey.model.operations import Affine, Argmax, CentredLog, Lead, OneHot, Operation, Softmax
from covey.model.record import FitRecord
from covey.model.tree_set import Tree
from covey.resampling.seeds import RandomState, resolve_seed
from covey.trees.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor, tree_estimator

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
        Each member's weight in the result.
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
        rule = self._round_rule()
        data = self._prepare_for(template, X, y, sample_weight)
        learner = WeakLearner(template, data, self._is_discrete())
        members, member_weights, errors = boost(
            learner, rule, self.n_estimators, resolve_seed(self.random_state)
        )
        self.estimator_weights_ = member_weights
        self.estimator_errors_ = errors
        if learner.grower is None:
            self.members_ = members
        else:
            self.trees_ = learner.grower.tree_set(list(map(self._as_kept, members, member_weights)))
            self.params_ = {"max_bins": learner.grower.max_bins}
        return self

    def _round_rule(self) -> RoundRule:
        raise NotImplementedError

    def _is_discrete(self) -> bool:
        return False

    def _as_kept(self, tree: Tree, member_weight: float) -> Tree:
        return tree

    @property
    def feature_importances_(self) -> np.ndarray:
        """The members' importances, averaged under ``estimator_weights_``."""
        require_fitted(self)
        return self._held.importances(self.estimator_weights_)


@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoostClassifier(Classifier, AdaBoost):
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

    def _round_rule(self) -> RoundRule:
        if self._is_discrete():
            return partial(adaboost_rounds.samme, self.learning_rate)
        if not hasattr(self._template(), "predict_proba"):
            raise ValueError(
                "SAMME.R needs an estimator with predict_proba; use algorithm='SAMME'."
            )
        return partial(adaboost_rounds.samme_real, self.learning_rate)

    def _others(self) -> int:
        return max(len(self.classes_) - 1, 1)

    def _scoring(self, member_weight: float) -> list[Operation]:
        """Return what turns a member's label or probabilities into scores that sum to zero."""
        if self._is_discrete():
            return [OneHot(len(self.classes_), member_weight, -member_weight / self._others())]
        return [CentredLog(), Affine(member_weight * self._others())]

    def _as_kept(self, tree: Tree, member_weight: float) -> Tree:
        """Put the scores in the leaves, so that the trees need only be added up."""
        values = tree.distinct_values()
        if self._is_discrete():
            values = Argmax().apply(values)
        for operation in self._scoring(member_weight):
            values = operation.apply(values)
        return tree.with_distinct_values(values)

    def _tree_member(self, template: Any, record: FitRecord, index: int) -> Any:
        tree = self.trees_.trees[index]
        if self._is_discrete():
            tree = as_votes(tree)
        else:
            unit = self.estimator_weights_[index] * self._others()
            tree = tree.with_distinct_values(softmax(tree.distinct_values() / unit, axis=1))
        return tree_estimator(template, self.trees_.with_trees([tree]), record)

    def _member_scores(self, index: int, member: Member) -> Node:
        node_for = Description.labels_for if self._is_discrete() else Description.outputs_for
        node = node_for(describe(member.model), self.classes_)
        return reduce(Output, self._scoring(self.estimator_weights_[index]), node)

    def _scores(self) -> Node:
        """Return the node of the members' weighted mean score for each class."""
        total = np.cumsum(self.estimator_weights_)[-1]
        return Sum(self._held.nodes(self._member_scores), divisor=total)

    def _describe(self) -> Description:
        scores = self._scores()
        margin = Output(scores, Lead()) if len(self.classes_) == 2 else scores
        output = Output(scores, Softmax(self._others()))
        label = Output(scores, Argmax())
        return self._described_by("adaboost", output, label=label, margin=margin, raw=margin)

    def _staged_scores(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the weighted mean of the first 1, 2, ... members' scores, as (rows, classes)."""
        table = self._read(X)
        sums = np.zeros((shape_of(table)[0], len(self.classes_)))
        nodes = self._held.each_node(self._member_scores)
        for node, total in zip(nodes, np.cumsum(self.estimator_weights_), strict=True):
            sums += node.outputs(table)
            yield sums / total

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the mean score of each class; of two classes, the second's lead over the first."""
        return self._description.decision_function(X)

    def predict(self, X: Any) -> np.ndarray:
        """Return the label with the highest score; in a tie, the first in ``classes_``."""
        return self._description.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the softmax of the mean scores, which ranks rows well but is not calibrated."""
        return self._description.output.outputs(X)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`."""
        table = self._read(X)
        return log_softmax(self._scores().outputs(table) / self._others(), axis=1)

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """Yield `decision_function` after each member."""
        return map(_margins, self._staged_scores(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield `predict` after each member."""
        return (self.classes_[scores.argmax(axis=1)] for scores in self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """Yield `predict_proba` after each member."""
        return (Softmax(self._others()).apply(scores) for scores in self._staged_scores(X))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield the accuracy after each member."""
        return (accuracy(y, p, sample_weight) for p in self.staged_predict(X))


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

    def _round_rule(self) -> RoundRule:
        return partial(adaboost_rounds.r2, self.loss, self.learning_rate)

    def _median(self) -> Median:
        nodes = self._held.nodes(lambda _, member: member.node(None))
        return Median(nodes, self.estimator_weights_)

    def _describe(self) -> Description:
        return self._described_by("adaboost", self._median())

    def predict(self, X: Any) -> np.ndarray:
        """Return the weighted median of the members' predictions for each row."""
        return self._description.predict(X)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield `predict` after each member."""
        table = self._read(X)
        each = self._median().member_outputs(table)[:, 0]
        weights = self.estimator_weights_
        return (weighted_median(each[:, :n], weights[:n]) for n in range(1, len(weights) + 1))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield R² after each member."""
        from sklearn.metrics import r2_score

        return (r2_score(y, p, sample_weight=sample_weight) for p in self.staged_predict(X))


def _margins(scores: np.ndarray) -> np.ndarray:
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores
