"""Votes and averages over any members."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin, is_classifier
from sklearn.preprocessing import LabelEncoder
from sklearn.utils.metaestimators import available_if

from covey.data.containers import as_container, shape_of
from covey.data.parameters import BOOLEAN, Rule, one_of
from covey.data.vectors import encode_labels
from covey.ensembles.named import NamedEnsemble, keep_members
from covey.held_out.conformal import PredictsIntervals, PredictsSets
from covey.inference.scores import Score
from covey.model.accuracy import Classifier
from covey.model.description import Description, describe
from covey.model.estimator import atomic_fit, require_fitted
from covey.model.nodes import Output, Sum, ask_nodes
from covey.model.operations import Argmax, OneHot

# Sums of weights that differ by less than this share differ by rounding alone.
_TIE = 1e-12

# Only a vote that `covey.dask.fit` made has held-out predictions.
_if_calibrated = available_if(lambda vote: hasattr(vote, "calibration_"))


@dataclass(eq=False, repr=False)
class _Voting(NamedEnsemble):
    _rules: ClassVar[dict[str, Rule]] = {"prefit": BOOLEAN}

    estimators: list[tuple[str, Any]]
    _: KW_ONLY
    weights: ArrayLike | None = None
    n_jobs: int | None = None
    verbose: bool = False
    prefit: bool = False

    @atomic_fit
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Fit a copy of each member, or with ``prefit`` take the members as they are.

        Parameters
        ----------
        X : table
            Passed to the members in its own container.
        y : array-like of shape (n_rows,)
            The target. With ``prefit`` it may be left out.
        sample_weight : array-like of shape (n_rows,), optional
            Relative weights of the rows, which every member must take.
        groups : array-like of shape (n_rows,), optional
            Which rows belong together, for the members that take that.

        Returns
        -------
        self
        """
        members = self._checked_members()
        self._shares(list(members))
        if self.prefit and sample_weight is not None:
            raise ValueError("sample_weight cannot act on members that are already fitted.")
        if self.prefit and groups is not None:
            raise ValueError("groups cannot act on members that are already fitted.")
        if self.prefit:
            y = np.zeros(shape_of(as_container(X))[0])
        data = self._prepare(X, y, sample_weight, groups, encode=False)
        if self.prefit:  # the members learnt from other rows than these
            self.__dict__.pop("fingerprint_", None)
        keep_members(self, self._fit_members(members, data))
        if self.prefit and is_classifier(self):
            labels = [label for member in members.values() for label in member.classes_]
            self.classes_ = encode_labels(np.array(labels, object), "The members' classes")[0]
        return self

    def _is_prefit(self) -> bool:
        return bool(self.prefit)

    def _shares(self, names: list[str]) -> np.ndarray:
        """Return the weights of the named members, scaled to a sum of 1."""
        given = np.ones(len(self.estimators)) if self.weights is None else self.weights
        weights = np.asarray(given, dtype=float)
        if weights.shape != (len(self.estimators),):
            raise ValueError(
                f"weights needs one number for each of the {len(self.estimators)} estimators, "
                f"not {self.weights!r}."
            )
        weights = weights[[name in names for name, _ in self.estimators]]
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise ValueError(f"weights must be finite, 0 or more and not all 0: {self.weights!r}.")
        return weights / weights.sum()

    def _member_weights(self) -> list[float]:
        return self._shares(self._kept_names()).tolist()

    def _average(self, hard: bool = False) -> Sum:
        members = self._members()
        nodes = [member.node(self._classes, hard) for member in members]
        return Sum(nodes, [member.weight for member in members], n_jobs=self.n_jobs)

    def _unfitted(self) -> Self:
        return super()._unfitted().set_params(prefit=False)


