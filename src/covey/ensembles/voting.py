"""Votes and averages over any members."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.preprocessing import LabelEncoder
from sklearn.utils.metaestimators import available_if

from covey.data.containers import as_container, shape_of
from covey.data.parameters import BOOLEAN, Rule, one_of
from covey.data.vectors import encode_labels
from covey.ensembles.named import NamedEnsemble
from covey.held_out.conformal import PredictsIntervals, PredictsSets
from covey.members.fitting import outputs, votes
from covey.model.estimator import atomic_fit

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
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit a copy of each member, or with ``prefit`` take the members as they are.

        Parameters
        ----------
        X : table
            Passed to the members in its own container.
        y : array-like of shape (n_rows,)
            The target. With ``prefit`` it may be left out.
        sample_weight : array-like of shape (n_rows,), optional
            Relative weights of the rows, which every member must take.

        Returns
        -------
        self
        """
        members = self._members()
        self._shares(list(members))
        if self.prefit and sample_weight is not None:
            raise ValueError("sample_weight cannot act on members that are already fitted.")
        if self.prefit:
            y = np.zeros(shape_of(as_container(X))[0])
        data = self._prepare(X, y, sample_weight, encode=False)
        if self.prefit:  # the members learnt from other rows than these
            self.__dict__.pop("fingerprint_", None)
        self._keep(self._fit_members(members, data))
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

    def _average(self, X: Any, classes: np.ndarray | None, hard: bool = False) -> np.ndarray:
        each = self._each(outputs, X, classes, hard)
        shares = self._shares(self._kept_names())
        pairs = zip(shares, each, strict=True)
        return np.asarray(sum(share * output for share, output in pairs if share))

    def _each(self, read: Any, X: Any, *arguments: Any) -> Any:
        table = self._read(X)
        return self._ask(read, self.estimators_, table, *arguments)

    def _read(self, X: Any) -> Any:
        """Encode new rows once for all members if they share a schema, as pasted ones do."""
        return self._encode(X) if hasattr(self, "schema_") else self._align(X)


@dataclass(kw_only=True, eq=False, repr=False)
class VotingClassifier(PredictsSets, ClassifierMixin, _Voting):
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
        self._require_fitted()
        return LabelEncoder().fit(self.classes_)

    def _members(self) -> dict[str, Any]:
        members = super()._members()
        for name, member in members.items():
            if self.voting == "soft" and not hasattr(member, "predict_proba"):
                raise ValueError(
                    f"The member {name!r} has no predict_proba. Use voting='hard', or wrap it in "
                    "CalibratedClassifierCV."
                )
        return members

    def _keep(self, fitted: dict[str, Any]) -> None:
        super()._keep(fitted)
        if self.prefit:
            labels = [label for member in fitted.values() for label in member.classes_]
            self.classes_ = encode_labels(np.array(labels, object), "The members' classes")[0]

    def predict(self, X: Any) -> np.ndarray:
        """Return the label that wins the vote, for each row of ``X``."""
        self._require_fitted()
        tally = self._average(X, self.classes_, hard=self.voting == "hard")
        return self.classes_[(tally >= tally.max(axis=1, keepdims=True) - _TIE).argmax(axis=1)]

    @available_if(lambda self: self.voting == "soft")
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the members' weighted mean probability of each class, in a soft vote."""
        self._require_fitted()
        return self._average(X, self.classes_)

    def transform(self, X: Any) -> np.ndarray:
        """Return each member's probabilities, or in a hard vote the number of its class."""
        self._require_fitted()
        if self.voting == "hard":
            return np.column_stack(list(self._each(votes, X, self.classes_)))
        each = list(self._each(outputs, X, self.classes_))
        return np.hstack(each) if self.flatten_transform else np.stack(each)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        self._require_fitted()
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

    def predict(self, X: Any) -> np.ndarray:
        """Return the members' weighted mean prediction for each row of ``X``."""
        return self._average(X, None)

    def transform(self, X: Any) -> np.ndarray:
        """Return each member's predictions, as (rows, members)."""
        return np.column_stack(list(self._each(outputs, X, None)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        return np.array(self._output_names(1, input_features), dtype=object)