@dataclass(kw_only=True, eq=False, repr=False)
class VotingClassifier(PredictsSets, Classifier, _Voting):
    """A weighted vote of classifiers.

    A tie goes to the class that comes first in ``classes_``.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members. "drop" in place of an estimator leaves it out.
    voting : {"hard", "soft"}, default="hard"
        Count the members' predicted labels, or average their probabilities.
    weights : array-like of shape (n_estimators,), optional
        The relative weight of each member.
    n_jobs : int, optional
        How many members work at once. None means all cores, where that pays.
    flatten_transform : bool, default=True
        Whether a soft vote's ``transform`` gives (rows, members * classes), or
        (members, rows, classes).
    verbose : bool, default=False
        Whether to show progress.
    prefit : bool, default=False
        Whether the members are already fitted. They may then know different classes and columns.

    Attributes
    ----------
    estimators_ : list
        The fitted members.
    named_estimators_ : Bunch
        The same by name.
    classes_ : ndarray
        The labels; with ``prefit``, those that any member knows.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "voting": one_of("hard", "soft"),
        "flatten_transform": BOOLEAN,
    }

    voting: str = "hard"
    flatten_transform: bool = True

    predict_set = _if_calibrated(PredictsSets.predict_set)

    @property
    def le_(self) -> LabelEncoder:
        """Turns the numbers in a hard vote's `transform` back into labels."""
        require_fitted(self)
        return LabelEncoder().fit(self.classes_)

    def _checked_members(self) -> dict[str, Any]:
        members = super()._checked_members()
        for name, member in members.items():
            if self.voting == "soft" and not hasattr(member, "predict_proba"):
                raise ValueError(
                    f"The member {name!r} has no predict_proba. Use voting='hard', or wrap it in "
                    "CalibratedClassifierCV."
                )
        return members

    def _describe(self) -> Description:
        is_hard = self.voting == "hard"
        tally = self._average(is_hard)
        label = Output(tally, Argmax(_TIE))
        output = Output(label, OneHot(len(self.classes_))) if is_hard else tally
        return self._described_by("vote", output, label=label, has_probabilities=not is_hard)

    def predict(self, X: Any) -> np.ndarray:
        """Return the label that wins the vote, for each row of ``X``."""
        return self._description.predict(X)

    @available_if(lambda self: self.voting == "soft")
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the members' weighted mean probability of each class, in a soft vote."""
        return self._description.output.outputs(X)

    def transform(self, X: Any) -> np.ndarray:
        """Return each member's probabilities, or in a hard vote the number of its class."""
        table = self._read(X)
        if self.voting == "hard":
            members = self._members()
            labels = [one.reading(describe(one.model).labels_for(self.classes_)) for one in members]
            return np.hstack(ask_nodes(labels, table, self.n_jobs), dtype=np.intp)
        each = ask_nodes(self._average().children, table, self.n_jobs)
        return np.hstack(each) if self.flatten_transform else np.stack(each)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        require_fitted(self)
        if self.voting == "soft" and not self.flatten_transform:
            raise ValueError("transform has no columns to name unless flatten_transform=True.")
        width = len(self.classes_) if self.voting == "soft" else 1
        return np.array(self._output_names(width, input_features), dtype=object)


class VotingRegressor(PredictsIntervals, RegressorMixin, _Voting):
    """A weighted average of regressors.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members. "drop" in place of an estimator leaves it out.
    weights : array-like of shape (n_estimators,), optional
        The relative weight of each member.
    n_jobs : int, optional
        How many members work at once. None means all cores, where that pays.
    verbose : bool, default=False
        Whether to show progress.
    prefit : bool, default=False
        Whether the members are already fitted. They may then know different columns.

    Attributes
    ----------
    estimators_ : list
        The fitted members.
    named_estimators_ : Bunch
        The same by name.
    """

    predict_interval = _if_calibrated(PredictsIntervals.predict_interval)
    predict_quantiles = _if_calibrated(PredictsIntervals.predict_quantiles)

    def _describe(self) -> Description:
        return self._described_by("vote", self._average())

    def predict(self, X: Any) -> np.ndarray:
        """Return the members' weighted mean prediction for each row of ``X``."""
        return self._description.predict(X)

    def transform(self, X: Any) -> np.ndarray:
        """Return each member's predictions, as (rows, members)."""
        table = self._read(X)
        return np.hstack(ask_nodes(self._average().children, table, self.n_jobs))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        return np.array(self._output_names(1, input_features), dtype=object)


Vote = VotingClassifier | VotingRegressor


def fitted_vote(
    members: dict[str, Any], weights: list[float], classes: np.ndarray | None, is_hard: bool
) -> Vote:
    """Return the vote of members that were fitted elsewhere. Its columns are yet to be set."""
    named = list(members.items())
    vote: Vote = VotingRegressor(named, weights=weights, prefit=True)
    if classes is not None:
        voting = "hard" if is_hard else "soft"
        vote = VotingClassifier(named, voting=voting, weights=weights, prefit=True)
        vote.classes_ = classes
    keep_members(vote, members)
    return vote


def keep_held_out(vote: Vote, score: Score | None, calibration: Any) -> None:
    """Give a vote the score and the calibration that were found for it elsewhere, if any."""
    if score is not None:
        vote.cv_score_ = score
    if calibration is not None:
        vote.calibration_ = calibration
